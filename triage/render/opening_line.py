"""The first line of the terminal output, of the step summary and of the PR comment.

It says whether the change is to blame. Each format counts the findings of one `Summary`, and takes
its words from the `Attribution` table in classifiers/verdict.py.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from classifiers.verdict import EXCUSED, NEEDING_A_LOOK, Attribution
from triage.render.words import count
from triage.views.findings import Summary

if TYPE_CHECKING:
    # Importing it would load the database code each time that `triage classify` starts.
    from triage.views.pull_request import PullRequestSummary

_Phrase = tuple[str, str]
"""What is said about one thing, and about several."""


def opening_line(summary: Summary) -> str:
    """Return a sentence such as "1 real failure needs your attention; others: 2 infra."."""
    phrases: Counter[_Phrase] = Counter()
    for attribution, findings in summary.by_attribution.items():
        if findings and not attribution.value.label:
            phrases[attribution.value.says] += len(findings)
    clauses = []
    for phrase, number in phrases.items():
        noun = "real failure" if phrase == Attribution.NEW.value.says else "failure"
        clauses.append(_clause(number, noun, phrase))
    attributions = (finding.example.verdict.attribution for finding in summary.findings)
    if labels := Counter(each.value.label for each in attributions if each.value.label):
        counts = ", ".join(f"{number:,} {label}" for label, number in labels.items())
        clauses.append(f"{'others' if clauses else 'No sign of a new real failure'}: {counts}")
    classification = summary.classification
    if classification.jobs and not summary.findings:
        clauses.append(f"{count(len(classification.jobs), 'job')} passed")
    if classification.refusals:
        clauses.append(f"{count(len(classification.refusals), 'input')} could not be read")
    return "; ".join(clauses) + "."


def pull_request_opening_line(summary: PullRequestSummary) -> str:
    """Return a heading such as "1 new failure needs your attention; 2 jobs were not tested"."""
    phrases: Counter[_Phrase] = Counter()
    for attribution in (*NEEDING_A_LOOK, *EXCUSED):
        if findings := summary.by_attribution[attribution]:
            phrases[attribution.value.says] += len(findings)
    clauses: list[str] = []
    for phrase, number in phrases.items():
        if phrase == Attribution.NEW.value.says:
            clause = _clause(number, "new failure", phrase)
            if summary.other_prs_have_all_new_failures:
                clause += f", though other PRs have {'it' if number == 1 else 'them'} too"
        else:
            clause = _clause(number, "other" if clauses else "failure", phrase)
        clauses.append(clause)
    if summary.untested:
        clauses.append(_clause(len(summary.untested), "job", ("was not tested", "were not tested")))
    if added := summary.quarantine.added:
        subject = "this PR" if clauses else "This PR"
        clauses.append(f"{subject} quarantines {count(len(added), 'test')}")
    if clauses:
        return "; ".join(clauses)
    checks = summary.checks
    if not checks.passed:
        return "No results yet"
    if checks.running:
        return "No failures so far"
    return "No failures in the jobs that triage reads" if checks.ignored else "All jobs passed"


def _clause(number: int, noun: str, phrase: _Phrase) -> str:
    singular, plural = phrase
    return f"{count(number, noun)} {singular if number == 1 else plural}"
