"""Maintainers' edits to clusters of failures: correct a verdict, mark as fixed, merge, split."""

from collections.abc import Sequence
from datetime import datetime

from triage.core.context import Repository
from triage.history.lookup import ClusterOrTest, clusters_named
from triage.store import clusters, corrections, stale
from triage.store.database import Connection, StoreError
from triage.store.failure_search import load_diagnosis

_MAX_CHOICES = 10


def find_cluster(connection: Connection, repo: str | None, name: str) -> tuple[Repository, str]:
    """Return the only one of `clusters_named`, or raise a `StoreError` that lists them."""
    found = clusters_named(connection, repo, name)
    if not found:
        raise StoreError(
            f"there is no cluster {name}, and no test of that name has one; "
            "`triage clusters` lists them"
        )
    if len(found) > 1:
        shown = "; ".join(_describe(connection, each) for each in found[:_MAX_CHOICES])
        raise StoreError(
            f"{name} may mean {len(found):,} clusters, so nothing was changed. "
            f"Give the id of one{'' if repo else ', or --repo'}: {shown}"
        )
    return found[0].repo, found[0].name


def label(
    connection: Connection,
    repo: Repository,
    cluster: str,
    verdict: str,
    who: str,
    time: datetime,
    cause: str | None = None,
) -> None:
    """Correct the verdict of a cluster's failures."""
    corrections.add(connection, repo, cluster, verdict=verdict, cause=cause, who=who, time=time)
    _mark_edited(connection, repo, cluster)


def undo_label(
    connection: Connection, repo: Repository, cluster: str, who: str, time: datetime
) -> str:
    """Undo the cluster's latest correction, and return the verdict that it gave."""
    in_force = corrections.in_force(connection, repo, cluster)
    if not in_force:
        raise StoreError(f"cluster {cluster} has no correction to undo")
    corrections.undo(connection, in_force[0].id, who, time)
    _mark_edited(connection, repo, cluster)
    return str(in_force[0].verdict)


def mark_fixed(
    connection: Connection, repo: Repository, cluster: str, time: datetime | None
) -> None:
    """Stop the cluster's flakes from before `time` excusing later failures. None undoes this."""
    _mark_edited(connection, repo, cluster, fixed_at=time)


def merge(connection: Connection, repo: Repository, survivor: str, absorbed: str) -> None:
    """Merge `absorbed` into `survivor`, which keeps the later of their times of fixing."""
    if survivor == absorbed:
        raise StoreError(f"these are already one cluster, {survivor}")
    rows = (clusters.get(connection, repo, each) for each in (survivor, absorbed))
    fixed_at = max((row.fixed_at for row in rows if row and row.fixed_at), default=None)
    clusters.merge(connection, repo, absorbed, survivor)
    _mark_edited(connection, repo, survivor, fixed_at=fixed_at)


def split(
    connection: Connection,
    repo: Repository,
    cluster: str,
    fingerprints: Sequence[str],
    tests: Sequence[str],
) -> str:
    """Move the failures with these fingerprints or tests to a new cluster, and return its id."""
    members = clusters.fingerprints(connection, repo, cluster)
    leaving: set[int] = set()
    for prefix in fingerprints:
        found = {each for each, fingerprint in members.items() if fingerprint.startswith(prefix)}
        if not found:
            raise StoreError(f"cluster {cluster} has no fingerprint {prefix}")
        leaving |= found
    for test in tests:
        found = clusters.signatures_of_test(connection, members, test)
        if not found:
            raise StoreError(f"cluster {cluster} has no test {test}")
        leaving |= found
    if len(leaving) == len(members):
        raise StoreError(
            f"that is all of cluster {cluster}; `triage show {cluster}` lists its parts"
        )
    new = clusters.restore_merged(connection, repo, cluster, leaving)
    if new is None:
        oldest = min(leaving)
        new = clusters.create(connection, repo, members[oldest][: len(cluster)], oldest)
    clusters.move_signatures(connection, leaving, new)
    _mark_edited(connection, repo, cluster)
    _mark_edited(connection, repo, new)
    return new


def _mark_edited(connection: Connection, repo: Repository, cluster: str, **values: object) -> None:
    """Set these columns, protect the cluster from automatic merging, and mark it as stale."""
    clusters.set_fields(connection, repo, cluster, pinned=True, **values)
    stale.mark(connection, repo, "cluster", cluster)


def _describe(connection: Connection, cluster: ClusterOrTest) -> str:
    text = f"{cluster.name} in {cluster.repo.name}"
    for last in cluster.failures(connection).latest(1):
        line = load_diagnosis(connection, last.job_id, last.position).shown.line
        text += f" (last on {last.time:%Y-%m-%d}: {line[-80:]})"
    return text
