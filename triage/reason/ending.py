"""Which errors ended a step in which no test failed.

A real error may come from anywhere in the step. An error that would excuse the failure must
be the last thing of substance that happened.
"""

from __future__ import annotations

from triage.core.failure import Failure
from triage.readers.log.matches import LogMatch, Role
from triage.readers.wording import REFERS_BACK, is_wrapper
from triage.reason import last_lines
from triage.reason.causes import Recogniser, deciding, is_excused, lost_a_peer
from triage.reason.scoring import Line, Score
from triage.reason.tail import Tail

MAX_DIAGNOSTICS = 20
# In lines: how close errors are that belong together, and how much ordinary output may follow
# a process's death or a logged exception before the step has gone on.
_TOGETHER = 60
_AFTER_DEATH, _AFTER_LOGGED = 80, 15
_GIVING_UP = ("SIGABRT", "SIGKILL")
_ERROR_ROLES = (Role.EXCEPTION, Role.TOOL, Role.CRASH)


class Ending:
    def __init__(self, findings: list[LogMatch], tail: Tail, is_known: Recogniser) -> None:
        self._findings = findings
        self._tail = tail
        self._is_known = is_known
        got_over = (Role.SUCCESS, Role.TESTS_PASSED)
        self._recovery = max((f.last for f in findings if f.role in got_over), default=0)

    def failures(self, surely_failed: bool) -> list[Failure]:
        """Where the step is not known to have failed, only plain errors are taken for a failure."""
        if diagnostics := self.diagnostics():
            return diagnostics + [finding.failure for finding in self._fresh(Role.CRASH)]
        if found := self._final_errors() or self._final_line(surely_failed):
            return self._before_upload(found) + found
        if self._recovery and not surely_failed:
            # Something passed, so only a death that no retry would mend still counts.
            deaths = [
                finding.failure
                for finding in self._findings
                if finding.role in (Role.EXCEPTION, Role.CRASH)
                or finding.failure.kind == "cancelled"
                if finding.fatal and not finding.settled and not self.excuses(finding.failure)
            ]
            return deaths[-1:] or self._leftovers(surely_failed)
        return self._leftovers(surely_failed)

    def diagnostics(self, after: int = 0) -> list[Failure]:
        """The first error in each file, since the rest tend to follow from it."""
        by_file: dict[str, Failure] = {}
        for finding in self._findings:
            failure = finding.failure
            # Linters run side by side, and one that passes does not make up for another.
            current = failure.kind == "lint" or finding.first > max(after, self._recovery)
            if finding.role is Role.DIAGNOSTIC and current and not finding.settled:
                by_file.setdefault(failure.details.get("location", "").rpartition(":")[0], failure)
        found = list(by_file.values())
        unexcused = (each for each in found[MAX_DIAGNOSTICS:] if not self.excuses(each))
        return found[:MAX_DIAGNOSTICS] + [each for each in [next(unexcused, None)] if each]

    def excuses(self, failure: Failure) -> bool:
        return is_excused(failure, self._is_known)

    def last_deaths(self, after: int) -> list[Failure]:
        """Processes that died of an error of their own after the given line."""
        found = self._substantial(self._fresh(Role.EXCEPTION, Role.CRASH, Role.TOOL))
        return [finding.failure for finding in found if finding.fatal and finding.first > after]

    def _fresh(self, *roles: Role) -> list[LogMatch]:
        return [
            finding
            for finding in self._findings
            if finding.role in roles and finding.first > self._recovery and not finding.settled
        ]

    def _substantial(self, findings: list[LogMatch]) -> list[LogMatch]:
        return [f for f in findings if not is_wrapper(f.failure.line) or self.excuses(f.failure)]

    def _final_errors(self) -> list[Failure]:
        burst = self._last_burst()
        kept = [f for f in burst if not self.excuses(f.failure) or self._ended_step(f, burst[-1])]
        if not kept:
            return []
        failures, later = [finding.failure for finding in kept], self._later_error(burst[-1])
        return failures + later if burst[-1].fatal else later + failures

    def _last_burst(self) -> list[LogMatch]:
        """The last errors that came close together, and an earlier death that they would hide."""
        errors = self._substantial(self._fresh(*_ERROR_ROLES))
        burst: list[LogMatch] = []
        for finding in reversed(errors):
            is_close = not burst or burst[-1].first - finding.last <= _TOGETHER
            if is_close or finding.role is Role.CRASH:
                burst.append(finding)
        burst = deciding(burst[::-1])
        if burst and all(self.excuses(f.failure) or lost_a_peer(f.failure) for f in burst):
            earlier = [f for f in errors if f.role is Role.EXCEPTION and f.last < burst[0].first]
            deaths = [f for f in earlier if f.fatal and not self._tail.carried_on(f.last)]
            if not all(lost_a_peer(f.failure) for f in burst):
                deaths = [f for f in deaths if not self.excuses(f.failure)]
            burst = deaths[-1:] + burst
        return burst

    def _is_referred_to(self, finding: LogMatch) -> bool:
        later = [f.failure.line for f in self._findings if f.first > finding.last]
        later += (
            line.text for line in self._tail.after(finding.last) if line.score is Score.WRAPPER
        )
        return any(map(REFERS_BACK.found_in, later))

    def _ended_step(self, finding: LogMatch, last: LogMatch) -> bool:
        if self._tail.carried_on(last.last):
            return False
        output = self._tail.output_after(last.last)
        if self._is_referred_to(last):
            return finding.fatal or output <= _AFTER_DEATH
        return output <= (_AFTER_DEATH if finding.fatal else _AFTER_LOGGED)

    def _later_error(self, last: LogMatch) -> list[Failure]:
        """What went wrong after an exception, if it is no mere follow-up."""
        tail = self._tail
        if self._is_referred_to(last):
            return []
        is_excuse = self.excuses(last.failure)
        if is_excuse and not last.fatal:
            # A program that gives up aborts or is killed. Any other signal is a new fault.
            signals = [f.failure for f in self._fresh(Role.SIGNAL) if f.first > last.last]
            if faults := [each for each in signals if each.error_type not in _GIVING_UP]:
                return faults[:1]
            if unrelated := tail.unrelated_error_after(last.last):
                return [tail.failure(unrelated)]
        line = tail.likeliest(last_lines.usable(tail, last.last))
        if line is None or line.score is Score.KNOWN:
            return []
        following = tail.after(last.last)
        between = sum(e.score is Score.ORDINARY and e.number < line.number for e in following)
        went_on = line.score is Score.ERROR and between > _AFTER_LOGGED
        return [tail.failure(line)] if went_on or (is_excuse and line.stands_alone) else []

    def _before_upload(self, found: list[Failure]) -> list[Failure]:
        """A failed upload of the results does not excuse the error that they hold."""
        if not all(map(self.excuses, found)):
            return []
        line = self._tail.error_before_upload(found[0].line_number or 0)
        return [self._tail.failure(line)] if line and line.number > self._recovery else []

    def _final_line(self, surely_failed: bool) -> list[Failure]:
        line, lines = last_lines.likeliest_line(self._tail, self._recovery)
        signals = self._fresh(Role.SIGNAL)
        if signals and not (line and _leads_up_to(line, signals[-1])):
            dumps = [f for f in self._findings if f.role is Role.CRASH and not f.settled]
            return [(dumps or signals)[-1].failure]
        if line is None or line.score < Score.ERROR:
            line = self._tail.last_words() or (line if surely_failed else None)
        return [self._tail.failure(last_lines.unless_a_check_failed(line, lines))] if line else []

    def _leftovers(self, surely_failed: bool) -> list[Failure]:
        """Nothing at the end explains it. Take the likeliest line that excuses nothing."""
        errors = [f for f in self._findings if f.role in (*_ERROR_ROLES, Role.DIAGNOSTIC)]
        floor = 0 if surely_failed else self._recovery
        unsettled = [f for f in errors if not f.settled and f.first > floor]
        if not surely_failed:
            # A fragment has only its errors to go by.
            known = [line for line in self._tail.after(floor) if line.score is Score.KNOWN]
            if found := self._substantial(unsettled)[-1:] or unsettled[-1:]:
                return [] if self._tail.carried_on(found[0].last) else [found[0].failure]
            if known and not self._tail.carried_on(known[-1].number):
                return [self._tail.failure(known[-1])]
        plain = [f for f in unsettled if not self.excuses(f.failure)]
        if found := self._substantial(plain)[-1:] or plain[-1:]:
            return [found[0].failure]
        return last_lines.last_resort(self._tail, floor, surely_failed)


def _leads_up_to(line: Line, signal: LogMatch) -> bool:
    return line.score >= Score.ERROR and line.number > signal.first - last_lines.AFTER_LINE
