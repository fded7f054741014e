"""Clusters and tests over time, for `triage clusters` and `triage show`."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, func, select

from classifiers.verdict import WORST_FIRST
from triage.analysis.results import Diagnosis
from triage.core.context import Repository
from triage.environment.platforms import platforms
from triage.history.outcomes import JobOutcomes
from triage.store import clusters, corrections, jobs, schema
from triage.store.database import StoreError

Mark = Literal["passed", "failed", "flaky", "infra", "not-run"]
STRIP_LENGTH, _MAX_STRIPS = 40, 8
_failure, _job, _signature = schema.failures.c, schema.jobs.c, schema.signatures.c
_EVERYTHING = schema.failures.join(schema.signatures, _signature.id == _failure.signature_id).join(
    schema.jobs
)


@dataclass(slots=True)
class Overview:
    repo: str
    name: str
    first_seen: datetime
    last_seen: datetime
    verdicts: Counter[str]
    jobs: Counter[str]
    tests: Counter[str]
    clusters: Counter[str]
    fingerprints: Counter[str]
    platforms: list[str]
    example: Diagnosis
    """The latest failure."""
    url: str | None
    strips: dict[str, list[Mark]] = field(default_factory=dict)
    """The last results of each job that it failed in, oldest first."""
    corrections: list[Row[Any]] = field(default_factory=list)
    fixed_at: datetime | None = None


def list_clusters(
    connection: Connection, repo: Repository, since: datetime | None, verdict: str | None, most: int
) -> list[Overview]:
    """The most recently seen first."""
    conditions = [_failure.repo_id == repo.id, _signature.cluster.is_not(None)]
    conditions += [_failure.time >= since] if since else []
    conditions += [_failure.verdict == verdict] if verdict else []
    query = (
        select(_signature.cluster)
        .join_from(schema.failures, schema.signatures, _signature.id == _failure.signature_id)
        .where(*conditions)
        .group_by(_signature.cluster)
        .order_by(func.max(_failure.time).desc(), _signature.cluster)
        .limit(most)
    )
    return [of_cluster(connection, repo, each) for each in connection.scalars(query).all()]


def of_cluster(
    connection: Connection, repo: Repository, cluster: str, strips: bool = False
) -> Overview:
    chosen = (_signature.repo_id == repo.id) & (_signature.cluster == cluster)
    overview = _overview(connection, repo, cluster, chosen, strips)
    overview.corrections = corrections.of_cluster(connection, repo, cluster)
    overview.fixed_at = row.fixed_at if (row := clusters.get(connection, repo, cluster)) else None
    return overview


def of_test(connection: Connection, repo: Repository, test: str) -> Overview:
    chosen = (_failure.repo_id == repo.id) & (_failure.subject == jobs.subject_of(test, ""))
    return _overview(connection, repo, test, chosen & (_failure.test == test), strips=True)


def tests_like(connection: Connection, repo: Repository, text: str) -> list[str]:
    """Those with this name, else those whose name ends with it, else those that contain it."""
    query = select(_failure.test).where(_failure.repo_id == repo.id).distinct().limit(20)
    for condition in (
        (_failure.subject == jobs.subject_of(text, "")) & (_failure.test == text),
        _failure.test.endswith(text, autoescape=True),
        _failure.test.contains(text, autoescape=True),
    ):
        if found := sorted(connection.scalars(query.where(condition))):
            return found
    return []


def _overview(
    connection: Connection, repo: Repository, name: str, chosen: ColumnElement[bool], strips: bool
) -> Overview:
    rows = connection.execute(
        select(_failure.job_id, _failure.position, _failure.time, _failure.test, _failure.verdict)
        .add_columns(_signature.cluster, _signature.fingerprint)
        .add_columns(_job.name, _job.leg, _job.runner_labels, _job.url)
        .select_from(_EVERYTHING)
        .where(chosen)
        .order_by(_failure.time, _job.attempt)
    ).all()
    if not rows:
        raise StoreError(f"no stored failure belongs to {name} any more")
    last = rows[-1]
    overview = Overview(
        repo.name,
        name,
        rows[0].time,
        last.time,
        verdicts=Counter(row.verdict for row in rows),
        jobs=Counter(row.name for row in rows),
        tests=Counter(row.test for row in rows if row.test),
        clusters=Counter(row.cluster for row in rows if row.cluster),
        fingerprints=Counter(row.fingerprint for row in rows),
        platforms=platforms((row.name, tuple(row.runner_labels)) for row in rows),
        example=jobs.load(connection, last.job_id).result.failures[last.position],
        url=last.url,
    )
    legs = Counter((row.leg, row.name) for row in rows).most_common(_MAX_STRIPS if strips else 0)
    for (leg, job_name), _ in legs:
        overview.strips[job_name] = _strip(connection, repo, leg, [r for r in rows if r.leg == leg])
    return overview


def _strip(connection: Connection, repo: Repository, leg: str, seen: list[Row[Any]]) -> list[Mark]:
    worst_last = sorted(seen, key=lambda row: WORST_FIRST.index(row.verdict), reverse=True)
    verdicts = {row.job_id: row.verdict for row in worst_last}
    tests = {row.test for row in seen}
    query = select(_job.id).where(_job.repo_id == repo.id, _job.leg == leg)
    latest = connection.scalars(
        query.order_by(_job.time.desc(), _job.attempt.desc()).limit(STRIP_LENGTH)
    )
    marks: list[Mark] = []
    for job_id in reversed(latest.all()):
        if verdict := verdicts.get(job_id):
            marks.append(verdict if verdict in ("flaky", "infra") else "failed")
        else:
            passed = any(map(JobOutcomes(connection, repo, job_id).shows_pass_of, tests))
            marks.append("passed" if passed else "not-run")
    return marks
