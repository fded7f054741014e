"""The jobs and failures of a period, as data frames. Passes stay packed in their test sets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import BigInteger, Connection, Select, select, type_coerce

from triage.core.context import Repository
from triage.store import schema
from triage.views.weekly.period import EARLIER, THIS_WEEK, WEEK_BEFORE, Period, microseconds

_job, _failure, _signature = schema.jobs.c, schema.failures.c, schema.signatures.c
# It only followed from another failure in its job, or from its subtests.
_IS_FALL_OUT = _failure.facts["follows"].as_integer().is_not(None) | (
    _failure.facts[("failure", "has_subtests")].as_boolean().is_not(None)
)
_CHUNK = 20_000


@dataclass(frozen=True, slots=True)
class Frames:
    jobs: pd.DataFrame
    """By id, oldest first. A job that failed only because another did is left out."""
    failures: pd.DataFrame
    """Oldest first, with some columns of their job."""


def load(connection: Connection, repo: Repository, period: Period) -> Frames:
    jobs = _jobs(connection, repo, period)
    of_job = jobs[["leg", "name", "week", "day", "pr", "green", "test_set", "lost", "hours"]]
    of_job = of_job.assign(job_verdict=jobs["verdict"], order=np.arange(len(jobs)))
    failures = _failures(connection, repo, period).join(of_job, on="job_id", how="inner")
    return Frames(jobs, failures.sort_values(["order", "position"], ignore_index=True))


def rows(frame: pd.DataFrame) -> Iterator[Any]:
    """Named tuples, with None for what is missing."""
    return frame.astype(object).where(frame.notna(), None).itertuples()


def _jobs(connection: Connection, repo: Repository, period: Period) -> pd.DataFrame:
    query = (
        select(_job.id, type_coerce(_job.time, BigInteger).label("time"), _job.leg, _job.workflow)
        .add_columns(_job.name, _job.branch, _job.pr, _job.from_fork, _job.event, _job.url)
        .add_columns(_job.runner, _job.runner_labels, _job.duration, _job.test_set)
        .add_columns(_job.state, _job.swallowed, _job.verdict, _job.cause)
        .where(_job.repo_id == repo.id, _job.time >= period.past_start, _job.time < period.end)
        .where(_job.cause.is_distinct_from("downstream"))
        .order_by(_job.time, _job.attempt, _job.run, _job.leg)
    )
    types = {"id": "int64", "time": "int64", "pr": "Int64", "duration": "float64"}
    jobs = _read(connection, query, types | {"swallowed": "bool", "from_fork": "bool"})
    jobs["labels"] = jobs.pop("runner_labels").map(lambda labels: tuple(sorted(set(labels))))
    jobs["day"] = np.searchsorted(period.day_starts, jobs["time"], side="right") - 1
    jobs["week"] = np.select(
        [jobs["time"] >= microseconds(period.start), jobs["day"] >= 0],
        [THIS_WEEK, WEEK_BEFORE],
        EARLIER,
    )
    jobs["green"] = jobs["state"] == "green"
    # Only the App records events, and only there does "no runner" mean that the job had none.
    jobs["unstarted"] = jobs["runner"].isna() & (jobs["state"] == "void") & jobs["event"].notna()
    jobs["hours"] = (jobs.pop("duration") / 3600).mask(jobs["unstarted"], 0.0)
    # Nobody waits for, or runs again, a job that swallowed its failures.
    jobs["lost"] = ~jobs["green"] & ~jobs["swallowed"] & jobs["verdict"].isin(["flaky", "infra"])
    return jobs.set_index("id")


def _failures(connection: Connection, repo: Repository, period: Period) -> pd.DataFrame:
    query = (
        select(_failure.job_id, _failure.position, _failure.test, _failure.verdict, _failure.cause)
        .add_columns(_failure.basis, _failure.infra_cause, _failure.proves_flake)
        .add_columns(_failure.preexisting, _signature.cluster, _IS_FALL_OUT.label("fall_out"))
        .join_from(schema.failures, schema.signatures, _signature.id == _failure.signature_id)
        .where(_failure.repo_id == repo.id, _failure.cause != "downstream")
        .where(_failure.time >= period.past_start, _failure.time < period.end)
    )
    flags = dict.fromkeys(["proves_flake", "preexisting", "fall_out"], "bool")
    return _read(connection, query, flags | {"job_id": "int64", "position": "int64"})


def _read(
    connection: Connection, query: Select[*tuple[Any, ...]], types: dict[str, str]
) -> pd.DataFrame:
    result = connection.execute(query)
    names = list(result.keys())
    # In chunks, so that the rows of a busy month are never all held twice.
    # As plain tuples, since pandas probes any other kind of row for attributes, one by one.
    chunks = (list(map(tuple, part)) for part in result.partitions(_CHUNK))
    parts = [pd.DataFrame(chunk, columns=names, dtype=object) for chunk in chunks]
    whole = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=names)
    return whole.astype(types)
