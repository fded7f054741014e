"""Finds the clusters whose error is like some words, a pasted traceback or a log."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property

import re2
from rapidfuzz import fuzz

from triage.analysis.pipeline import Classifier
from triage.core.clean_log import clean
from triage.core.context import Repository
from triage.core.document import Document, JobFiles
from triage.core.safe_text import safe_line
from triage.fingerprint.mask import mask
from triage.fingerprint.match import match
from triage.fingerprint.signature import Signature
from triage.store.database import Connection
from triage.store.failure_search import (
    FailureQueries,
    FoundFailure,
    error_texts,
    latest_clusters,
    load_diagnosis,
    newest_error_lines,
)
from triage.store.posted import IssueLink
from triage.store.signature_index import SignatureIndex
from triage.views.failure_history import issues_of
from triage.views.paging import FIRST_PAGE, Page, Paging

_PLACEHOLDER = re.compile(r"<[a-z]+>")
_WORD = re.compile(r"[^\W_]{2,}")
_MAX_SIGNATURES, _MAX_TEXTS, _MAX_WORDS, _MAX_RANKED = 20, 3, 12, 500
_MAX_PASTED_BYTES = 1 << 16
# A signature lacks the test's path, and may lack the words of the line that people were shown, as
# for a crash. Those are read from a failure, which is too slow to do for every signature.
_MAX_LINES_READ = 3000
# A match must have this share of the query's words, where rare words count more.
_MIN_SHARE = 0.5
# A word of such a length that is stored nowhere may be a typing error.
_LENGTHS_TO_CORRECT = range(4, 40)
# Or else `or` would be found in every `Error`.
_MIN_WORD_INSIDE_ANOTHER = 4


@dataclass(frozen=True, slots=True)
class SearchQuery:
    texts: tuple[str, ...]
    """The errors to look for by their words."""
    signatures: tuple[Signature, ...] = ()
    """Those of a pasted log's failures, which are also matched as if they were being recorded."""

    @classmethod
    def of_text(cls, text: str) -> "SearchQuery":
        """Take one line as words to look for, and several lines as a traceback or a log."""
        if "\n" not in text.strip():
            return cls((safe_line(text),))
        content = text.encode(errors="replace")
        return cls.of_jobs([JobFiles(log=Document("search", lambda: iter([content])))])

    @classmethod
    def of_jobs(cls, jobs: Sequence[JobFiles]) -> "SearchQuery":
        """Look for the jobs' failures or, if none is recognised, for the words of a short log."""
        classifier = Classifier()
        results = [classifier.diagnose("search", files) for files in jobs]
        found = [each for job in results for each in (job.worst, *job.failures) if each]
        signatures = dict.fromkeys(e.signature for e in found if not e.signature.is_generic)
        texts = [f"{each.error_type} {each.message}".strip() for each in signatures]
        if not texts:
            heads = (files.log.head(_MAX_PASTED_BYTES) for files in jobs if files.log)
            texts = [safe_line(clean(b"\n" + head).decode(errors="replace")) for head in heads]
        return cls(tuple(dict.fromkeys(texts))[:_MAX_TEXTS], tuple(signatures)[:_MAX_SIGNATURES])


@dataclass(frozen=True, slots=True)
class SearchMatch:
    """The field names are JSON keys."""

    repo: str
    cluster: str
    score: int
    """100 if a pasted failure would join the cluster. Otherwise up to 99, by the words."""
    line: str
    count: int
    first_seen: datetime
    last_seen: datetime
    issue: IssueLink | None
    latest: FoundFailure


@dataclass(frozen=True, slots=True)
class SearchResults:
    searched_for: tuple[str, ...]
    matches: Page[SearchMatch]
    """Best first."""


def search(
    connection: Connection,
    repos: Iterable[Repository],
    query: SearchQuery,
    paging: Paging = FIRST_PAGE,
) -> SearchResults:
    scored = [
        (score, repo, cluster)
        for repo in repos
        for cluster, score in _scores(connection, repo, query).items()
    ]
    scored.sort(key=lambda each: (-each[0], each[1].name, each[2]))
    return SearchResults(query.texts, _matches(connection, scored, paging))


def recently_seen(connection: Connection, repo: Repository, paging: Paging) -> SearchResults:
    """Return what an empty search shows: the clusters, latest first, each with a score of 0."""
    ids = latest_clusters(connection, repo, None, None, paging.end + 1)
    return SearchResults((), _matches(connection, [(0, repo, each) for each in ids], paging))


def _matches(
    connection: Connection, scored: Sequence[tuple[float, Repository, str]], paging: Paging
) -> Page[SearchMatch]:
    shown, matches = paging.slice(scored), []
    issues = cache(lambda repo: issues_of(connection, repo, (each[2] for each in shown)))
    for score, repo, cluster in shown:
        failures = FailureQueries.of_cluster(connection, repo, cluster)
        # A cluster has no failures if reclassifying took them all away.
        if seen := failures.seen():
            [latest] = failures.latest(1)
            line = load_diagnosis(connection, latest.job_id, latest.position).shown.line
            issue = issues(repo).get(cluster)
            matches.append(SearchMatch(repo.name, cluster, int(score), line, *seen, issue, latest))
    return Page(matches, paging.offset, paging.limit, has_more=len(scored) > paging.end)


def _scores(connection: Connection, repo: Repository, query: SearchQuery) -> dict[str, float]:
    clusters, texts = error_texts(connection, repo)
    for cluster, text in newest_error_lines(connection, repo, _MAX_LINES_READ):
        clusters.append(cluster)
        texts.append(text)
    errors = _StoredErrors(clusters, texts)
    scores: dict[str, float] = {}
    for text in query.texts:
        for cluster, score in errors.like(text):
            scores[cluster] = max(score, scores.get(cluster, 0))
    keys = [(s, key) for s in query.signatures for key in (s.fingerprint, *s.index_keys())]
    index = SignatureIndex(connection, repo, (key for _, key in keys))
    for signature, key in keys:
        for stored in index.latest(key):
            if stored.cluster and match(signature, stored.signature):
                scores[stored.cluster] = 100
    return scores


class _StoredErrors:
    """A repository's error messages, searched by their words."""

    def __init__(self, clusters: list[str], texts: list[str]) -> None:
        self._clusters, self._texts = clusters, list(map(str.lower, texts))
        self._containing = cache(self._find)

    def like(self, text: str) -> list[tuple[str, float]]:
        """Return the clusters whose error has enough of the text's words, with scores below 100."""
        # Stored messages are masked, so numbers and paths could never match.
        masked = mask(text).lower()
        found: dict[int, float] = defaultdict(float)
        total = 0.0
        for word in _words_to_find(masked):
            rows, likeness = self._with_word(word), 1.0
            if not rows and (meant := self._correct(word)):
                rows, likeness = self._containing(meant), fuzz.ratio(word, meant) / 100
            weight = math.log(2 + len(self._texts) / max(1, len(rows)))
            total += weight
            for row in rows:
                found[row] += weight * likeness
        enough = [row for row, weight in found.items() if weight >= _MIN_SHARE * total]
        best = sorted(enough, key=lambda row: (found[row], row), reverse=True)[:_MAX_RANKED]
        scores = []
        for row in best:
            # The words decide. Then their order counts, and last how little else the error says.
            stored = self._texts[row]
            in_order, whole = fuzz.partial_ratio(masked, stored), fuzz.ratio(masked, stored)
            score = 85 * found[row] / total + 0.12 * in_order + 0.02 * whole
            scores.append((self._clusters[row], score))
        return scores

    def _find(self, part: str) -> list[int]:
        return [row for row, text in enumerate(self._texts) if part in text]

    def _with_word(self, word: str) -> list[int]:
        """Return the rows with the word. It may be part of a name, as `memory` of `MemoryError`."""
        rows = self._containing(word)
        if len(word) >= _MIN_WORD_INSIDE_ANOTHER:
            return rows
        at_start = re.compile(f"(?<![a-z]){word}")
        return [row for row in rows if at_start.search(self._texts[row])]

    def _correct(self, word: str) -> str | None:
        """Return the first stored word that is one typing error from this one."""
        if len(word) not in _LENGTHS_TO_CORRECT:
            return None
        found = re2.search(rf"\b(?:{'|'.join(_mistyped(word))})\b".encode(), self._all_words)
        return found.group().decode() if found else None

    @cached_property
    def _all_words(self) -> bytes:
        # To `\b`, an underscore is part of a word.
        return "\n".join(self._texts).replace("_", " ").encode(errors="replace")


def _words_to_find(masked: str) -> list[str]:
    """Return the longest words. Two-letter ones count only where there is little else."""
    words = sorted(set(_WORD.findall(_PLACEHOLDER.sub(" ", masked))), key=lambda w: (-len(w), w))
    longer = [word for word in words if len(word) > 2]
    return (longer if len(longer) > 2 else words)[:_MAX_WORDS]


def _mistyped(word: str) -> Iterator[str]:
    """Yield patterns for the word with a letter added, dropped, changed or swapped."""
    for index in range(len(word) + 1):
        start, rest = word[:index], word[index:]
        yield f"{start}[a-z]{rest}"
        yield f"{start}[a-z]?{rest[1:]}"
        yield start + rest[1::-1] + rest[2:]
