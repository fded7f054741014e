"""Python tracebacks: the interpreter's own, and each of pytest's styles."""

from __future__ import annotations

import re

from triage.core.failure import Frame
from triage.readers.stacks.raised import Raised

CAUSE = "The above exception was the direct cause"
CONTEXT = "During handling of the above exception"
HEADER = "Traceback (most recent call last)"
FRAME = re.compile(r'File "([^"]*)", line (\d{1,9})(?:,? in (.+))?')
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


def read_chain(lines: list[str], nesting: int = 0) -> list[Raised]:
    """The exceptions in a traceback, first cause first."""
    in_pytest_style = any(line.startswith(("E  ", "E\t")) for line in lines)
    if in_pytest_style:
        chain = _read_pytest_style(lines)
    elif any("Exception Group Traceback" in line for line in lines):
        chain = _read_group(lines)
    else:
        return _read_native(lines)
    return [each for raised in chain for each in _with_remote_causes(raised, nesting)]


def _read_native(lines: list[str]) -> list[Raised]:
    chain: list[Raised] = []
    current = Raised()
    frame_indent = -1
    quoting = 0
    for index, line in enumerate(lines):
        text = line.lstrip()
        indent = len(line) - len(text)
        if text.startswith('File "') and (frame := FRAME.match(text)):
            if not current.lines:
                current.frames.append(Frame(frame[1], frame[3] or "<module>", int(frame[2])))
                frame_indent = indent
            else:
                current.lines.append("")  # The lines after it keep their numbers.
        elif text.startswith((CAUSE, CONTEXT)):
            current, frame_indent = Raised(while_handling=text.startswith(CONTEXT)), -1
        elif HEADER in text:
            if current.lines:
                # A traceback inside a message is the cause of the exception that quotes it.
                quoting = quoting or len(chain)
                current, frame_indent = Raised(), -1
        elif current.lines:
            current.lines.append(line)
        elif text and (indent <= frame_indent or frame_indent < 0):
            pattern = ANY_EXCEPTION if indent < frame_indent else EXCEPTION
            if named := pattern.match(text):
                current.type, current.lines, current.index = named[1], [text], index
                chain.append(current)
    return chain[quoting:] + chain[:quoting]


def _read_group(lines: list[str]) -> list[Raised]:
    """An exception group's members, which are its causes, and then the group."""
    plain = []
    for line in lines:
        gutter = _GROUP_GUTTER.match(line)
        plain.append(CAUSE if _GROUP_MEMBER.match(line) else line[gutter.end() if gutter else 0 :])
    chain = _read_native(plain)
    return sorted(chain, key=lambda raised: raised.name.endswith("ExceptionGroup"))


def _read_pytest_style(lines: list[str]) -> list[Raised]:
    chain: list[Raised] = []
    current = Raised()
    function = None
    margin = 0
    for index, line in enumerate(lines):
        if line.startswith(("E ", "E\t")) or line == "E":
            if not current.lines:
                margin, current.index = len(line) - len(line[1:].lstrip()), index
                chain.append(current)
            current.lines.append(line[margin:] if line[1:margin].isspace() else line[1:].strip())
        elif line.startswith((CAUSE, CONTEXT)):
            current, function = Raised(while_handling=line.startswith(CONTEXT)), None
        elif line[:1] in (" ", ">", ""):
            if function is None and "def " in line and (definition := _DEFINITION.match(line)):
                function = definition[1]
        elif place := _LOCATION.match(line):
            name = place[3] or function or "<module>"
            current.frames.append(Frame(place[1], name, int(place[2])))
            current.type, function = place[4] or current.type, None
    for raised in chain:
        _name_exception(raised)
    return [raised for raised in chain if raised.lines]


def _name_exception(raised: Raised) -> None:
    """Find the line that names it: a SyntaxError shows its source first, and `assert` none."""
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


def _with_remote_causes(raised: Raised, nesting: int) -> list[Raised]:
    start = next((n for n, line in enumerate(raised.lines) if n and HEADER in line), None)
    if start is None or nesting >= _MAX_NESTING or raised.lines[0].startswith("assert "):
        return [raised]
    remote = read_chain(raised.lines[start:], nesting + 1)
    for each in remote:
        each.index += raised.index + start
    del raised.lines[start:]
    return [*remote, raised]
