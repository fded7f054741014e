"""Imports the commits in which a watched branch broke. Each range is fetched once."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

from triage.core.commits import BranchCommit, CommitRange
from triage.core.context import Repository
from triage.core.settings import Settings
from triage.github.api import GitHubError, RateLimitError
from triage.github.commits import fetch_range
from triage.github.repository import RepositoryClient
from triage.history.cache import HistoryCache
from triage.store import commits, repositories
from triage.store.database import Database
from triage.views.issues import find_problems
from triage.views.issues.problem import Problem

# The other ranges wait for the next call, so that many breaks cannot use up the rate limit.
_MAX_RANGES_AT_ONCE = 5
_RETRY_AFTER = timedelta(hours=1)


def ranges_of_breaks(problems: Iterable[Problem]) -> list[tuple[str, str]]:
    """Return the last passing and the first failing commit of each break that has not ended."""
    return [
        (problem.last_green.sha, problem.occurrences[0].sha)
        for problem in problems
        if problem.kind == "broken" and problem.last_green and not problem.ended
    ]


def import_ranges(
    client: RepositoryClient,
    database: Database,
    repo: Repository,
    ranges: Iterable[tuple[str, str]],
    warn: Callable[[str], None],
) -> bool:
    """Fetch and store the first few of these ranges that are not stored. Return whether any was.

    An error from GitHub is only passed to `warn`, since a break is reported without commits too.
    """

    def stored_commit(sha: str) -> BranchCommit | None:
        with database.reading() as connection:
            return commits.get_commit(connection, repo, sha)

    def save(commit_range: CommitRange) -> None:
        with database.writing() as connection:
            locked = repositories.lock_existing(connection, repo)
            commits.save_range(connection, locked, commit_range, datetime.now(UTC))

    with database.reading() as connection:
        skipped = commits.ranges_not_to_fetch(connection, repo, datetime.now(UTC) - _RETRY_AFTER)
    missing = [ends for ends in dict.fromkeys(ranges) if ends not in skipped and ends[0] != ends[1]]
    has_fetched = False
    for last_pass, first_failure in missing[:_MAX_RANGES_AT_ONCE]:
        try:
            save(fetch_range(client, last_pass, first_failure, stored_commit))
        except (GitHubError, RateLimitError) as error:
            warn(f"the commits {last_pass[:7]}..{first_failure[:7]} were not read: {error}")
            save(CommitRange(last_pass, first_failure))
            # The other ranges would probably fail too, each perhaps only after a time-out.
            break
        has_fetched = True
    return has_fetched


def import_all_breaks(
    client: RepositoryClient,
    database: Database,
    repo: Repository,
    settings: Settings,
    warn: Callable[[str], None],
) -> None:
    """Import the range of every break that has not ended. Call `refresh_verdicts` first."""
    with database.reading() as connection:
        problems = find_problems(HistoryCache(connection, repo), settings, datetime.now(UTC))
    ranges = ranges_of_breaks(problems)
    while import_ranges(client, database, repo, ranges, warn):
        pass
