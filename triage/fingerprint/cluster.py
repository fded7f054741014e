"""Group failures as they arrive: by exact hash, then fuzzily among a few candidates."""

from __future__ import annotations

from collections import defaultdict, deque
from dataclasses import dataclass

from triage.fingerprint.match import Ground, match
from triage.fingerprint.signature import Signature

CANDIDATES_PER_KEY = 16


@dataclass(frozen=True, slots=True)
class ClusterLink:
    """Why a failure is in a cluster."""

    ground: Ground
    other: Signature


def cluster_id(founder: Signature) -> str:
    return founder.fingerprint[:10]


class Clusters:
    """A cluster keeps the id of its first failure. When two merge, the younger id is an alias."""

    def __init__(self) -> None:
        self._first_with: dict[str, Signature] = {}
        self._seen: set[Signature] = set()
        self._ages: dict[str, int] = {}
        self._aliases: dict[str, str] = {}
        self._index: dict[str, deque[Signature]] = defaultdict(
            lambda: deque(maxlen=CANDIDATES_PER_KEY)
        )

    def add(self, signature: Signature) -> ClusterLink | None:
        if signature.is_generic:
            return None
        twin = self._first_with.get(signature.fingerprint)
        link = ClusterLink("fingerprint", twin) if twin else None
        if signature in self._seen:
            return link
        self._seen.add(signature)
        self._first_with.setdefault(signature.fingerprint, signature)
        self._ages.setdefault(cluster_id(signature), len(self._ages))
        for key in signature.index_keys():
            for other in self._index[key]:
                if self.id_of(other) != self.id_of(signature) and (
                    ground := match(signature, other)
                ):
                    link = link or ClusterLink(ground, other)
                    self._merge(signature, other)
            self._index[key].append(signature)
        return link

    def id_of(self, signature: Signature) -> str | None:
        return None if signature.is_generic else self._resolve(cluster_id(signature))

    def _merge(self, *signatures: Signature) -> None:
        ids = (self._resolve(cluster_id(signature)) for signature in signatures)
        older, younger = sorted(ids, key=self._ages.__getitem__)
        self._aliases[younger] = older

    def _resolve(self, cluster: str) -> str:
        while cluster in self._aliases:
            cluster = self._aliases[cluster]
        return cluster
