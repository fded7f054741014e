"""Collect the errors that failed a step. An infra error counts only as far as `Guards` allow."""

from dataclasses import replace
from itertools import islice

from triage.core.failure import Failure
from triage.core.patterns import Phrases
from triage.readers.log.matches import LogMatch, MatchRole
from triage.readers.log.scan import StepScan
from triage.readers.log.steps import LogStep
from triage.readers.wording import is_wrapper
from triage.reason.guards import Guards, is_bug, shows_mistake
from triage.reason.infra_rules import InfraRules
from triage.reason.lines import LastLines, Level, OutputLine, last_error
from triage.reason.runner_messages import interruption, with_runner_messages

MAX_DIAGNOSTICS = 20
# In lines: the largest gap between exceptions that belong together, how long before a timeout or
# a cancellation one may be its reason, and how long before a signal an error line may be.
_TOGETHER, _BEFORE_STOP, _BEFORE_SIGNAL = 60, 30, 8
_ERROR_ROLES = (MatchRole.EXCEPTION, MatchRole.TOOL, MatchRole.CRASH)
# What the other ranks of a distributed job print when one of them has died.
_PEER_LOST = Phrases(
    r"Watchdog caught collective operation timeout|remote process exited|ncclRemoteError",
    r"gloo/transport.*(Connection (closed|reset) by peer|Timed out waiting)",
)
_STOPPED = Phrases(r"KeyboardInterrupt|SignalException|CancelledError|SystemExit|SIG(INT|TERM)\b")


def failures_outside_tests(step: LogStep, tests: list[Failure], rules: InfraRules) -> list[Failure]:
    """Return the failures, other than its `tests`, of a failed or unfinished step."""
    errors, stop = _StepErrors(step.scan, rules), interruption(step, rules)
    if any(not test.passed_on_retry for test in tests):
        return errors.beside_failed_tests() + stop
    if stop:
        fatal = errors.fatal_after(step.scan.last_number - _BEFORE_STOP)
        fatal = [each for each in fatal if not any(map(_STOPPED.found_in, each.errors))]
        if stop[0].kind == "other":
            # The runner was lost, which explains other infra errors and nothing else.
            return errors.diagnostics() + [each for each in fatal if not rules.excuses(each)] + stop
        return errors.diagnostics() or fatal or stop
    if not step.failed and tests and not errors.fatal_after(0):
        return errors.diagnostics()
    failures = errors.failures(surely_failed=step.failed)
    return with_runner_messages(step, errors.lines, failures, rules) if step.failed else failures


def errors_in_output(output: bytes, first_number: int, rules: InfraRules) -> list[Failure]:
    """Return the errors that ended a test's output, which starts at line `first_number`."""
    scan = StepScan(first_number)
    scan.feed(output)
    scan.finish(tests_only=False)
    errors = _StepErrors(scan, rules).failures(surely_failed=False)
    return [error for error in errors if not is_wrapper(error.line)]


def likeliest_cause(errors: list[Failure], rules: InfraRules) -> Failure | None:
    """Return the error that caused the others. One that a rule excuses hides none that is real."""
    return min(errors, key=lambda each: (_lost_a_peer(each), rules.excuses(each)), default=None)


def fatal_errors_and_bugs(errors: list[LogMatch]) -> list[LogMatch]:
    """If any error ended its process, drop those that were only logged, unless they are bugs."""
    any_fatal = any(match.fatal for match in errors)
    return [match for match in errors if match.fatal or not any_fatal or is_bug(match.failure)]


class _StepErrors:
    def __init__(self, scan: StepScan, rules: InfraRules) -> None:
        self._all, self._excuses = scan.matches, rules.excuses
        self._matches = [match for match in scan.matches if not match.accounted_for]
        self.lines, self._last_number = LastLines(scan, rules), scan.last_number
        self._guards = Guards(scan, self.lines)
        self._last_success = self._guards.last_success

    def failures(self, surely_failed: bool) -> list[Failure]:
        """Return the errors that ended the step. Unless it `surely_failed`, only clear ones."""
        if diagnostics := self.diagnostics():
            return diagnostics + [match.failure for match in self._recent(MatchRole.CRASH)]
        return self._parsed() or self._last_line(surely_failed) or self._anywhere(surely_failed)

    def diagnostics(self, after: int = 0) -> list[Failure]:
        """Return the first compiler or linter error of each file. The rest tend to follow it."""
        by_file: dict[str, Failure] = {}
        for match in self._matches:
            failure = match.failure
            # Linters run side by side, and one that passes does not make up for another.
            current = failure.kind == "lint" or match.first_line > max(after, self._last_success)
            if match.role is MatchRole.DIAGNOSTIC and current:
                by_file.setdefault(failure.details.get("location", "").rpartition(":")[0], failure)
        found = list(by_file.values())
        unexcused = (each for each in found[MAX_DIAGNOSTICS:] if not self._excuses(each))
        return [*found[:MAX_DIAGNOSTICS], *islice(unexcused, 1)]

    def fatal_after(self, number: int) -> list[Failure]:
        return [m.failure for m in self._errors() if m.fatal and m.first_line > number]

    def beside_failed_tests(self) -> list[Failure]:
        """Return the errors outside the test sessions, which failed tests must not hide."""
        reports = (MatchRole.TEST, MatchRole.TESTS_FAILED)
        last = max(match.last_line for match in self._all if match.role in reports)
        dumps = [m for m in self._matches if m.role is MatchRole.CRASH and m.first_line <= last]
        fatal = [] if self.diagnostics(after=last) else self.fatal_after(last)
        others = [match.failure for match in dumps] + self.diagnostics() + fatal
        others = [each for each in others if each.kind != "test"]
        if any(m.failure.kind == "crash" and m.role is not MatchRole.SIGNAL for m in self._all):
            return others
        signals = (match.failure for match in self._matches if match.role is MatchRole.SIGNAL)
        return others + [each for each in signals if not self._excuses(each)][-1:]

    def _recent(self, *roles: MatchRole) -> list[LogMatch]:
        return [m for m in self._matches if m.role in roles and m.first_line > self._last_success]

    def _errors(self) -> list[LogMatch]:
        errors = self._recent(*_ERROR_ROLES)
        return [m for m in errors if not is_wrapper(m.failure.line) or self._excuses(m.failure)]

    def _parsed(self) -> list[Failure]:
        """Return the last group of errors that formats read, with what the guards set beside it."""
        errors, group = self._errors(), list[LogMatch]()
        for match in reversed(errors):
            is_close = not group or group[0].first_line - match.last_line <= _TOGETHER
            if is_close or match.role is MatchRole.CRASH:
                group.insert(0, match)
        if not (group := fatal_errors_and_bugs(group)):
            return []
        last, own = group[-1], [match for match in group if not _lost_a_peer(match.failure)]
        if all(self._excuses(match.failure) for match in own):
            # An earlier process that died is not excused, and explains those that lost it.
            died = (m for m in errors if m.fatal and m.last_line < group[0].first_line)
            died = (m for m in died if not (own and self._excuses(m.failure)))
            group[:0] = [m for m in died if not self._guards.was_tolerated(m.last_line)][-1:]
        failures = [match.failure for match in group]
        if self._guards.ended_step(last):
            return self._guarded(last, failures)
        failures = [replace(each, in_doubt=True) for each in failures if not self._excuses(each)]
        line = self._error_line(last.last_line + _TOGETHER) if failures else None
        later = self._guarded(self.lines.match(line)) if line and line.level is Level.ERROR else []
        return failures + later if last.fatal else later + failures

    def _guarded(self, last: LogMatch, group: list[Failure] | None = None) -> list[Failure]:
        """Return the failures that end with `last`, or the error that they would wrongly excuse."""
        group = group or [last.failure]
        if all(shows_mistake(each) and not self._excuses(each) for each in group):
            return group
        has_rule = all(map(self._excuses, group))
        if has_rule and (other := self._guards.unexplained_by(last)):
            return [replace(other, in_doubt=True)]
        is_cause = self._guards.ended_step(last, has_rule)
        is_cause = is_cause and (has_rule or self._guards.unexplained_by(last) is None)
        return [replace(each, in_doubt=not is_cause) for each in group]

    def _error_line(self, after: int) -> OutputLine | None:
        lines, ended_step, later = self.lines, self._guards.ended_step, self.lines.between(after)
        return last_error(e for e in later if e.level < Level.INFRA or ended_step(lines.match(e)))

    def _last_line(self, surely_failed: bool) -> list[Failure]:
        # Most steps end in their error, which saves reading the lines further up.
        near_end = max(self._last_success, self._last_number - _TOGETHER)
        line, signals = self._error_line(near_end), self._recent(MatchRole.SIGNAL)
        if not line or line.level < Level.ERROR or line.number < near_end + _TOGETHER // 2:
            line = self._error_line(self._last_success)
        error = line if line and line.level >= Level.ERROR else None
        if signals and (not error or error.number <= signals[-1].first_line - _BEFORE_SIGNAL):
            dumps = [match for match in self._matches if match.role is MatchRole.CRASH]
            return self._guarded(signals[-1], [(dumps or signals)[-1].failure])
        line = error or self.lines.before_exit() or (line if surely_failed else None)
        return self._guarded(self.lines.match(line)) if line else []

    def _anywhere(self, surely_failed: bool) -> list[Failure]:
        """Return the likeliest error from anywhere, when nothing at the end explains the step."""
        floor = 0 if surely_failed else self._last_success
        errors = [m for m in self._matches if m.role in (*_ERROR_ROLES, MatchRole.DIAGNOSTIC)]
        lines = list(self.lines.between(floor))
        infra: list[LogMatch] = []
        if not surely_failed:
            # A partial log has no exit code, so only its errors show that it failed. Its end may
            # be missing too, so output after an infra error does not show that the step recovered.
            errors = [m for m in errors if m.first_line > floor or _ends_process(m)]
            errors = [m for m in errors if not self._guards.was_tolerated(m.last_line)]
            infra = [self.lines.match(line) for line in lines if line.level is Level.INFRA][-1:]
            infra = [m for m in infra if not self._guards.was_tolerated(m.last_line)]
            infra += (m for m in errors if m.first_line > floor and self._excuses(m.failure))
        errors = [match for match in errors if not self._excuses(match.failure)]
        if found := [m for m in errors if not is_wrapper(m.failure.line)] or infra or errors:
            return self._guarded(found[-1])
        lines = [line for line in lines if line.level < Level.INFRA]
        if not surely_failed and all(line.level <= Level.ORDINARY for line in lines[-8:]):
            return []
        ordinary = (line for line in reversed(lines) if line.level is Level.ORDINARY)
        line = last_error(lines) or next(ordinary, None)
        return self._guarded(self.lines.match(line)) if line else []


def _ends_process(match: LogMatch) -> bool:
    is_error = match.role in (MatchRole.EXCEPTION, MatchRole.CRASH)
    return match.fatal and (is_error or match.failure.kind == "cancelled")


def _lost_a_peer(failure: Failure) -> bool:
    return any(map(_PEER_LOST.found_in, failure.errors))
