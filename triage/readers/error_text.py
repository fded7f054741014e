"""Turn the text of one error, in any language, into a Failure."""

from __future__ import annotations

import re

from triage.core.failure import Failure, Frame
from triage.core.redact import redact
from triage.readers import onnx_runtime
from triage.readers.stacks import go, managed, native, python
from triage.readers.stacks.raised import Raised
from triage.readers.wording import is_wrapper, own_errors

MAX_LINE_CHARS = 4000
_KEPT_END = 200
_EXCERPT_BEFORE, _EXCERPT_AFTER = 6, 10
_TEXT_HEAD, _TEXT_TAIL = 3000, 2000
_MAX_CHAIN = 20
_COLOUR = re.compile(r"(?:\x1b|#x1B|\^\[)\[[0-9;]*m")

# Mistakes in code. One of these in an `except` block is a bug, whatever was being handled.
BUGS = frozenset(
    [
        "AssertionError",
        "AttributeError",
        "IndexError",
        "KeyError",
        "NameError",
        "TypeError",
        "UnboundLocalError",
        "ZeroDivisionError",
        "SyntaxError",
    ]
)
# Raised to be caught, as in `try: cache[key] except KeyError: compute()`.
_CONTROL_FLOW = frozenset({"KeyError", "StopIteration", "Empty", "CancelledError", "WouldBlock"})
# Mistakes that code seldom catches on purpose, so what fails while one unwinds is its fall-out.
_NEVER_EXPECTED = BUGS - {"KeyError", "IndexError", "AttributeError"}
_SAYS_NOTHING = frozenset({"AssertionError", "RuntimeError", "ValueError", "Exception", "Error"})


def describe(text: str, summary: str = "") -> Failure:
    """The failure in a report's text. `summary` is the report's own one-line account of it."""
    lines = _split(text)
    headline = _split(summary)
    if go.is_test_output(lines):
        lines = lines[go.failing_entry(lines)]
    elif headline and not _is_python(lines) and headline[0].strip() not in text:
        lines = headline + lines
    failure = describe_lines(lines or ["failed, with no message"])
    failure.line_number, failure.error_numbers = None, ()
    return failure


def describe_lines(lines: list[str], first_number: int = 1) -> Failure:
    """The failure in lines of a log, the first of which is line `first_number`."""
    chain = _own_part(python.read_chain(lines)) if _is_python(lines) else []
    if chain:
        shown = next((raised for raised in chain if not is_wrapper(raised.lines[0])), chain[0])
        return _from_chain(chain, shown, shown, lines, first_number)
    chain = managed.read_chain(lines) or [Raised(lines=["failed, with no message"])]
    # These runtimes repeat or explain the cause in the outer message, so that is the one to show.
    speaking = (raised for raised in reversed(chain) if raised.message or any(raised.lines[1:]))
    outer = (raised for raised in speaking if not is_wrapper(raised.lines[0]))
    return _from_chain(chain, chain[0], next(outer, chain[0]), lines, first_number)


def shorten(line: str) -> str:
    """Bound a line, cutting between words so that half a secret is never left to recognise."""
    if len(line) <= MAX_LINE_CHARS:
        return line
    head = line[: MAX_LINE_CHARS - _KEPT_END - 3]
    # A line that quotes a long command ends with what became of it. It is redacted first, as the
    # cut could part a secret from the name that gives it away.
    tail = redact(line[-MAX_LINE_CHARS:])[-_KEPT_END:].partition(" ")[2]
    return f"{head.rpartition(' ')[0] or head} … {tail}".rstrip()


def _split(text: str) -> list[str]:
    lines = _COLOUR.sub("", text).strip("\r\n").splitlines() if text.strip() else []
    if len(lines) > _TEXT_HEAD + _TEXT_TAIL:
        del lines[_TEXT_HEAD:-_TEXT_TAIL]
    return [shorten(line) for line in lines]


def _is_python(lines: list[str]) -> bool:
    return any(
        line.startswith("E  ") or python.HEADER in line or line.lstrip().startswith('File "')
        for line in lines
    )


def _own_part(chain: list[Raised]) -> list[Raised]:
    """Drop exceptions that were dealt with and did not cause the ones after them."""
    del chain[_MAX_CHAIN // 2 : -_MAX_CHAIN // 2]
    if chain and chain[-1].name.endswith("ExceptionGroup"):
        # Members fail side by side, so no other member accounts for a bug in one.
        return [raised for raised in chain if raised.name in BUGS][:1] or chain
    for position in range(len(chain) - 1, 0, -1):
        handled, raised = chain[position - 1], chain[position]
        was_expected = handled.name in _CONTROL_FLOW and raised.name != handled.name
        is_new_bug = raised.name in (*BUGS, "NotImplementedError") and handled.name not in BUGS
        only_waited = handled.name == "Empty"
        if only_waited or (raised.while_handling and (was_expected or is_new_bug)):
            return chain[position:]
    return chain


def _from_chain(
    chain: list[Raised], root: Raised, shown: Raised, lines: list[str], first_number: int
) -> Failure:
    offset = _telling_line(shown)
    index = shown.index + offset
    message = root.message or root.lines[_telling_line(root)].strip()
    errors: dict[int, str] = {}
    for raised in chain:
        if raised is not root and raised.while_handling and root.name in _NEVER_EXPECTED:
            break
        errors |= own_errors(raised.lines, first_number + raised.index)
    failure = Failure(
        line=shown.lines[offset].strip(),
        error_type=root.type,
        message=message,
        errors=tuple(errors.values()),
        error_numbers=tuple(errors),
        frames=_whole_stack(root, chain) or native.read_stack(root.lines),
        excerpt="\n".join(lines[max(0, index - _EXCERPT_BEFORE) : index + _EXCERPT_AFTER]),
        line_number=first_number + index,
    )
    failure.details = onnx_runtime.error_details(" ".join(root.lines[:3]))
    if chain[-1].name == "OrtAbortedError":
        failure.kind, failure.line = "crash", chain[-1].lines[0]
        failure.line_number = first_number + chain[-1].index
        if operators := onnx_runtime.model_operators(chain[-1].lines):
            failure.details["op"] = operators
    return failure


def _whole_stack(root: Raised, chain: list[Raised]) -> tuple[Frame, ...]:
    """A cause's traceback starts where it was caught. The next one shows how it got there."""
    frames = root.frames
    for outer in chain[chain.index(root) + 1 :] if frames else ():
        places = [(frame.file, frame.function) for frame in outer.frames]
        if (catcher := (frames[0].file, frames[0].function)) in places:
            frames = outer.frames[: places.index(catcher)] + frames
    return tuple(frames)


def _telling_line(raised: Raised) -> int:
    """Which line of a message to show: NumPy, for one, begins its messages with a line break."""
    if raised.message or raised.name not in _SAYS_NOTHING:
        return 0
    return next((n for n, line in enumerate(raised.lines[:4]) if n and line.strip()), 0)
