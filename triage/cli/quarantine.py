"""`triage quarantine`: edit the quarantine file, and list tests for a test runner to skip."""

from __future__ import annotations

from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING

import click

from triage.cli import options
from triage.cli.load import only_repository, refreshed_history
from triage.cli.output import CommandError, print_error

if TYPE_CHECKING:
    from triage.analysis.quarantine import Entry, KnownFailure
    from triage.history.known_failures import Suggestion

_DEFAULT_DAYS = 30


def _parse_day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a date such as 2026-03-01") from None


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[add|remove ...]",
)
@options.optional_db()
@options.one_repo
@options.output_format(
    type=click.Choice(["json", "pytest", "gtest"]),
    default="json",
    help="pytest: a file for `pytest @FILE`. gtest: a value for --gtest_filter.",
)
@options.as_json
@options.until(help="As of this time. [default: now]")
@click.pass_context
def quarantine(
    context: click.Context,
    db: str | None,
    repo: str | None,
    output_format: str,
    as_json: bool,
    until: datetime | None,
) -> None:
    """List the tests in .github/quarantine.yml, and those that failed in the same way, then
    passed, on two commits in 30 days.

    A skipped test catches no bugs, and never shows that it is fixed. `triage gate` keeps it
    running.
    """
    if subcommand := context.invoked_subcommand:
        sources = map(context.get_parameter_source, context.params)
        if click.core.ParameterSource.COMMANDLINE in sources:
            raise CommandError(f"give the options after `{subcommand}`")
        return
    from triage.history.cache import HistoryCache
    from triage.history.quarantine import longer_names, proven_flaky_tests
    from triage.local.quarantine_file import quarantine_path, read_quarantine
    from triage.render.quarantine import gtest_filter, pytest_arguments, quarantine_json

    until, path = until or datetime.now(UTC), quarantine_path()
    if not (db or path.exists()):
        raise CommandError(f"give --db or set TRIAGE_DB: there is no {path} to list")
    entries = [each for each in read_quarantine(path).entries if not each.has_expired(until.date())]
    tests, flakes, longer = sorted({each.test for each in entries}), [], {}
    is_for_pytest = output_format == "pytest" and not as_json
    if db:
        with refreshed_history(db, repo) as (connection, repos):
            history = HistoryCache(connection, only_repository(repos))
            repo, flakes = history.repo.name, proven_flaky_tests(history, until)
            tests = sorted({*tests, *(each.test for each in flakes)})
            if tests and is_for_pytest:
                longer = longer_names(history, tests, until)
    if is_for_pytest:
        arguments, warnings = pytest_arguments(tests, longer)
        if arguments and not db:
            warnings.append("pytest also deselects tests whose ids start with these; --db checks")
        for argument in arguments:
            print(argument)
        for warning in warnings:
            print_error(warning)
    elif as_json or output_format == "json":
        print(quarantine_json(repo, flakes, entries))
    else:
        print(gtest_filter(tests))


@quarantine.command(short_help="Add a test to .github/quarantine.yml, or renew its entry.")
@click.argument("test", required=False, type=options.parse_name)
@options.name("--reason", metavar="TEXT", help="Why it is quarantined. Needed with TEST.")
@options.name("--owner", help="Who is to fix it.")
@click.option(
    "--until",
    type=_parse_day,
    metavar="DATE",
    help=f"The entry's last day, in UTC. [default: in {_DEFAULT_DAYS} days]",
)
@options.flag("--suggested", help="Add the tests that history shows to be flaky or intermittent.")
@options.flag("--any-failure", help="Do not limit a new entry to the failures in the history.")
@options.optional_db()
@options.one_repo
def add(
    test: str | None,
    reason: str | None,
    owner: str | None,
    until: date | None,
    suggested: bool,
    any_failure: bool,
    db: str | None,
    repo: str | None,
) -> None:
    """Quarantine TEST, named as its runner prints it, so that `triage gate` lets it fail.

    With a database, the entry covers only the test's known failures.
    """
    from triage.analysis.quarantine import Entry
    from triage.local.quarantine_file import quarantine_path, read_quarantine, save_entries

    now, path = datetime.now(UTC), quarantine_path()
    until = until or now.date() + timedelta(days=_DEFAULT_DAYS)
    if bool(test) == suggested:
        raise CommandError("give either TEST or --suggested")
    if test and not reason:
        raise CommandError("say why with --reason")
    if suggested and not db:
        raise CommandError("--suggested needs --db")
    if until < now.date():
        raise CommandError(f"--until {until} is in the past")
    listed = read_quarantine(path)
    if test and reason:
        entry = Entry(test=test, reason=reason, owner=owner, until=until)
        old = [each for each in listed.entries if each.test == test]
        known = tuple(failure for each in old for failure in each.failures)
        if known and any_failure:
            raise CommandError(f"{test} has known failures: remove its entry first")
        if db and not any_failure:
            known += _known_failures(db, repo, now, entry)
        entries = [entry.model_copy(update={"failures": tuple(dict.fromkeys(known))})]
    else:
        # An entry that has expired is renewed only by name, as a decision about that test.
        entries = [
            Entry(
                test=each.test, reason=reason or each.reason, owner=owner, until=until
            ).model_copy(update={"failures": () if any_failure else each.failures})
            for each in _suggestions(db or "", repo, now)
            if not listed.naming(each.test)
        ]
    if not entries:
        print("Nothing to add: history shows no flaky or intermittent test without an entry.")
        return
    save_entries(path, entries)
    for entry in entries:
        print(f"Quarantined {entry.test} until {entry.until}.")
        for failure in entry.failures:
            print(f"  Covers: {failure.error}")
        if not entry.failures:
            why = "The last 30 days show no failure under this name" if db else "There is no --db"
            print(f"  {'The' if any_failure else f'{why}, so the'} entry covers any failure of it.")
    print(f"Commit {path}.")


@quarantine.command(short_help="Remove a test from .github/quarantine.yml.")
@click.argument("test", type=options.parse_name)
def remove(test: str) -> None:
    """Remove the entry of TEST, so that its failures count again."""
    from triage.local.quarantine_file import quarantine_path, read_quarantine, remove_entries

    path = quarantine_path()
    if not remove_entries(path, test):
        similar = read_quarantine(path).similar_to(test)
        hint = f"; it has one for {similar[0].test}" if similar else ""
        raise CommandError(f"{path} has no entry for {test}{hint}")
    print(f"Removed {test}. Commit {path}.")


def _known_failures(
    db: str, repo: str | None, now: datetime, entry: Entry
) -> tuple[KnownFailure, ...]:
    from triage.history.cache import HistoryCache
    from triage.history.known_failures import KnownFailures

    with refreshed_history(db, repo) as (connection, repos):
        known = KnownFailures(HistoryCache(connection, only_repository(repos)), now)
        failures = known.of_test(entry.names)
        if not failures and (whole := known.whole_name(entry.test)) and not entry.names(whole):
            raise CommandError(
                f"an entry needs the test's whole name. Did you mean {whole}? "
                "If not, add --any-failure"
            )
        return failures


def _suggestions(db: str, repo: str | None, now: datetime) -> list[Suggestion]:
    from triage.history.cache import HistoryCache
    from triage.history.known_failures import KnownFailures

    with refreshed_history(db, repo) as (connection, repos):
        return KnownFailures(HistoryCache(connection, only_repository(repos)), now).suggestions()
