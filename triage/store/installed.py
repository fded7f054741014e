"""The repositories that the App is installed on."""

from __future__ import annotations

from dataclasses import dataclass, fields
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from triage.core.context import Repository
from triage.store import repositories, schema
from triage.store.app_schema import installations, installed
from triage.store.database import put
from triage.store.rows import as_record


@dataclass(frozen=True, slots=True)
class Installed:
    repo_id: int
    github_id: int
    installation: int
    full_name: str
    live_since: datetime
    """Runs from before this are history, and nothing is posted about them one by one."""
    configured: datetime | None
    settings: str
    """The last `.github/triage.yml` that was valid."""
    settings_error: str | None
    has_history: bool
    swept: datetime | None
    issues_listed: datetime | None
    trained: datetime | None


def where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Installed]:
    query = select(*(installed.c[field.name] for field in fields(Installed))).where(*conditions)
    return [as_record(Installed, row) for row in connection.execute(query)]


def get(connection: Connection, repo_id: int) -> Installed | None:
    return next(iter(where(connection, installed.c.repo_id == repo_id)), None)


def by_github_id(connection: Connection, github_id: int) -> Installed | None:
    return next(iter(where(connection, installed.c.github_id == github_id)), None)


def of_installation(connection: Connection, installation: int) -> list[Installed]:
    return where(connection, installed.c.installation == installation)


def save(
    connection: Connection, github_id: int, installation: int, full_name: str, live_since: datetime
) -> None:
    """Add it, or follow its renaming or transfer."""
    known = by_github_id(connection, github_id)
    if known and (known.installation, known.full_name) == (installation, full_name):
        return
    is_taken = any(each.name == full_name.lower() for each in repositories.find(connection, None))
    if known and not is_taken:
        _rename(connection, known.repo_id, full_name.lower())
    named = repositories.lock(connection, full_name)
    holder = get(connection, named.id)
    is_renamed = known is not None and known.repo_id != named.id
    # A name can pass from one repository to another. Evidence never does, and none is lost.
    if is_renamed or (holder and holder.github_id != github_id):
        _rename(connection, named.id, aside := f"{named.name}-displaced-{named.id}")
        change(connection, named.id, full_name=aside)
    facts: dict[str, object] = {"installation": installation, "full_name": full_name}
    if known:
        _rename(connection, known.repo_id, named.name)
        change(connection, known.repo_id, **facts)
    elif not (holder and holder.github_id == github_id):
        facts |= {"github_id": github_id, "live_since": live_since, "has_history": False}
        facts |= {"repo_id": repositories.lock(connection, full_name).id}
        connection.execute(insert(installed), facts | {"settings": "", "codeowners": ""})


def _rename(connection: Connection, repo_id: int, name: str) -> None:
    table = schema.repositories
    connection.execute(update(table).where(table.c.id == repo_id), {"name": name})


def change(connection: Connection, repo_id: int, **values: object) -> None:
    connection.execute(update(installed).where(installed.c.repo_id == repo_id).values(**values))


def note_installation(connection: Connection, installation: int, **values: object) -> None:
    put(connection, installations, {"id": installation, **values})


def forget_installation(connection: Connection, installation: int) -> None:
    for each in of_installation(connection, installation):
        forget(connection, each)
    connection.execute(delete(installations).where(installations.c.id == installation))


def forget(connection: Connection, home: Installed) -> None:
    repo = repositories.get(connection, home.repo_id)
    repositories.forget(connection, repositories.hold(connection, repo))


def codeowners(connection: Connection, repo: Repository) -> str:
    query = select(installed.c.codeowners).where(installed.c.repo_id == repo.id)
    return connection.scalar(query) or ""


def model(connection: Connection, repo: Repository) -> bytes | None:
    query = select(installed.c.model).where(installed.c.repo_id == repo.id)
    found: bytes | None = connection.scalar(query)
    return found
