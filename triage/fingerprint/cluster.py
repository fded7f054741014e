"""Group failures as they arrive: by equal fingerprint, then by similarity to recent ones."""

from collections import deque
from dataclasses import dataclass

from triage.fingerprint.match import MatchedBy, match
from triage.fingerprint.signature import Signature

CANDIDATES_PER_KEY = 16
"""How many of the latest signatures with the same index key a new one is compared with."""


@dataclass(frozen=True, slots=True)
class ClusterLink:
    """Why a failure is in a cluster."""

    matched_by: MatchedBy
    """What the two failures have in common."""
    other: Signature
    """The earlier failure that it matched."""


def cluster_id(first: Signature) -> str:
    """Return the id of the cluster that begins with this failure."""
    return first.fingerprint[:10]


class Clusters:
    """A cluster keeps the id of its first failure. When two merge, the younger id is an alias."""

    def __init__(self) -> None:
        self._first_by_fingerprint: dict[str, Signature] = {}
        self._seen: set[Signature] = set()
        self._creation_order: dict[str, int] = {}
        self._aliases: dict[str, str] = {}
        self._index: dict[str, deque[Signature]] = {}

    def add(self, signature: Signature) -> ClusterLink | None:
        """Add a failure, merging all clusters that it matches. Return its first match, if any."""
        if signature.is_generic:
            return None
        identical = self._first_by_fingerprint.get(signature.fingerprint)
        link = ClusterLink("fingerprint", identical) if identical else None
        if signature in self._seen:
            return link
        self._seen.add(signature)
        self._first_by_fingerprint.setdefault(signature.fingerprint, signature)
        self._creation_order.setdefault(cluster_id(signature), len(self._creation_order))
        for key in signature.index_keys():
            candidates = self._index.setdefault(key, deque(maxlen=CANDIDATES_PER_KEY))
            for other in candidates:
                ids = self._resolve(signature), self._resolve(other)
                if ids[0] != ids[1] and (matched_by := match(signature, other)):
                    link = link or ClusterLink(matched_by, other)
                    older, younger = sorted(ids, key=self._creation_order.__getitem__)
                    self._aliases[younger] = older
            candidates.append(signature)
        return link

    def id_of(self, signature: Signature) -> str | None:
        return None if signature.is_generic else self._resolve(signature)

    def _resolve(self, signature: Signature) -> str:
        cluster = cluster_id(signature)
        while cluster in self._aliases:
            cluster = self._aliases[cluster]
        return cluster
