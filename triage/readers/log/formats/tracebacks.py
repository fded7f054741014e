"""Parse exceptions printed outside any test report, by Python, the JVM, .NET and Node."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from triage.core.failure import Failure
from triage.core.patterns import Phrases
from triage.readers.error_text import BUG_EXCEPTIONS, parse_error_lines, with_details
from triage.readers.library_errors import is_vague_hub_error, with_hub_response
from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import LogFormat, on, running_test
from triage.readers.log.matches import MatchRole
from triage.readers.stacks.exceptions import (
    ANY_EXCEPTION,
    CHAIN_MARKERS,
    EXCEPTION,
    PYTHON_FRAME,
    TRACEBACK_HEADER,
)
from triage.readers.wording import WARNING

_LOOK_AHEAD = (120, 3000)
_MAX_MESSAGE_LINES, _MAX_CHAIN_GAP = 5, 60
_HANDLED = Phrases(r"^Exception ignored|--- Logging error ---|^Error in atexit")
_ANNOUNCES_FATAL_ERROR = Phrases(r"^INTERNALERROR|^Error executing job with overrides")
# A line that looks like other output, and so ends an exception's message.
_OTHER_OUTPUT = Phrases(
    r"^(\+ |\$ |#|\[|\(|=|-|::|\d|[a-z][\w./-]*(\[\d+\])?: |[A-Z]\d{4} |[A-Z]{4,}\b|Traceback)",
    r"^(Error|Fail|Could not|Unable|Retry|Process |Exception|Warning|Upload|Command )|\d%\|",
    r"^[A-Z][a-z]+ing |^The (runner has|operation was|action .* timed out|job .* exceeded)",
)
_WARNS_OF_ERROR = re.compile(r"\b(WARN|WARNING|DEBUG)\b.*(:$|[Ee]rror|[Ff]ail|[Ee]xception)")
_NCCL_DETAIL = re.compile(r"nccl[A-Z]\w+: ")
_CHILD_CRASHED = re.compile(r"(?:signal:? |died with <Signals\.)(SIG(?:SEGV|ABRT|BUS|FPE|ILL))")
_ENTRY_POINTS = ("<module>", "_run_module_as_main", "_bootstrap", "_run_code")
_JVM_END = re.compile(rb"\n(?![ \t]++(?:at |\.\.\. |--- |\[cause\])|Caused by: )")


class Tracebacks(LogFormat):
    @on(r"(?:\+ Exception Group )?Traceback \(most recent call last\):$")
    def on_python(self, match: re.Match[str], cursor: LogCursor) -> None:
        prefix = cursor.line[: cursor.line.rfind(match[0])]
        for count in _LOOK_AHEAD:
            lines = _without_prefix(prefix, cursor.lines_after(count))
            length = _traceback_length(lines)
            if length < len(lines) - _MAX_CHAIN_GAP or len(lines) < count:
                break
        before = "".join(cursor.lines_before(1))
        cursor.take(length)
        is_prefixed = prefix.strip() and cursor.lines_after(1) != lines[length : length + 1]
        if is_prefixed and "" in lines[length:]:
            # Consume the rest of the same log record.
            cursor.take(lines.index("", length) - length)
        entry = _outermost_function(lines[:length])
        fatal = entry in _ENTRY_POINTS or _ANNOUNCES_FATAL_ERROR.found_in(prefix or before)
        follows_warning = not fatal and bool(_WARNS_OF_ERROR.search(before[:300]))
        handled = WARNING.found_in(prefix) or follows_warning or _HANDLED.found_in(before)
        for own_lines in _split_by_process(lines[:length]):
            failure = parse_error_lines([match[0], *own_lines], cursor.number)
            if not failure.error_type:
                continue
            if is_vague_hub_error(failure):
                logged = cursor.lines_before(5)
                failure = with_hub_response(failure, logged, cursor.number - len(logged))
            test = running_test(cursor)
            if fatal and test and (signal := _CHILD_CRASHED.search(failure.line)):
                failure = self._as_crash_of(test, failure, signal[1])
            log_match = self.add(MatchRole.EXCEPTION, failure, cursor)
            log_match.fatal, log_match.during_test = fatal, test
            log_match.accounted_for = log_match.handled = handled

    def _as_crash_of(self, test: str, failure: Failure, signal: str) -> Failure:
        """Give a script's report of a crashed test runner to its test, unless a dump named it."""
        if any(each.failure.test == test for each in self.matches[-5:]):
            return failure
        return replace(with_details(failure, signal=signal), kind="crash", test=test)

    @on(r"^(?:\w+\.)*\w*(?:Error|Exception)(?::|$)")
    def on_missing_header(self, _: re.Match[str], cursor: LogCursor) -> bool:
        """Read a traceback with no header, as from a syntax error or a truncated log."""
        if not any(PYTHON_FRAME.match(line.lstrip()) for line in cursor.lines_before(3)):
            return False
        before = cursor.lines_before(60)
        inside = " " * (cursor.indent + 1)
        outside = (n for n, line in enumerate(before, 1) if not line.startswith(inside))
        start = max(outside, default=0)
        if start == len(before):
            return False
        message = cursor.take(_message_length(cursor.text, cursor.lines_after(_MAX_CHAIN_GAP)))
        lines = [*before[start:], cursor.line, *message]
        failure = parse_error_lines(lines, cursor.number - len(before) + start)
        log_match = self.add(MatchRole.EXCEPTION, failure, cursor)
        log_match.during_test = running_test(cursor)
        log_match.fatal = _outermost_function(lines) in (None, *_ENTRY_POINTS)
        return True

    @on(
        r'^(?:Exception in thread "main" |Unhandled exception\. |error: |Uncaught )?'
        r"(?:[\w$]+\.)*[\w$]*(?:Error|Exception)(?: \[\w+\])?: "
    )
    def on_managed(self, _: re.Match[str], cursor: LogCursor) -> bool:
        """Read a JVM, .NET or Node exception, whose frames follow its message."""
        near = cursor.lines_after(12)
        start = next((n for n, line in enumerate(near) if line.lstrip().startswith("at ")), None)
        if start is None:
            return False
        # A message may quote what a child process printed, which looks like any other output.
        message = [] if near[0].startswith(("stdout:", "stderr:")) else near[:start]
        if any(_OTHER_OUTPUT.found_in(line.lstrip("- ")) for line in message):
            return False
        lines = [cursor.text, *cursor.take(start), *cursor.take_until(_JVM_END, 600)]
        died = any(line.startswith("Node.js v") for line in cursor.lines_after(12))
        uncaught = cursor.text.startswith(("Exception in thread", "Unhandled", "Uncaught"))
        failure = parse_error_lines(lines, cursor.number)
        self.add(MatchRole.EXCEPTION, failure, cursor).fatal = died or uncaught
        return True


def _without_prefix(prefix: str, lines: list[str]) -> list[str]:
    """Strip a logger's prefix from each line, and blank the lines that lack it."""
    if not prefix.strip():
        return [line.removeprefix(prefix) for line in lines] if prefix else lines
    # Timestamps and line numbers in the prefix change while the traceback is printed.
    shape = re.compile(re.sub(r"\d+", r"\\d++", re.escape(prefix[:200].rstrip())) + " ?")
    if not any(shape.match(line) for line in lines[:3]):
        return lines
    return [line[found.end() :] if (found := shape.match(line)) else "" for line in lines]


def _traceback_length(lines: list[str]) -> int:
    """Return how many of the lines after a traceback's header belong to its exception chain."""
    position = 0
    while True:
        named = next(_exception_lines(lines, position), None)
        if named is None:
            return next((n for n, line in enumerate(lines) if line[:1].strip()), len(lines))
        following = lines[named + 1 : named + 1 + _MAX_CHAIN_GAP]
        for offset, line in enumerate(following):
            quoted = TRACEBACK_HEADER in line and _quotes([lines[named], *following[:offset]], line)
            if line.startswith(CHAIN_MARKERS) or quoted:
                position = named + offset + 2
                break
            if TRACEBACK_HEADER in line:
                return named + 1 + _message_length(lines[named], following[:offset])
        else:
            return named + 1 + _message_length(lines[named], lines[named + 1 :])


def _split_by_process(lines: list[str]) -> list[list[str]]:
    """Split the interleaved tracebacks of processes that crashed at once, keeping line numbers."""
    first = next(_exception_lines(lines, 0), 0)
    writers = 1 + sum(TRACEBACK_HEADER in line for line in lines[:first])
    is_chain = any(line.startswith(CHAIN_MARKERS) for line in lines[first:])
    if writers == 1 or is_chain or any(TRACEBACK_HEADER in line for line in lines[first:]):
        return [lines]
    starts = [first] + [
        n
        for n in range(first + 1, len(lines))
        if EXCEPTION.match(lines[n])
        and not (lines[n - 1].rstrip().endswith(":") or _NCCL_DETAIL.match(lines[n]))
    ]
    spans = pairwise([*starts[:writers], len(lines)])
    return [lines[:first] + [""] * (start - first) + lines[start:end] for start, end in spans]


def _quotes(message: list[str], header: str) -> bool:
    """Return whether the traceback at `header` is another process's, quoted in the message."""
    text = "".join(message).rstrip('" \t')
    return len(message) <= 3 and (text.endswith(":") or header.startswith("Original "))


def _exception_lines(lines: list[str], start: int) -> Iterator[int]:
    """Yield the indexes of the lines that may name the exception below a traceback's frames."""
    other_lines = 0
    for index in range(start, len(lines)):
        line = lines[index]
        if line[:1] in ("", " ", "\t") or TRACEBACK_HEADER in line:
            continue
        if EXCEPTION.match(line) or (not other_lines and ANY_EXCEPTION.match(line)):
            yield index
        # Another process may write in between, but not for long.
        if (other_lines := other_lines + 1) > 3:
            return


def _message_length(exception: str, following: list[str]) -> int:
    """Return how many of the following lines continue the exception's message.

    Nothing marks its end, so take few: an unrelated line could match a rule and excuse a bug.
    """
    name, _, message = exception.partition(":")
    if name.rpartition(".")[2] in BUG_EXCEPTIONS and message.strip():
        return 0
    length = taken = 0
    in_stack = False
    for index, line in enumerate(following):
        # c10 and TensorFlow put a stack in the middle of the message.
        in_stack = line.endswith("(most recent call last):") or (in_stack and not line[:1].strip())
        is_frame = line.startswith("frame #") or (in_stack and TRACEBACK_HEADER not in line)
        follows_colon = index == 0 and message.rstrip().endswith(":") and line[:1].isalpha()
        is_nccl_cause = index > 0 and following[index - 1] == "Last error:"
        continues = follows_colon or is_nccl_cause or _NCCL_DETAIL.match(line)
        is_foreign = not continues and _OTHER_OUTPUT.found_in(line)
        if not is_frame and (taken == _MAX_MESSAGE_LINES or is_foreign):
            break
        if line.strip():
            length = index + 1
            if not is_frame:
                taken += 1
        elif index - length > _MAX_CHAIN_GAP:
            break
    return length


def _outermost_function(lines: list[str]) -> str | None:
    """Return the outermost function in the traceback of the chain's last exception."""
    start = max((n for n, line in enumerate(lines) if line.startswith(CHAIN_MARKERS)), default=0)
    frames = (PYTHON_FRAME.match(line.lstrip(" |")) for line in lines[start:])
    return next((frame[3] for frame in frames if frame), None)
