"""Signatures and their clusters. An id stays as data arrives, and a merge leaves an alias."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, insert, select, update

from triage.core.context import Repository, short_key
from triage.fingerprint.cluster import CANDIDATES_PER_KEY, cluster_id
from triage.fingerprint.match import match
from triage.fingerprint.signature import VERSION, Signature
from triage.store import codec
from triage.store.schema import clusters, corrections, signature_keys, signatures


def place(
    connection: Connection, repo: Repository, signature: Signature, heir_of: str | None = None
) -> int:
    """The signature's id. A new one joins `heir_of`, or else the clusters that it matches."""
    parts = codec.parts_of(signature)
    identity = short_key(str(VERSION), json.dumps(parts))
    ours = signatures.c.repo_id == repo.id
    known = connection.scalar(
        select(signatures.c.id).where(ours, signatures.c.identity == identity)
    )
    if known is not None:
        return int(known)
    row = {
        "repo_id": repo.id,
        "fingerprint": signature.fingerprint,
        "identity": identity,
        "parts": parts,
    }
    signature_id: int = connection.execute(
        insert(signatures).returning(signatures.c.id), row
    ).scalar_one()
    if signature.is_generic:
        return signature_id
    keys = {signature.fingerprint, *signature.index_keys()}
    cluster = heir_of or _join(connection, repo, set(_matching(connection, repo, signature, keys)))
    cluster = cluster or create(connection, repo, cluster_id(signature), signature_id)
    move(connection, [signature_id], cluster)
    rows = [{"repo_id": repo.id, "key": key, "signature_id": signature_id} for key in keys]
    connection.execute(insert(signature_keys), rows)
    return signature_id


def create(connection: Connection, repo: Repository, wanted_id: str, founder: int) -> str:
    # After a split, two clusters can have founders with one fingerprint.
    while get(connection, repo, wanted_id):
        wanted_id = short_key(wanted_id)[: len(wanted_id)]
    row = {"repo_id": repo.id, "id": wanted_id, "founder": founder, "pinned": False}
    connection.execute(insert(clusters), row)
    return wanted_id


def get(connection: Connection, repo: Repository, cluster: str) -> Row[Any] | None:
    return connection.execute(select(clusters).where(_is(repo, cluster))).first()


def signature(connection: Connection, signature_id: int) -> Signature:
    query = select(signatures.c.parts).where(signatures.c.id == signature_id)
    return codec.signature_from(connection.execute(query).scalar_one())


def starting_with(connection: Connection, repo: Repository, prefix: str) -> set[str]:
    """The clusters that ids with this prefix stand for today."""
    query = select(clusters).where(
        clusters.c.repo_id == repo.id, clusters.c.id.startswith(prefix.lower(), autoescape=True)
    )
    return {row.merged_into or row.id for row in connection.execute(query)}


def members(connection: Connection, repo: Repository, cluster: str) -> list[Row[Any]]:
    query = select(signatures).where(
        signatures.c.repo_id == repo.id, signatures.c.cluster == cluster
    )
    return list(connection.execute(query.order_by(signatures.c.id)))


def move(connection: Connection, signature_ids: Iterable[int], cluster: str) -> None:
    moved = update(signatures).where(signatures.c.id.in_(list(signature_ids)))
    connection.execute(moved, {"cluster": cluster})


def change(connection: Connection, repo: Repository, cluster: str, **values: object) -> None:
    connection.execute(update(clusters).where(_is(repo, cluster)).values(**values))


def merge(connection: Connection, repo: Repository, absorbed: str, survivor: str) -> None:
    for table in (signatures, corrections):
        rows = update(table).where(table.c.repo_id == repo.id, table.c.cluster == absorbed)
        connection.execute(rows.values(cluster=survivor))
    aliases = update(clusters).where(
        clusters.c.repo_id == repo.id, clusters.c.merged_into == absorbed
    )
    connection.execute(aliases.values(merged_into=survivor))
    change(connection, repo, absorbed, merged_into=survivor)


def revive(connection: Connection, repo: Repository, cluster: str, leaving: set[int]) -> str | None:
    """Aliases follow their founders out of a cluster. Gives the oldest, a cluster once more."""
    query = select(clusters).where(clusters.c.repo_id == repo.id, clusters.c.merged_into == cluster)
    aliases = connection.execute(query.order_by(clusters.c.founder)).all()
    following: list[str] = [row.id for row in aliases if row.founder in leaving]
    for alias in following:
        change(connection, repo, alias, merged_into=None if alias == following[0] else following[0])
    return next(iter(following), None)


def _matching(
    connection: Connection, repo: Repository, signature: Signature, keys: set[str]
) -> Iterator[str]:
    for key in keys:
        candidates = (
            select(signatures.c.cluster, signatures.c.parts)
            .join(signature_keys, signature_keys.c.signature_id == signatures.c.id)
            .where(signature_keys.c.repo_id == repo.id, signature_keys.c.key == key)
            .order_by(signature_keys.c.signature_id.desc())
            .limit(CANDIDATES_PER_KEY)
        )
        for cluster, parts in connection.execute(candidates).all():
            if match(signature, codec.signature_from(parts)):
                yield cluster


def _join(connection: Connection, repo: Repository, matching: set[str]) -> str | None:
    """The oldest of the clusters, which absorbs the others unless a person has had a say."""
    if len(matching) <= 1:
        return next(iter(matching), None)
    query = select(clusters).where(clusters.c.repo_id == repo.id, clusters.c.id.in_(matching))
    oldest, *others = connection.execute(query.order_by(clusters.c.founder)).all()
    for other in others:
        if not (oldest.pinned or other.pinned):
            merge(connection, repo, other.id, oldest.id)
    return str(oldest.id)


def _is(repo: Repository, cluster: str) -> ColumnElement[bool]:
    return (clusters.c.repo_id == repo.id) & (clusters.c.id == cluster)
