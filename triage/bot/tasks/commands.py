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
_DONE, _REFUSED = "+1", "confused"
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
    is_answered: bool = False,
) -> None:
    """Carry out the command in comment `id` on issue or pull request `number`, and react to it.

    `written` is the comment's time, which tasks stored by earlier releases lack. `was_missed` says
    that a sweep found it, perhaps together with the run that it is about. `is_answered` says
    that it has our reaction already, so that only its correction is stored again.
    """
    time = _time_of(id, written)
    if was_missed and _must_wait(task, number, is_pull, time):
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
        if result.get("is_ignored") or (is_answered and "refusal" in result):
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
        if not is_answered:
            reaction = {"content": _REFUSED if refusal else _DONE}
            task.client.write("POST", f"issues/comments/{id}/reactions", reaction)


def enqueue_if_missed(task: RepoTask, comment: activity.Comment, words: list[str]) -> None:
    """Queue the command in a comment, unless it has been carried out, refused or ignored."""
    with task.database.reading() as connection:
        if posted.completed_action(connection, task.repo, _key(comment.id)) is not None:
            return
    # If the database was lost, or is an older copy, our reaction is the only record.
    reactions = activity.reactions_by(task.client, task.context.github.bot, comment)
    is_lost_correction = _DONE in reactions and words[0] in _VERDICTS
    if reactions & {_DONE, _REFUSED} and not is_lost_correction:
        _save_as_handled(task, comment.id)
        return
    task.enqueue(
        "command",
        id=comment.id,
        number=comment.number,
        is_pull=comment.is_on_pull,
        user=comment.author,
        words=words,
        written=comment.created.isoformat(),
        was_missed=True,
        is_answered=is_lost_correction,
    )


def _must_wait(task: RepoTask, number: int, is_pull: bool, time: datetime) -> bool:
    """Return whether a run that a command may be about has yet to be read."""
    with task.database.reading() as connection:
        unread = runs.unread_runs(connection, task.repo)
        pull = runs.get_pull(connection, task.repo, number)
    unread = [run for run in unread if run.conclusion and run.created < time]
    if not is_pull:
        return bool(unread) or not task.installed.has_history
    # The rest of the history can take hours.
    head = pull.head if pull else None
    return any(run.started >= task.installed.live_since or run.sha == head for run in unread)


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
