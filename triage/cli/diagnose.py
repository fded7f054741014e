"""`triage diagnose`: run a pytest test in the user's checkout until it is clear why it fails."""

from __future__ import annotations

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli import options
from triage.cli.output import CommandError, print_error, progress_bar

if TYPE_CHECKING:
    from triage.local.diagnose.failed_job import FailedJob


class _CommandAfterDashes(click.Command):
    """Takes only what follows `--` for a command, so that no stray argument is ever run."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        ctx.params["command"] = args[end + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PYTEST COMMAND...]"]


@click.command(cls=_CommandAfterDashes)
@click.argument("test")
@options.file("--log", help="The failed job's log or JUnit file, or a folder or zip with both.")
@options.optional_db(help="Without --log, use the test's latest failure in this database.")
@options.one_repo
@click.option(
    "--budget",
    type=click.IntRange(1, 7 * 24 * 3600),
    default=600,
    metavar="SECONDS",
    help="Stop after this long, and say what is known by then.",
)
@options.as_json
def diagnose(
    test: str,
    log: Path | None,
    db: str | None,
    repo: str | None,
    budget: int,
    as_json: bool,
    command: list[str],
) -> None:
    """Find out why a pytest test is flaky: the order of tests, a seed, or chance.

    Runs TEST many times in this folder with your own pytest, alone and after other tests. TEST is
    a node id, or the end of one. After --, give the command that runs the whole suite, or only
    options for `pytest`. Exits with 0 whatever is found.
    """
    from triage.local.diagnose import experiments
    from triage.local.diagnose.failed_job import FailedJob
    from triage.render.diagnose import render_flake_report
    from triage.render.listing import to_json

    if not test.strip():
        raise CommandError("TEST is empty")
    if not command or command[0].startswith("-"):
        command = ["pytest", *command]
    job = FailedJob()
    if log:
        job = _job_in_files(str(log), test)
    elif db:
        job = _job_in_history(db, repo, test)
    # pytest has a session of its own, so it would outlive a signal that ended this process at once.
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handlers = {each: signal.signal(each, signal.default_int_handler) for each in endings}
    try:
        with progress_bar(budget) as progress:
            report = experiments.diagnose(test, job, command, budget, progress)
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
    print(to_json(report) if as_json else render_flake_report(report))
    sys.exit(130 if report.stopped == "interrupt" else 0)


def _job_in_files(path: str, test: str) -> FailedJob:
    """Return the first job at the path in which the test failed, or else the first job."""
    from triage.core.failure import InputError
    from triage.inputs import open_source
    from triage.local.diagnose.failed_job import read_failed_job

    try:
        with open_source(path) as job_files:
            jobs = [read_failed_job(path, files) for files in job_files]
    except InputError as error:
        raise CommandError(f"{path}: {error}") from None
    return next((job for job in jobs if job.failure_of(test)), jobs[0])


def _job_in_history(db: str, repo: str | None, test: str) -> FailedJob:
    """Return the job of the test's latest failure. Seeds and packages outlive its stored files."""
    from triage.cli.load import only_repository
    from triage.local.diagnose.failed_job import FailedJob, read_failed_job
    from triage.store import inputs, jobs, repositories
    from triage.store.database import Database
    from triage.store.failure_search import FailureQueries, failed_tests_matching

    with Database(db) as database, database.reading() as connection:
        repository = only_repository(repositories.find(connection, repo))
        found = [
            failure
            for name in failed_tests_matching(connection, repository, test)
            for failure in FailureQueries.of_test(connection, repository, name).latest(1)
        ]
        if not found:
            print_error(f"the database has no failure of {test}, so its seeds are not known")
            return FailedJob()
        job_id = max(found, key=lambda each: each.time).job_id
        stored, packed = jobs.load(connection, job_id), inputs.load(connection, job_id)
    job = read_failed_job(db, inputs.unpack(packed)) if packed else FailedJob()
    job.failures += [each for each in stored.result.job.failures if each.test]
    job.packages = stored.packages
    return job
