"""Finds the cluster or the test that a person means by an id or a name."""

from collections.abc import Container
from dataclasses import dataclass

from triage.core.context import Repository
from triage.store import clusters, repositories
from triage.store.database import Connection, StoreError
from triage.store.failure_search import FailureQueries, failed_tests_matching

_SHORTEST_PREFIX = 4


@dataclass(frozen=True, slots=True)
class ClusterOrTest:
    repo: Repository
    name: str
    """The cluster's whole id, or the test's whole name."""
    is_cluster: bool

    def failures(self, connection: Connection) -> FailureQueries:
        select = FailureQueries.of_cluster if self.is_cluster else FailureQueries.of_test
        return select(connection, self.repo, self.name)


def find_cluster_or_test(connection: Connection, repo: str | None, name: str) -> ClusterOrTest:
    """Return the one cluster whose id starts so, or else the one failed test that `name` is in.

    It looks in the named repository, or else in all, and raises `StoreError` unless there is one.
    """
    repos = repositories.find(connection, repo)
    found = _clusters_with_prefix(connection, repos, name) or _tests(connection, repos, name)
    if not found:
        raise StoreError(f"no cluster has the id {name}, and no test of that name has failed")
    if len(found) > 1:
        names = ", ".join(f"{each.name} in {each.repo.name}" for each in found[:5])
        part = "id" if found[0].is_cluster else "name"
        raise StoreError(f"{name} may mean {names}: give more of the {part}, or --repo")
    return found[0]


def clusters_named(
    connection: Connection, repo: str | None, name: str, among: Container[str] | None = None
) -> list[ClusterOrTest]:
    """Return the clusters whose id or alias starts so, or else those of the test of that name.

    A test's path and parameters may be left out. Any other part of a name is not enough, because
    the caller is about to change something, and a mistyped id could be part of some test's name.
    With `among`, a test's name stands only for its clusters that have one of these ids.
    """
    repos = repositories.find(connection, repo)
    if found := _clusters_with_prefix(connection, repos, name):
        return found
    of_tests = (
        ClusterOrTest(test.repo, cluster, is_cluster=True)
        for test in _tests(connection, repos, name)
        if _is_whole_name(name, test.name)
        for cluster in test.failures(connection).clusters()
        if among is None or cluster in among
    )
    return list(dict.fromkeys(of_tests))


def _clusters_with_prefix(
    connection: Connection, repos: list[Repository], prefix: str
) -> list[ClusterOrTest]:
    if len(prefix) < _SHORTEST_PREFIX or not prefix.isalnum():
        return []
    return [
        ClusterOrTest(repo, cluster, is_cluster=True)
        for repo in repos
        for cluster in sorted(clusters.starting_with(connection, repo, prefix))
    ]


def _tests(connection: Connection, repos: list[Repository], name: str) -> list[ClusterOrTest]:
    return [
        ClusterOrTest(repo, test, is_cluster=False)
        for repo in repos
        for test in failed_tests_matching(connection, repo, name)
    ]


def _is_whole_name(name: str, test: str) -> bool:
    for spelling in (test, test.partition("[")[0]):
        before = spelling.removesuffix(name)
        # A name may be a sentence, and its last word is not enough.
        if before != spelling and not (before.rstrip()[-1:].isalnum() or before.endswith("_")):
            return True
    return False
