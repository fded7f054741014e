"""Let the ranker choose the line to show for a job's real failures, once the verdicts stand."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from triage.analysis.results import Candidate, Diagnosis, Headline, JobResult
from triage.readers.log.scan import StepScan
from triage.reason.candidates import Choice, StepOutput, choices
from triage.reason.excerpt import excerpt, readable
from triage.reason.rank import rank

# The output of this many failed steps is kept, and this many failures of a job are ranked.
_MAX_STEPS, _MAX_FAILURES = 8, 3
_KEPT_BYTES, _KEPT_CANDIDATES = 256 << 10, 5
_PYTEST_MARGIN = re.compile(r"^E {3,}")


class Headlines:
    """Keeps the output of one job's failed steps while its log is read, and then ranks it."""

    def __init__(self) -> None:
        self.outputs: list[StepOutput] = []

    def keep(self, scan: StepScan) -> None:
        output = StepOutput(scan.text[-_KEPT_BYTES:], scan.last_number, scan.matches)
        # The last step is kept in any case, since the earlier ones may have been tolerated.
        self.outputs[_MAX_STEPS - 1 :] = [output]

    def choices(self, diagnoses: list[Diagnosis]) -> Iterator[tuple[Diagnosis, Choice]]:
        """Yield the failures that have a choice of lines, each with that choice."""
        failures = [each.failure for each in diagnoses]
        for output in self.outputs:
            for index, choice in choices(output, failures):
                yield diagnoses[index], choice

    def add_to(self, job: JobResult, excuses_line: Callable[[str], bool], weights: bytes) -> None:
        """Set `headline` on the first few real failures."""
        real = [each for each in job.failures if may_be_ranked(each)]
        for diagnosis, choice in islice(self.choices(real), _MAX_FAILURES):
            diagnosis.headline = _headline(choice, excuses_line, weights)


def may_be_ranked(diagnosis: Diagnosis) -> bool:
    """Return False for a failure whose line is the evidence for its verdict."""
    verdict, rule = diagnosis.verdict, diagnosis.evidence.rule
    is_real = verdict.outcome == "real" and verdict.cause != "downstream"
    return is_real and not (rule and rule.verdict != "real")


def _headline(
    choice: Choice, excuses_line: Callable[[str], bool], weights: bytes
) -> Headline | None:
    ranking = rank(choice, weights)
    texts = readable([choice.lines[number] for number, _ in ranking[:_KEPT_CANDIDATES]])
    candidates = []
    for (number, score), text in zip(ranking, texts, strict=False):
        line = _PYTEST_MARGIN.sub("", text.strip())
        if number == choice.failure.line_number:
            line = choice.failure.line
        elif not line or excuses_line(line):
            # The failure is real, so it has been settled that no infra error explains it.
            continue
        candidates.append(Candidate(line, number, round(score, 2)))
    if not candidates:
        return None
    best = candidates[0]
    ranking.sort(key=lambda item: item[0] != best.line_number)
    return Headline(best.line, best.line_number, excerpt(choice, ranking), tuple(candidates))
