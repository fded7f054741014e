"""Decides which commit between a pass and a failure probably broke a branch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from triage.blame.relevance import ChangedFiles
from triage.core.commits import BranchCommit, CommitRange, RangeStatus
from triage.core.context import ANY_FILE
from triage.core.failure import Failure
from triage.environment.difference import VersionChange

# One commit is often set against hundreds of failures, and its files are indexed only once.
_changed_files = lru_cache(maxsize=64)(ChangedFiles)


@dataclass(frozen=True, slots=True)
class SuspectCommit:
    """A commit, set against one failure. The field names are JSON keys."""

    sha: str
    title: str
    pr: int | None
    author: str | None
    related_changes: tuple[str, ...]
    """The files that it changes and that are related to the failure."""


@dataclass(frozen=True, slots=True)
class Suspects:
    """What changed between a test's last pass and first failure. The field names are JSON keys."""

    last_pass: str
    first_failure: str
    status: RangeStatus
    total_commits: int | None
    commits: tuple[SuspectCommit, ...]
    """The related ones first, and otherwise oldest first."""
    related_changes: tuple[str, ...]
    """The related files that are known to have changed, also if the commits are not known."""
    package: VersionChange | None
    """The version change that best explains the failure, if any does."""
    culprit: SuspectCommit | None


def find_suspects(
    commit_range: CommitRange,
    failure: Failure,
    package: VersionChange | None,
    known_files: tuple[str, ...] = (),
) -> Suspects:
    """Set a range against a failure. `known_files` changed in the range, in unknown commits."""
    weighed = {
        commit: SuspectCommit(
            commit.sha, commit.title, commit.pr, commit.author, _related(commit.files, failure)
        )
        for commit in commit_range.commits
    }
    related = [commit for commit, suspect in weighed.items() if suspect.related_changes]
    culprit = _culprit(commit_range.commits, related, package)
    paths = [path for suspect in weighed.values() for path in suspect.related_changes]
    return Suspects(
        commit_range.last_pass,
        commit_range.first_failure,
        commit_range.status,
        commit_range.total,
        commits=_related_first(list(weighed.values())),
        related_changes=tuple(dict.fromkeys([*paths, *_related(known_files, failure)])),
        package=package,
        culprit=weighed[culprit] if culprit else None,
    )


def common_suspects(of_failures: Sequence[Suspects]) -> Suspects:
    """Combine the suspects of the failures that began in the same range as the first one.

    They have a culprit only if no failure points to another commit.
    """
    first = of_failures[0]
    ends = first.last_pass, first.first_failure
    alike = [each for each in of_failures if (each.last_pass, each.first_failure) == ends]
    paths: dict[str, dict[str, None]] = {commit.sha: {} for commit in first.commits}
    for commit in (commit for each in alike for commit in each.commits):
        paths[commit.sha] |= dict.fromkeys(commit.related_changes)
    commits = [replace(each, related_changes=tuple(paths[each.sha])) for each in first.commits]
    named = {each.culprit.sha for each in alike if each.culprit}
    pointed_to = [each for each in commits if each.related_changes or each.sha in named]
    return replace(
        first,
        commits=_related_first(commits),
        related_changes=tuple(dict.fromkeys(p for each in alike for p in each.related_changes)),
        culprit=pointed_to[0] if named and len(pointed_to) == 1 else None,
    )


def _culprit(
    commits: Sequence[BranchCommit], related: list[BranchCommit], package: VersionChange | None
) -> BranchCommit | None:
    """Return the only related commit, or else the only commit unless it is an unlikely cause."""
    if related:
        # A commit whose files are not all known may be related too.
        candidates = [each for each in commits if each in related or ANY_FILE in each.files]
        return candidates[0] if len(candidates) == 1 else None
    if len(commits) != 1:
        return None
    files = _changed_files(commits[0].files)
    if not commits[0].files or files.is_only_documentation:
        return None
    # A package is a likelier cause than an unrelated commit, unless that commit may have moved it.
    return commits[0] if package is None or files.changes_environment else None


def _related(files: tuple[str, ...], failure: Failure) -> tuple[str, ...]:
    return tuple(change.path for change in _changed_files(files).related_to(failure))


def _related_first(commits: list[SuspectCommit]) -> tuple[SuspectCommit, ...]:
    return tuple(sorted(commits, key=lambda commit: not commit.related_changes))
