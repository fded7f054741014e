"""Markdown's building blocks, and a job's step summary. Text from logs is always put in code."""

import re
from collections.abc import Iterable, Mapping

from triage.analysis.results import Classification
from triage.render import words
from triage.render.opening_line import opening_line
from triage.views.findings import Finding, Summary, job_label

# GitHub drops a step summary that is over 1 MiB.
MAX_BYTES = 900_000
_MAX_FINDINGS, _MAX_NOTES, _MAX_NAMES = 50, 20, 5


def code(text: str) -> str:
    """Return a code span that no backticks in `text` can close."""
    fence = "`" * (_most_backticks_in_a_row(text) + 1)
    return f"{fence} {' '.join(text.splitlines())} {fence}" if "`" in text else f"`{text or ' '}`"


def block(text: str) -> str:
    """Return a code block that no backticks in `text` can close."""
    fence = "`" * max(3, _most_backticks_in_a_row(text) + 1)
    return f"{fence}text\n{text}\n{fence}"


def _most_backticks_in_a_row(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def fact_list(facts: Mapping[str, str | None]) -> str:
    """Return a list with a "**label:** value" item for each fact that has a value."""
    return "\n".join(f"- **{label}:** {value}" for label, value in facts.items() if value)


def folded(title: str, text: str, is_open: bool = False) -> str:
    """Return a collapsible section. `title` is not escaped, so it must be our own text."""
    tag = "<details open>" if is_open else "<details>"
    return f"{tag}<summary>{title}</summary>\n\n{text}\n\n</details>"


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))


def size(text: str) -> int:
    """Return the size in UTF-8 bytes."""
    return len(text.encode())


def join_within(pieces: Iterable[str], total: int, room: int, noun: str, gap: str = "\n") -> str:
    """Join as many of the `total` pieces as fit in `room` bytes, and say how many are left out."""
    kept: list[str] = []
    for piece in pieces:
        room -= size(piece + gap)
        if room < 0:
            break
        kept.append(piece)
    text = gap.join(kept)
    if len(kept) < total:
        return paragraphs(text, f"{words.count(total - len(kept), f'more {noun}')} not shown.")
    return text


def render_markdown(
    classification: Classification, explain: bool = False, everything: bool = False
) -> str:
    summary = Summary(classification)
    shown = summary.findings if everything else summary.findings[:_MAX_FINDINGS]
    sections = (_section(finding, explain) for finding in shown)
    findings = join_within(sections, len(summary.findings), MAX_BYTES, "finding", "\n\n")
    notes = [
        f"- Not read: {code(each.label)}: {code(each.message)}" for each in classification.refusals
    ]
    notes += [
        f"- Warning: {code(job_label(result))}: {code(warning)}"
        for result in classification.jobs
        for warning in result.job.warnings
    ]
    footer = "\n".join(words.at_most(notes, _MAX_NOTES))
    return paragraphs(f"## {opening_line(summary)}", findings, footer)


def _section(finding: Finding, explain: bool) -> str:
    verdict, failure = finding.example.verdict, finding.example.shown
    change = finding.environment_change
    extent = f" ({text})" if (text := words.extent(finding)) else ""
    heading = f"### {verdict.outcome.capitalize()}: {words.cause_heading(verdict)}{extent}"
    rows = {
        "Other errors": _code_list(finding.other_errors),
        "Test": _code_list(finding.tests),
        "Where": code(words.place_in_log(finding)),
        "Jobs": _code_list(list(finding.jobs)) if len(finding.jobs) > 1 else "",
        "Only on": code(only_on) if (only_on := finding.only_on_to_show) else "",
        "Related change": words.related_changes(finding, code),
        "What changed": words.what_changed(change, code) if change else "",
        "Also failed because of it": _code_list(finding.downstream),
        **{name.capitalize(): code(value) for name, value in finding.details.items()},
        "Why": " ".join(words.reasons(verdict, quote=code)),
        "Next": words.advice(verdict),
    }
    texts = [heading, failure.line and block(failure.line), fact_list(rows)]
    if "\n" in failure.excerpt:
        texts.append(folded("Excerpt", block(failure.excerpt)))
    if explain:
        texts.append(
            folded("Fingerprint and candidate lines", block("\n".join(words.explanation(finding))))
        )
    return paragraphs(*texts)


def _code_list(names: list[str]) -> str:
    return ", ".join(map(code, names[:_MAX_NAMES])) + words.and_more(len(names) - _MAX_NAMES)
