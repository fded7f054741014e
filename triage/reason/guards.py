"""Decide whether an infra error is the cause of a failure, and so may excuse it.

It is not if the step went on after it, if a mistake in the code stands beside it, or if a GPU
kernel faulted before it.
"""

import re
from dataclasses import replace
from itertools import takewhile

from triage.core.failure import Failure
from triage.core.patterns import Pattern, Phrases
from triage.readers.error_text import BUG_EXCEPTIONS
from triage.readers.kernel_faults import find_kernel_fault, may_follow_kernel_fault
from triage.readers.log.matches import LogMatch, MatchRole
from triage.readers.log.scan import StepScan
from triage.readers.wording import CARRIES_ON, REFERS_BACK, is_wrapper
from triage.reason.infra_rules import InfraRules
from triage.reason.lines import TOGETHER, LastLines, Level, OutputLine, last_error

# How many lines of ordinary output show that a step went on after a single line, a logged
# exception and a fatal one.
_AFTER_LINE, _AFTER_LOGGED, _AFTER_FATAL = 8, 15, 80

_FAILED_CHECK = Phrases(
    r"(?i)\b(expected\W+\w+|mismatch(es|ed)?|regress\w+|threshold|toleran\w+|assert\w*|differs?)\b",
    r"(?i)\b(accuracy|coverage|out of date|up.to.date|not formatted|violations?)\b",
    rf"(?i:\b[1-9]\d* (tests?|checks?|cases?) failed)|({'|'.join(sorted(BUG_EXCEPTIONS))}): ",
)
# The verdict of a test runner that no format reads, or the diff of a check on generated files.
_RESULT_OF_CHECK = Phrases(
    r"(?i)\b\d+ \w+, [1-9]\d* fail|\b[1-9]\d* fail\w+, \d|\bfail(ed|ures): +[1-9]\d*, \w+:",
    r"^ *[1-9]\d* failing$|^not ok \d+ [^#]*$|^@@ -[\d,]+ \+[\d,]+ @@",
)
# C and C++ programs assert that a call succeeded, after the callee has logged why it did not.
_ASSERTS_STATUS = Pattern(r"(?i)assert.*(failed with|status|error)( status| code)?:? 0x[0-9a-f]")
_FINDS_NOTHING = Phrases(
    r"(?i)\bno (\S+ ){0,4}(files?|container|reports?|results?|objects?|data|artifacts?)\b",
    r"(?i)not running|command not found|cannot (stat|access)",
    r"(?i)(path|file|directory) .*(not exist|not found|is empty)",
)
# Says that something could not be done, as programs do after the error that prevented it.
FOLLOW_UP = Phrases(
    r"(?i)fail|unable|could ?n[o']t|can ?not|can't|abort|exit|timed? ?out|attempt|missing|no such",
    r"(?i)\bnot (found|available|running|ready|healthy|recoverable)|unavailable|unhealthy",
    r"(?i)error (\w+ing|while|during|occurred|response|code)|(an|unknown|unexpected) error",
)
_GAVE_UP = Phrases(
    r"(?i)giving up|gave up|after \d+ (attempts|retries|tries)|(all|final) (\d+ )?attempts? failed",
    r"(?i)(retries|attempts) (exceeded|exhausted)|max(imum)? (number of )?(retries|attempts)",
)
_SUCCEEDED = Phrases(r"(?m)^\W*(pass|PASS|PASSED|OK|SUCCESS)\W*$|\bsaved \[\d+/\d+\]")
_CLEAN_UP = re.compile(
    r"(?ai)\s*(\++ .*(upload|codecov|notify|clean)|(upload|send|post|clean)ing )"
)
_NAMES_ITS_STATUS = Pattern(r"curl: \(\d+\) ")
_UPLOAD = Pattern(r"(?i)upload|telemetry|codecov|report|artifact|clean")


class Guards:
    """Judges the infra errors of one step against all its other output."""

    def __init__(self, scan: StepScan, lines: LastLines) -> None:
        self._matches, self._lines = scan.matches, lines

    def was_tolerated(self, number: int) -> bool:
        """Return whether the program said that it would continue, or soon reported success."""
        raw = self._lines.raw
        soon = [raw.get(each, "").strip() for each in range(number, number + TOGETHER)]
        commands = [text.strip(" +") for text in soon[1:] if text.startswith(("+ ", "++ "))]
        # `command || true` is traced as two commands.
        if commands[:1] in (["true"], [":"]) or _SUCCEEDED.found_in("\n".join(soon[1:])):
            return True
        later = (text for each, text in raw.items() if each >= number)
        return any(map(CARRIES_ON.found_in, soon[:3])) and not any(map(_GAVE_UP.found_in, later))

    def ended_step(self, error: LogMatch) -> bool:
        """Return whether the step did next to nothing after the error."""
        if self.was_tolerated(error.last_line):
            return False
        work, _ = self._work(error.last_line, Level.WRAPPER)
        if error.role is MatchRole.LINE:
            return work <= _AFTER_LINE
        if self._is_referred_to(error):
            return error.fatal or work <= _AFTER_FATAL
        return work <= (_AFTER_FATAL if error.fatal else _AFTER_LOGGED)

    def unexplained_by(self, error: LogMatch) -> Failure | None:
        """Return an error before or after an infra error that it cannot have caused."""
        start = self._start_of_clean_up(error)
        for match in reversed(self._matches):
            if match.role not in (MatchRole.SIGNAL, MatchRole.EXCEPTION) or match.accounted_for:
                continue
            # A program that gives up aborts or is killed. Any other signal is a new fault.
            gave_up = match.failure.error_type in ("SIGABRT", "SIGKILL")
            is_fault = match.role is MatchRole.SIGNAL and not (gave_up or error.fatal)
            precedes_clean_up = start - _AFTER_FATAL < match.last_line < start
            if is_fault or (precedes_clean_up and not is_wrapper(match.failure.line)):
                return match.failure
        line = (
            self._failed_check(error)
            or self._error_before(start)
            or self._next_error(error)
            or self._beside_single_line(error)
            or self._after_other_status(error)
        )
        return self._lines.match(line).failure if line else None

    def _failed_check(self, error: LogMatch) -> OutputLine | None:
        checks = list(filter(_is_failed_check, self._lines.after(error.first_line - 3)))
        if checks and error.role is not MatchRole.LINE:
            # A logger says what could not be done above the traceback, and a launcher below it.
            above = [e for e in checks if e.number < error.first_line]
            below = [] if self._is_referred_to(error) else checks[len(above) :]
            checks = [line for line in above if not FOLLOW_UP.found_in(line.text)] + below
        return checks[0] if checks else None

    def _beside_single_line(self, error: LogMatch) -> OutputLine | None:
        """Return a check's result near an error of one line, or an earlier error of another kind.

        Nothing shows that such a line ended a process, and it cannot cause what came before it.
        """
        if error.role is not MatchRole.LINE:
            return None
        for line in self._lines.after(error.first_line - TOGETHER):
            is_earlier_error = line.number < error.first_line and line.level is Level.ERROR
            if _RESULT_OF_CHECK.found_in(line.text) or (
                is_earlier_error
                and not FOLLOW_UP.found_in(line.text)
                # A tool that reports one fault in several lines starts them alike, as in "E: ".
                and line.text.partition(" ")[0] != error.failure.line.partition(" ")[0]
            ):
                return line
        return None

    def _after_other_status(self, error: LogMatch) -> OutputLine | None:
        """Return what a script went on to print, if it did not exit with the tool's own status."""
        if not _NAMES_ITS_STATUS.match(error.failure.line):
            return None
        later = [e for e in self._lines.after(error.last_line) if e.level is not Level.NOT_OUTPUT]
        if len(later) < 2 or not later.pop().text.endswith("exit code 1."):
            return None
        is_result = (
            e.level in (Level.WRAPPER, Level.INFRA) or FOLLOW_UP.found_in(e.text) for e in later
        )
        return None if any(is_result) else last_error(later) or later[-1]

    def _error_before(self, number: int) -> OutputLine | None:
        lines = takewhile(lambda line: line.number < number, self._lines.after(number - TOGETHER))
        line = last_error(lines) or (self._lines.before_exit() if number else None)
        return line if line and line.level is not Level.INFRA else None

    def _next_error(self, error: LogMatch) -> OutputLine | None:
        """Return an error that came after more work, and does not read like a result of this."""
        work, line = self._work(error.last_line, Level.WRAPPER, Level.ERROR, Level.INFRA)
        if error.fatal or work < 2 or line is None or line.level is not Level.ERROR:
            return None
        return None if FOLLOW_UP.found_in(line.text) else line

    def _start_of_clean_up(self, error: LogMatch) -> int:
        """Return the line at which the upload or clean-up that had this error began, or 0."""
        raw, first = self._lines.raw, error.first_line
        starts = (n for n in range(first - 2 * TOGETHER, first) if _CLEAN_UP.match(raw.get(n, "")))
        if (start := next(starts, 0)) or not _UPLOAD.search(error.failure.line):
            return start
        earlier = takewhile(lambda line: line.number < first - 2, self._lines.after(0))
        return next((line.number + 1 for line in earlier if line.level is Level.WRAPPER), 0)

    def _is_referred_to(self, error: LogMatch) -> bool:
        """Return whether a later error says that its cause is printed above."""
        later = [m.failure.line for m in self._matches if m.first_line > error.last_line]
        later += (text for number, text in self._lines.raw.items() if number > error.last_line)
        return REFERS_BACK.found_in("\n".join(later))

    def _work(self, number: int, *until: Level) -> tuple[int, OutputLine | None]:
        """Count the ordinary lines up to the next line of one of these levels, and return that."""
        raw = self._lines.raw
        count, margin = max(0, next(iter(raw), 0) - number), _indent(raw.get(number, ""))
        for line in self._lines.after(number):
            if line.level in until:
                return count, line
            # What is indented further elaborates on something, and is no progress.
            if line.level is Level.ORDINARY and _indent(raw[line.number]) <= margin:
                count += 1
        return count, None


def after_kernel_fault(failures: list[Failure], scan: StepScan) -> list[Failure]:
    """Give a kernel's fault to the GPU errors that follow it, since it breaks every later call."""
    if not any(map(may_follow_kernel_fault, failures)):
        return failures
    text = scan.text[-(4 << 20) :].decode(errors="replace")
    if not (fault := find_kernel_fault(text)):
        return failures
    number = scan.last_number - text.count("\n", fault.offset)
    # pytest prints a test's output below its error.
    start = min([number, *(m.first_line for m in scan.matches if m.last_line >= number)])
    return [
        replace(fault.blame_for(each), line_number=number)
        if may_follow_kernel_fault(each) and (each.line_number or 0) >= start
        else each
        for each in failures
    ]


def is_bug(failure: Failure) -> bool:
    return (failure.error_type or "").rpartition(".")[2] in BUG_EXCEPTIONS


def shows_mistake(failure: Failure) -> bool:
    """Return whether it is a failed test or check, a compiler or linter error, a crash or a bug."""
    is_parsed = failure.kind in ("test", "build", "lint", "crash") or is_bug(failure)
    return is_parsed or _FAILED_CHECK.found_in(failure.line)


def may_be_fall_out(failure: Failure, rules: InfraRules) -> bool:
    """Return whether a step could fail this way only because an earlier step did not finish."""
    if rules.excuses(failure) or failure.kind in ("silent", "cancelled", "timeout"):
        return True
    return (
        failure.kind == "other"
        and _FINDS_NOTHING.found_in(failure.line)
        and not shows_mistake(failure)
    )


def _is_failed_check(line: OutputLine) -> bool:
    is_error = line.level in (Level.SUSPECT, Level.ERROR)
    return is_error and _FAILED_CHECK.found_in(line.text) and not _ASSERTS_STATUS.search(line.text)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
