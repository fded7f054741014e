"""Stores clusters: the groups of matching signatures that `new_signatures.py` finds.

A cluster's id never changes as failures arrive. When two clusters merge, the absorbed one's row
stays as an alias. A cluster's *founder* is the id of its first signature, so lower means older.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from triage.core.context import Repository, short_key
from triage.fingerprint.signature import Signature
from triage.store import codec
from triage.store.batches import KEYS, rows_of_keys
from triage.store.schema import clusters, corrections, failures, signatures

_WITH_IDS = select(clusters).where(
    clusters.c.repo_id == bindparam("repo_id"), clusters.c.id.in_(KEYS)
)
_SIGNATURES_WITH_IDS = select(*signatures.c["id", "parts"]).where(signatures.c.id.in_(KEYS))


class ClusterRows:
    """Reads each cluster's row at most once, so it never sees later writes."""

    def __init__(self, connection: Connection, repo: Repository) -> None:
        self._connection, self._repo = connection, repo
        self._rows: dict[str, Row[Any] | None] = {}

    def load(self, ids: Collection[str]) -> list[Row[Any]]:
        """Return those of these clusters that exist, reading them together."""
        missing = {each for each in ids if each not in self._rows}
        rows = rows_of_keys(self._connection, _WITH_IDS, missing, repo_id=self._repo.id)
        self._rows |= dict.fromkeys(missing) | {row.id: row for row in rows}
        return [row for each in ids if (row := self._rows[each])]

    def get(self, cluster: str) -> Row[Any] | None:
        if cluster not in self._rows:
            self.load([cluster])
        return self._rows[cluster]


def load_signatures(connection: Connection, ids: Iterable[int]) -> dict[int, Signature]:
    rows = rows_of_keys(connection, _SIGNATURES_WITH_IDS, ids)
    return {signature_id: codec.signature_from(parts) for signature_id, parts in rows}


def create(connection: Connection, repo: Repository, preferred_id: str, founder: int) -> str:
    """Create a cluster and return its id, which differs from `preferred_id` if that is taken."""
    cluster = unused_id(preferred_id, lambda each: bool(get(connection, repo, each)))
    add(connection, repo, {cluster: founder})
    return cluster


def unused_id(preferred: str, is_taken: Callable[[str], bool]) -> str:
    # After a split, the founders of two clusters can have the same fingerprint.
    while is_taken(preferred):
        preferred = short_key(preferred)[: len(preferred)]
    return preferred


def add(connection: Connection, repo: Repository, founders: Mapping[str, int]) -> None:
    """Create clusters, given as their unused ids and their founders."""
    rows = [
        {"repo_id": repo.id, "id": cluster, "founder": founder, "pinned": False}
        for cluster, founder in founders.items()
    ]
    if rows:
        connection.execute(insert(clusters), rows)


def get(connection: Connection, repo: Repository, cluster: str) -> Row[Any] | None:
    return connection.execute(select(clusters).filter_by(repo_id=repo.id, id=cluster)).first()


def set_fields(connection: Connection, repo: Repository, cluster: str, **values: object) -> None:
    connection.execute(update(clusters).filter_by(repo_id=repo.id, id=cluster).values(**values))


def starting_with(connection: Connection, repo: Repository, prefix: str) -> set[str]:
    """Return the ids of the clusters whose id, or one of whose aliases, has this prefix."""
    has_prefix = clusters.c.id.startswith(prefix.lower(), autoescape=True)
    query = select(clusters).where(clusters.c.repo_id == repo.id, has_prefix)
    return {row.merged_into or row.id for row in connection.execute(query)}


def fingerprints(connection: Connection, repo: Repository, cluster: str) -> dict[int, str]:
    """Return the fingerprint of each of the cluster's signatures, by signature id."""
    query = select(*signatures.c["id", "fingerprint"]).filter_by(repo_id=repo.id, cluster=cluster)
    return {row.id: row.fingerprint for row in connection.execute(query)}


def signatures_of_test(connection: Connection, among: Iterable[int], test: str) -> set[int]:
    """Return those signature ids with which a test whose name ends so has failed.

    A name without parameters stands for all of that test's parameters.
    """
    name = failures.c.test
    is_test = name.endswith(test, autoescape=True) | name.contains(f"{test}[", autoescape=True)
    query = select(failures.c.signature_id).where(failures.c.signature_id.in_(list(among)), is_test)
    return set(connection.scalars(query))


def move_signatures(connection: Connection, signature_ids: Iterable[int], cluster: str) -> None:
    query = update(signatures).where(signatures.c.id.in_(list(signature_ids)))
    connection.execute(query, {"cluster": cluster})


def merge(connection: Connection, repo: Repository, absorbed: str, survivor: str) -> None:
    """Move a cluster's signatures, corrections and aliases to another, and make it an alias."""
    merge_all(connection, repo, {absorbed: survivor})


def merge_all(connection: Connection, repo: Repository, survivors: Mapping[str, str]) -> None:
    """Merge each key's cluster into its value's, which must not be a key itself."""
    if not survivors:
        return
    rows = [
        {"absorbed": absorbed, "survivor": survivor} for absorbed, survivor in survivors.items()
    ]
    for old, new in (
        (signatures.c.cluster, "cluster"),
        (corrections.c.cluster, "cluster"),
        (clusters.c.merged_into, "merged_into"),
        (clusters.c.id, "merged_into"),
    ):
        is_absorbed = (old.table.c.repo_id == repo.id) & (old == bindparam("absorbed"))
        query = update(old.table).where(is_absorbed).values({new: bindparam("survivor")})
        connection.execute(query, rows)


def restore_merged(
    connection: Connection, repo: Repository, cluster: str, leaving: set[int]
) -> str | None:
    """Give signatures that are split off from a cluster the id that they had before a merge.

    Of the aliases whose founder is leaving, the oldest becomes a cluster again and the others
    become its aliases. Return its id, or None if there is no such alias.
    """
    query = select(clusters).filter_by(repo_id=repo.id, merged_into=cluster).order_by("founder")
    aliases: list[str] = [row.id for row in connection.execute(query) if row.founder in leaving]
    if not aliases:
        return None
    oldest, *others = aliases
    set_fields(connection, repo, oldest, merged_into=None)
    for alias in others:
        set_fields(connection, repo, alias, merged_into=oldest)
    return oldest
