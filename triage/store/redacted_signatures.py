"""Takes the secrets out of stored signatures, so that redacted failures still join their clusters.

A signature keeps its id, its cluster and its `fingerprint` column, which issues' markers name.
"""

import re
from typing import Any

from sqlalchemy import Connection, select, update

from triage.core.context import Repository
from triage.core.failure import Failure
from triage.core.redact import redact
from triage.fingerprint.signature import VERSION, Signature, signature_of
from triage.fingerprint.version_1 import SignedFailure, current_signature, old_signatures
from triage.store import clusters, codec, stale
from triage.store.database import upsert
from triage.store.schema import signature_keys, signatures
from triage.store.signature_index import identity_of


def sign_again(
    connection: Connection, repo: Repository, signature_id: int, old: Failure, new: Failure
) -> None:
    """Change the signature of the failure `old` to that of its redacted form, `new`."""
    row = connection.execute(select(signatures).filter_by(id=signature_id)).one()
    stored = codec.signature_from(row.parts)
    signature = _redacted(stored, old, new)
    if signature == stored:
        return
    # Failures that differed only in a secret are now equal, as are those recorded since an upgrade.
    identity = identity_of(signature)
    identities = {identity, identity_of(current_signature(SignedFailure(new, signature)))}
    query = select(signatures).filter_by(repo_id=repo.id).where(signatures.c.id != signature_id)
    twins = connection.execute(query.where(signatures.c.identity.in_(identities))).all()
    values: dict[str, object] = {"parts": codec.parts_of(signature)}
    if all(twin.identity != identity for twin in twins):
        values["identity"] = identity
    connection.execute(update(signatures).filter_by(id=signature_id), values)
    if row.cluster is None:
        return
    keys = {signature.fingerprint, *signature.index_keys()}
    rows = [{"repo_id": repo.id, "key": key, "signature_id": signature_id} for key in keys]
    connection.execute(upsert(connection, signature_keys).on_conflict_do_nothing(), rows)
    _merge(connection, repo, {row.cluster, *(twin.cluster for twin in twins if twin.cluster)})


def without_secrets(signature: Signature) -> Signature:
    """Redact a signature whose failure is not at hand."""
    parts = codec.parts_of(signature)
    return codec.signature_from({name: _redact_masked(part) for name, part in parts.items()})


def _redacted(stored: Signature, old: Failure, new: Failure) -> Signature:
    if stored.version == VERSION:
        before, after = [signature_of(old)], [signature_of(new)]
    else:
        before, after = old_signatures(old), old_signatures(new)
    if stored in after:
        return stored
    if stored in before and len(before) == len(after):
        return after[before.index(stored)]
    return without_secrets(stored)


def _redact_masked(part: Any) -> Any:
    if isinstance(part, tuple):
        return tuple(map(_redact_masked, part))
    if not isinstance(part, str):
        return part
    # A placeholder for digits in the middle of a secret would keep it from being recognised.
    unmasked = re.sub(r"(?<=\w)<(?:n|hash)>|<(?:n|hash)>(?=\w)", "000", part)
    redacted = redact(unmasked)
    return part if redacted == unmasked else redacted


def _merge(connection: Connection, repo: Repository, ids: set[str]) -> None:
    """Merge the clusters into one that a maintainer edited, or else into the oldest."""
    found = filter(None, (clusters.get(connection, repo, each) for each in ids))
    survivor, *others = sorted(found, key=lambda cluster: (not cluster.pinned, cluster.founder))
    for other in others:
        if not other.pinned:
            clusters.merge(connection, repo, other.id, survivor.id)
            stale.mark(connection, repo, "cluster", survivor.id)
