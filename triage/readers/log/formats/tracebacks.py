"""Exceptions that no test runner reported: from Python, the JVM, .NET and Node."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from triage.core.patterns import Phrases
from triage.readers.error_text import BUGS, describe_lines
from triage.readers.log.cursor import Cursor
from triage.readers.log.formats.hub import add_hub_answer
from triage.readers.log.formats.running_test import running_test
from triage.readers.log.matches import Format, Role, on
from triage.readers.stacks import python
from triage.readers.wording import WARNING

_LINKS = (python.CAUSE, python.CONTEXT)
_LOOK_AHEAD = (120, 3000)
_MAX_MESSAGE_LINES, _MAX_LINES_TO_LINK = 5, 60
_HANDLED = Phrases(r"^Exception ignored|--- Logging error ---|^Error in atexit")
_ANNOUNCES_DEATH = Phrases(r"^INTERNALERROR|^Error executing job with overrides")
# A line that some other writer began, and that so ends an exception's message.
_OTHER_WRITER = Phrases(
    r"^(\+ |\$ |#|\[|\(|=|-|::|\d|[a-z][\w./-]*(\[\d+\])?: |[A-Z]\d{4} |[A-Z]{4,}\b|Traceback)",
    r"^(Error|Fail|Could not|Unable|Retry|Process |Exception|Warning|Upload|Command )|\d%\|",
    r"^[A-Z][a-z]+ing |^The (runner has|operation was|action .* timed out|job .* exceeded)",
)
_NCCL_DETAIL = re.compile(r"nccl[A-Z]\w+: ")
_ENTRY_POINTS = ("<module>", "_run_module_as_main", "_bootstrap", "_run_code")
_JVM_END = re.compile(rb"\n(?![ \t]++(?:at |\.\.\. |--- |\[cause\])|Caused by: )")


class Tracebacks(Format):
    @on(r"(?:\+ Exception Group )?Traceback \(most recent call last\):$")
    def on_python(self, match: re.Match[str], at: Cursor) -> None:
        prefix = at.line[: at.line.rfind(match[0])]
        for count in _LOOK_AHEAD:
            lines = _without_prefix(prefix, at.ahead(count))
            length = _traceback_length(lines)
            if length < len(lines) - _MAX_LINES_TO_LINK or len(lines) < count:
                break
        before = "".join(at.behind(1))
        at.take(length)
        if prefix.strip() and "" in lines[length:] and at.ahead(1) != lines[length : length + 1]:
            # The rest of the same log record.
            at.take(lines.index("", length) - length)
        entry = _outermost_function(lines[:length])
        fatal = entry in _ENTRY_POINTS or _ANNOUNCES_DEATH.found_in(prefix or before)
        warned = WARNING.found_in(prefix) or (not fatal and _is_warning_about_it(before))
        for own_lines in _by_writer(lines[:length]):
            failure = describe_lines([match[0], *own_lines], at.number)
            if not failure.error_type:
                continue
            add_hub_answer(failure, lambda: (logged := at.behind(5), at.number - len(logged)))
            finding = self.add(Role.EXCEPTION, failure, at)
            finding.fatal, finding.during = fatal, running_test(at)
            finding.settled = finding.handled = warned or _HANDLED.found_in(before)

    @on(r"^(?:\w+\.)*\w*(?:Error|Exception)(?::|$)")
    def on_headless(self, _: re.Match[str], at: Cursor) -> bool:
        """A script that does not compile prints no header, and a cut log may have lost it."""
        if not any(python.FRAME.match(line.lstrip()) for line in at.behind(3)):
            return False
        before = at.behind(60)
        inside = " " * (at.indent + 1)
        start = max((n + 1 for n, e in enumerate(before) if not e.startswith(inside)), default=0)
        if start == len(before):
            return False
        message = at.take(_message_length(at.text, at.ahead(_MAX_LINES_TO_LINK)))
        lines = [*before[start:], at.line, *message]
        failure = describe_lines(lines, at.number - len(before) + start)
        finding = self.add(Role.EXCEPTION, failure, at)
        finding.during = running_test(at)
        finding.fatal = _outermost_function(lines) in (None, *_ENTRY_POINTS)
        return True

    @on(
        r'^(?:Exception in thread "main" |Unhandled exception\. |error: |Uncaught )?'
        r"(?:[\w$]+\.)*[\w$]*(?:Error|Exception)(?: \[\w+\])?: "
    )
    def on_managed(self, _: re.Match[str], at: Cursor) -> bool:
        near = at.ahead(12)
        start = next((n for n, line in enumerate(near) if line.lstrip().startswith("at ")), None)
        if start is None or any(_OTHER_WRITER.found_in(line.lstrip("- ")) for line in near[:start]):
            return False
        failure = describe_lines(
            [at.text, *at.take(start), *at.take_until(_JVM_END, 600)], at.number
        )
        died = any(line.startswith("Node.js v") for line in at.ahead(12))
        self.add(Role.EXCEPTION, failure, at).fatal = died or at.text.startswith(
            ("Exception in thread", "Unhandled", "Uncaught")
        )
        return True


def _is_warning_about_it(line: str) -> bool:
    return bool(
        re.search(r"\b(WARN|WARNING|DEBUG)\b.*(:$|[Ee]rror|[Ff]ail|[Ee]xception)", line[:300])
    )


def _without_prefix(prefix: str, lines: list[str]) -> list[str]:
    """Take off what a logger puts before each line. Other writers' lines become blank."""
    if not prefix.strip():
        return [line.removeprefix(prefix) for line in lines] if prefix else lines
    # Times and line numbers in the prefix move on while the traceback is printed.
    shape = re.compile(re.sub(r"\d+", r"\\d++", re.escape(prefix[:200].rstrip())) + " ?")
    if not any(shape.match(line) for line in lines[:3]):
        return lines
    return [line[found.end() :] if (found := shape.match(line)) else "" for line in lines]


def _traceback_length(lines: list[str]) -> int:
    """How many of the lines after a header belong to its chain."""
    position = 0
    while True:
        named = next(_exception_lines(lines, position), None)
        if named is None:
            return next((n for n, line in enumerate(lines) if line[:1].strip()), len(lines))
        following = lines[named + 1 : named + 1 + _MAX_LINES_TO_LINK]
        for offset, line in enumerate(following):
            quoted = python.HEADER in line and _quotes([lines[named], *following[:offset]], line)
            if line.startswith(_LINKS) or quoted:
                position = named + offset + 2
                break
            if python.HEADER in line:
                return named + 1 + _message_length(lines[named], following[:offset])
        else:
            return named + 1 + _message_length(lines[named], lines[named + 1 :])


def _by_writer(lines: list[str]) -> list[list[str]]:
    """Ranks that die together print into each other. Give each its own error, lines in place."""
    first = next(_exception_lines(lines, 0), 0)
    writers = 1 + sum(python.HEADER in line for line in lines[:first])
    if writers == 1 or any(
        line.startswith(_LINKS) or python.HEADER in line for line in lines[first:]
    ):
        return [lines]
    starts = [first] + [
        n
        for n in range(first + 1, len(lines))
        if python.EXCEPTION.match(lines[n])
        and not (lines[n - 1].rstrip().endswith(":") or _NCCL_DETAIL.match(lines[n]))
    ]
    spans = pairwise([*starts[:writers], len(lines)])
    return [lines[:first] + [""] * (start - first) + lines[start:end] for start, end in spans]


def _quotes(message: list[str], header: str) -> bool:
    """A short message that breaks off at a colon goes on with another process's traceback."""
    said = "".join(message).rstrip('" \t')
    return len(message) <= 3 and (said.endswith(":") or header.startswith("Original "))


def _exception_lines(lines: list[str], start: int) -> Iterator[int]:
    strays = 0
    for index in range(start, len(lines)):
        line = lines[index]
        if line[:1] in ("", " ", "\t") or python.HEADER in line:
            continue
        if python.EXCEPTION.match(line) or (not strays and python.ANY_EXCEPTION.match(line)):
            yield index
        # Another process may write in between, but not for long.
        if (strays := strays + 1) > 3:
            return


def _message_length(exception: str, following: list[str]) -> int:
    """Nothing marks the end of a message, so take little: a stranger's line could excuse a bug."""
    name, _, message = exception.partition(":")
    if name.rpartition(".")[2] in BUGS and message.strip():
        return 0
    length = taken = 0
    in_stack = False
    for index, line in enumerate(following):
        # c10 and TensorFlow put a stack in the middle of the message.
        in_stack = line.endswith("(most recent call last):") or (in_stack and not line[:1].strip())
        is_frame = line.startswith("frame #") or (in_stack and python.HEADER not in line)
        is_promised = index == 0 and message.rstrip().endswith(":") and line[:1].isalpha()
        is_foreign = _OTHER_WRITER.found_in(line) and not (is_promised or _NCCL_DETAIL.match(line))
        if not is_frame and (taken == _MAX_MESSAGE_LINES or is_foreign):
            break
        if line.strip():
            length, taken = index + 1, taken + (not is_frame)
        elif index - length > _MAX_LINES_TO_LINK:
            break
    return length


def _outermost_function(lines: list[str]) -> str | None:
    """Of the last exception in a chain: where it got to before it was printed."""
    start = max((n for n, line in enumerate(lines) if line.startswith(_LINKS)), default=0)
    frames = (python.FRAME.match(line.lstrip(" |")) for line in lines[start:])
    return next((frame[3] for frame in frames if frame), None)
