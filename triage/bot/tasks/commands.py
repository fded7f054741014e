"""`/triage real|flaky|infra [cluster]` and `/triage rerun`."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TypedDict

from sqlalchemy import Connection

from triage.bot.service import RepoTask
from triage.bot.tasks.comment import standings_of
from triage.bot.tasks.rerun import rerun
from triage.github.errors import GitHubError
from triage.history import curate
from triage.render.github import replies
from triage.store import posted, repositories
from triage.store.workers import exclusively
from triage.views.standing import Standings

_VERDICTS = ("real", "flaky", "infra")


class _Outcome(TypedDict, total=False):
    """What a command came to. It is stored with its effect, so that a repeat has no second one."""

    refusal: str
    reruns: list[tuple[int, int]]


def run_command(
    site: RepoTask, id: int, number: int, is_pull: bool, user: str, words: list[str]
) -> None:
    if not site.remote.may_write(user):
        return
    with exclusively(site.database, f"command {id}"):
        standings = standings_of(site, number) if is_pull else None
        with site.database.writing() as connection:
            repo, key = repositories.hold(connection, site.repo), f"command {id}"
            outcome: _Outcome | None = posted.completed_action(connection, repo, key)
            if outcome is None:
                outcome = _decide(connection, site, standings, number, user, words)
                posted.save_completed_action(connection, repo, key, outcome)
        refusal = outcome.get("refusal") or _rerun_all(site, outcome.get("reruns", []))
        if refusal:
            site.posts(number).reply(id, refusal)
        elif words[0] in _VERDICTS:
            site.refresh_comments()
            site.enqueue("issues")
            if is_pull:
                site.enqueue("comment", number=number)
        path = f"{site.remote.path}/issues/comments/{id}/reactions"
        site.remote.api.write("POST", path, {"content": "confused" if refusal else "+1"})


def _decide(
    connection: Connection,
    site: RepoTask,
    standings: Standings | None,
    number: int,
    user: str,
    words: list[str],
) -> _Outcome:
    if words[0] == "rerun":
        return _plan_reruns(standings)
    if words[0] not in _VERDICTS:
        return {"refusal": replies.USAGE}
    choices = _choices(connection, site, standings, number)
    if words[1:]:
        named = [cluster for _, cluster in curate.candidates(connection, site.repo.name, words[1])]
        if len(named) != 1:
            return {"refusal": replies.no_such_finding(words[1], choices, words[0])}
        # A row of the comment stands for all its clusters.
        chosen = next((each.clusters for each in choices if each.clusters[0] == named[0]), named)
    elif len(choices) == 1:
        chosen = choices[0].clusters
    else:
        return {"refusal": replies.which_finding(choices, words[0])}
    for cluster in chosen:
        curate.label(connection, site.repo, cluster, words[0], user, datetime.now(UTC))
    return {}


def _choices(
    connection: Connection, site: RepoTask, standings: Standings | None, number: int
) -> list[replies.Choice]:
    if standings:
        return replies.choices_of(standings)
    issues = (each for each in posted.all_issues(connection, site.repo) if each.number == number)
    return [replies.Choice([cluster], "") for issue in issues for cluster in issue.clusters]


def _plan_reruns(standings: Standings | None) -> _Outcome:
    latest = [run for run in standings.checks.runs if not run.queue] if standings else []
    red = [run for run in latest if run.conclusion in ("failure", "timed_out", "cancelled")]
    if red:
        return {"reruns": [(run.id, run.attempt) for run in red]}
    is_running = any(run.conclusion is None for run in latest)
    return {"refusal": replies.STILL_RUNNING if is_running else replies.NOTHING_TO_RERUN}


def _rerun_all(site: RepoTask, attempts: list[tuple[int, int]]) -> str | None:
    try:
        for run_id, attempt in attempts:
            rerun(site, run_id, attempt)
    except GitHubError as error:
        if error.may_pass:
            raise
        return replies.rerun_refused(str(error))
    return None
