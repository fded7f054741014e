"""Clusters, tests and reclassifications, as text and as JSON."""

from __future__ import annotations

from collections import Counter
from datetime import datetime
from typing import Any

from classifiers.verdict import Verdict
from triage.history.reclassify import Reclassification
from triage.render import words
from triage.render.as_json import SCHEMA, failure_json
from triage.render.terminal import inert
from triage.views.clusters import Overview
from triage.views.findings import some_of

_MARKS = {"passed": ".", "failed": "X", "flaky": "f", "infra": "i", "not-run": "-"}
_LEGEND = ". passed  X failed  f flaky  i infra  - not run; oldest first"
_MAX_ROWS = 200


def table(header: list[str], rows: list[list[str]], width: int) -> str:
    """The last column takes what room is left."""
    every = [header, *rows]
    widths = [min(44, max(len(row[n]) for row in every)) for n in range(len(header) - 1)]
    widths.append(max(30, width - sum(widths) - 2 * len(widths)))
    lines = (
        "  ".join(_fit(cell, most) for cell, most in zip(row, widths, strict=True)) for row in every
    )
    return "\n".join(inert(line.rstrip()) for line in lines)


def clusters_text(overviews: list[Overview], width: int) -> str:
    if not overviews:
        return "No clusters."
    several = len({each.repo for each in overviews}) > 1
    header = [
        "CLUSTER",
        *["REPOSITORY"] * several,
        "VERDICT",
        "SEEN",
        "JOBS",
        "FIRST",
        "LAST",
        "ERROR",
    ]
    rows = [
        [
            each.name,
            *([each.repo] * several),
            _verdict(each.example.verdict),
            str(each.verdicts.total()),
            str(len(each.jobs)),
            _day(each.first_seen),
            _day(each.last_seen),
            each.example.shown.line,
        ]
        for each in overviews
    ]
    return table(header, rows, width)


def overview_text(overview: Overview) -> str:
    example = overview.example
    is_cluster = overview.name in overview.clusters
    rows = {
        "first seen": [_minute(overview.first_seen)],
        "last seen": [_minute(overview.last_seen)],
        "failures": [", ".join(_counted(overview.verdicts))],
        "tests" if is_cluster else "clusters": _counted(
            overview.tests if is_cluster else overview.clusters
        ),
        "fingerprints": _counted(overview.fingerprints) if is_cluster else [],
        "jobs": _counted(overview.jobs),
        "platforms": [", ".join(overview.platforms)] * bool(overview.platforms),
        "results": [
            f"{''.join(_MARKS[m] for m in marks)}  {job}" for job, marks in overview.strips.items()
        ]
        + [_LEGEND],
        "corrections": [_correction(row) for row in overview.corrections],
        "marked fixed": [_minute(overview.fixed_at)] if overview.fixed_at else [],
        "latest": [
            _verdict(example.verdict),
            *words.reasons(example.verdict),
            *filter(None, [overview.url]),
        ],
        "example": (example.shown.excerpt or example.shown.line).split("\n"),
    }
    lines = [f"{'Cluster' if is_cluster else 'Test'} {overview.name} in {overview.repo}"]
    for label, values in rows.items():
        lines += [f"  {'' if n else label:<14}{inert(value)}" for n, value in enumerate(values)]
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
        "results": overview.strips,
        "corrections": [
            {
                "verdict": row.verdict,
                "by": row.who,
                "time": row.time.isoformat(),
                "undone_by": row.undone_by,
                "undone_at": row.undone_at and row.undone_at.isoformat(),
            }
            for row in overview.corrections
        ],
        "fixed_at": overview.fixed_at and overview.fixed_at.isoformat(),
        "example": failure_json(overview.example),
    }


def reclassified_text(outcome: Reclassification, dry_run: bool, width: int) -> str:
    changed = words.count(len(outcome.revisions), "verdict")
    verb = "would change" if dry_run else "changed"
    lines = [f"{changed} {verb} in {words.count(outcome.jobs, 'job')}."]
    if outcome.without_files:
        pruned = words.count(outcome.without_files, "job")
        lines.append(f"The files of {pruned} are pruned, so only rules and models ran on those.")
    rows = [
        [
            _verdict(each.old),
            _verdict(each.new),
            each.context.sha[:7],
            each.context.name,
            each.test or each.line,
        ]
        for each in outcome.revisions
    ]
    if rows:
        lines += ["", table(["OLD", "NEW", "COMMIT", "JOB", "FAILURE"], rows[:_MAX_ROWS], width)]
    if len(rows) > _MAX_ROWS:
        lines.append(f"and {len(rows) - _MAX_ROWS:,} more; --json lists all.")
    return "\n".join(lines)


def reclassified_json(outcome: Reclassification, dry_run: bool) -> dict[str, Any]:
    def told(verdict: Verdict | None) -> dict[str, Any] | None:
        if verdict is None:
            return None
        return {
            "verdict": verdict.outcome,
            "cause": verdict.cause,
            "basis": verdict.basis,
        }

    changes = [
        {"repo": each.repo, "job": each.context.name, "sha": each.context.sha}
        | {"attempt": each.context.attempt, "test": each.test, "line": each.line}
        | {"cluster": each.cluster, "old": told(each.old), "new": told(each.new)}
        for each in outcome.revisions
    ]
    counts = {"jobs": outcome.jobs, "jobs_without_files": outcome.without_files}
    return {"schema": SCHEMA, "dry_run": dry_run, **counts, "changes": changes}


def _verdict(verdict: Verdict | None) -> str:
    return f"{verdict.outcome}: {words.label(verdict)}" if verdict else "no failure"


def _counted(counts: Counter[str]) -> list[str]:
    return some_of([f"{number:,} × {name}" for name, number in counts.most_common()], 10)


def _correction(row: Any) -> str:
    undone = f"; undone by {row.undone_by} on {_minute(row.undone_at)}" if row.undone_at else ""
    return f"{row.verdict}, by {row.who} on {_minute(row.time)}{undone}"


def _fit(text: str, width: int) -> str:
    return text.ljust(width) if len(text) <= width else text[: width - 1] + "…"


def _day(time: datetime) -> str:
    return f"{time:%Y-%m-%d}"


def _minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
