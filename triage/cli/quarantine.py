"""`triage quarantine`."""

from __future__ import annotations

from datetime import UTC, datetime

import click

from triage.cli import options, values
from triage.cli.browse import settled
from triage.cli.output import complain


@click.command(short_help="Export the proven flakes, for a test runner to leave out.")
@options.db
@options.one_repo
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "pytest", "gtest"]),
    default="json",
    show_default=True,
    help="pytest: a file for `pytest @FILE`. gtest: a value for --gtest_filter.",
)
@options.as_json
@click.option(
    "--until", type=values.end_moment, metavar="ISO", help="As of this time. [default: now]"
)
def quarantine(db: str, repo: str | None, form: str, as_json: bool, until: datetime | None) -> None:
    """List the tests that failed in the same way, then passed, on two commits in 30 days.

    A test that is left out can catch no bug. `triage classify --db DB --fail-on real` lets it
    run, and fails only when it fails in a new way.
    """
    from triage.history.cache import HistoryCache
    from triage.history.quarantine import longer_names, proven_flaky_tests
    from triage.render.quarantine import gtest_filter, pytest_arguments, quarantine_json

    until = until or datetime.now(UTC)
    with settled(db, repo) as (connection, found):
        history_cache = HistoryCache(connection, options.the_repository(found))
        flaky = proven_flaky_tests(history_cache, until)
        tests = [each.test for each in flaky]
        if as_json or form == "json":
            export = quarantine_json(history_cache.repo.name, flaky)
        elif form == "pytest":
            export = pytest_arguments(
                tests, longer_names(history_cache, tests, until) if tests else {}
            )
        else:
            export = gtest_filter(tests)
    for line in export.lines:
        print(line)
    for test, why in export.left_out.items():
        complain(f"{test} is not listed: {why}")
