"""The terminal view: the answer first, then one block per finding."""

from __future__ import annotations

import textwrap

from triage.analysis.results import Classification
from triage.render import words
from triage.render.changes import what_changed
from triage.views.findings import Finding, answer, findings_of, job_label, some_of

MAX_FINDINGS = 20
_COLOURS = {"real": "1;31", "unknown": "1;35", "infra": "1;33", "flaky": "1;36", "passed": "1;32"}
_BOLD, _DIM = "1", "2"
_LABEL_WIDTH = 12


class Terminal:
    """Log text has lost its control characters in the readers, and is never read as markup."""

    def __init__(self, colour: bool, width: int = 100) -> None:
        self._colour = colour
        self._width = max(40, min(width, 120))

    def render(
        self, triage: Classification, explain: bool = False, everything: bool = False
    ) -> str:
        findings = findings_of(triage)
        worst = findings[0].first.verdict.outcome if findings else "passed"
        colour = _BOLD if triage.refusals and not findings else _COLOURS[worst]
        lines = [self.paint(answer(triage, findings), colour)]
        shown = findings if everything else findings[:MAX_FINDINGS]
        for finding in shown:
            lines += ["", *self._finding(finding, explain, everything)]
        if hidden := len(findings) - len(shown):
            lines += ["", f"{words.count(hidden, 'more finding')}; --all shows them."]
        passed = [inert(job_label(job)) for job in triage.jobs if not job.failures]
        if passed and findings:
            lines += [
                "",
                f"{self.paint('PASSED', _COLOURS['passed'])} {', '.join(some_of(passed, 5))}",
            ]
        warnings = [f"warning: {job_label(j)}: {w}" for j in triage.jobs for w in j.job.warnings]
        return "\n".join([*lines, *([""] if warnings else []), *map(inert, some_of(warnings, 20))])

    def paint(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._colour else text

    def _finding(self, finding: Finding, explain: bool, everything: bool) -> list[str]:
        judged = finding.first
        verdict, failure = judged.verdict, judged.shown
        notes = [words.label(verdict), finding.size, judged.cluster and f"cluster {judged.cluster}"]
        title = self.paint(verdict.outcome.upper(), _COLOURS[verdict.outcome])
        lines = [f"{title} {' · '.join(filter(None, notes))}"]
        lines += [f"  {self.paint(inert(failure.line), _BOLD)}"] if failure.line else []
        most = len(finding.members) + len(finding.jobs) if everything else 4
        rows = {
            "and also": some_of(finding.other_errors, most),
            "test": some_of(finding.tests, most),
            "where": [finding.place],
            "jobs": some_of(list(finding.jobs), most) if len(finding.jobs) > 1 else [],
            "only on": [finding.only_on] if finding.only_on else [],
            "changed": self._wrapped(
                [what_changed(finding.environment_change)] if finding.environment_change else []
            ),
            "also failed": some_of(finding.downstream, 4),
            **{name: [value] for name, value in finding.details.items()},
            "why": self._wrapped(words.reasons(verdict)),
            "next": self._wrapped([words.advice(verdict) or ""]),
            "explain": finding.explanation() if explain else [],
        }
        for label, values in rows.items():
            for position, value in enumerate(values):
                margin = f"{'' if position else label:<{_LABEL_WIDTH}}"
                lines.append(f"  {self.paint(margin, _DIM)}{inert(value)}")
        if verdict.outcome == "real" and not verdict.preexisting and "\n" in failure.excerpt:
            excerpt = textwrap.dedent(failure.excerpt).split("\n")
            lines += [self.paint(f"  │ {inert(line)}"[: self._width], _DIM) for line in excerpt]
        return lines

    def _wrapped(self, sentences: list[str]) -> list[str]:
        width = self._width - _LABEL_WIDTH - 2
        return [
            line
            for sentence in sentences
            for line in textwrap.wrap(
                sentence, width, break_long_words=False, break_on_hyphens=False
            )
        ]


def inert(text: str) -> str:
    """GitHub's runner obeys `::command::` and `##[command]` in what a step prints."""
    text = text.replace("##[", "## [")
    return f"'{text}" if text.lstrip().startswith("::") else text
