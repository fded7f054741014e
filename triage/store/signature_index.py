"""Finds stored signatures: an equal one by its identity, and similar ones by their index keys."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, select

from triage.core.context import Repository, short_key
from triage.fingerprint.cluster import CANDIDATES_PER_KEY
from triage.fingerprint.signature import Signature
from triage.store import codec
from triage.store.batches import KEYS, LatestRowsQuery, rows_of_keys
from triage.store.schema import signature_keys, signatures

WITH_SIGNATURES = signature_keys.join(signatures, signatures.c.id == signature_keys.c.signature_id)
_LATEST_WITH_KEY = LatestRowsQuery(
    select(*signatures.c["id", "cluster", "parts"]).select_from(WITH_SIGNATURES),
    signature_keys.c.repo_id == bindparam("repo_id"),
    signature_keys.c.key,
    signature_keys.c.signature_id,
)
_WITH_IDENTITIES = select(*signatures.c["identity", "id", "cluster"]).where(
    signatures.c.repo_id == bindparam("repo_id"), signatures.c.identity.in_(KEYS)
)
_FIELDS_OF_VERSION_1 = 7


def identity_of(signature: Signature) -> str:
    """Return the `identity` column: a hash of the fields that the signature's version has."""
    parts = codec.parts_of(signature)
    if signature.version == 1:
        parts = dict(list(parts.items())[:_FIELDS_OF_VERSION_1])
    return short_key(str(signature.version), json.dumps(parts))


def with_identities(
    connection: Connection, repo: Repository, identities: Iterable[str]
) -> dict[str, Row[Any]]:
    """Return, by identity, the `id` and `cluster` of those that are stored."""
    rows = rows_of_keys(connection, _WITH_IDENTITIES, identities, repo_id=repo.id)
    return {row[0]: row for row in rows}


class IndexedSignature(NamedTuple):
    id: int
    cluster: str
    signature: Signature


class SignatureIndex:
    """The stored signatures under these index keys. It never sees later writes."""

    def __init__(self, connection: Connection, repo: Repository, keys: Iterable[str]) -> None:
        limits = dict.fromkeys(keys, CANDIDATES_PER_KEY)
        self._rows_of = _LATEST_WITH_KEY.reader(connection, limits, repo_id=repo.id)
        self._by_key: dict[str, list[IndexedSignature]] = {}

    def latest(self, key: str) -> list[IndexedSignature]:
        """Return the latest signatures under one of the keys, newest first."""
        if key not in self._by_key:
            self._by_key[key] = [
                IndexedSignature(signature_id, cluster, codec.signature_from(parts))
                for signature_id, cluster, parts, _ in self._rows_of(key)
            ]
        return self._by_key[key]
