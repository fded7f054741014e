"""Fetches the commit of a ref, and those between two runs, with a bounded number of requests."""

import re
from collections.abc import Callable
from itertools import islice

from github.Commit import Commit
from github.PullRequest import PullRequest
from github.Repository import Repository as PyGithubRepository

from triage.core.commits import BranchCommit, CommitRange
from triage.core.context import ANY_FILE
from triage.core.safe_text import safe_line
from triage.github.api import GitHubError, GoneError
from triage.github.payloads import as_sent
from triage.github.repository import RepositoryClient

# Each commit costs one request for its files, and at most one for its pull request.
_MAX_COMMITS = 25
# Only the first page of a comparison, of a commit's files and of its pull requests is read.
# GitHub allows no larger page of files.
_COMMITS_PER_PAGE, _FILES_PER_PAGE = 100, 300
# GitHub ends the title of a squashed pull request with its number.
_SQUASHED = re.compile(r" \(#([1-9][0-9]{0,8})\)$")


def commit_of(client: RepositoryClient, ref: str) -> str | None:
    """Return the whole SHA of a branch, a tag or a shortened SHA, or None if there is none."""
    repo = PyGithubRepository(client.api.requester, url=client.path)
    try:
        return repo.get_commit(ref, commit_files_per_page=1).complete().sha
    except GitHubError as error:
        if error.status not in (404, 422):
            raise
        return None


def fetch_range(
    client: RepositoryClient,
    last_pass: str,
    first_failure: str,
    stored_commit: Callable[[str], BranchCommit | None],
) -> CommitRange:
    """Return a range of commits. Those that `stored_commit` finds by SHA are not fetched."""
    repo = PyGithubRepository(client.api.requester, url=client.path)
    comparison = repo.compare(
        last_pass, first_failure, comparison_commits_per_page=_COMMITS_PER_PAGE
    )
    try:
        is_ancestor = comparison.status == "ahead"
    except GoneError:
        # One of the commits no longer exists, or the two have no ancestor in common.
        is_ancestor = False
    if not is_ancestor:
        return CommitRange(last_pass, first_failure, "force-pushed")
    too_long = CommitRange(last_pass, first_failure, "too-long", comparison.total_commits)
    if comparison.total_commits > _COMMITS_PER_PAGE:
        return too_long
    listed = _on_branch(list(map(as_sent, comparison.commits)), last_pass, first_failure)
    if len(listed) > _MAX_COMMITS:
        return too_long
    commits = tuple(stored_commit(each.sha) or _fetch_commit(repo, each) for each in listed)
    return CommitRange(last_pass, first_failure, "listed", len(commits), commits)


def _on_branch(commits: list[Commit], last_pass: str, first_failure: str) -> list[Commit]:
    """Return the commits that `git log --first-parent` lists, oldest first.

    A merge then stands for the commits that it brought in, and so a change is counted once.
    """
    by_sha = {commit.sha: commit for commit in commits}
    newest_first, sha = [], first_failure
    while (commit := by_sha.pop(sha, None)) and commit.parents:
        newest_first.append(commit)
        sha = commit.parents[0].sha
    if sha == last_pass:
        return newest_first[::-1]
    # The branch was merged into another and then moved to that merge, as `git pull` does it.
    # The changes of such a merge are those that had already passed.
    return [commit for commit in commits if len(commit.parents) < 2] or commits


def _fetch_commit(repo: PyGithubRepository, listed: Commit) -> BranchCommit:
    title, pr = listed.commit.message.partition("\n")[0].strip(), None
    # `author` is null if the commit's email address belongs to no account.
    author = listed.author.login if listed.author else None
    if not author and listed.commit.author:
        author = listed.commit.author.name
    if squashed := _SQUASHED.search(title):
        title, pr = title[: squashed.start()], int(squashed[1])
    elif pull := _merged_pull(listed):
        pr = pull.number
        if len(listed.parents) > 1:
            # A merge's own title and author say only who merged which branch.
            title, author = pull.title, pull.user.login if pull.user else None
    whole = repo.get_commit(listed.sha, commit_files_per_page=_FILES_PER_PAGE)
    files = list(islice(whole.files, _FILES_PER_PAGE))
    paths = [safe_line(path) for f in files for path in (f.filename, f.previous_filename) if path]
    if len(files) == _FILES_PER_PAGE:
        paths.append(ANY_FILE)
    name = safe_line(author or "") or None
    return BranchCommit(listed.sha, safe_line(title), pr, name, tuple(paths))


def _merged_pull(commit: Commit) -> PullRequest | None:
    pulls = map(as_sent, next(commit.get_pulls().pages(), []))
    return next((pull for pull in pulls if pull.merged_at), None)
