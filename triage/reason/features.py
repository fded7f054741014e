"""Facts about one line or error that bear on whether it is the reason for a failure.

The main one is whether an infra rule excuses it, which only `InfraRules` answers.
"""

from collections.abc import Callable
from dataclasses import dataclass

from triage.core.failure import Failure
from triage.core.patterns import Phrases
from triage.readers.error_text import BUG_EXCEPTIONS
from triage.readers.log.matches import LogMatch

# What the other ranks of a distributed job print when one of them has died.
_PEER_LOST = Phrases(
    r"Watchdog caught collective operation timeout|remote process exited|ncclRemoteError",
    r"gloo/transport.*(Connection (closed|reset) by peer|Timed out waiting)",
)

# The process was told to stop, which is not an error of its own.
STOPPED = Phrases(r"KeyboardInterrupt|SignalException|CancelledError|SystemExit|SIG(INT|TERM)\b")

# Says that something could not be done, as programs do after the error that prevented it.
FOLLOW_UP = Phrases(
    r"(?i)fail|unable|could ?n[o']t|can ?not|can't|abort|exit|timed? ?out|attempt|missing|no such",
    r"(?i)\bnot (found|available|running|ready|healthy|recoverable)|unavailable|unhealthy",
    r"(?i)error (\w+ing|while|during|occurred|response|code)|(an|unknown|unexpected) error",
)

GAVE_UP = Phrases(
    r"(?i)giving up|gave up|after \d+ (attempts|retries|tries)|(all|final) (\d+ )?attempts? failed",
    r"(?i)(retries|attempts) (exceeded|exhausted)|max(imum)? (number of )?(retries|attempts)",
)

_CHECK_RESULT = Phrases(
    r"(?i)\b(expected|mismatch(es|ed)?|regress\w+|threshold|toleran\w+|assert\w*|differs?)\b",
    r"(?i)\b(accuracy|coverage|out of date|up.to.date|not formatted|violations?)\b",
    r"(?i)\b[1-9]\d* (tests?|checks?|cases?) failed",
)
# C and C++ programs assert that a call succeeded, after the callee has logged why it did not.
_ASSERTS_A_STATUS_CODE = Phrases(
    r"(?i)assert.*(failed with|status|error)( status| code)?:? 0x[0-9a-f]"
)
_FINDS_NOTHING = Phrases(
    r"(?i)no such|\bno (\S+ ){1,4}(found|to \w+)|not (be )?found|(does not|doesn't) exist",
    r"(?i)not running|(can ?not|can't|could ?n[o']t|unable to) (find|stat|access)|is empty",
)


@dataclass(frozen=True, slots=True)
class InfraRules:
    """Answers whether an infra rule would excuse a line or a failure."""

    excuses_line: Callable[[str], bool]

    def excuses(self, failure: Failure) -> bool:
        return any(map(self.excuses_line, failure.errors))


def is_check_result(line: str) -> bool:
    """Return whether the line reports a failed check, which no earlier error explains."""
    return _CHECK_RESULT.found_in(line) and not _ASSERTS_A_STATUS_CODE.found_in(line)


def shows_mistake(failure: Failure) -> bool:
    """Return whether it is a failed test or check, a compiler or linter error, a crash or a bug."""
    is_parsed = failure.kind in ("test", "build", "lint", "crash") or _is_bug(failure)
    return is_parsed or is_check_result(failure.line)


def may_be_fall_out(failure: Failure, rules: InfraRules) -> bool:
    """Return whether a step could fail this way only because an earlier step did not finish."""
    if rules.excuses(failure) or failure.kind in ("silent", "cancelled", "timeout"):
        return True
    return _FINDS_NOTHING.found_in(failure.line) and not shows_mistake(failure)


def lost_a_peer(failure: Failure) -> bool:
    return any(map(_PEER_LOST.found_in, failure.errors))


def _is_bug(failure: Failure) -> bool:
    return (failure.error_type or "").rpartition(".")[2] in BUG_EXCEPTIONS


def fatal_errors_and_bugs(errors: list[LogMatch]) -> list[LogMatch]:
    """If any error ended its process, drop those that were only logged, unless they are bugs."""
    if not any(match.fatal for match in errors):
        return errors
    return [match for match in errors if match.fatal or _is_bug(match.failure)]
