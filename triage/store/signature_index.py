"""Finds stored signatures: an equal one by its identity, and similar ones by their index keys."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from triage.core.context import Repository, short_key
from triage.fingerprint.cluster import CANDIDATES_PER_KEY
from triage.fingerprint.signature import Signature
from triage.store import codec
from triage.store.schema import signature_keys, signatures

WITH_SIGNATURES = signature_keys.join(signatures, signatures.c.id == signature_keys.c.signature_id)
_LATEST_WITH_KEY = (
    select(*signatures.c["id", "cluster", "parts"])
    .select_from(WITH_SIGNATURES)
    .where(signature_keys.c.repo_id == bindparam("repo_id"))
    .where(signature_keys.c.key == bindparam("key"))
    .order_by(signature_keys.c.signature_id.desc())
    .limit(CANDIDATES_PER_KEY)
)
_FIELDS_OF_VERSION_1 = 7


def identity_of(signature: Signature) -> str:
    """Return the `identity` column: a hash of the fields that the signature's version has."""
    parts = codec.parts_of(signature)
    if signature.version == 1:
        parts = dict(list(parts.items())[:_FIELDS_OF_VERSION_1])
    return short_key(str(signature.version), json.dumps(parts))


def latest_with_key(connection: Connection, repo: Repository, key: str) -> Sequence[Row[Any]]:
    """Return the `id`, `cluster` and `parts` of the latest signatures under an index key."""
    return connection.execute(_LATEST_WITH_KEY, {"repo_id": repo.id, "key": key}).all()
