"""Markdown for a job's step summary. Text from logs is put in code, so that it is not markup."""

import re

from triage.analysis.results import Classification
from triage.render import words
from triage.render.opening_line import opening_line
from triage.views.findings import Finding, Summary, job_label

# GitHub drops a step summary that is over 1 MiB.
MAX_BYTES = 900_000
_MAX_FINDINGS, _MAX_NOTES, _MAX_NAMES = 50, 20, 5
_BACKTICKS = re.compile(r"`+")


def code(text: str) -> str:
    """Return a code span that no backticks in `text` can close."""
    fence = "`" * (_most_backticks_in_a_row(text) + 1)
    return f"{fence} {' '.join(text.splitlines())} {fence}" if "`" in text else f"`{text or ' '}`"


def block(text: str) -> str:
    """Return a code block that no backticks in `text` can close."""
    fence = "`" * max(3, _most_backticks_in_a_row(text) + 1)
    return f"{fence}text\n{text}\n{fence}"


def render_markdown(
    classification: Classification, explain: bool = False, everything: bool = False
) -> str:
    summary = Summary(classification)
    sections: list[str] = []
    size = 0
    for finding in summary.findings if everything else summary.findings[:_MAX_FINDINGS]:
        section = _section(finding, explain)
        size += len(section.encode())
        if size > MAX_BYTES:
            break
        sections.append(section)
    if left_out := len(summary.findings) - len(sections):
        sections.append(f"{words.count(left_out, 'more finding')} not shown.")
    notes = [
        f"- Not read: {code(each.label)}: {code(each.message)}" for each in classification.refusals
    ]
    notes += [
        f"- Warning: {code(job_label(result))}: {code(warning)}"
        for result in classification.jobs
        for warning in result.job.warnings
    ]
    sections.append("\n".join(words.at_most(notes, _MAX_NOTES)))
    return "\n\n".join([f"## {opening_line(summary)}", *sections]).rstrip()


def _section(finding: Finding, explain: bool) -> str:
    verdict, failure = finding.example.verdict, finding.example.shown
    change = finding.environment_change
    extent = f" ({text})" if (text := words.extent(finding)) else ""
    paragraphs = [f"### {verdict.outcome.capitalize()}: {words.cause_label(verdict)}{extent}"]
    if failure.line:
        paragraphs.append(block(failure.line))
    rows = {
        "Other errors": _code_list(finding.other_errors),
        "Test": _code_list(finding.tests),
        "Where": code(words.place_in_log(finding)),
        "Jobs": _code_list(list(finding.jobs)) if len(finding.jobs) > 1 else "",
        "Only on": code(finding.only_on) if finding.only_on else "",
        "What changed": words.what_changed(change, code) if change else "",
        "Also failed because of it": _code_list(finding.downstream),
        **{name.capitalize(): code(value) for name, value in finding.details.items()},
        "Why": " ".join(words.reasons(verdict, quote=code)),
        "Next": words.advice(verdict),
    }
    paragraphs.append("\n".join(f"- **{name}:** {value}" for name, value in rows.items() if value))
    if "\n" in failure.excerpt:
        paragraphs.append(_folded_block("Excerpt", failure.excerpt))
    if explain:
        paragraphs.append(_folded_block("Fingerprint", "\n".join(words.explanation(finding))))
    return "\n\n".join(paragraphs)


def _code_list(names: list[str]) -> str:
    return ", ".join(map(code, names[:_MAX_NAMES])) + words.and_more(len(names) - _MAX_NAMES)


def _folded_block(title: str, text: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{block(text)}\n\n</details>"


def _most_backticks_in_a_row(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text)), default=0)
