"""Parse a printed exception and its causes: from Python, pytest, the JVM, .NET and JavaScript."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise, takewhile

from triage.core.failure import Frame
from triage.core.patterns import Pattern

_CAUSE_MARKER = "The above exception was the direct cause"
_CONTEXT_MARKER = "During handling of the above exception"
CHAIN_MARKERS = (_CAUSE_MARKER, _CONTEXT_MARKER)
TRACEBACK_HEADER = "Traceback (most recent call last)"
PYTHON_FRAME = re.compile(r'File "([^"]*)", line (\d{1,9})(?:,? in (.+))?')
_NAME = r"(?:[A-Za-z_]\w*\.|<locals>\.)*"
ANY_EXCEPTION = re.compile(rf"({_NAME}[A-Za-z_]\w*)(?::(?: |$)|$)")
EXCEPTION = re.compile(
    rf"({_NAME}(?:\w*(?:Error|Exception|Warning|Exit|Interrupt|Failure|Group)|Failed))(?::|$)"
)
_LOCATION = re.compile(r"((?:[A-Za-z]:)?[^\s:][^:]*):(\d{1,9}):(?: in (\S+)| (\w+))?\s*$")
_DEFINITION = re.compile(r"\s*(?:async )?def (\w+)")
_GROUP_GUTTER = re.compile(r"\s*[|+] ?")
_GROUP_MEMBER = re.compile(r"\s*\+[-+]+ (?:\d+|\.\.\.) -+$")
# Messages hold other tracebacks, as text, when an exception comes from another process.
_MAX_NESTING = 3
_WRAPPED_LINES = 12
_MANAGED_EXCEPTION = re.compile(
    r'(?:Caused by: |\[cause\]: |Exception in thread "[^"]*" |error: |Uncaught )?'
    r"((?:[\w$]+\.)*[\w$]*(?:Error|Exception|Failure)|(?:[a-z]\w*\.){2,}[A-Z][\w$]*)"
    r"(?: \[\w+\])?(?::| at \S+:\d+$|$)"
)
_QUOTED_SOURCE = re.compile(r"[> 0-9]*+\||throw |\^")  # As JavaScript test runners print it.
_NUMBERED_SOURCE = re.compile(r"[> ]*+(\d{1,9}) ?\| *+(.*[^…])$")  # Not if it is cut short.
_JVM_FRAME = re.compile(r"at (?:[\w.@]*/+)?([\w.$<>]+)\(([\w .$]*)(?::(\d{1,9}))?\)")
_SCRIPT_FRAME = Pattern(r"(?:at|❯) (?:async )?(?:(.+?) \(?)??([^\s()]+):(\d{1,9}):\d+\)?(?: \{)?$")


@dataclass(slots=True)
class ParsedException:
    """One exception of a chain."""

    type: str | None = None
    lines: list[str] = field(default_factory=list)
    """The line that names the exception, then the rest of its message."""
    index: int = 0
    """The index of the first of `lines` in the parsed text."""
    frames: list[Frame] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    """The line of source that is printed for each frame, or "". Empty if none is."""
    while_handling: bool = False
    """It was raised while the previous exception was being handled, without `from`."""

    @property
    def name(self) -> str:
        """The type without its module."""
        return (self.type or "").rpartition(".")[2]

    @property
    def message(self) -> str:
        """The first line, without the type."""
        first = self.lines[0].strip()
        if self.type and (start := first.find(self.type)) >= 0:
            return first[start + len(self.type) :].lstrip(": ")
        return first


@lru_cache(maxsize=1024)  # The tracebacks of one log share most of their frames.
def read_python_frame(line: str) -> Frame | None:
    found = PYTHON_FRAME.match(line.lstrip())
    return Frame(found[1], found[3] or "<module>", int(found[2])) if found else None


def read_python_chain(lines: list[str], nesting: int = 0) -> list[ParsedException]:
    """Return the exceptions in a traceback of Python's or pytest's, root cause first."""
    if any(line.startswith(("E  ", "E\t")) for line in lines):
        chain = _read_pytest_style(lines)
    elif any("Exception Group Traceback" in line for line in lines):
        chain = _read_group(lines)
    else:
        return _read_interpreter_style(lines)
    return [each for raised in chain for each in _with_remote_causes(raised, nesting)]


def _read_interpreter_style(lines: list[str]) -> list[ParsedException]:
    chain: list[ParsedException] = []
    current = ParsedException()
    frame_indent = -1
    outer_count = 0  # How many exceptions came before a traceback that is quoted in a message.
    for index, line in enumerate(lines):
        text = line.lstrip()
        indent = len(line) - len(text)
        if text.startswith('File "') and (frame := read_python_frame(text)):
            if not current.lines:
                current.frames.append(frame)
                frame_indent = indent
                current.statements.append(_source_below(lines, index, indent))
            else:
                current.lines.append("")  # The lines after it keep their numbers.
        elif text.startswith(CHAIN_MARKERS):
            current = ParsedException(while_handling=text.startswith(_CONTEXT_MARKER))
            frame_indent = -1
        elif TRACEBACK_HEADER in text:
            if current.lines:
                # A traceback inside a message is the cause of the exception that quotes it.
                outer_count = outer_count or len(chain)
                current, frame_indent = ParsedException(), -1
        elif current.lines:
            current.lines.append(line)
        elif text and (indent <= frame_indent or frame_indent < 0):
            pattern = ANY_EXCEPTION if indent < frame_indent else EXCEPTION
            if named := pattern.match(text):
                current.type, current.lines, current.index = named[1], [text], index
                chain.append(current)
    return chain[outer_count:] + chain[:outer_count]


def _read_group(lines: list[str]) -> list[ParsedException]:
    """Return an exception group's members, which count as its causes, and then the group."""
    plain = []
    for line in lines:
        gutter = _GROUP_GUTTER.match(line)
        text = line[gutter.end() :] if gutter else line
        plain.append(_CAUSE_MARKER if _GROUP_MEMBER.match(line) else text)
    chain = _read_interpreter_style(plain)
    return sorted(chain, key=lambda raised: raised.name.endswith("ExceptionGroup"))


def _read_pytest_style(lines: list[str]) -> list[ParsedException]:
    chain: list[ParsedException] = []
    current = ParsedException()
    function = None
    marked = ""  # The long style marks a frame's statement with `>`, above its location.
    margin = 0
    for index, line in enumerate(lines):
        if line.startswith(("E ", "E\t")) or line == "E":
            if not current.lines:
                margin, current.index = len(line) - len(line[1:].lstrip()), index
                chain.append(current)
            current.lines.append(line[margin:] if line[1:margin].isspace() else line[1:].strip())
        elif line.startswith(CHAIN_MARKERS):
            current = ParsedException(while_handling=line.startswith(_CONTEXT_MARKER))
            function = None
        elif line[:1] in (" ", ">", ""):
            if function is None and "def " in line and (definition := _DEFINITION.match(line)):
                function = definition[1]
            if line.startswith(">"):
                marked = _whole_statement([line[1:], *lines[index + 1 : index + _WRAPPED_LINES]])
        elif place := _LOCATION.match(line):
            name = place[3] or function or "<module>"
            current.frames.append(Frame(place[1], name, int(place[2])))
            statement = _source_below(lines, index, 0) if place[3] else marked
            current.statements.append("" if statement == "???" else statement)
            current.type, function, marked = place[4] or current.type, None, ""
    for raised in chain:
        _name_exception(raised)
    return chain


def _whole_statement(lines: list[str]) -> str:
    """Return the first line, with the indented lines that close its brackets."""
    statement = lines[0].strip()
    for line in takewhile(lambda line: line.startswith(" "), lines[1:]):
        if _open_brackets(statement) > 0 and line.strip(" ^~"):
            statement += f" {line.strip()}"
    return statement


def _open_brackets(source: str) -> int:
    """Return how many more brackets the source opens than it closes."""
    return sum(map(source.count, "([{")) - sum(map(source.count, ")]}"))


def _source_below(lines: list[str], index: int, indent: int) -> str:
    """Return the line after a frame's, if it is indented further, as source is."""
    below = lines[index + 1] if index + 1 < len(lines) else ""
    return below.strip() if below[: indent + 1].isspace() else ""


def _name_exception(raised: ParsedException) -> None:
    """Set the exception's type. A SyntaxError shows its source first, and `assert` names none."""
    if raised.lines[0].lstrip().startswith('File "'):
        for offset, line in enumerate(raised.lines):
            if EXCEPTION.match(line.lstrip()):
                raised.lines, raised.index = raised.lines[offset:], raised.index + offset
                break
    first = raised.lines[0] = raised.lines[0].strip()
    if first.startswith("assert "):
        raised.type = "AssertionError"
    elif named := ANY_EXCEPTION.match(first):
        raised.type = named[1]


def _with_remote_causes(raised: ParsedException, nesting: int) -> list[ParsedException]:
    """Split off the exceptions of another process's traceback that the message quotes."""
    start = next((n for n, line in enumerate(raised.lines) if n and TRACEBACK_HEADER in line), None)
    if start is None or nesting >= _MAX_NESTING or raised.lines[0].startswith("assert "):
        return [raised]
    remote = read_python_chain(raised.lines[start:], nesting + 1)
    for each in remote:
        each.index += raised.index + start
    del raised.lines[start:]
    return [*remote, raised]


def read_managed_chain(lines: list[str]) -> list[ParsedException]:
    """Return the JVM, .NET or JavaScript exceptions that the lines start with, root cause first."""
    chain: list[ParsedException] = []
    for index, line in enumerate(lines):
        text = line.strip()
        if not text and not chain:
            continue
        if text.startswith(("at ", "❯ ")) and chain:
            if frame := _read_managed_frame(text):
                chain[-1].frames.append(frame)
        elif not chain or text.startswith(("Caused by: ", "[cause]: ")):
            named = _MANAGED_EXCEPTION.match(text)
            chain.append(ParsedException(named[1] if named else None, [text], index))
        elif not chain[-1].frames:
            chain[-1].lines.append("" if _QUOTED_SOURCE.match(text) else text)
    for raised in chain:
        raised.frames.reverse()
    if chain and chain[0].frames:
        chain[0].statements = _numbered_statements(lines, chain[0].frames)
    return chain[::-1]


def _numbered_statements(lines: list[str], frames: list[Frame]) -> list[str]:
    """Return the statement that Jest or Vitest points at with `^`, at its frame's index."""
    for index, (line, below) in enumerate(pairwise(lines)):
        if "^" in below and (source := _NUMBERED_SOURCE.match(line)):
            statement = source[2]
            # A wrapped `expect(…)` is marked at its matcher, on its last line.
            for above in map(_NUMBERED_SOURCE.match, lines[:index][:-_WRAPPED_LINES:-1]):
                if above and (statement.startswith(".") or _open_brackets(statement) < 0):
                    statement = f"{above[2]} {statement}"
            return [statement if frame.line == int(source[1]) else "" for frame in frames]
    return []


def _read_managed_frame(text: str) -> Frame | None:
    if found := _JVM_FRAME.match(text):
        owner, _, method = found[1].rpartition(".")
        return Frame(owner, method, int(found[3]) if found[3] else None)
    if found := _SCRIPT_FRAME.match(text):
        return Frame(found[2], found[1] or "<anonymous>", int(found[3]))
    return None
