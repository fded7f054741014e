"""`triage rerun`: re-run the pull requests that a cluster failed."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from triage.cli import options
from triage.cli.load import refreshed_history, repository_with
from triage.cli.output import print_error, table_width

if TYPE_CHECKING:
    from triage.views.rerun import RerunOutcome, RunToRerun


@click.command()
@click.argument("cluster", metavar="CLUSTER|TEST", type=options.parse_name)
@options.db
@options.repo
@options.flag("--yes", "-y", help="Do not ask first.")
@options.flag("--json", "as_json", help="Print JSON. Without --yes, this only lists the runs.")
def rerun(cluster: str, db: str, repo: str | None, yes: bool, as_json: bool) -> None:
    """List the open PRs whose latest commit CLUSTER failed, ask, and re-run their failed jobs.

    It needs GH_TOKEN, or a login of the `gh` command, with write access to Actions. For GitHub
    Enterprise Server, set TRIAGE_GITHUB_URL=https://HOST/api/v3.
    """
    from dataclasses import asdict

    from triage.history.cluster_edits import find_cluster
    from triage.render.listing import to_json
    from triage.render.rerun import outcome_text, plan_text, question
    from triage.views.rerun import runs_to_rerun

    with refreshed_history(db, repo) as (connection, _):
        repo = repository_with(connection, repo, cluster)
        repository, cluster = find_cluster(connection, repo, cluster)
        runs = runs_to_rerun(connection, repository, [cluster], datetime.now(UTC))
    if not as_json:
        print(plan_text(runs, table_width()), flush=True)
    outcomes: dict[int, RerunOutcome] = {}
    try:
        if runs and (yes or (not as_json and _confirms(question(runs)))):
            for run, outcome in _rerun_each(db, repository.name, runs):
                outcomes[run.run] = outcome
                if not as_json:
                    print(f"PR #{run.pr}, {outcome_text(run, outcome)}")
    finally:
        # Also after an error, a program must learn which runs were started.
        if as_json:
            listed = [asdict(run) | {"outcome": outcomes.get(run.run)} for run in runs]
            print(to_json({"repo": repository.name, "cluster": cluster, "runs": listed}))
    if "refused" in outcomes.values():
        raise click.exceptions.Exit(2)


def _confirms(question: str) -> bool:
    try:
        if click.confirm(question, err=True):
            return True
    except click.Abort:
        click.echo(err=True)
    print("Nothing was re-run. --yes re-runs without asking.")
    return False


def _rerun_each(
    db: str, repo: str, runs: list[RunToRerun]
) -> Iterator[tuple[RunToRerun, RerunOutcome]]:
    from triage.bot.cluster_rerun import rerun_if_current
    from triage.github.api import GitHubError, RateLimitError
    from triage.github.auth import personal_api
    from triage.github.repository import RepositoryClient
    from triage.server.config import github_url
    from triage.store.database import Database

    client = RepositoryClient(personal_api(github_url()), repo)
    with Database(db) as database:
        for run in runs:
            try:
                yield run, rerun_if_current(client, database, run)
            except GitHubError as error:
                # With an outage, a rate limit or bad credentials, every other run would fail too.
                if error.is_transient or error.status == 401 or isinstance(error, RateLimitError):
                    raise
                print_error(f"run {run.run}: {error}")
                yield run, "refused"
