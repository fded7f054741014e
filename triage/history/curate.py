"""What maintainers do to clusters: correct, merge, split, and declare fixed."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, select

from triage.core.context import Repository
from triage.store import clusters, corrections, repositories, schema, stale
from triage.store.database import StoreError

_SHORTEST_PREFIX = 4


def candidates(
    connection: Connection, repo: str | None, prefix: str
) -> list[tuple[Repository, str]]:
    if len(prefix) < _SHORTEST_PREFIX:
        return []
    return [
        (each, cluster)
        for each in repositories.find(connection, repo)
        for cluster in sorted(clusters.starting_with(connection, each, prefix))
    ]


def find_cluster(connection: Connection, repo: str | None, prefix: str) -> tuple[Repository, str]:
    """By its id, an alias, or the beginning of one."""
    found = candidates(connection, repo, prefix)
    if not found:
        raise StoreError(f"there is no cluster {prefix}; `triage clusters` lists them")
    if len(found) > 1:
        names = ", ".join(f"{cluster} in {each.name}" for each, cluster in found[:5])
        raise StoreError(f"{prefix} may mean {names}: give more of the id, or --repo")
    return found[0]


def label(
    connection: Connection,
    repo: Repository,
    cluster: str,
    verdict: str,
    who: str,
    time: datetime,
    cause: str | None = None,
) -> None:
    corrections.add(connection, repo, cluster, verdict, cause, who, time)
    _touch(connection, repo, cluster)


def undo_label(
    connection: Connection, repo: Repository, cluster: str, who: str, time: datetime
) -> str:
    """Take back the latest correction, and give its verdict."""
    standing = corrections.in_force(connection, repo, cluster)
    if not standing:
        raise StoreError(f"cluster {cluster} has no correction to undo")
    corrections.undo(connection, standing[0].id, who, time)
    _touch(connection, repo, cluster)
    return str(standing[0].verdict)


def mark_fixed(
    connection: Connection, repo: Repository, cluster: str, time: datetime | None
) -> None:
    """From this time on, earlier flakes of the cluster excuse nothing. None takes that back."""
    clusters.change(connection, repo, cluster, fixed_at=time)
    _touch(connection, repo, cluster)


def merge(connection: Connection, repo: Repository, survivor: str, absorbed: str) -> None:
    if survivor == absorbed:
        raise StoreError(f"these are already one cluster, {survivor}")
    rows = (clusters.get(connection, repo, each) for each in (survivor, absorbed))
    fixed_at = max((row.fixed_at for row in rows if row and row.fixed_at), default=None)
    clusters.merge(connection, repo, absorbed, survivor)
    clusters.change(connection, repo, survivor, fixed_at=fixed_at)
    _touch(connection, repo, survivor)


def split(
    connection: Connection,
    repo: Repository,
    cluster: str,
    fingerprints: Sequence[str],
    tests: Sequence[str],
) -> str:
    """Move the failures with these fingerprints or of these tests to a cluster of their own."""
    members = {row.id: row for row in clusters.members(connection, repo, cluster)}
    failure = schema.failures.c
    leaving: set[int] = set()
    for prefix in fingerprints:
        found = {each for each, row in members.items() if row.fingerprint.startswith(prefix)}
        leaving |= _require(found, cluster, f"fingerprint {prefix}")
    for test in tests:
        with_parameters = failure.test.contains(f"{test}[", autoescape=True)
        query = select(failure.signature_id).where(
            failure.signature_id.in_(members),
            failure.test.endswith(test, autoescape=True) | with_parameters,
        )
        leaving |= _require(set(connection.scalars(query)), cluster, f"test {test}")
    if len(leaving) == len(members):
        raise StoreError(
            f"that is all of cluster {cluster}; `triage show {cluster}` lists its parts"
        )
    founder = members[min(leaving)]
    new = clusters.revive(connection, repo, cluster, leaving) or clusters.create(
        connection, repo, founder.fingerprint[: len(cluster)], founder.id
    )
    clusters.move(connection, leaving, new)
    for each in (cluster, new):
        _touch(connection, repo, each)
    return new


def _require(found: set[int], cluster: str, what: str) -> set[int]:
    if not found:
        raise StoreError(f"cluster {cluster} has no {what}")
    return found


def _touch(connection: Connection, repo: Repository, cluster: str) -> None:
    clusters.change(connection, repo, cluster, pinned=True)
    stale.mark(connection, repo, "cluster", cluster)
