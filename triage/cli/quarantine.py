"""`triage quarantine`: list the flaky tests in a form that a test runner can skip."""

from datetime import UTC, datetime

import click

from triage.cli import options
from triage.cli.load import only_repository, refreshed_history
from triage.cli.output import print_error


@click.command(short_help="List the tests that are proven flaky, for a test runner to skip.")
@options.db
@options.one_repo
@options.output_format(
    type=click.Choice(["json", "pytest", "gtest"]),
    default="json",
    help="pytest: a file for `pytest @FILE`. gtest: a value for --gtest_filter.",
)
@options.as_json
@options.until(help="As of this time. [default: now]")
def quarantine(
    db: str, repo: str | None, output_format: str, as_json: bool, until: datetime | None
) -> None:
    """List the tests that failed in the same way, then passed, on two commits in 30 days.

    A skipped test catches no bugs. To keep running it, and fail only when it fails in a new way,
    use `triage classify --db DB --fail-on real` instead.
    """
    from triage.history.cache import HistoryCache
    from triage.history.quarantine import longer_names, proven_flaky_tests
    from triage.render.quarantine import gtest_filter, pytest_arguments, quarantine_json

    until = until or datetime.now(UTC)
    with refreshed_history(db, repo) as (connection, repos):
        history = HistoryCache(connection, only_repository(repos))
        flakes = proven_flaky_tests(history, until)
        tests = [each.test for each in flakes]
        if as_json or output_format == "json":
            print(quarantine_json(history.repo.name, flakes))
        elif output_format == "gtest":
            print(gtest_filter(tests))
        elif tests:
            arguments, warnings = pytest_arguments(tests, longer_names(history, tests, until))
            for argument in arguments:
                print(argument)
            for warning in warnings:
                print_error(warning)
