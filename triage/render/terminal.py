"""Text for a terminal: one line that says whether the change is to blame, then each finding."""

import textwrap

from classifiers.verdict import Attribution
from triage.analysis.results import Classification
from triage.render import words
from triage.render.opening_line import opening_line
from triage.render.words import at_most
from triage.views.findings import Finding, Summary, job_label

_MAX_FINDINGS, _MAX_WARNINGS = 20, 20
# ANSI style codes.
_COLOURS = {"real": "1;31", "unknown": "1;35", "infra": "1;33", "flaky": "1;36", "passed": "1;32"}
_BOLD, _DIM = "1", "2"
_LABEL_WIDTH = 12


class Terminal:
    """Renders for one terminal. The readers have already removed control characters from logs."""

    def __init__(self, colour: bool, width: int = 100) -> None:
        self._colour = colour
        self._width = max(40, min(width, 120))

    def render(
        self, classification: Classification, explain: bool = False, everything: bool = False
    ) -> str:
        summary = Summary(classification)
        findings, results = summary.findings, classification.jobs
        if findings:
            style = _COLOURS[findings[0].example.verdict.outcome]
        else:
            style = _BOLD if classification.refusals else _COLOURS["passed"]
        lines = [self._styled(opening_line(summary), style)]
        shown = findings if everything else findings[:_MAX_FINDINGS]
        for finding in shown:
            lines += ["", *self._finding_lines(finding, explain, everything)]
        if left_out := len(findings) - len(shown):
            lines += ["", f"{words.count(left_out, 'more finding')}; --all shows them."]
        passed = [escape_commands(job_label(each)) for each in results if not each.failures]
        if passed and findings:
            title = self._styled("PASSED", _COLOURS["passed"])
            lines += ["", f"{title} {', '.join(at_most(passed, 5))}"]
        warnings = [
            f"warning: {job_label(each)}: {text}" for each in results for text in each.job.warnings
        ]
        if warnings:
            lines += ["", *map(escape_commands, at_most(warnings, _MAX_WARNINGS))]
        return "\n".join(lines)

    def _finding_lines(self, finding: Finding, explain: bool, everything: bool) -> list[str]:
        verdict, failure = finding.example.verdict, finding.example.shown
        cluster, change = finding.example.cluster, finding.environment_change
        title = self._styled(verdict.outcome.upper(), _COLOURS[verdict.outcome])
        notes = (
            words.cause_heading(verdict),
            words.extent(finding),
            cluster and f"cluster {cluster}",
        )
        lines = [f"{title} {' · '.join(filter(None, notes))}"]
        if failure.line:
            lines.append(f"  {self._styled(escape_commands(failure.line), _BOLD)}")
        limit = len(finding.members) + len(finding.jobs) if everything else 4
        rows = {
            "and also": at_most(finding.other_errors, limit),
            "test": at_most(finding.tests, limit),
            "where": [words.place_in_log(finding)],
            "jobs": at_most(list(finding.jobs), limit) if len(finding.jobs) > 1 else [],
            "only on": [only_on] if (only_on := finding.only_on_to_show) else [],
            "related": self._wrapped(words.related_changes(finding)),
            "changed": self._wrapped(words.what_changed(change)) if change else [],
            "also failed": at_most(finding.downstream, 4),
            **{name: [value] for name, value in finding.details.items()},
            "why": [line for reason in words.reasons(verdict) for line in self._wrapped(reason)],
            "next": self._wrapped(words.advice(verdict) or ""),
            "explain": words.explanation(finding) if explain else [],
        }
        for label, values in rows.items():
            for index, value in enumerate(values):
                margin = (label if index == 0 else "").ljust(_LABEL_WIDTH)
                lines.append(f"  {self._styled(margin, _DIM)}{escape_commands(value)}")
        if verdict.attribution is Attribution.NEW and "\n" in failure.excerpt:
            for line in textwrap.dedent(failure.excerpt).split("\n"):
                lines.append(self._styled(f"  │ {escape_commands(line)}"[: self._width], _DIM))
        return lines

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._colour else text

    def _wrapped(self, text: str) -> list[str]:
        width = self._width - _LABEL_WIDTH - 2
        return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def escape_commands(text: str) -> str:
    """Break up `::command::` and `##[command]`, which GitHub's runner executes when printed."""
    text = text.replace("##[", "## [")
    return f"'{text}" if text.lstrip().startswith("::") else text
