"""Count the infra and real jobs that the shipped model excuses, with rules on and off.

    python -m benchmarks.shipped_model LABELS... [--verbose]

A labels file has lines {"file": ..., "verdict": ..., "cause": ...}. Those with "firm": false, and
verdicts other than real and infra, are left out.
"""

import argparse
import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from classifiers.learning.shipped import shipped_model
from classifiers.rule import Rule
from classifiers.rulebook import RuleBook, RuleMatch
from triage.analysis.diagnose import diagnose
from triage.analysis.merge import read_job
from triage.analysis.results import JobResult
from triage.analysis.suggest import Models
from triage.inputs import open_source

THRESHOLDS = (0.6, 0.7, 0.8, 0.85, 0.9, 0.95)


class NoRules(RuleBook):
    """Matches nothing, to show how the model does on errors that no rule knows."""

    def __init__(self) -> None:
        self.rules: list[Rule] = []

    def excuses(self, line: str) -> bool:
        return False

    def match(self, errors: Sequence[str], is_test: bool) -> RuleMatch | None:
        return None


@dataclass(frozen=True)
class LabelledLog:
    name: str
    verdict: str
    cause: str | None
    jobs: list[JobResult]

    @property
    def is_excused(self) -> bool:
        outcomes = {job.outcome for job in self.jobs if not job.is_downstream}
        return "infra" in outcomes and "real" not in outcomes

    @property
    def has_its_cause(self) -> bool:
        return any(job.worst and job.worst.verdict.cause == self.cause for job in self.jobs)

    def guesses(self) -> list[str]:
        return [
            f"{suggestion.confidence:.2f} {suggestion.cause}: {diagnosis.failure.line:.120}"
            for job in self.jobs
            for diagnosis in job.failures
            if (suggestion := diagnosis.evidence.suggestion)
        ]


def read_cases(labels: Path, rules: RuleBook) -> Iterator[LabelledLog]:
    for line in filter(str.strip, labels.read_text(encoding="utf-8").split("\n")):
        row = json.loads(line)
        if row.get("firm", True) and row["verdict"] in ("real", "infra"):
            path = str(labels.parent / row["file"])
            with open_source(path) as job_files:
                jobs = [diagnose(read_job(path, each, rules.excuses), rules) for each in job_files]
            yield LabelledLog(row["file"], row["verdict"], row.get("cause"), jobs)


def apply_models(cases: list[LabelledLog], models: Models) -> None:
    for case in cases:
        for job in case.jobs:
            models.suggest(job)


def table_row(title: str, cases: list[LabelledLog]) -> str:
    real = [case for case in cases if case.verdict == "real"]
    infra = [case for case in cases if case.verdict == "infra"]
    found = [case for case in infra if case.is_excused]
    cells = (
        title,
        f"{len(found)}/{len(infra)}",
        sum(case.has_its_cause for case in found),
        f"{sum(case.is_excused for case in real)}/{len(real)}",
        sum(bool(case.guesses()) for case in real),
    )
    return "".join(f"{cell:>16}" for cell in cells)


def measure(files: list[Path], rules: RuleBook, verbose: bool) -> None:
    cases = [case for file in files for case in read_cases(file, rules)]
    headings = ("threshold", "infra found", "with its cause", "real excused", "real guessed at")
    print("".join(f"{heading:>16}" for heading in headings))
    print(table_row("no model", cases))
    shipped_model.cache_clear()
    started = time.process_time()
    apply_models(cases, Models(rules=rules.rules))
    seconds = time.process_time() - started
    shipped = shipped_model()
    for threshold in sorted({*THRESHOLDS, shipped.threshold}, reverse=True):
        model = replace(shipped, threshold=threshold)
        apply_models(cases, Models(rules=rules.rules, shipped=model))
        title = f"shipped: {threshold}" if threshold == shipped.threshold else str(threshold)
        print(table_row(title, cases))
    print(f"Loading the model and asking it about {len(cases)} inputs: {seconds * 1e3:.0f} ms CPU")
    if verbose:
        for case in cases:
            for guess in case.guesses()[:3]:
                print(f"  {case.name} ({case.verdict}/{case.cause}) {guess}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("labels", nargs="+", type=Path)
    parser.add_argument("--verbose", action="store_true", help="list the guesses")
    arguments = parser.parse_args()
    for title, rules in (("Rules on", RuleBook()), ("Rules off", NoRules())):
        print(title)
        measure(arguments.labels, rules, arguments.verbose)


if __name__ == "__main__":
    main()
