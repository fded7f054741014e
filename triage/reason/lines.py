"""Read the last lines of a step, for the errors of tools that no format recognises."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import NamedTuple

from triage.core.failure import Failure
from triage.core.patterns import Phrases
from triage.readers.log.cursor import ERROR_MARK, decode_lines
from triage.readers.log.matches import PROGRESS_ROLES, LogMatch, MatchRole
from triage.readers.log.scan import StepScan
from triage.readers.wording import COMPARISON, WARNING, is_wrapper
from triage.reason.infra_rules import InfraRules

TOGETHER = 12
"""Error lines that are at most this far apart are about one failure."""
_LINES, _NEAR_END = 300, 30

# Echoed commands, the runner's marks, frames, and what experiment trackers print on exit.
_NOT_OUTPUT = Phrases(
    r"^(\++ |\$ |\[command\]|##\[|::\w+|#\d+ (DONE|CANCELED|CACHED|\[|sha256|\w+ing )|~~~ |--- :)",
    r"^[^A-Za-z0-9]*$|^at \S|^File \"|^\d+ \||^(real|user|sys)\s+\d|^Dockerfile\S*:\d+$",
    r"^(shell|env|with):|^section_(start|end):|^info Visit |^(wandb|swanlab|COMET INFO): [^E]",
)
_ERROR = Phrases(
    r"(?i)^(#\d+ )?\W*(error|fatal|err|panic|fail|failure|critical|exception)( \w+)?\W*[:!\]] *\S",
    r"\b(ERROR|FATAL|CRITICAL|SEVERE)\b[\]:|\- ]|^E: |^[EF]\d{4} \d\d:|level=(error|fatal)",
    r"^\S+: (fatal |internal )?[Ee]rror\b|^([\w.]+: )?[\w.]*(Error|Exception)( \[\w+\])?: ",
    r"^(❌|✖|✗|✘|×|⨯|⛔|🚨)|^\W*error \w|^Error (response|while|in |from )|^[A-Z]{4,}:.*\bfailed",
    r"command not found$|: not found$|is not recognized as|: [Pp]ermission denied|^curl: \(\d+\)",
    r": No such file or directory|: unbound variable|syntax error|\b(FAIL|FAILED|FAILURE):",
)
_SUSPECT = Phrases(
    r"(?i)(^|[\s\[(\"'])(errors?|fail(ed|s|ure|ures)?|fatal|cannot|can't|could ?n[o']t|unable to"
    r"|not found|denied|refused|invalid|missing|mismatch|unexpected|unsupported|unknown|must"
    r"|does ?n[o']t|not (allowed|supported|valid|set|match|formatted)|exceed(s|ed)?|no such"
    r"|timed out|out of (date|sync)|conflict|violations?|aborted|dirty|too (many|large|long)"
    r"|differs?|(below|above) (the )?(threshold|minimum|maximum|limit)"
    r"|(more|less|higher|lower) than|vulnerabilit(y|ies))([\s\]):,.!]|$)|^\S+:\d+(:\d+)?: ",
)
_HARMLESS = Phrases(
    r"(?i)\b(0|no|without) (\w+ )?(errors?|fail(ed|ures?))\b|(errors?|fail(ed|ures?))[:= ]+0\b",
    r"^(✓|✔|✅|ok\b|PASS|SKIP|XFAIL|Test .* passed)|\b(PASSED|SKIPPED|XFAIL)\b|\.\.\. ?ok$",
    r"^-- (Performing|Looking|Could NOT|Check)|^checking .*\.\.\. |^(Compiling|Download\w+) ",
    r"^(echo|if|print|raise|except|def|assert|#) |^=== (RUN|CONT|PAUSE)|^[A-Z_]+[=:] ?\S*$",
    r"^For more information|^If (you|your|this) ",
)
_LABELLED = Phrases(r"^\W*(ERROR|FATAL|[Ee]rror|[Ff]atal)\b|^[\w.]*(Error|Exception): ")


class Level(IntEnum):
    NOT_OUTPUT = 0
    ORDINARY = 1
    WRAPPER = 2
    SUSPECT = 3
    ERROR = 4
    INFRA = 5


class OutputLine(NamedTuple):
    number: int
    text: str
    level: Level


class LastLines:
    """The end of a step's output. Lines get their level on first use, since few are needed."""

    def __init__(self, scan: StepScan, rules: InfraRules) -> None:
        self._scan, self._rules = scan, rules
        self._read: dict[int, OutputLine] = {}

    @cached_property
    def raw(self) -> dict[int, str]:
        """The lines by number, each after a space that keeps the runner's error mark on it."""
        pieces = self._scan.text[-(1 << 20) :].rsplit(b"\n", _LINES)[1:]
        lines = decode_lines(b"\n ".join([b"", *pieces]))
        return dict(enumerate(lines, self._scan.last_number - len(lines) + 1))

    @cached_property
    def _unmatched(self) -> list[int]:
        first = next(iter(self.raw), 0)
        errors = (match for match in self._scan.matches if match.role not in PROGRESS_ROLES)
        covered = {n for m in errors for n in range(max(first, m.first_line), m.last_line + 1)}
        return [n for n, text in self.raw.items() if n not in covered and not text.isspace()]

    def between(self, after: int, before: float = inf) -> Iterator[OutputLine]:
        """Yield the lines between these two that no format has read."""
        return (self.line(number) for number in self._unmatched if after < number < before)

    def match(self, line: OutputLine) -> LogMatch:
        around = (self.raw.get(number) for number in range(line.number - 4, line.number + 6))
        excerpt = "\n".join(text[1:].removeprefix(ERROR_MARK) for text in around if text)
        errors = (line.text,) if line.level > Level.ORDINARY else ()
        failure = Failure(
            line.text, errors=errors, excerpt=excerpt.strip(), line_number=line.number
        )
        return LogMatch(MatchRole.LINE, failure, line.number, line.number, fatal=False)

    def before_exit(self) -> OutputLine | None:
        """Return the first line that a traced script printed just before its `exit`."""
        commands = {n: text.strip(" +") for n, text in self.raw.items() if text.startswith(" +")}
        if not (end := max((n for n in commands if commands[n].startswith("exit ")), default=0)):
            return None
        work = (n for n, text in commands.items() if not text.startswith(("echo", "printf", "cat")))
        start = max((n for n in work if n < end), default=0)
        printed = (e for e in self.between(start) if Level.NOT_OUTPUT < e.level < Level.INFRA)
        return line if (line := next(printed, None)) and line.number < end else None

    def line(self, number: int) -> OutputLine:
        if number not in self._read:
            marked = self.raw[number].strip()
            text = marked.removeprefix(ERROR_MARK).strip()
            self._read[number] = OutputLine(number, text, self._level(number, text, text != marked))
        return self._read[number]

    def _level(self, number: int, text: str, is_marked: bool) -> Level:
        if _NOT_OUTPUT.found_in(text):
            return Level.NOT_OUTPUT
        is_error = is_marked or _ERROR.found_in(text)
        sounds_wrong = is_error or _SUSPECT.found_in(text)
        # Matching the rules is the slow part, so most ordinary lines skip it. A status of 124 that
        # gets this far was not a time-out.
        may_be_infra = sounds_wrong or self._scan.last_number - number < _NEAR_END
        is_infra = may_be_infra and self._rules.excuses_line(text) and "code 124." not in text
        if not (is_infra or sounds_wrong):
            return Level.WRAPPER if is_wrapper(text) else Level.ORDINARY
        is_labelled = is_marked or _LABELLED.found_in(text)
        if not is_labelled and (WARNING.found_in(text) or _HARMLESS.found_in(text)):
            return Level.ORDINARY
        if is_infra and not COMPARISON.found_in(text):
            return Level.INFRA
        if is_wrapper(text):
            return Level.WRAPPER
        return Level.ERROR if is_error else Level.SUSPECT


def is_quoted(text: str) -> bool:
    """Return whether the line's error words are only in a command, code, test name or value."""
    return any(each.found_in(text) for each in (_NOT_OUTPUT, _HARMLESS, COMPARISON))


def last_error(lines: Iterable[OutputLine]) -> OutputLine | None:
    """Return the first line of the highest level in the last group of errors."""
    output = [line for line in lines if line.level is not Level.NOT_OUTPUT]
    errors = [line for line in output if line.level >= Level.ERROR]
    if not errors:
        errors = [line for line in output if line.level is Level.SUSPECT]
        for line, following in pairwise(output):
            if (line.level, following.level) == (Level.SUSPECT, Level.WRAPPER):
                return line
    gaps = (n for n in range(1, len(errors)) if errors[n].number - errors[n - 1].number > TOGETHER)
    return max(errors[max(gaps, default=0) :], key=lambda line: line.level, default=None)
