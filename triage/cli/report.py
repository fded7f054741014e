"""The `triage report` command, which writes the weekly report."""

import sys
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from triage.cli import options
from triage.cli.load import only_repository
from triage.cli.output import CommandError, status_line
from triage.core.text import decode_text

_FORMAT_BY_SUFFIX = {".md": "markdown", ".html": "html", ".json": "json", ".csv": "csv"}
# GitHub ignores a CODEOWNERS file that is larger than this.
_MAX_CODEOWNERS_BYTES = 3 << 20


def _parse_zone(name: str) -> tzinfo:
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise click.BadParameter(f"{name!r} is not a time zone such as Europe/Paris") from None


@click.command()
@options.db
@options.one_repo
@options.until(type=str, help="The end of the week; a bare date is included. [default: now]")
@click.option(
    "--timezone",
    "zone",
    type=_parse_zone,
    metavar="ZONE",
    default="UTC",
    help="Where days begin, and the zone of an --until that names none.",
)
@options.output_format(
    type=click.Choice(list(_FORMAT_BY_SUFFIX.values())),
    help="[default: by the ending of --out, or else markdown]",
)
@options.file("--out", help="Write here, and not to standard output.")
@options.file(
    "--codeowners", help="A CODEOWNERS file, in place of the one that the App has stored."
)
def report(
    db: str,
    repo: str | None,
    until: str | None,
    zone: tzinfo,
    output_format: str | None,
    out: Path | None,
    codeowners: Path | None,
) -> None:
    """Report on a week against the one before: flaky tests by cost, broken tests, infra by cause
    and sick runners."""
    from triage.history.refresh import refresh_verdicts
    from triage.local.quarantine_file import quarantine_path, read_text
    from triage.render.report import render_report
    from triage.store.database import Database
    from triage.views.weekly.build import weekly_report

    end = datetime.now(UTC) if until is None else _parse_until(until, zone)
    owners = _read_codeowners(codeowners) if codeowners else None
    # Outside a checkout with a quarantine file, the App's copy is used.
    quarantine = read_text(quarantine_path()) or None
    with Database(db) as database, status_line() as update:
        if out and out.exists() and database.is_sqlite and out.samefile(database.label):
            raise CommandError(f"--out {out} is the database")
        repos = refresh_verdicts(database, repo, lambda n: update(f"Revised {n:,} jobs"))
        weekly = weekly_report(database, only_repository(repos).name, end, zone, owners, quarantine)
    by_suffix = _FORMAT_BY_SUFFIX.get(out.suffix.lower()) if out else None
    # Write bytes: the HTML declares UTF-8, which may not be the encoding of standard output.
    data = render_report(weekly, output_format or by_suffix or "markdown").encode()
    if not out:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    try:
        out.write_bytes(data)
    except OSError as error:
        raise CommandError(f"cannot write the report to {out}: {error.strerror}") from None


def _parse_until(text: str, zone: tzinfo) -> datetime:
    """Return the time that --until names. A date without a time means the end of that day."""
    try:
        if len(text) <= len("2026-03-01"):
            return datetime.combine(date.fromisoformat(text) + timedelta(days=1), time(), zone)
        moment = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        message = f"{text!r} is not a time such as 2026-03-01 or 2026-03-01T12:00:00Z"
        raise click.BadParameter(message, param_hint="--until") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _read_codeowners(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            data = stream.read(_MAX_CODEOWNERS_BYTES + 1)
    except OSError as error:
        raise CommandError(f"cannot read the owners in {file}: {error.strerror}") from None
    if len(data) > _MAX_CODEOWNERS_BYTES:
        raise CommandError(f"{file} is over 3 MB, too large for a CODEOWNERS file")
    return decode_text(data)
