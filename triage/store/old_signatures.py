"""Links new failures to the clusters, flakes and issues of version 1 of the fingerprint."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, bindparam, select

from triage.core.context import Repository
from triage.fingerprint.match import match
from triage.fingerprint.signature import Signature
from triage.fingerprint.version_1 import (
    HasSignature,
    SignedFailure,
    is_same_failure,
)
from triage.store import codec
from triage.store.batches import KEYS, rows_of_keys
from triage.store.schema import failures, signature_keys, signatures
from triage.store.signature_index import (
    WITH_SIGNATURES,
    IndexedSignature,
    SignatureIndex,
    identity_of,
    with_identities,
)

# In `signature_keys`, this and a version-1 fingerprint lead to the signatures that replace it.
# An issue outlives its database, so its marker may name a fingerprint that was never stored here.
_REPLACES = "replaces "
_MAX_FAILURES = 300
_STORED_KEYS = (
    select(signature_keys.c.key)
    .where(signature_keys.c.repo_id == bindparam("repo_id"), signature_keys.c.key.in_(KEYS))
    .distinct()
)
_LATEST_FAILURES = (
    select(failures.c.job_id, failures.c.time, failures.c.facts)
    .where(failures.c.signature_id == bindparam("signature_id"))
    .order_by(failures.c.time.desc())
    .limit(_MAX_FAILURES)
)
_LATEST_FLAKES = _LATEST_FAILURES.where(
    failures.c.subject == bindparam("subject"), failures.c.proves_flake.is_(True)
)


class Predecessors:
    """Finds the clusters that version 1 made for new failures, given their `old_signatures`."""

    def __init__(
        self, connection: Connection, repo: Repository, of_failures: list[list[Signature]]
    ) -> None:
        self._connection = connection
        keys = (key for own in of_failures for key in _keys(own))
        rows = rows_of_keys(connection, _STORED_KEYS, keys, repo_id=repo.id)
        self._stored_keys = {key for (key,) in rows}
        self._index = SignatureIndex(connection, repo, self._stored_keys)
        found = (own for own in of_failures if self._stored_keys & _keys(own))
        identities = (
            (identity_of(each) for own in found for each in own) if self._stored_keys else ()
        )
        self._by_identity = with_identities(connection, repo, identities)

    def find(self, new: HasSignature, own: list[Signature]) -> tuple[str | None, set[str]]:
        """Return a failure's old cluster, and the keys for `replacements`.

        It gets no cluster that holds only other assertions, or it would share their correction.
        """
        replaced = {_REPLACES + each.fingerprint for each in own}
        if not (keys := self._stored_keys and self._stored_keys & _keys(own)):
            return None, replaced
        # An equal signature comes first, because a maintainer may have split it from similar ones.
        equal = [
            IndexedSignature(row.id, row.cluster, each)
            for each in own
            if (row := self._by_identity.get(identity_of(each)))
        ]
        candidates = (each for key in keys for each in self._index.latest(key))
        similar = {each.id: each for each in candidates if match(own[0], each.signature)}
        for old in (*equal, *(similar[each] for each in sorted(similar))):
            if times_of_same_failure(self._connection, new, old.id, old.signature):
                return old.cluster, set()
        return None, set() if equal else replaced


def _keys(own: list[Signature]) -> set[str]:
    return {*(each.fingerprint for each in own), *own[0].index_keys()} if own else set()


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
    query = _LATEST_FAILURES if flakes_of is None else _LATEST_FLAKES
    rows = connection.execute(query, {"signature_id": signature_id, "subject": flakes_of})
    return {
        job_id: time
        for job_id, time, facts in rows
        if is_same_failure(new, SignedFailure(codec.failure_from(facts), signature))
    }


def replacements(
    connection: Connection, repo: Repository, fingerprints: Iterable[str]
) -> dict[str, set[str]]:
    """Return the current fingerprints for those of version 1 that this database never had."""
    query = select(signature_keys.c.key, signatures.c.fingerprint).select_from(WITH_SIGNATURES)
    query = query.where(signature_keys.c.repo_id == repo.id, signature_keys.c.key.in_(KEYS))
    keys = (_REPLACES + each for each in fingerprints)
    found = defaultdict(set)
    for key, fingerprint in rows_of_keys(connection, query, keys):
        found[key.removeprefix(_REPLACES)].add(fingerprint)
    return found
