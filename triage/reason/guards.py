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
# How many lines above an infra error are searched for another error with its own exit status.
_BEFORE_EXIT_STATUS = 40
# How many lines above a clean-up are searched for a sign of failure.
_BEFORE_CLEAN_UP = 80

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
# Loggers name a file and line too, but no column. Frames go on with "in", and notes are indented.
_IN_SOURCE = re.compile(r"[^\s:.]*+\.[^\s:]++:\d++:\d++: (?!in | )")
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
# curl prints the status that it exits with, so a step that ends with another went on after it.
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

    def ended_step(self, error: LogMatch, has_rule: bool = True) -> bool:
        """Return whether the step did next to nothing after the error.

        `has_rule` says that an infra rule matches the error.
        """
        # Above the lines that are kept, it cannot be seen whether the error was tolerated.
        is_seen = error.last_line + 1 >= next(iter(self._lines.raw), 0)
        if self.was_tolerated(error.last_line) or not (is_seen or self._is_referred_to(error)):
            return False
        work, _ = self._work(error.last_line, Level.WRAPPER)
        if error.role is MatchRole.LINE:
            # Without a rule only a model can excuse the line, and it is wrong more often.
            return work <= (_AFTER_LINE if has_rule else 0)
        if self._is_referred_to(error):
            return error.fatal or work <= _AFTER_FATAL
        return work <= (_AFTER_FATAL if error.fatal else _AFTER_LOGGED)

    def unexplained_by(self, error: LogMatch) -> Failure | None:
        """Return an error before or after an infra error that it cannot have caused."""
        clean_up = self._start_of_clean_up(error)
        # A success just before a clean-up may be its own, as when it installs the uploader.
        start = min(self.last_success, clean_up - _BEFORE_CLEAN_UP)
        for match in reversed(self._matches):
            if match.accounted_for or match.role in PROGRESS_ROLES:
                continue
            if start < match.last_line < clean_up or self._is_other_crash(match, error):
                return match.failure
        line = (
            self._error_before_clean_up(clean_up)
            or self._earlier_error(error)
            or self._later_error(error)
            or self._after_other_status(error)
        )
        return self._lines.match(line).failure if line else None

    def _is_other_crash(self, match: LogMatch, error: LogMatch) -> bool:
        # A program that gives up aborts or is killed, and one that has died may crash as it exits.
        if match.role is not MatchRole.SIGNAL or match.failure.error_type in ("SIGABRT", "SIGKILL"):
            return False
        is_earlier = match.first_line < error.first_line
        return not error.fatal or (is_earlier and not self.was_tolerated(match.last_line))

    def _earlier_error(self, error: LogMatch) -> OutputLine | None:
        """Return a line that shows that the step had failed before the infra error."""
        is_single_line = error.role is MatchRole.LINE
        # A tool that reports one fault in several lines starts them alike, as in "E: ".
        label = error.failure.line.partition(" ")[0] + " "
        earlier: list[OutputLine] = []
        for line in self._lines.between(error.first_line - _BEFORE_EXIT_STATUS, error.first_line):
            distance = error.first_line - line.number
            # Above a traceback, a logger says what could not be done, and a program its metrics.
            may_be_metric = distance > 2 and line.level < Level.ERROR
            is_near = distance < TOGETHER
            stands_alone = is_near and not (may_be_metric or FOLLOW_UP.found_in(line.text))
            if (is_near if is_single_line else stands_alone) and _is_failed_check(line):
                return line
            if line.number <= self.last_success:
                continue
            if not line.text.startswith(label):
                # `raw` puts one space before each line. An indented status is part of a message.
                is_status = _is_failed_status(line) and self._lines.raw[line.number][1] != " "
                if is_status and (reported := _reported_by(line, earlier)):
                    return reported
                if is_single_line and stands_alone and line.level is Level.ERROR:
                    return line
            earlier.append(line)
        return None

    def _later_error(self, error: LogMatch) -> OutputLine | None:
        """Return a later failed check, or an error after more work that is no result of this."""
        # Nothing marks the end of an exception's message, so it may hold another tool's findings.
        own = (n for n in error.failure.error_numbers[1:] if n in self._lines.raw)
        checks = list(filter(_is_finding, map(self._lines.line, own)))
        # A launcher that points to the error may say anything about it.
        if error.role is MatchRole.LINE or not self._is_referred_to(error):
            checks += filter(_is_failed_check, self._lines.between(error.last_line))
        if checks:
            return checks[0]
        work, line = self._work(error.last_line, Level.WRAPPER, Level.ERROR, Level.INFRA)
        if line is None or line.level is not Level.ERROR or FOLLOW_UP.found_in(line.text):
            return None
        # Schedulers and trackers print errors of their own soon after a process has died.
        return line if work >= (_AFTER_LOGGED if error.fatal else 2) else None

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

    def _error_before_clean_up(self, start: int) -> OutputLine | None:
        """Return a sign that the step had failed before its clean-up began at this line."""
        if not start:
            return None
        earlier = self._lines.between(start - _BEFORE_CLEAN_UP, start)
        lines = [e for e in earlier if e.number > self.last_success or _is_failed_check(e)]
        # Builds also clean and send on their way, after many words that only sound wrong.
        is_upload = "upload" in self._lines.raw.get(start, "").lower()
        line = (
            last_error(e for e in lines if e.number > start - TOGETHER)
            or self._lines.before_exit()
            or last_error(e for e in lines if is_upload or e.level >= Level.ERROR)
            or next((e for e in lines if _is_failed_check(e) or _is_failed_status(e)), None)
        )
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


def _is_failed_status(line: OutputLine) -> bool:
    return line.level is Level.WRAPPER and not line.text.rstrip(".").endswith(" 0")


def _is_finding(line: OutputLine) -> bool:
    """Return whether it is a linter's or compiler's finding, or the result of failed tests."""
    if line.level in (Level.INFRA, Level.NOT_OUTPUT):
        return False
    if line.level >= Level.SUSPECT and _IN_SOURCE.match(line.text):
        return not FOLLOW_UP.found_in(line.text) or _RESULT_OF_CHECK.found_in(line.text)
    return _RESULT_OF_CHECK.found_in(line.text)


def _is_failed_check(line: OutputLine) -> bool:
    """Return whether it is a finding, or an error about an assertion, a threshold or a bug."""
    is_check = line.level in (Level.SUSPECT, Level.ERROR) and _FAILED_CHECK.found_in(line.text)
    return (is_check and not _ASSERTS_STATUS.search(line.text)) or _is_finding(line)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
