"""Parse native stack traces from gdb, lldb, the sanitizers, PyTorch's c10 and glog."""

from triage.core.failure import Frame
from triage.core.patterns import Pattern

_UNNAMED = "??"
_MAX_FRAMES = 64
# Each pattern captures the function, then its file or library.
_LAYOUTS = (
    Pattern(r"frame #\d+: (.+?) \+ 0x[0-9a-f]+ \(0x[0-9a-f]+ in (.+)\)"),
    Pattern(r"#\d+ +(?:0x[0-9a-f]+ in )?(.+?) \(.*\) (?:at|from) (\S+?)(?::\d+)?$"),
    Pattern(r"#\d+ 0x[0-9a-f]+ +(?:in (.+) )?\((\S+)\+0x[0-9a-f]+\)"),
    Pattern(r"#\d+ 0x[0-9a-f]+ in (.+) (\S+?)(?::\d+){1,2}$"),
    Pattern(r"#\d+ +(?:0x[0-9a-f]+ in )?(.+?)( \(.*\))?$"),
    Pattern(r"@ +0x[0-9a-f]+ +(?:\d+ +|\(unknown\) +)?(.+)()$"),
)
_LLDB = Pattern(r"(?:\* )?frame #\d+: 0x[0-9a-f]+ (\S+)`(.+?)(?: \+ \d+| at \S+)?$")


def _read_frame(line: str) -> Frame | None:
    text = line.strip()
    if not text.startswith(("#", "frame #", "* frame #", "@ ")):
        return None
    if found := _LLDB.match(text):
        return Frame(found[1], _without_arguments(found[2]), native=True)
    for layout in _LAYOUTS:
        if found := layout.match(text):
            place = "" if (found[2] or "").startswith(" (") else found[2] or ""
            return Frame(place, _without_arguments(found[1] or _UNNAMED), native=True)
    return None


def read_stack(lines: list[str]) -> tuple[Frame, ...]:
    """Return the frames of the first stack in the lines, outermost first."""
    frames: list[Frame] = []
    for line in lines:
        if frames and line.lstrip().startswith(("#0 ", "frame #0:")):
            break
        if frame := _read_frame(line):
            frames.append(frame)
    return tuple(reversed(frames[:_MAX_FRAMES]))


def _without_arguments(function: str) -> str:
    if function.startswith(("<unknown", "(unknown")):
        return _UNNAMED
    return function.replace("(anonymous namespace)::", "").partition("(")[0].strip() or _UNNAMED
