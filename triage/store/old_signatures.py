"""Links new failures to the clusters, flakes and issues of version 1 of the fingerprint."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, bindparam, select

from triage.core.context import Repository
from triage.fingerprint.match import match
from triage.fingerprint.signature import Signature
from triage.fingerprint.version_1 import (
    HasSignature,
    SignedFailure,
    is_same_failure,
    old_signatures,
)
from triage.store import codec
from triage.store.schema import failures, signature_keys, signatures
from triage.store.signature_index import WITH_SIGNATURES, identity_of, latest_with_key

# In `signature_keys`, this and a version-1 fingerprint lead to the signatures that replace it.
# An issue outlives its database, so its marker may name a fingerprint that was never stored here.
_REPLACES = "replaces "
_MAX_FAILURES, _MAX_KEYS_IN_QUERY = 300, 500
_HAS_KEY = (
    select(signature_keys.c.signature_id)
    .where(signature_keys.c.repo_id == bindparam("repo_id"))
    .where(signature_keys.c.key.in_(bindparam("keys", expanding=True)))
    .limit(1)
)


def find_predecessor(
    connection: Connection, repo: Repository, new: HasSignature
) -> tuple[str | None, set[str]]:
    """Return the cluster that version 1 made for a failure, and the keys for `replacements`.

    A failure gets no cluster that holds only other assertions, or it would share their correction.
    """
    own = old_signatures(new.failure)
    if not own:
        return None, set()
    replaced = {_REPLACES + each.fingerprint for each in own}
    keys = sorted({*(each.fingerprint for each in own), *own[0].index_keys()})
    if not connection.scalar(_HAS_KEY, {"repo_id": repo.id, "keys": keys}):
        return None, replaced
    # An equal signature comes first, because a maintainer may have split it from similar ones.
    query = select(*signatures.c["id", "cluster", "parts"]).where(signatures.c.repo_id == repo.id)
    identities = [identity_of(each) for each in own]
    found = (connection.execute(query.where(signatures.c.identity == each)) for each in identities)
    equal = [row for rows in found for row in rows]
    similar = {
        row.id: row
        for key in keys
        for row in latest_with_key(connection, repo, key)
        if match(own[0], codec.signature_from(row.parts))
    }
    for row in (*equal, *(similar[each] for each in sorted(similar))):
        if times_of_same_failure(connection, new, row.id, codec.signature_from(row.parts)):
            return row.cluster, set()
    return None, set() if equal else replaced


def times_of_same_failure(
    connection: Connection,
    new: HasSignature,
    signature_id: int,
    signature: Signature,
    flakes_of: str | None = None,
) -> dict[int, datetime]:
    """Return, by job id, when the latest failures with that signature were the same as `new`.

    With `flakes_of`, only the proven flakes of that subject count.
    """
    conditions: list[ColumnElement[bool]] = [failures.c.signature_id == signature_id]
    if flakes_of is not None:
        conditions += [failures.c.subject == flakes_of, failures.c.proves_flake.is_(True)]
    query = select(failures.c.job_id, failures.c.time, failures.c.facts).where(*conditions)
    rows = connection.execute(query.order_by(failures.c.time.desc()).limit(_MAX_FAILURES))
    return {
        job_id: time
        for job_id, time, facts in rows
        if is_same_failure(new, SignedFailure(codec.failure_from(facts), signature))
    }


def replacements(
    connection: Connection, repo: Repository, fingerprints: Iterable[str]
) -> dict[str, set[str]]:
    """Return the current fingerprints for those of version 1 that this database never had."""
    keys = sorted({_REPLACES + each for each in fingerprints})
    query = select(signature_keys.c.key, signatures.c.fingerprint).select_from(WITH_SIGNATURES)
    query = query.where(signature_keys.c.repo_id == repo.id)
    found = defaultdict(set)
    for start in range(0, len(keys), _MAX_KEYS_IN_QUERY):
        is_wanted = signature_keys.c.key.in_(keys[start : start + _MAX_KEYS_IN_QUERY])
        for key, fingerprint in connection.execute(query.where(is_wanted)):
            found[key.removeprefix(_REPLACES)].add(fingerprint)
    return found
