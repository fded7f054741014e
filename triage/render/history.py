"""The output of `triage clusters`, `triage show` and `triage reclassify`, as text and as JSON."""

from collections import Counter
from typing import Any

from classifiers.verdict import Verdict
from triage.render import words
from triage.render.as_json import SCHEMA, failure_json
from triage.render.listing import issue_text, labelled, more_pages, table, time_text
from triage.render.suspects import suspect_lines
from triage.views.failure_history import AffectedPull, FailureHistory, Overview, PastCorrection
from triage.views.records import Reclassification
from triage.views.results import LegResults, ResultKind

_SYMBOLS: dict[ResultKind, str] = {
    "passed": ".",
    "failed": "X",
    "flaky": "f",
    "infra": "i",
    "other-error": "o",
    "not-run": "-",
    "unknown": "?",
}
_LEGEND = ". passed  X failed  f flaky  i infra  o other error  - not run  ? unknown; oldest first"
_MAX_CHANGES, _MERGED_RESULTS = 200, 40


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
    return table(rows, width)


def history_text(history: FailureHistory) -> str:
    overview, legs, pulls = history.overview, history.legs.items, history.pulls
    latest, is_cluster = overview.latest, overview.is_cluster
    places = [
        f"{overview.on_default_branch:,} on {overview.default_branch}",
        f"{overview.on_pulls:,} on PRs",
    ]
    if elsewhere := overview.verdicts.total() - overview.on_default_branch - overview.on_pulls:
        places.append(f"{elsewhere:,} on other branches")
    results = {
        f"on {overview.default_branch}": [(leg.job, leg.default_branch) for leg in legs],
        "on PRs": [(leg.job, leg.pulls) for leg in legs],
        "elsewhere": [(leg.job, leg.other_branches) for leg in legs],
    }
    rows = [
        ("first seen", [time_text(overview.first_seen)]),
        ("last seen", [time_text(overview.last_seen)]),
        ("failures", [", ".join(_most_common(overview.verdicts)), ", ".join(places)]),
        ("tests", _most_common(overview.tests) if is_cluster else []),
        ("clusters", [] if is_cluster else _most_common(overview.clusters)),
        ("fingerprints", _most_common(overview.fingerprints) if is_cluster else []),
        ("issues", list(dict.fromkeys(map(issue_text, history.issues.values())))),
        ("jobs", _most_common(overview.jobs)),
        ("platforms", [", ".join(overview.platforms)] if overview.platforms else []),
    ]
    for place, of_jobs in results.items():
        symbols = [("".join(_SYMBOLS[run.result] for run in runs), job) for job, runs in of_jobs]
        width = max((len(text) for text, _ in symbols), default=0)
        rows.append((place, [f"{text:>{width}}  {job}" for text, job in symbols if text]))
    rows += [
        ("", [_LEGEND]),
        ("PRs hit", [*map(_pull_text, pulls.items), *more_pages(pulls)]),
        ("corrections", [_correction_text(each) for each in overview.corrections]),
        ("marked fixed", [time_text(overview.fixed_at)] if overview.fixed_at else []),
        ("last break", suspect_lines(history.suspects) if history.suspects else []),
        ("latest", [_verdict_text(latest.verdict), *words.reasons(latest.verdict)]),
        ("", [overview.url] if overview.url else []),
        ("example", (latest.shown.excerpt or latest.shown.line).split("\n")),
    ]
    title = f"{'Cluster' if is_cluster else 'Test'} {overview.name} in {overview.repo}"
    return labelled(title, rows)


def history_json(history: FailureHistory) -> dict[str, Any]:
    """Return values for `to_json`."""
    return overview_json(history.overview) | {
        "results": {leg.job: _merged_results(leg) for leg in history.legs.items},
        "suspects": history.suspects,
        "legs": history.legs,
        "occurrences": history.occurrences,
        "pulls": history.pulls,
        "issues": history.issues,
    }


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
        "default_branch": overview.default_branch,
        "on_default_branch": overview.on_default_branch,
        "on_pulls": overview.on_pulls,
        "results": {},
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
        "suspects": None,
        "example": failure_json(overview.latest),
    }


def reclassified_text(result: Reclassification, dry_run: bool, width: int) -> str:
    verdicts = words.count(len(result.revisions), "verdict")
    verb = "would change" if dry_run else "changed"
    lines = [f"{verdicts} {verb} in {words.count(result.jobs, 'job')}."]
    if result.without_files:
        pruned = words.count(result.without_files, "job")
        lines.append(f"The files of {pruned} are pruned, so only rules and models ran on those.")
    if result.without_rules:
        lines.append(
            f"Left {words.count(result.without_rules, 'job')} unchanged, for which an earlier "
            "release did not store your rules. Give them with --rules, or use --no-rules."
        )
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
        lines += ["", table(rows[:_MAX_CHANGES], width)]
    if len(rows) > _MAX_CHANGES:
        lines.append(f"and {len(rows) - _MAX_CHANGES:,} more; --json lists all.")
    return "\n".join(lines)


def reclassified_json(result: Reclassification, dry_run: bool) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "dry_run": dry_run,
        "jobs": result.jobs,
        "jobs_without_files": result.without_files,
        "jobs_without_rules": result.without_rules,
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


def _merged_results(leg: LegResults) -> list[str]:
    """Return the JSON's `results`, which mixes all branches and has only five values."""
    runs = [*leg.default_branch, *leg.pulls, *leg.other_branches]
    runs.sort(key=lambda run: (run.time, run.attempt))
    latest = runs[-_MERGED_RESULTS:]
    return ["not-run" if e.result in ("unknown", "other-error") else e.result for e in latest]


def _pull_text(pull: AffectedPull) -> str:
    facts = (pull.state, words.count(pull.jobs, "job"), f"last on {time_text(pull.last_seen)}")
    author = f" by {pull.author}" if pull.author else ""
    return f"#{pull.number}{author}: {', '.join(filter(None, facts))}"


def _verdict_text(verdict: Verdict | None) -> str:
    return f"{verdict.outcome}: {words.cause_label(verdict)}" if verdict else "no failure"


def _verdict_json(verdict: Verdict) -> dict[str, str]:
    return {"verdict": verdict.outcome, "cause": verdict.cause, "basis": verdict.basis}


def _most_common(counts: Counter[str]) -> list[str]:
    return words.at_most([f"{number:,} × {name}" for name, number in counts.most_common()], 10)


def _correction_text(correction: PastCorrection) -> str:
    text = f"{correction.verdict}, by {correction.who} on {time_text(correction.time)}"
    if correction.undone_at:
        text += f"; undone by {correction.undone_by} on {time_text(correction.undone_at)}"
    return text
