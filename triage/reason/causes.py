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
# For each symptom: what its cause must be about, and how many lines earlier that may be.
_SYMPTOMS = {
    rf"(?i)(unable to|failed to|could not) initiali[sz]e .*{_GPU}": (_ON_GPU, 50_000),
    r"unhandled (cuda|system) error|nccl(Internal|Remote)Error|DNN library init": (_ON_GPU, 60),
    r"^Fatal Python error: Aborted": (_ON_GPU, 3),
    r"(?i)failed to (fetch|download)": (Phrases(r"(?i)^\W*error.*https?://"), 3),
    # A JVM's stack trace, which may stand between the two, is this long.
    r"(?i)(error|failed to|unable to|could not) (creat|writ)(e|ing) .*(file|director)": (
        Phrases(r"IOException: No space left on device"),
        100,
    ),
}
_ANY_SYMPTOM = Phrases(*_SYMPTOMS)
_compiled = cache(Phrases)


def add_causes(scan: StepScan, rules: InfraRules) -> None:
    """Add to the errors of each symptom the nearest line that a rule excuses, for it to match."""
    if not scan.matches:
        return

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
        if not (errors and _ANY_SYMPTOM.found_in(errors)):
            continue
        if is_bug(failure) or rules.excuses(failure):
            continue
        subject, reach = next(
            _SYMPTOMS[each] for each in _SYMPTOMS if _compiled(each).found_in(errors)
        )
        start = min(match.first_line, failure.line_number or match.first_line)
        # A test's report goes on below its error, with what the test printed.
        end = match.last_line if match.role is MatchRole.TEST else start
        count = bisect_right(infra_lines(subject), end, key=lambda line: line[0])
        number, cause = infra_lines(subject)[count - 1] if count else (0, "")
        if number > max(floor, start - reach - 1):
            numbers = (*failure.error_numbers, number) if failure.error_numbers else ()
            match.failure = replace(failure, errors=(*failure.errors, cause), error_numbers=numbers)
