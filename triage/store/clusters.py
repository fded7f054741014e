"""Stores the signatures of failures, and groups matching ones into clusters.

A cluster's id never changes as failures arrive. When two clusters merge, the absorbed one's row
stays as an alias. A cluster's *founder* is the id of its first signature, so lower means older.
"""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from triage.core.context import Repository, short_key
from triage.fingerprint.cluster import cluster_id
from triage.fingerprint.match import match
from triage.fingerprint.signature import Signature
from triage.fingerprint.version_1 import HasSignature
from triage.store import codec
from triage.store.old_signatures import find_predecessor
from triage.store.schema import clusters, corrections, failures, signature_keys, signatures
from triage.store.signature_index import identity_of, latest_with_key


def save_signature(
    connection: Connection, repo: Repository, signed: HasSignature, cluster: str | None = None
) -> int:
    """Store a failure's signature unless it is stored already, and return its id.

    A new one joins `cluster` if that is given, or else the one that version 1 of the fingerprint
    made for it, or else one that it matches, or else a new one. A generic one, such as
    "exit code 1", joins none.
    """
    signature = signed.signature
    parts, identity = codec.parts_of(signature), identity_of(signature)
    query = select(signatures.c.id).filter_by(repo_id=repo.id, identity=identity)
    if (known := connection.scalar(query)) is not None:
        return int(known)
    new = insert(signatures).returning(signatures.c.id)
    row = {"fingerprint": signature.fingerprint, "identity": identity, "parts": parts}
    signature_id: int = connection.execute(new, row | {"repo_id": repo.id}).scalar_one()
    if signature.is_generic:
        return signature_id
    keys = {signature.fingerprint, *signature.index_keys()}
    old_cluster, old_keys = find_predecessor(connection, repo, signed)
    cluster = (
        cluster
        or old_cluster
        or _merge_into_oldest(connection, repo, _matching(connection, repo, signature, keys))
        or create(connection, repo, cluster_id(signature), signature_id)
    )
    move_signatures(connection, [signature_id], cluster)
    rows = [
        {"repo_id": repo.id, "key": key, "signature_id": signature_id} for key in keys | old_keys
    ]
    connection.execute(insert(signature_keys), rows)
    return signature_id


def load_signature(connection: Connection, signature_id: int) -> Signature:
    query = select(signatures.c.parts).where(signatures.c.id == signature_id)
    return codec.signature_from(connection.execute(query).scalar_one())


def create(connection: Connection, repo: Repository, preferred_id: str, founder: int) -> str:
    """Create a cluster and return its id, which differs from `preferred_id` if that is taken."""
    cluster = preferred_id
    # After a split, the founders of two clusters can have the same fingerprint.
    while get(connection, repo, cluster):
        cluster = short_key(cluster)[: len(cluster)]
    row = {"repo_id": repo.id, "id": cluster, "founder": founder, "pinned": False}
    connection.execute(insert(clusters), row)
    return cluster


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
    for table in (signatures, corrections):
        rows = update(table).where(table.c.repo_id == repo.id, table.c.cluster == absorbed)
        connection.execute(rows.values(cluster=survivor))
    aliases = update(clusters).filter_by(repo_id=repo.id, merged_into=absorbed)
    connection.execute(aliases.values(merged_into=survivor))
    set_fields(connection, repo, absorbed, merged_into=survivor)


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


def _matching(
    connection: Connection, repo: Repository, signature: Signature, keys: set[str]
) -> set[str]:
    """Return the clusters that have a matching signature among the latest under each key."""
    rows = (row for key in keys for row in latest_with_key(connection, repo, key))
    return {row.cluster for row in rows if match(signature, codec.signature_from(row.parts))}


def _merge_into_oldest(connection: Connection, repo: Repository, ids: set[str]) -> str | None:
    """Merge clusters into the oldest and return its id. One that a maintainer edited is skipped."""
    if len(ids) <= 1:
        return next(iter(ids), None)
    query = select(clusters).where(clusters.c.repo_id == repo.id, clusters.c.id.in_(ids))
    oldest, *others = connection.execute(query.order_by(clusters.c.founder)).all()
    for other in others:
        if not (oldest.pinned or other.pinned):
            merge(connection, repo, other.id, oldest.id)
    return str(oldest.id)
