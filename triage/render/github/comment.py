"""The comment on a pull request. The check run has the same text."""

from classifiers.verdict import EXCUSED, NEEDING_A_LOOK, Attribution
from triage.analysis.results import JobResult
from triage.render.github import marker, parts
from triage.render.github.finding import IssueLinks, as_list_item, as_section
from triage.render.markdown import folded, join_within, paragraphs, size
from triage.render.opening_line import pull_request_opening_line
from triage.render.words import count
from triage.views.checks import Checks
from triage.views.pull_request import PullRequestSummary

_MAX_SECTIONS = 5
_MAX_EXCUSED_BYTES, _MAX_WARNINGS_BYTES, _MAX_OVERFLOW_BYTES = 6_000, 3_000, 20_000
# Room for the heading, the marker and the "not shown" lines, which are not measured.
_SPARE_BYTES = 500
_HELP = "Wrong verdict? Comment `/triage real ID`, `/triage flaky ID` or `/triage infra ID`."


def render_comment(
    summary: PullRequestSummary, issues: IssueLinks, settings_error: str | None = None
) -> str:
    heading = f"### {_icon(summary)} {pull_request_opening_line(summary)}"
    return paragraphs(heading, render_body(summary, issues, settings_error), marker.COMMENT)


def render_body(
    summary: PullRequestSummary, issues: IssueLinks, settings_error: str | None = None
) -> str:
    """Return the comment without its heading and marker, as the check run shows it."""
    top = _job_counts(summary.checks)
    if summary.untested:
        top = paragraphs(f"**Not tested:** {parts.job_names(summary.untested, 12)}", top)
    top = paragraphs(top, _added_to_quarantine(summary))
    bottom = paragraphs(
        *(_excused(summary, each, issues) for each in EXCUSED if summary.by_attribution[each]),
        _warnings(summary.checks),
        *(
            f"No entry of this file applies: {parts.name(e, 500)}"
            for e in summary.quarantine.errors
        ),
        settings_error and f"The last good settings are in use: {parts.name(settings_error, 500)}",
        f"<sub>{_HELP}</sub>" if any(f.example.cluster for f in summary.listed_findings) else None,
    )
    room = parts.MAX_BYTES - size(top + bottom) - _SPARE_BYTES
    return paragraphs(top, _needing_a_look(summary, issues, room), bottom)


def _added_to_quarantine(summary: PullRequestSummary) -> str | None:
    items = [
        f"- {parts.name(entry.test)} until {entry.until}, for "
        f"{'its known failures' if entry.failures else 'any failure'}: {parts.name(entry.reason)}"
        for entry in summary.quarantine.added
    ]
    if not items:
        return None
    title = (
        "**This PR adds or widens quarantine entries.** Check that it did not break these tests:"
    )
    return paragraphs(title, join_within(items, len(items), _MAX_WARNINGS_BYTES, "test"))


def _icon(summary: PullRequestSummary) -> str:
    checks = summary.checks
    if summary.by_attribution[Attribution.NEW]:
        return "❌"
    if summary.needs_a_look or summary.untested or checks.ignored or summary.quarantine.added:
        return "⚠️"
    return "⏳" if checks.running or not checks.runs else "✅"


def _job_counts(checks: Checks) -> str:
    """Return a line such as "Commit 1a2b3c4: 2 jobs failed, 5 passed. Still running: `docs`."."""
    allowed = sum(check.is_allowed for check in checks.failed)
    current = [check for check in checks.failed if not (check.has_since_passed or check.is_allowed)]
    red = sum(check.job.is_red for check in current)
    cancelled = sum(
        check.job.conclusion == "cancelled" and _has_no_error(check.result) for check in current
    )
    numbers = {
        "failed": red - cancelled + len(checks.ignored),
        "cancelled": cancelled,
        "passed": len(checks.passed) + len(current) - red,
        "allowed to fail": allowed,
    }
    counts: list[str] = []
    for state, number in numbers.items():
        if number:
            counts.append(f"{number:,} {state}" if counts else f"{count(number, 'job')} {state}")
    sentences = [f"Commit {checks.sha[:7]}: {', '.join(counts) or 'no job has ended'}."]
    if checks.running:
        sentences.append(f"Still running: {parts.job_names(checks.running, 5)}.")
    if checks.ignored:
        ignored = parts.names(job.name for job in checks.ignored)
        sentences.append(f"Not read, by the settings: {ignored}.")
    return " ".join(sentences)


def _has_no_error(result: JobResult) -> bool:
    return all(each.verdict.cause in ("cancelled", "downstream") for each in result.failures)


def _needing_a_look(summary: PullRequestSummary, issues: IssueLinks, room: int) -> str:
    """Return a section for each of the first findings, and a folded list of the rest."""
    findings = [finding for each in NEEDING_A_LOOK for finding in summary.by_attribution[each]]
    first, rest = findings[:_MAX_SECTIONS], findings[_MAX_SECTIONS:]
    sections = (as_section(summary, finding, issues) for finding in first)
    text = join_within(sections, len(first), room, "finding", "\n\n")
    if not rest:
        return text
    items = (as_list_item(summary, finding, issues, is_brief=True) for finding in rest)
    room = min(room - size(text), _MAX_OVERFLOW_BYTES)
    listed = join_within(items, len(rest), room, "finding")
    return paragraphs(text, folded(f"{len(rest):,} more that need a look", listed))


def _excused(summary: PullRequestSummary, attribution: Attribution, issues: IssueLinks) -> str:
    """Return the folded list of the findings that have one attribution."""
    findings = summary.by_attribution[attribution]
    title = f"{len(findings):,} {attribution.value.title}"
    if attribution is Attribution.INFRA:
        title += ": " + ", ".join(dict.fromkeys(each.example.verdict.cause for each in findings))
    items = (as_list_item(summary, finding, issues) for finding in findings)
    listed = join_within(items, len(findings), _MAX_EXCUSED_BYTES, "finding")
    # If there is nothing to fix, the author's next step is to get the untested jobs to run.
    is_open = not summary.needs_a_look and any(map(summary.left_jobs_untested, findings))
    return folded(title, listed, is_open)


def _warnings(checks: Checks) -> str | None:
    items = [
        f"- {parts.name(check.result.job.name or '', 100)}: {parts.name(warning)}"
        for check in checks.failed
        for warning in check.result.job.warnings
    ]
    if not items:
        return None
    listed = join_within(items, len(items), _MAX_WARNINGS_BYTES, "warning")
    return folded(f"{count(len(items), 'warning')} about what was read", listed)
