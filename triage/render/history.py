"""The output of `triage clusters`, `triage show` and `triage reclassify`, as text and as JSON."""

from collections import Counter
from dataclasses import asdict
from datetime import datetime
from typing import Any

from classifiers.verdict import Verdict
from triage.render import words
from triage.render.as_json import SCHEMA, failure_json
from triage.render.suspects import suspect_lines
from triage.render.terminal import escape_commands
from triage.views.clusters import Overview, PastCorrection
from triage.views.records import Reclassification

_SYMBOLS = {"passed": ".", "failed": "X", "flaky": "f", "infra": "i", "not-run": "-"}
_LEGEND = ". passed  X failed  f flaky  i infra  - not run; oldest first"
_MAX_CHANGES = 200
_MAX_COLUMN_WIDTH, _MIN_LAST_COLUMN_WIDTH = 44, 30


def clusters_text(overviews: list[Overview], width: int) -> str:
    if not overviews:
        return "No clusters."
    rows = [
        {
            "CLUSTER": each.name,
            "REPOSITORY": each.repo,
            "VERDICT": _verdict_text(each.latest.verdict),
            "SEEN": str(each.verdicts.total()),
            "JOBS": str(len(each.jobs)),
            "FIRST": f"{each.first_seen:%Y-%m-%d}",
            "LAST": f"{each.last_seen:%Y-%m-%d}",
            "ERROR": each.latest.shown.line,
        }
        for each in overviews
    ]
    if len({each.repo for each in overviews}) == 1:
        for row in rows:
            del row["REPOSITORY"]
    return _table(rows, width)


def overview_text(overview: Overview) -> str:
    latest = overview.latest
    is_cluster = overview.name in overview.clusters
    results = [
        f"{''.join(_SYMBOLS[result] for result in recent)}  {job}"
        for job, recent in overview.recent_results.items()
    ]
    rows = {
        "first seen": [_time_text(overview.first_seen)],
        "last seen": [_time_text(overview.last_seen)],
        "failures": [", ".join(_most_common(overview.verdicts))],
        "tests": _most_common(overview.tests) if is_cluster else [],
        "clusters": [] if is_cluster else _most_common(overview.clusters),
        "fingerprints": _most_common(overview.fingerprints) if is_cluster else [],
        "jobs": _most_common(overview.jobs),
        "platforms": [", ".join(overview.platforms)] if overview.platforms else [],
        "results": [*results, _LEGEND],
        "corrections": [_correction_text(each) for each in overview.corrections],
        "marked fixed": [_time_text(overview.fixed_at)] if overview.fixed_at else [],
        "last break": suspect_lines(overview.suspects) if overview.suspects else [],
        "latest": [_verdict_text(latest.verdict), *words.reasons(latest.verdict)],
        "example": (latest.shown.excerpt or latest.shown.line).split("\n"),
    }
    if overview.url:
        rows["latest"].append(overview.url)
    lines = [f"{'Cluster' if is_cluster else 'Test'} {overview.name} in {overview.repo}"]
    for label, values in rows.items():
        for index, value in enumerate(values):
            lines.append(f"  {label if index == 0 else '':<14}{escape_commands(value)}")
    return "\n".join(lines)


def overview_json(overview: Overview) -> dict[str, Any]:
    return {
        "repo": overview.repo,
        "name": overview.name,
        "first_seen": overview.first_seen.isoformat(),
        "last_seen": overview.last_seen.isoformat(),
        "count": overview.verdicts.total(),
        "verdicts": overview.verdicts,
        "jobs": overview.jobs,
        "tests": overview.tests,
        "clusters": overview.clusters,
        "fingerprints": overview.fingerprints,
        "platforms": overview.platforms,
        "results": overview.recent_results,
        "corrections": [
            {
                "verdict": each.verdict,
                "by": each.who,
                "time": each.time.isoformat(),
                "undone_by": each.undone_by,
                "undone_at": each.undone_at and each.undone_at.isoformat(),
            }
            for each in overview.corrections
        ],
        "fixed_at": overview.fixed_at and overview.fixed_at.isoformat(),
        "suspects": overview.suspects and asdict(overview.suspects),
        "example": failure_json(overview.latest),
    }


def reclassified_text(result: Reclassification, dry_run: bool, width: int) -> str:
    verdicts = words.count(len(result.revisions), "verdict")
    verb = "would change" if dry_run else "changed"
    lines = [f"{verdicts} {verb} in {words.count(result.jobs, 'job')}."]
    if result.without_files:
        pruned = words.count(result.without_files, "job")
        lines.append(f"The files of {pruned} are pruned, so only rules and models ran on those.")
    rows = [
        {
            "OLD": _verdict_text(each.old),
            "NEW": _verdict_text(each.new),
            "COMMIT": each.context.sha[:7],
            "JOB": each.context.name,
            "FAILURE": each.test or each.line,
        }
        for each in result.revisions
    ]
    if rows:
        lines += ["", _table(rows[:_MAX_CHANGES], width)]
    if len(rows) > _MAX_CHANGES:
        lines.append(f"and {len(rows) - _MAX_CHANGES:,} more; --json lists all.")
    return "\n".join(lines)


def reclassified_json(result: Reclassification, dry_run: bool) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "dry_run": dry_run,
        "jobs": result.jobs,
        "jobs_without_files": result.without_files,
        "changes": [
            {
                "repo": each.repo,
                "job": each.context.name,
                "sha": each.context.sha,
                "attempt": each.context.attempt,
                "test": each.test,
                "line": each.line,
                "cluster": each.cluster,
                "old": each.old and _verdict_json(each.old),
                "new": each.new and _verdict_json(each.new),
            }
            for each in result.revisions
        ],
    }


def _table(rows: list[dict[str, str]], width: int) -> str:
    """Lay out rows that are keyed by column title. The last column gets what is left of `width`."""
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    columns = list(zip(*lines, strict=True))
    widths = [min(_MAX_COLUMN_WIDTH, max(map(len, column))) for column in columns[:-1]]
    widths.append(max(_MIN_LAST_COLUMN_WIDTH, width - sum(widths) - 2 * len(widths)))
    padded = (map(str.ljust, map(words.cut, cells, widths), widths) for cells in lines)
    return "\n".join(escape_commands("  ".join(cells).rstrip()) for cells in padded)


def _verdict_text(verdict: Verdict | None) -> str:
    return f"{verdict.outcome}: {words.cause_label(verdict)}" if verdict else "no failure"


def _verdict_json(verdict: Verdict) -> dict[str, str]:
    return {"verdict": verdict.outcome, "cause": verdict.cause, "basis": verdict.basis}


def _most_common(counts: Counter[str]) -> list[str]:
    return words.at_most([f"{number:,} × {name}" for name, number in counts.most_common()], 10)


def _correction_text(correction: PastCorrection) -> str:
    text = f"{correction.verdict}, by {correction.who} on {_time_text(correction.time)}"
    if correction.undone_at:
        text += f"; undone by {correction.undone_by} on {_time_text(correction.undone_at)}"
    return text


def _time_text(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
