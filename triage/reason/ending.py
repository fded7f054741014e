"""Choose, among a step's matches and last lines, the errors that ended it.

A real error may come from anywhere in the step. An error that a rule excuses counts only if
the step did next to nothing after it.
"""

from itertools import islice

from triage.core.failure import Failure
from triage.readers.log.matches import LogMatch, MatchRole
from triage.readers.log.scan import StepScan
from triage.readers.wording import REFERS_BACK, is_wrapper
from triage.reason.features import InfraRules, fatal_errors_and_bugs, lost_a_peer
from triage.reason.scoring import Score
from triage.reason.tail import AFTER_LINE, Tail

MAX_DIAGNOSTICS = 20
# In lines: the largest gap between errors that belong together, and how much ordinary output
# after a fatal or a logged exception shows that the step continued.
_TOGETHER = 60
_AFTER_FATAL, _AFTER_LOGGED = 80, 15
_GIVING_UP = ("SIGABRT", "SIGKILL")
_ERROR_ROLES = (MatchRole.EXCEPTION, MatchRole.TOOL, MatchRole.CRASH)


class Ending:
    """The errors at the end of one step."""

    def __init__(self, scan: StepScan, rules: InfraRules) -> None:
        self._matches = scan.matches
        self._tail = Tail(scan, rules)
        self._rules = rules
        successes = (MatchRole.SUCCESS, MatchRole.TESTS_PASSED)
        success_lines = (m.last_line for m in scan.matches if m.role in successes)
        self._last_success = max(success_lines, default=0)
        """The line of the last success. The step recovered from the errors before it."""

    def failures(self, surely_failed: bool) -> list[Failure]:
        """Return the errors that ended the step. Unless it `surely_failed`, only clear ones."""
        if diagnostics := self.diagnostics():
            return diagnostics + [match.failure for match in self._unresolved(MatchRole.CRASH)]
        if found := self._final_errors() or self._final_line(surely_failed):
            return self._before_upload(found) + found
        if self._last_success and not surely_failed:
            # Something passed, so only a fatal error that no rule excuses still counts.
            fatal = [m for m in self._matches if m.fatal and not m.accounted_for]
            for match in reversed(fatal):
                is_error = match.role in (MatchRole.EXCEPTION, MatchRole.CRASH)
                ends_step = is_error or match.failure.kind == "cancelled"
                if ends_step and not self._rules.excuses(match.failure):
                    return [match.failure]
        return self._fallback(surely_failed)

    def diagnostics(self, after: int = 0) -> list[Failure]:
        """Return the first compiler or linter error of each file. The rest tend to follow it."""
        by_file: dict[str, Failure] = {}
        for match in self._matches:
            failure = match.failure
            # Linters run side by side, and one that passes does not make up for another.
            current = failure.kind == "lint" or match.first_line > max(after, self._last_success)
            if match.role is MatchRole.DIAGNOSTIC and current and not match.accounted_for:
                by_file.setdefault(failure.details.get("location", "").rpartition(":")[0], failure)
        found = list(by_file.values())
        unexcused = (each for each in found[MAX_DIAGNOSTICS:] if not self._rules.excuses(each))
        return [*found[:MAX_DIAGNOSTICS], *islice(unexcused, 1)]

    def fatal_errors_after(self, after: int) -> list[Failure]:
        """Return the errors after the given line that ended a process, without wrapper errors."""
        found = self._without_wrappers(self._unresolved(*_ERROR_ROLES))
        return [match.failure for match in found if match.fatal and match.first_line > after]

    def _unresolved(self, *roles: MatchRole) -> list[LogMatch]:
        """Return the matches since the last success that nothing else accounts for."""
        recent = (match for match in self._matches if match.first_line > self._last_success)
        return [match for match in recent if match.role in roles and not match.accounted_for]

    def _without_wrappers(self, matches: list[LogMatch]) -> list[LogMatch]:
        excuses = self._rules.excuses
        return [m for m in matches if not is_wrapper(m.failure.line) or excuses(m.failure)]

    def _final_errors(self) -> list[Failure]:
        burst, excuses = self._last_burst(), self._rules.excuses
        kept = [m for m in burst if not excuses(m.failure) or self._ended_step(m, burst[-1])]
        if not kept:
            return []
        failures, later = [match.failure for match in kept], self._later_error(burst[-1])
        return failures + later if burst[-1].fatal else later + failures

    def _last_burst(self) -> list[LogMatch]:
        """Return the last group of nearby errors, and an earlier fatal one that it would hide."""
        errors = self._without_wrappers(self._unresolved(*_ERROR_ROLES))
        burst: list[LogMatch] = []
        for match in reversed(errors):
            is_close = not burst or burst[-1].first_line - match.last_line <= _TOGETHER
            if is_close or match.role is MatchRole.CRASH:
                burst.append(match)
        burst = fatal_errors_and_bugs(burst[::-1])
        if burst and all(self._rules.excuses(m.failure) or lost_a_peer(m.failure) for m in burst):
            exceptions = (m for m in errors if m.role is MatchRole.EXCEPTION)
            earlier = [m for m in exceptions if m.last_line < burst[0].first_line]
            fatal = [m for m in earlier if m.fatal and not self._tail.carried_on(m.last_line)]
            if not all(lost_a_peer(m.failure) for m in burst):
                fatal = [m for m in fatal if not self._rules.excuses(m.failure)]
            burst = fatal[-1:] + burst
        return burst

    def _is_referred_to(self, match: LogMatch) -> bool:
        later = [m.failure.line for m in self._matches if m.first_line > match.last_line]
        following = self._tail.after(match.last_line)
        later += (line.text for line in following if line.score is Score.WRAPPER)
        return any(map(REFERS_BACK.found_in, later))

    def _ended_step(self, match: LogMatch, last: LogMatch) -> bool:
        if self._tail.carried_on(last.last_line):
            return False
        output = self._tail.output_after(last.last_line)
        if self._is_referred_to(last):
            return match.fatal or output <= _AFTER_FATAL
        return output <= (_AFTER_FATAL if match.fatal else _AFTER_LOGGED)

    def _later_error(self, last: LogMatch) -> list[Failure]:
        """Return an error printed after the last exception, unless it only follows from it."""
        tail = self._tail
        if self._is_referred_to(last):
            return []
        is_excuse = self._rules.excuses(last.failure)
        if is_excuse and not last.fatal:
            # A program that gives up aborts or is killed. Any other signal is a new fault.
            signals = self._unresolved(MatchRole.SIGNAL)
            later = [m.failure for m in signals if m.first_line > last.last_line]
            if faults := [each for each in later if each.error_type not in _GIVING_UP]:
                return faults[:1]
            if unrelated := tail.unrelated_error_after(last.last_line):
                return [tail.failure(unrelated)]
        line = tail.likeliest(tail.usable(last.last_line))
        if line is None or line.score is Score.INFRA:
            return []
        following = tail.after(last.last_line)
        between = sum(e.score is Score.ORDINARY and e.number < line.number for e in following)
        went_on = line.score is Score.ERROR and between > _AFTER_LOGGED
        return [tail.failure(line)] if went_on or (is_excuse and line.is_check_or_bug) else []

    def _before_upload(self, found: list[Failure]) -> list[Failure]:
        """Return the error before a failed upload of results, which the upload must not excuse."""
        if not all(map(self._rules.excuses, found)):
            return []
        line = self._tail.error_before_upload(found[0].line_number or 0)
        return [self._tail.failure(line)] if line and line.number > self._last_success else []

    def _final_line(self, surely_failed: bool) -> list[Failure]:
        line, lines = self._tail.likeliest_line(self._last_success)
        signals = self._unresolved(MatchRole.SIGNAL)
        error_number = line.number if line and line.score >= Score.ERROR else None
        if signals and (not error_number or error_number <= signals[-1].first_line - AFTER_LINE):
            dumps = [m for m in self._matches if m.role is MatchRole.CRASH and not m.accounted_for]
            return [(dumps or signals)[-1].failure]
        if line is None or line.score < Score.ERROR:
            line = self._tail.line_before_exit() or (line if surely_failed else None)
        if line and line.score is Score.INFRA:
            # An infra error does not explain a check that failed just before it or after it.
            near = [each for each in lines if each.number > line.number - 3]
            line = next((each for each in near if each.is_check_or_bug), line)
        return [self._tail.failure(line)] if line else []

    def _fallback(self, surely_failed: bool) -> list[Failure]:
        """Return the likeliest error from anywhere, when nothing at the end explains the step."""
        errors = [m for m in self._matches if m.role in (*_ERROR_ROLES, MatchRole.DIAGNOSTIC)]
        floor = 0 if surely_failed else self._last_success
        unresolved = [m for m in errors if not m.accounted_for and m.first_line > floor]
        if not surely_failed:
            # A partial log has no exit code, so only its errors show that it failed.
            infra = [line for line in self._tail.after(floor) if line.score is Score.INFRA]
            if found := self._without_wrappers(unresolved)[-1:] or unresolved[-1:]:
                return [] if self._tail.carried_on(found[0].last_line) else [found[0].failure]
            if infra and not self._tail.carried_on(infra[-1].number):
                return [self._tail.failure(infra[-1])]
        unexcused = [m for m in unresolved if not self._rules.excuses(m.failure)]
        if found := self._without_wrappers(unexcused)[-1:] or unexcused[-1:]:
            return [found[0].failure]
        return self._tail.last_resort(floor, surely_failed)
