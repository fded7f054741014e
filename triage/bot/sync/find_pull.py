"""Which pull request a run belongs to. For a fork's, GitHub does not say."""

from __future__ import annotations

from itertools import islice

from triage.core.actions import PullRequest, WorkflowRun
from triage.core.context import Repository
from triage.github import payloads
from triage.github.api import Json
from triage.github.remote import Remote

_PR_EVENTS = ("pull_request", "pull_request_target", "pull_request_review")
_MOST_SCANNED = 300


def is_push_to_topic(repo: Repository, run: WorkflowRun) -> bool:
    return run.event == "push" and not repo.watches(run.branch)


def find_pull(remote: Remote, repo: Repository, run: WorkflowRun) -> PullRequest | None:
    if queue := run.queue:
        return remote.pull(int(queue["pr"]))
    is_for_pull = run.event in _PR_EVENTS
    if not (is_for_pull or is_push_to_topic(repo, run)):
        return None
    if run.candidates:
        pulls = [remote.pull(number) for number in run.candidates[:3]]
        return min(pulls, key=lambda pull: pull.head != run.sha)
    if not is_for_pull:
        return None
    owner = run.fork_owner or remote.name.partition("/")[0]
    listed = islice(remote.pulls(head=f"{owner}:{run.branch}", state="all"), _MOST_SCANNED)
    of_branch = [pull for pull in listed if _was_open(pull, run)]
    if not of_branch:
        latest = islice(remote.pulls(sort="updated", direction="desc"), _MOST_SCANNED)
        of_branch = list(islice((pull for pull in latest if pull["head"]["sha"] == run.sha), 1))
    # An older commit of the branch belongs to its pull request as well.
    return min(map(payloads.pull, of_branch), key=lambda pull: pull.head != run.sha, default=None)


def _was_open(pull: Json, run: WorkflowRun) -> bool:
    if pull["head"]["sha"] == run.sha:
        return True
    opened, closed = payloads.moment(pull["created_at"]), payloads.moment(pull["closed_at"])
    return (opened or run.created) <= run.created <= (closed or run.created)
