"""Finds the clusters of a job's failures, and stores the signatures that are new.

Clusters are worked out in memory, from a few queries for the whole job. Only `save` writes.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from sqlalchemy import Connection, insert

from triage.core.context import Repository
from triage.fingerprint.cluster import CANDIDATES_PER_KEY, cluster_id
from triage.fingerprint.match import match
from triage.fingerprint.signature import Signature
from triage.fingerprint.version_1 import HasSignature, old_signatures
from triage.store import clusters, codec, schema
from triage.store.old_signatures import Predecessors
from triage.store.signature_index import SignatureIndex, identity_of, with_identities


class KeyedSignature:
    """A failure's signature, with the hashes that it is looked up by. They need no database."""

    def __init__(self, signed: HasSignature) -> None:
        self.signed, self.signature = signed, signed.signature
        self.identity = identity_of(self.signature)
        self.keys = sorted({self.signature.fingerprint, *self.signature.index_keys()})
        self.old_signatures = old_signatures(signed.failure)


def keyed_signatures(failures: Sequence[HasSignature]) -> dict[int, KeyedSignature]:
    """Return each distinct signature, by the position of the first failure that has it."""
    positions: dict[Signature, int] = {}
    for position, each in enumerate(failures):
        positions.setdefault(each.signature, position)
    return {position: KeyedSignature(failures[position]) for position in positions.values()}


@dataclass(slots=True)
class _NewSignature:
    keyed: KeyedSignature
    keys: set[str]
    cluster: str | None


class ClusterAssignment:
    """The cluster of each of these signatures, as if they were stored one after the other.

    A new signature joins the cluster that `kept` gives for its position, or else the one that
    version 1 of the fingerprint made for it, or else one that it matches, or else a new one.
    A generic one, such as "exit code 1", joins none.
    """

    def __init__(
        self,
        connection: Connection,
        repo: Repository,
        signatures: Mapping[int, KeyedSignature],
        kept: Mapping[int, str],
    ) -> None:
        self._connection, self._repo = connection, repo
        stored = with_identities(connection, repo, (each.identity for each in signatures.values()))
        self._ids: dict[Signature, int] = {}
        self._clusters: dict[Signature, str | None] = {}
        self._new: list[_NewSignature] = []
        self._founders: dict[str, int] = {}
        """The new clusters, oldest first, each with its first signature's position in `_new`."""
        self._merged_into: dict[str, str] = {}
        unknown = {}
        for position, each in signatures.items():
            if row := stored.get(each.identity):
                self._ids[each.signature], self._clusters[each.signature] = row.id, row.cluster
            else:
                unknown[position] = each
        self._unknown = [each for each in unknown.values() if not each.signature.is_generic]
        self._latest: dict[str, deque[tuple[Signature, str]]] = defaultdict(deque)
        """By index key, the new signatures and their clusters, newest first."""
        for position, each in unknown.items():
            self._add(each, kept.get(position))

    def cluster_of(self, signature: Signature) -> str | None:
        cluster = self._clusters[signature]
        return cluster and self._resolve(cluster)

    def save(self) -> dict[Signature, int]:
        """Store the new signatures, clusters and merges, and return every signature's id."""
        if not self._new:
            return self._ids
        connection, repo = self._connection, self._repo
        rows = [
            {
                "repo_id": repo.id,
                "fingerprint": each.keyed.signature.fingerprint,
                "identity": each.keyed.identity,
                "parts": codec.parts_of(each.keyed.signature),
                "cluster": each.cluster and self._resolve(each.cluster),
            }
            for each in self._new
        ]
        connection.execute(insert(schema.signatures), rows)
        saved = with_identities(connection, repo, (each.keyed.identity for each in self._new))
        ids = [saved[each.keyed.identity].id for each in self._new]
        self._ids.update(zip((each.keyed.signature for each in self._new), ids, strict=True))
        keys = [
            {"repo_id": repo.id, "key": key, "signature_id": signature_id}
            for each, signature_id in zip(self._new, ids, strict=True)
            for key in each.keys
        ]
        if keys:
            connection.execute(insert(schema.signature_keys), keys)
        founders = {cluster: ids[position] for cluster, position in self._founders.items()}
        clusters.add(connection, repo, founders)
        survivors = {cluster: self._resolve(cluster) for cluster in self._merged_into}
        clusters.merge_all(connection, repo, survivors)
        return self._ids

    def _add(self, new: KeyedSignature, kept: str | None) -> None:
        cluster, keys = None, set()
        if not new.signature.is_generic:
            old_cluster, old_keys = self._predecessors.find(new.signed, new.old_signatures)
            cluster = kept or old_cluster or self._merge_matching(new) or self._create(new)
            keys = {*new.keys, *old_keys}
            for key in new.keys:
                self._latest[key].appendleft((new.signature, cluster))
        self._clusters[new.signature] = cluster
        self._new.append(_NewSignature(new, keys, cluster))

    def _merge_matching(self, new: KeyedSignature) -> str | None:
        """Merge the matching clusters into the oldest, and return it. Edited ones stay apart."""
        matching: set[str] = set()
        for other, cluster in self._candidates(new):
            cluster = self._resolve(cluster)
            if cluster not in matching and match(new.signature, other):
                matching.add(cluster)
        if len(matching) <= 1:
            return next(iter(matching), None)
        stored = self._stored_clusters.load(matching - self._founders.keys())
        ages = {each.id: (0, each.founder) for each in stored}
        oldest, *others = sorted(matching, key=lambda id: ages.get(id) or (1, self._founders[id]))
        pinned = {each.id for each in stored if each.pinned}
        if oldest not in pinned:
            self._merged_into |= {other: oldest for other in others if other not in pinned}
        return oldest

    def _candidates(self, new: KeyedSignature) -> Iterator[tuple[Signature, str]]:
        """Yield the latest signatures under each of its keys, with their clusters."""
        for key in new.keys:
            stored = ((each.signature, each.cluster) for each in self._index.latest(key))
            yield from islice(chain(self._latest[key], stored), CANDIDATES_PER_KEY)

    def _create(self, first: KeyedSignature) -> str:
        cluster = clusters.unused_id(
            cluster_id(first.signature),
            lambda id: id in self._founders or bool(self._stored_clusters.get(id)),
        )
        self._founders[cluster] = len(self._new)
        return cluster

    def _resolve(self, cluster: str) -> str:
        while cluster in self._merged_into:
            cluster = self._merged_into[cluster]
        return cluster

    @cached_property
    def _index(self) -> SignatureIndex:
        keys = (key for each in self._unknown for key in each.keys)
        return SignatureIndex(self._connection, self._repo, keys)

    @cached_property
    def _predecessors(self) -> Predecessors:
        old = [each.old_signatures for each in self._unknown]
        return Predecessors(self._connection, self._repo, old)

    @cached_property
    def _stored_clusters(self) -> clusters.ClusterRows:
        """The clusters that a new signature may join, and those whose id it may ask for."""
        rows = clusters.ClusterRows(self._connection, self._repo)
        keys = {key for each in self._unknown for key in each.keys}
        candidates = (each.cluster for key in keys for each in self._index.latest(key))
        rows.load([*candidates, *(cluster_id(each.signature) for each in self._unknown)])
        return rows
