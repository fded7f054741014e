"""The tests that are proven flaky, for everyone who works on a repository."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Row, select

from classifiers.flakes import FLAKE_WINDOW, FLAKES_NEEDED
from classifiers.guards import TOO_OFTEN
from triage.history.cache import HistoryCache
from triage.history.outcomes import is_same_subject
from triage.history.streak import failing_streak
from triage.store import test_sets
from triage.store.schema import failures, jobs, merged_pulls, signatures

Proof = Row[Any]


@dataclass(frozen=True, slots=True)
class ProvenFlake:
    test: str
    commits: int
    """On how many it failed, then passed."""
    last_seen: datetime
    clusters: tuple[str, ...]
    jobs: tuple[str, ...]


def proven_flaky_tests(history_cache: HistoryCache, until: datetime) -> list[ProvenFlake]:
    """As for a verdict, it takes the same failure twice, and a test that stays red is broken."""
    found = []
    for test, proofs in _by_test(_proofs(history_cache, until)):
        by_cluster = defaultdict(list)
        for proof in proofs:
            if not _is_fixed_since(history_cache, proof, until):
                by_cluster[proof.cluster].append(proof)
        proven = [each for same in by_cluster.values() if _is_enough(same) for each in same]
        if proven and failing_streak(history_cache, test, "", until) < TOO_OFTEN:
            found.append(
                ProvenFlake(
                    test,
                    len({each.sha for each in proven}),
                    max(each.time for each in proven),
                    tuple(sorted({each.cluster for each in proven})),
                    tuple(sorted({each.name for each in proven})),
                )
            )
    return sorted(found, key=lambda each: each.test)


def longer_names(history_cache: HistoryCache, tests: list[str], until: datetime) -> dict[str, str]:
    """For those whose name is the start of another test's, which is not among them: that name."""
    connection, repo = history_cache.connection, history_cache.repo
    since = until - FLAKE_WINDOW
    failed = select(failures.c.test).where(failures.c.repo_id == repo.id, failures.c.time >= since)
    ran = select(jobs.c.test_set).where(jobs.c.repo_id == repo.id, jobs.c.time >= since)
    known = set(filter(None, connection.scalars(failed.distinct())))
    for digest in filter(None, connection.scalars(ran.distinct()).all()):
        known.update(test_sets.load(connection, repo, digest))
    others = sorted(known - set(tests))
    # In order, the names that start with another come straight after it.
    following = ((test, bisect_right(others, test)) for test in tests)
    return {
        test: others[at]
        for test, at in following
        if at < len(others) and others[at].startswith(test)
    }


def _proofs(history_cache: HistoryCache, until: datetime) -> list[Proof]:
    own, repo = failures.c, history_cache.repo
    is_merged = (merged_pulls.c.repo_id == jobs.c.repo_id) & (merged_pulls.c.number == jobs.c.pr)
    query = (
        select(own.test, own.subject, own.time, signatures.c.cluster, jobs.c.sha, jobs.c.name)
        .add_columns(jobs.c.branch, jobs.c.pr, jobs.c.author, jobs.c.from_fork)
        .add_columns(merged_pulls.c.number.label("merged"))
        .select_from(failures)
        .join(jobs, jobs.c.id == own.job_id)
        .join(signatures, signatures.c.id == own.signature_id)
        .outerjoin(merged_pulls, is_merged)
        .where(own.repo_id == repo.id, own.time.between(until - FLAKE_WINDOW, until))
        .where(own.proves_flake, own.verdict == "flaky", own.cause.not_in(["build", "lint"]))
        .where(own.test.is_not(None), signatures.c.cluster.is_not(None))
    )
    return [
        row
        for row in history_cache.connection.execute(query)
        if row.merged or (not row.from_fork and (row.pr or repo.watches(row.branch)))
    ]


def _by_test(proofs: list[Proof]) -> Iterator[tuple[str, list[Proof]]]:
    """Formats spell one test in several ways. A node id, and then the longest, names it best."""
    spellings: dict[str, dict[str, list[Proof]]] = defaultdict(lambda: defaultdict(list))
    for proof in proofs:
        spellings[proof.subject][proof.test].append(proof)
    for by_name in spellings.values():
        tests: dict[str, list[Proof]] = {}
        for name in sorted(by_name, key=lambda name: ("::" not in name, -len(name), name)):
            same = [test for test in tests if is_same_subject(test, name)]
            tests.setdefault(same[0] if len(same) == 1 else name, []).extend(by_name[name])
        yield from tests.items()


def _is_fixed_since(history_cache: HistoryCache, proof: Proof, until: datetime) -> bool:
    cluster = history_cache.cluster(proof.cluster)
    return bool(cluster and cluster.fixed_at and proof.time < cluster.fixed_at <= until)


def _is_enough(proofs: list[Proof]) -> bool:
    """All that one author's open PRs show counts once: it may be that author's own doing."""
    witnesses = {
        ("author", each.author or each.pr) if each.pr and not each.merged else ("commit", each.sha)
        for each in proofs
    }
    return min(len(witnesses), len({each.sha for each in proofs})) >= FLAKES_NEEDED
