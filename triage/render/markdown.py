"""Markdown for a step summary. Text from logs appears only inside code, where it does nothing."""

from __future__ import annotations

import re

from triage.analysis.results import Classification
from triage.render import words
from triage.render.changes import what_changed
from triage.views.findings import Finding, answer, findings_of, job_label, some_of

# GitHub drops a step summary that is over 1 MiB.
MAX_BYTES = 900_000
MAX_FINDINGS = 50
_BACKTICKS = re.compile(r"`+")


def code(text: str) -> str:
    fence = "`" * (_longest_run(text) + 1)
    return f"{fence} {' '.join(text.splitlines())} {fence}" if "`" in text else f"`{text or ' '}`"


def block(text: str) -> str:
    fence = "`" * max(3, _longest_run(text) + 1)
    return f"{fence}text\n{text}\n{fence}"


def render_markdown(triage: Classification, explain: bool = False, everything: bool = False) -> str:
    findings = findings_of(triage)
    parts = [f"## {answer(triage, findings)}"]
    size = shown = 0
    for finding in findings if everything else findings[:MAX_FINDINGS]:
        text = _finding(finding, explain)
        if (size := size + len(text.encode())) > MAX_BYTES:
            break
        parts.append(text)
        shown += 1
    if shown < len(findings):
        parts.append(f"{words.count(len(findings) - shown, 'more finding')} not shown.")
    notes = [f"- Not read: {code(each.label)}: {code(each.message)}" for each in triage.refusals]
    notes += [
        f"- Warning: {code(job_label(job))}: {code(warning)}"
        for job in triage.jobs
        for warning in job.job.warnings
    ]
    return "\n\n".join([*parts, "\n".join(some_of(notes, 20))]).rstrip()


def _finding(finding: Finding, explain: bool) -> str:
    verdict, failure = finding.first.verdict, finding.first.shown
    size = f" ({finding.size})" if finding.size else ""
    parts = [f"### {verdict.outcome.capitalize()}: {words.label(verdict)}{size}"]
    parts += [block(failure.line)] if failure.line else []
    rows = {
        "Other errors": _listed(finding.other_errors),
        "Test": _listed(finding.tests),
        "Where": code(finding.place),
        "Jobs": _listed(list(finding.jobs)) if len(finding.jobs) > 1 else "",
        "Only on": code(finding.only_on) if finding.only_on else "",
        "What changed": what_changed(finding.environment_change, code)
        if finding.environment_change
        else "",
        "Also failed because of it": _listed(finding.downstream),
        **{name.capitalize(): code(value) for name, value in finding.details.items()},
        "Why": " ".join(words.reasons(verdict, quote=code)),
        "Next": words.advice(verdict) or "",
    }
    parts.append("\n".join(f"- **{label}:** {value}" for label, value in rows.items() if value))
    if "\n" in failure.excerpt:
        parts.append(_folded("Excerpt", failure.excerpt))
    if explain:
        parts.append(_folded("Fingerprint", "\n".join(finding.explanation())))
    return "\n\n".join(parts)


def _listed(names: list[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(code, names[:most])) + more


def _folded(title: str, text: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{block(text)}\n\n</details>"


def _longest_run(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text)), default=0)
