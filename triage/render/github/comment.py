"""The comment on a pull request, which the check run repeats."""

from __future__ import annotations

from triage.analysis.results import JobResult
from triage.render.github import marker, parts
from triage.render.github.finding import Issues, as_row, in_full
from triage.render.words import count
from triage.views.standing import EXCUSED, NEEDING_A_LOOK, Standing, Standings

_IN_FULL = 5
_FOLD_BYTES, _SPARE_BYTES = 6_000, 500
_TITLES: dict[Standing, str] = {
    "broken": "already broken on the base branch",
    "flaky": "flaky",
    "infra": "infra",
}
_HELP = "Wrong verdict? Comment `/triage real ID`, `/triage flaky ID` or `/triage infra ID`."


def render_comment(standings: Standings, issues: Issues, settings_error: str | None = None) -> str:
    heading = f"### {standings.icon} {standings.answer()}"
    return parts.paragraphs(
        heading, render_summary(standings, issues, settings_error), marker.COMMENT
    )


def render_summary(standings: Standings, issues: Issues, settings_error: str | None = None) -> str:
    """All but the first line."""
    untested = standings.untested and f"**Not tested:** {parts.job_names(standings.untested, 12)}"
    head = parts.paragraphs(untested or None, _tally(standings))
    folds = [_fold(standings, kind, issues) for kind in EXCUSED if standings.of[kind]]
    tail = parts.paragraphs(*folds, _warnings(standings), _footnote(standings, settings_error))
    room = parts.MAX_BYTES - parts.size(head + tail) - _SPARE_BYTES
    return parts.paragraphs(head, _needing_a_look(standings, issues, room), tail)


def _tally(standings: Standings) -> str:
    checks = standings.checks
    ended = [check for check in checks.failed if not check.has_since_passed]
    cancelled = sum(c.job.conclusion == "cancelled" and _is_bare_cancel(c.result) for c in ended)
    red = sum(check.job.is_red for check in ended)
    figures = {
        "failed": red - cancelled + len(checks.ignored),
        "cancelled": cancelled,
        "passed": len(checks.passed) + len(ended) - red,
    }
    told = [(number, what) for what, number in figures.items() if number]
    tally = ", ".join(
        f"{count(number, 'job') if n == 0 else f'{number:,}'} {what}"
        for n, (number, what) in enumerate(told)
    )
    sentences = [f"Commit {checks.sha[:7]}: {tally or 'no job has ended'}."]
    if checks.running:
        sentences.append(f"Still running: {parts.job_names(checks.running, 5)}.")
    if checks.ignored:
        sentences.append(
            f"Not read, by the settings: {parts.names(j.name for j in checks.ignored)}."
        )
    return " ".join(sentences)


def _is_bare_cancel(job: JobResult) -> bool:
    return all(each.verdict.cause in ("cancelled", "downstream") for each in job.failures)


def _needing_a_look(standings: Standings, issues: Issues, room: int) -> str:
    found = [(kind, finding) for kind in NEEDING_A_LOOK for finding in standings.of[kind]]
    full = (in_full(standings, finding, kind, issues) for kind, finding in found[:_IN_FULL])
    shown = parts.fitting(full, len(found[:_IN_FULL]), room, "finding", "\n\n")
    if not (rest := found[_IN_FULL:]):
        return shown
    lines = (as_row(standings, finding, issues, is_brief=True) for _, finding in rest)
    listed = parts.fitting(lines, len(rest), min(room - parts.size(shown), 20_000), "finding")
    return parts.paragraphs(shown, parts.folded(f"{len(rest):,} more that need a look", listed))


def _fold(standings: Standings, kind: Standing, issues: Issues) -> str:
    found = standings.of[kind]
    lines = (as_row(standings, finding, issues) for finding in found)
    causes = ", ".join(dict.fromkeys(each.first.verdict.cause for each in found))
    title = f"{len(found):,} {_TITLES[kind]}" + f": {causes}" * (kind == "infra")
    # With nothing else to do, how to get the jobs tested is what the author needs.
    is_all_to_do = not any(standings.of[each] for each in NEEDING_A_LOOK)
    is_open = is_all_to_do and any(map(standings.kept_from_testing, found))
    return parts.folded(title, parts.fitting(lines, len(found), _FOLD_BYTES, "finding"), is_open)


def _warnings(standings: Standings) -> str | None:
    notes = [
        f"- {parts.name(check.result.job.name or '', 100)}: {parts.name(warning)}"
        for check in standings.checks.failed
        for warning in check.result.job.warnings
    ]
    listed = parts.fitting(notes, len(notes), _FOLD_BYTES // 2, "warning")
    return (
        parts.folded(f"{count(len(notes), 'warning')} about what was read", listed)
        if notes
        else None
    )


def _footnote(standings: Standings, settings_error: str | None) -> str:
    error = (
        settings_error and f"The last good settings are in use: {parts.name(settings_error, 500)}"
    )
    has_ids = any(finding.first.cluster for finding in standings.findings)
    return parts.paragraphs(error, f"<sub>{_HELP}</sub>" * has_ids)
