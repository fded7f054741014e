"""Decide whether an infra error is the cause of a failure, and so may excuse it.

It is not if the step went on after it, if a mistake in the code stands beside it, or if a GPU
kernel faulted before it.
"""

import re
from dataclasses import replace

from triage.core.failure import Failure
from triage.core.patterns import Pattern, Phrases
from triage.readers.error_text import BUG_EXCEPTIONS
from triage.readers.kernel_faults import find_kernel_fault, may_follow_kernel_fault
from triage.readers.log.matches import PROGRESS_ROLES, LogMatch, MatchRole
from triage.readers.log.scan import StepScan
from triage.readers.wording import CARRIES_ON, REFERS_BACK
from triage.reason.infra_rules import InfraRules
from triage.reason.lines import TOGETHER, LastLines, Level, OutputLine, last_error

# How many lines of ordinary output show that a step went on after a single line, a logged
# exception and a fatal one.
_AFTER_LINE, _AFTER_LOGGED, _AFTER_FATAL = 8, 15, 80
# How many lines before an infra error an error that has its own exit status may be, and how many
# before a clean-up any sign of failure.
_BEFORE_EXIT_STATUS, _BEFORE_CLEAN_UP = 40, 80

_FAILED_CHECK = Phrases(
    r"(?i)\b(expected\W+\w+|mismatch(es|ed)?|regress\w+|threshold|toleran\w+|assert\w*|differs?)\b",
    r"(?i)\b(accuracy|coverage|out of date|up.to.date|not formatted|violations?|syntax error)\b",
    rf"(?i:\b[1-9]\d* (tests?|checks?|cases?) failed)|({'|'.join(sorted(BUG_EXCEPTIONS))}): ",
)
# The verdict of a test runner that no format reads, or the diff of a check on generated files.
_RESULT_OF_CHECK = Phrases(
    r"(?i)\b\d+ \w+, [1-9]\d* fail|\b[1-9]\d* fail\w+, \d|\bfail(ed|ures): +[1-9]\d*, \w+:",
    r"^ *[1-9]\d* failing$|^not ok \d+ [^#]*$|^@@ -[\d,]+ \+[\d,]+ @@",
)
# Loggers name a file and line too, but no column. A frame goes on with its function.
_IN_SOURCE = re.compile(r"[^\s:.]*+\.[^\s:]++:\d++:\d++: (?!in )")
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
        successes = (MatchRole.SUCCESS, MatchRole.TESTS_PASSED)
        self.last_success = max([0, *(m.last_line for m in scan.matches if m.role in successes)])
        """The step recovered from the errors before this line."""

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

    def ended_step(self, error: LogMatch, is_guess: bool = False) -> bool:
        """Return whether the step did next to nothing after the error, or nothing if `is_guess`."""
        # Above the lines that are kept, it cannot be seen whether the error was tolerated.
        is_seen = error.last_line + 1 >= next(iter(self._lines.raw), 0)
        if self.was_tolerated(error.last_line) or not (is_seen or self._is_referred_to(error)):
            return False
        work, _ = self._work(error.last_line, Level.WRAPPER)
        if error.role is MatchRole.LINE:
            return work <= (0 if is_guess else _AFTER_LINE)
        if self._is_referred_to(error):
            return error.fatal or work <= _AFTER_FATAL
        return work <= (_AFTER_FATAL if error.fatal else _AFTER_LOGGED)

    def unexplained_by(self, error: LogMatch) -> Failure | None:
        """Return an error before or after an infra error that it cannot have caused."""
        clean_up = self._start_of_clean_up(error)
        for match in reversed(self._matches):
            if match.accounted_for or match.role in PROGRESS_ROLES:
                continue
            if self.last_success < match.last_line < clean_up or _is_new_crash(match, error):
                return match.failure
        line = (
            self._before_clean_up(clean_up)
            or self._before(error)
            or self._after(error)
            or self._after_other_status(error)
        )
        return self._lines.match(line).failure if line else None

    def _before(self, error: LogMatch) -> OutputLine | None:
        """Return a line that shows that the step had failed before the infra error."""
        is_single_line = error.role is MatchRole.LINE
        # A tool that reports one fault in several lines starts them alike, as in "E: ".
        label = error.failure.line.partition(" ")[0] + " "
        earlier: list[OutputLine] = []
        start = max(self.last_success, error.first_line - _BEFORE_EXIT_STATUS)
        for line in self._lines.between(start, error.first_line):
            is_at_margin = _indent(self._lines.raw[line.number]) <= 1
            is_exit_status = line.level is Level.WRAPPER and not line.text.startswith(label)
            if is_exit_status and is_at_margin and (reported := _reported_by(line, earlier)):
                return reported
            earlier.append(line)
            if line.number <= error.first_line - TOGETHER:
                continue
            leads_to_it = FOLLOW_UP.found_in(line.text) or line.text.startswith(label)
            if _shows_mistake(line) and (is_single_line or not leads_to_it):
                return line
            # Above a traceback, a logger may say anything about the exception.
            if line.level is Level.ERROR and is_single_line and not leads_to_it:
                return line
        return None

    def _after(self, error: LogMatch) -> OutputLine | None:
        """Return a later mistake, or an error after more work that does not read like a result."""
        if error.role is not MatchRole.LINE and self._is_referred_to(error):
            return None
        if mistake := next(filter(_shows_mistake, self._lines.between(error.last_line)), None):
            return mistake
        work, line = self._work(error.last_line, Level.WRAPPER, Level.ERROR, Level.INFRA)
        if line is None or line.level is not Level.ERROR or FOLLOW_UP.found_in(line.text):
            return None
        # A tool may go on to describe its error in more lines, but an exception is complete.
        return line if work >= 2 or error.role is MatchRole.EXCEPTION else None

    def _after_other_status(self, error: LogMatch) -> OutputLine | None:
        """Return what a script went on to print, if it did not exit with the tool's own status."""
        if not _NAMES_ITS_STATUS.match(error.failure.line):
            return None
        later = [e for e in self._lines.between(error.last_line) if e.level is not Level.NOT_OUTPUT]
        if len(later) < 2 or not later.pop().text.endswith("exit code 1."):
            return None
        is_result = (
            e.level in (Level.WRAPPER, Level.INFRA) or FOLLOW_UP.found_in(e.text) for e in later
        )
        return None if any(is_result) else last_error(later) or later[-1]

    def _before_clean_up(self, start: int) -> OutputLine | None:
        """Return any sign that the step had failed before its clean-up began at this line."""
        if not start:
            return None
        lines = list(self._lines.between(max(self.last_success, start - _BEFORE_CLEAN_UP), start))
        wrappers = (line for line in lines if line.level is Level.WRAPPER)
        line = last_error(lines) or self._lines.before_exit() or next(wrappers, None)
        return line if line and line.level is not Level.INFRA else None

    def _start_of_clean_up(self, error: LogMatch) -> int:
        """Return the line at which the upload or clean-up that had this error began, or 0."""
        raw, first = self._lines.raw, error.first_line
        starts = (n for n in range(first - 2 * TOGETHER, first) if _CLEAN_UP.match(raw.get(n, "")))
        if (start := next(starts, 0)) or not _UPLOAD.search(error.failure.line):
            return start
        earlier = self._lines.between(0, first - 2)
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
        for line in self._lines.between(number):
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


def _reported_by(status: OutputLine, earlier: list[OutputLine]) -> OutputLine | None:
    """Return the error that this exit status ends, unless both only introduce a child's output."""
    error = last_error(earlier)
    if error is None or error.level is Level.INFRA:
        return None
    # make and xcodebuild print their status between stars, and always after the cause.
    is_final = "** " in status.text or REFERS_BACK.found_in(status.text)
    return error if is_final or not FOLLOW_UP.found_in(error.text) else None


def _is_new_crash(match: LogMatch, error: LogMatch) -> bool:
    # A program that gives up aborts or is killed, and one that has died may crash as it exits.
    gave_up = match.failure.error_type in ("SIGABRT", "SIGKILL")
    is_exiting = error.fatal and match.first_line >= error.first_line
    return match.role is MatchRole.SIGNAL and not (gave_up or is_exiting)


def _shows_mistake(line: OutputLine) -> bool:
    text = line.text
    if line.level in (Level.INFRA, Level.NOT_OUTPUT) or _ASSERTS_STATUS.search(text):
        return False
    is_finding = _IN_SOURCE.match(text) and not FOLLOW_UP.found_in(text)
    is_check = line.level >= Level.SUSPECT and (is_finding or _FAILED_CHECK.found_in(text))
    return bool(is_check) or _RESULT_OF_CHECK.found_in(text)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
