"""Find the infra error behind an error that only says that something did not work."""

from bisect import bisect_right
from dataclasses import replace
from functools import cache

from triage.core.patterns import Phrases
from triage.readers.log.cursor import decode_lines
from triage.readers.log.matches import PROGRESS_ROLES, MatchRole
from triage.readers.log.scan import StepScan
from triage.readers.wording import CARRIES_ON
from triage.reason.guards import is_bug
from triage.reason.infra_rules import InfraRules
from triage.reason.lines import is_quoted

_GPU = r"(cuda|cuinit|gpu|nccl|rocm|\bhip|\bhsa|metal|xpu)"
_ON_GPU = Phrases(rf"(?i){_GPU}")
# A symptom, what its cause must be about, and how many lines before it the cause may be printed.
_SYMPTOMS = (
    (Phrases(rf"(?i)(unable to|failed to|could not) initiali[sz]e .*{_GPU}"), _ON_GPU, 50_000),
    (
        Phrases(r"unhandled (cuda|system) error|nccl(Internal|Remote)Error|DNN library init"),
        _ON_GPU,
        60,
    ),
    (Phrases(r"^Fatal Python error: Aborted"), _ON_GPU, 3),
    (Phrases(r"(?i)failed to (fetch|download)"), Phrases(r"(?i)^\W*error.*https?://"), 3),
)


def add_causes(scan: StepScan, rules: InfraRules) -> None:
    """Add to the errors of each symptom the nearest line that a rule excuses, for it to match."""

    @cache
    def infra_lines(subject: Phrases) -> list[tuple[int, str]]:
        lines = decode_lines(scan.text[-(1 << 20) :])
        return [
            (number, line.strip())
            for number, line in enumerate(lines, scan.last_number - len(lines) + 1)
            if subject.found_in(line) and rules.excuses_line(line)
            # Tracebacks indent the source code that they quote.
            if not (line.startswith(("    ", ">")) or is_quoted(line) or CARRIES_ON.found_in(line))
        ]

    floor = 0
    for match in scan.matches:
        failure, errors = match.failure, "\n".join(match.failure.errors)
        if match.role in PROGRESS_ROLES:
            floor = match.last_line
        symptom = next((each for each in _SYMPTOMS if each[0].found_in(errors)), None)
        if not symptom or is_bug(failure) or rules.excuses(failure):
            continue
        _, subject, reach = symptom
        start = min(match.first_line, failure.line_number or match.first_line)
        # A test's report goes on below its error, with what the test printed.
        end = match.last_line if match.role is MatchRole.TEST else start
        count = bisect_right(infra_lines(subject), end, key=lambda line: line[0])
        number, cause = infra_lines(subject)[count - 1] if count else (0, "")
        if number > max(floor, start - reach - 1):
            numbers = (*failure.error_numbers, number) if failure.error_numbers else ()
            match.failure = replace(failure, errors=(*failure.errors, cause), error_numbers=numbers)
