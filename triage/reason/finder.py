"""Find the errors that explain a failed step, or a test that failed because of another process."""

from triage.core.failure import Failure
from triage.readers.log.matches import LogMatch, MatchRole
from triage.readers.log.scan import StepScan
from triage.readers.log.steps import LogStep
from triage.readers.wording import is_wrapper
from triage.reason.ending import Ending
from triage.reason.features import STOPPED, InfraRules, fatal_errors_and_bugs, lost_a_peer
from triage.reason.runner_messages import interruption, with_runner_messages

# An exception within this many lines of a timeout or a cancellation may be the real reason.
_JUST_BEFORE = 30


class ReasonFinder:
    def __init__(self, rules: InfraRules) -> None:
        self.rules = rules

    def failures_outside_tests(self, step: LogStep, tests: list[Failure]) -> list[Failure]:
        """Return the failures, other than its `tests`, of a failed or unfinished step."""
        ending = Ending(step.scan, self.rules)
        stop = interruption(step, self.rules)
        if any(not test.passed_on_retry for test in tests):
            return self._beside_failed_tests(step.scan.matches, ending) + stop
        if stop:
            fatal = ending.fatal_errors_after(step.scan.last_number - _JUST_BEFORE)
            fatal = [each for each in fatal if not any(map(STOPPED.found_in, each.errors))]
            if stop[0].kind == "other":
                # The runner was lost, which explains other infra errors and nothing else.
                own = [e for e in fatal if not (self.rules.excuses(e) or is_wrapper(e.line))]
                return ending.diagnostics() + own + stop
            return ending.diagnostics() or fatal or stop
        if not step.failed and tests and not ending.fatal_errors_after(0):
            return ending.diagnostics()
        failures = ending.failures(surely_failed=step.failed)
        return with_runner_messages(step, failures, self.rules) if step.failed else failures

    def error_in_output(self, output: bytes, first_number: int) -> Failure | None:
        """Return the likeliest error in a test's output, which starts at line `first_number`."""
        scan = StepScan(first_number)
        scan.feed(output)
        scan.finish(tests_only=False)
        errors = Ending(scan, self.rules).failures(surely_failed=False)
        return self._likeliest([error for error in errors if not is_wrapper(error.line)])

    def likeliest_cause(self, errors: list[LogMatch]) -> Failure | None:
        """Return the error that most likely caused the others."""
        return self._likeliest([match.failure for match in fatal_errors_and_bugs(errors)])

    def _likeliest(self, errors: list[Failure]) -> Failure | None:
        # An error that a rule excuses must not hide one that no rule does.
        return min(errors, key=lambda e: (lost_a_peer(e), self.rules.excuses(e)), default=None)

    def _beside_failed_tests(self, matches: list[LogMatch], ending: Ending) -> list[Failure]:
        """Return the errors outside the test sessions, which failed tests must not hide."""
        reports = (MatchRole.TEST, MatchRole.TESTS_FAILED)
        last = max(match.last_line for match in matches if match.role in reports)
        unexplained = [match for match in matches if not match.accounted_for]
        dumps = (m for m in unexplained if m.role is MatchRole.CRASH)
        crashes = [m.failure for m in dumps if m.first_line <= last]
        fatal = [] if ending.diagnostics(after=last) else ending.fatal_errors_after(last)
        others = [each for each in crashes + ending.diagnostics() + fatal if each.kind != "test"]
        tests_and_crashes = (m for m in matches if m.role in (MatchRole.TEST, MatchRole.CRASH))
        if any(match.failure.kind == "crash" for match in tests_and_crashes):
            return others
        signals = [m.failure for m in unexplained if m.role is MatchRole.SIGNAL]
        return others + [each for each in signals if not self.rules.excuses(each)][-1:]
