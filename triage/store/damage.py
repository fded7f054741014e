"""Checks a SQLite file that has come from elsewhere, before it is opened as the database."""

import sqlite3
from contextlib import closing
from pathlib import Path

from triage.store.database import VERSION_TABLE


def damage_in(file: Path) -> str | None:
    """Return what is wrong with the file, or None if it is a whole database of triage's."""
    # An immutable file needs no lock and no journal, so an error can only be about its content.
    uri = f"{file.absolute().as_uri()}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            [finding] = connection.execute("PRAGMA integrity_check(1)").fetchone()
            version = connection.execute(f"SELECT * FROM {VERSION_TABLE}").fetchone()
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        return str(error)
    if finding != "ok":
        return " ".join(finding.split())
    return None if version else "it has no schema version"
