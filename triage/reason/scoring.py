"""Score how much one line of output, taken alone, reads like the reason for a failure."""

from dataclasses import dataclass
from enum import IntEnum

from triage.core.patterns import Phrases
from triage.readers.error_text import BUG_EXCEPTIONS
from triage.readers.wording import COMPARISON, WARNING, is_wrapper
from triage.reason.features import InfraRules, is_check_result


class Score(IntEnum):
    NOISE = 0
    """Not output at all: echoed commands, the runner's marks, frames, rules of dashes."""
    ORDINARY = 1
    WRAPPER = 2
    """Only says that something else failed."""
    SUSPECT = 3
    ERROR = 4
    INFRA = 5
    """An error that an infra rule excuses."""


_NOISE = Phrases(
    r"^(\++ |\$ |\[command\]|##\[|::\w+|#\d+ (DONE|CANCELED|CACHED|\[|sha256|\w+ing )|~~~ |--- :)",
    r"^[^A-Za-z0-9]*$|^at \S|^File \"|^\d+ \||^(real|user|sys)\s+\d|^Dockerfile\S*:\d+$",
    r"^(shell|env|with):|^section_(start|end):|^info Visit ",
)
_ERROR = Phrases(
    r"(?i)^(#\d+ )?\W*(error|fatal|err|panic|fail|failure|critical|exception)( \w+)?\W*[:!\]] *\S",
    r"\b(ERROR|FATAL|CRITICAL|SEVERE)\b[\]:|\- ]|^E: |^[EF]\d{4} \d\d:|level=(error|fatal)",
    r"^\S+: (fatal |internal )?[Ee]rror\b|^([\w.]+: )?[\w.]*(Error|Exception)( \[\w+\])?: ",
    r"^(❌|✖|✗|✘|×|⨯|⛔|🚨)|^\W*error \w|^Error (response|while|in |from )|^[A-Z]{4,}:.*\bfailed",
    r"command not found$|: not found$|is not recognized as|: [Pp]ermission denied",
    r": No such file or directory|: unbound variable|syntax error|^curl: \(\d+\)",
    r"\b(FAIL|FAILED|FAILURE):",
)
_SUSPECT = Phrases(
    r"(?i)(^|[\s\[(\"'])(errors?|fail(ed|s|ure|ures)?|fatal|cannot|can't|could ?n[o']t|unable to"
    r"|not found|denied|refused|invalid|missing|mismatch|unexpected|unsupported|unknown|must"
    r"|does ?n[o']t|not (allowed|supported|valid|set|match|formatted)|exceed(s|ed)?|no such"
    r"|timed out|out of (date|sync)|conflict|violations?|aborted|dirty|too (many|large|long)"
    r"|differs?|(below|above) (the )?(threshold|minimum|maximum|limit)"
    r"|(more|less|higher|lower) than|vulnerabilit(y|ies))([\s\]):,.!]|$)",
    r"^\S+:\d+(:\d+)?: ",
)
_HARMLESS = Phrases(
    r"(?i)\b(0|no|without) (\w+ )?(errors?|fail(ed|ures?))\b|(errors?|fail(ed|ures?))[:= ]+0\b",
    r"^(✓|✔|✅|ok\b|PASS|SKIP|XFAIL|Test .* passed)|\b(PASSED|SKIPPED|XFAIL)\b|\.\.\. ?ok$",
    r"^-- (Performing|Looking|Could NOT|Check)|^checking .*\.\.\. |^(Compiling|Download\w+) ",
    r"^(echo|if|print|raise|except|def|assert|#) |^=== (RUN|CONT|PAUSE)|^[A-Z_]+[=:] ?\S*$",
    r"^For more information|^If (you|your|this) ",
)
_LABELLED_ERROR = Phrases(r"^\W*(ERROR|FATAL|[Ee]rror|[Ff]atal)\b", r"^[\w.]*(Error|Exception): ")
# Experiment trackers print long summaries from an exit hook, after the program has died.
_TRACKER = Phrases(r"^(wandb|swanlab|COMET INFO):|^\[neptune\] ")


@dataclass(frozen=True, slots=True)
class ScoredLine:
    number: int
    text: str
    score: Score

    @property
    def is_check_or_bug(self) -> bool:
        """Whether it reports a failed check or a bug, which no infra error nearby explains."""
        if not Score.SUSPECT <= self.score < Score.INFRA:
            return False
        names_a_bug = any(f"{name}: " in self.text for name in BUG_EXCEPTIONS)
        return names_a_bug or is_check_result(self.text)


def score(text: str, rules: InfraRules, is_marked: bool, is_near_end: bool) -> Score:
    """Score a line. `is_marked` says that the runner showed it as an error."""
    if _NOISE.found_in(text):
        return Score.NOISE
    if is_marked and text.endswith("exit code 124."):
        # Had this been a time-out, the step would have been explained as one.
        return Score.WRAPPER
    is_error = is_marked or _ERROR.found_in(text)
    if not is_error and _TRACKER.found_in(text):
        return Score.NOISE
    sounds_wrong = is_error or _SUSPECT.found_in(text)
    # Matching the rules is the slow part, so most ordinary lines skip it.
    is_excused = (sounds_wrong or is_near_end) and rules.excuses_line(text)
    if not (is_excused or sounds_wrong):
        return Score.WRAPPER if is_wrapper(text) else Score.ORDINARY
    labelled = is_marked or _LABELLED_ERROR.found_in(text)
    if not labelled and (WARNING.found_in(text) or _HARMLESS.found_in(text)):
        return Score.ORDINARY
    if is_excused and not COMPARISON.found_in(text):
        return Score.INFRA
    if is_wrapper(text):
        return Score.WRAPPER
    return Score.ERROR if is_error else Score.SUSPECT
