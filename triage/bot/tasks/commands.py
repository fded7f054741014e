"""Run the comment commands `/triage real|flaky|infra [cluster]` and `/triage rerun`."""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Any, TypedDict

from triage.bot.cluster_rerun import rerun_if_current
from triage.bot.context import RepoTask, RetryLater
from triage.bot.tasks.comment import load_summary
from triage.bot.tasks.rerun import rerun
from triage.github import activity
from triage.github.api import GitHubError
from triage.history import cluster_edits
from triage.history.lookup import clusters_named
from triage.render.github import replies
from triage.store import corrections, posted, runs
from triage.store.database import Connection
from triage.store.workers import exclusively
from triage.views.pull_request import PullRequestSummary
from triage.views.rerun import RunToRerun, runs_to_rerun

_VERDICTS = ("real", "flaky", "infra")
_SECONDS_TO_WAIT_FOR_RUNS = 60


class _CommandResult(TypedDict, total=False):
    """Stored together with a command's effect, so that running the task again changes nothing."""

    refusal: str
    """The reply that says why the command was not carried out."""
    reruns: list[tuple[int, int]]
    """The id and attempt of each run to re-run."""
    cluster_reruns: list[dict[str, Any]]
    """For a command on an issue, the fields of each `RunToRerun`."""
    is_ignored: bool
    """Its author had no permission, or it was answered before this database was made."""


def run_command(
    task: RepoTask,
    id: int,
    number: int,
    is_pull: bool,
    user: str,
    words: list[str],
    written: str | None = None,
    was_missed: bool = False,
) -> None:
    """Carry out the command in comment `id` on issue or pull request `number`, and react to it.

    `written` is the comment's time, which tasks stored by earlier releases lack. `was_missed` says
    that a sweep found it, perhaps together with the run that it is about.
    """
    time = _time_of(id, written)
    if was_missed:
        with task.database.reading() as connection:
            if runs.has_unread_completed_run(connection, task.repo, before=time):
                raise RetryLater(_SECONDS_TO_WAIT_FOR_RUNS)
    key = _key(id)
    if not task.client.has_write_access(user):
        _save_as_handled(task, id)
        return
    with exclusively(task.database, key):
        summary = load_summary(task, number) if is_pull else None
        with task.writing() as (connection, repo):
            result: _CommandResult | None = posted.completed_action(connection, repo, key)
            if result is None:
                result = _apply(connection, task, summary, number, user, words, time)
                posted.save_completed_action(connection, repo, key, result)
        if result.get("is_ignored"):
            return
        refusal = result.get("refusal") or _rerun_all(task, result.get("reruns", []))
        if planned := result.get("cluster_reruns"):
            refusal = _rerun_pulls(task, [RunToRerun(**each) for each in planned])
        if refusal:
            task.posts(number).reply(id, refusal)
        elif words[0] in _VERDICTS:
            task.refresh_comments()
            task.enqueue("issues")
            if is_pull:
                task.enqueue("comment", number=number)
        reaction = {"content": "confused" if refusal else "+1"}
        task.client.write("POST", f"issues/comments/{id}/reactions", reaction)


def is_handled(task: RepoTask, comment: activity.Comment) -> bool:
    """Return whether the command in a comment has been carried out, refused or ignored."""
    with task.database.reading() as connection:
        if posted.completed_action(connection, task.repo, _key(comment.id)) is not None:
            return True
    # After the loss of a database, our reaction is the only record.
    if has_reacted := activity.has_reacted(task.client, task.context.github.bot, comment):
        _save_as_handled(task, comment.id)
    return has_reacted


def _key(comment_id: int) -> str:
    return f"command {comment_id}"


def _save_as_handled(task: RepoTask, comment_id: int) -> None:
    with task.writing() as (connection, repo):
        if posted.completed_action(connection, repo, _key(comment_id)) is None:
            result: _CommandResult = {"is_ignored": True}
            posted.save_completed_action(connection, repo, _key(comment_id), result)


def _time_of(comment_id: int, written: str | None) -> datetime:
    if written is None:
        return datetime.now(UTC)
    # GitHub's times are whole seconds. Ids rise, so they order the comments of one second.
    return datetime.fromisoformat(written) + timedelta(microseconds=comment_id % 1_000_000)


def _apply(
    connection: Connection,
    task: RepoTask,
    summary: PullRequestSummary | None,
    number: int,
    user: str,
    words: list[str],
    time: datetime,
) -> _CommandResult:
    """Store the correction that the command makes, or choose the runs that it re-runs."""
    if words[0] == "rerun":
        if summary:
            return _plan_reruns(summary, time)
        return _plan_cluster_reruns(connection, task, number, time)
    if words[0] not in _VERDICTS:
        return {"refusal": replies.USAGE}
    choices = _choices(connection, task, summary, number)
    if words[1:]:
        here = {cluster for each in choices for cluster in each.clusters}
        named = [each.name for each in clusters_named(connection, task.repo.name, words[1], here)]
        if len(named) != 1:
            return {"refusal": replies.no_such_finding(words[1], choices, words[0])}
        # A row of the comment shows only its first cluster, but the correction is for all of them.
        chosen = next((each.clusters for each in choices if each.clusters[0] == named[0]), named)
    elif summary and any((check.job.completed or time) > time for check in summary.checks.failed):
        # Without an ID it could excuse a failure that its author has never seen.
        return {"refusal": replies.OUTDATED}
    elif len(choices) == 1:
        chosen = choices[0].clusters
    else:
        return {"refusal": replies.which_finding(choices, words[0])}
    for cluster in chosen:
        # Retries and sweeps can deliver commands in any order.
        if all(each.time <= time for each in corrections.in_force(connection, task.repo, cluster)):
            cluster_edits.label(connection, task.repo, cluster, words[0], user, time)
    return {}


def _choices(
    connection: Connection, task: RepoTask, summary: PullRequestSummary | None, number: int
) -> list[replies.Choice]:
    """Return the failures that a command on this pull request or issue can refer to."""
    if summary:
        return replies.choices_of(summary)
    issues = (each for each in posted.all_issues(connection, task.repo) if each.number == number)
    return [replies.Choice([cluster], "") for issue in issues for cluster in issue.clusters]


def _plan_reruns(summary: PullRequestSummary, time: datetime) -> _CommandResult:
    latest = [run for run in summary.checks.runs if not run.queue]
    failed = [run for run in latest if run.conclusion in ("failure", "timed_out", "cancelled")]
    if any(run.started > time for run in failed):
        return {"refusal": replies.OUTDATED}
    if failed:
        return {"reruns": [(run.id, run.attempt) for run in failed]}
    is_running = any(run.conclusion is None for run in latest)
    return {"refusal": replies.STILL_RUNNING if is_running else replies.NOTHING_TO_RERUN}


def _plan_cluster_reruns(
    connection: Connection, task: RepoTask, issue: int, time: datetime
) -> _CommandResult:
    """Choose the runs of pull requests that the issue's clusters had failed by that time."""
    clusters = [each.clusters[0] for each in _choices(connection, task, None, issue)]
    planned = []
    for each in runs_to_rerun(connection, task.repo, clusters, time):
        run = runs.get_run(connection, task.repo, each.run, each.attempt)
        if run is None or run.started <= time:
            planned.append(asdict(each))
    return {"cluster_reruns": planned} if planned else {"refusal": replies.NO_PULL_TO_RERUN}


def _rerun_pulls(task: RepoTask, planned: list[RunToRerun]) -> str | None:
    """Re-run those that are still current. Return a reply if none is, or if GitHub refuses any."""
    outcomes, refusals = set(), []
    for each in planned:
        try:
            outcomes.add(rerun_if_current(task.client, task.database, each))
        except GitHubError as error:
            if error.is_transient:
                raise
            refusals.append(str(error))
    if refusals:
        return replies.some_reruns_refused(refusals, len(planned))
    # If this task is repeated, it finds its own re-runs.
    return None if outcomes & {"started", "already-rerun"} else replies.NO_PULL_TO_RERUN


def _rerun_all(task: RepoTask, attempts: list[tuple[int, int]]) -> str | None:
    """Re-run the attempts' failed jobs. Return the reply to post if GitHub refuses."""
    try:
        for run_id, attempt in attempts:
            rerun(task, run_id, attempt)
    except GitHubError as error:
        if error.is_transient:
            raise
        return replies.rerun_refused(str(error))
    return None
