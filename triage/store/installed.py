"""The App's installations, and the repositories that it is installed on."""

from dataclasses import dataclass, fields
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from triage.core.context import Repository
from triage.store import repositories, schema
from triage.store.app_schema import installations, installed, writes
from triage.store.database import insert_or_update


@dataclass(frozen=True, slots=True)
class InstalledRepo:
    repo_id: int
    github_id: int
    installation: int
    full_name: str
    live_since: datetime
    """When the App was installed. Earlier runs are loaded as history, and get no comments."""
    configured: datetime | None
    """When the settings were last read from GitHub."""
    settings: str
    """The last `.github/triage.yml` that was valid."""
    settings_error: str | None
    """What is wrong with the current settings file."""
    has_history: bool
    """Whether the runs from before the installation have all been loaded."""
    swept: datetime | None
    """When GitHub was last asked for runs whose events were lost."""
    issues_listed: datetime | None
    """When the bot's issues were last listed on GitHub."""
    trained: datetime | None
    """When training a model was last attempted."""


def all_repos(connection: Connection) -> list[InstalledRepo]:
    return _select(connection)


def get(connection: Connection, repo_id: int) -> InstalledRepo | None:
    return next(iter(_select(connection, installed.c.repo_id == repo_id)), None)


def by_github_id(connection: Connection, github_id: int) -> InstalledRepo | None:
    return next(iter(_select(connection, installed.c.github_id == github_id)), None)


def of_installation(connection: Connection, installation: int) -> list[InstalledRepo]:
    return _select(connection, installed.c.installation == installation)


def _select(connection: Connection, *conditions: ColumnElement[bool]) -> list[InstalledRepo]:
    query = select(*(installed.c[field.name] for field in fields(InstalledRepo)))
    return [InstalledRepo(*row) for row in connection.execute(query.where(*conditions))]


def save(
    connection: Connection, github_id: int, installation: int, full_name: str, live_since: datetime
) -> InstalledRepo:
    """Add the repository, or record that it was renamed or transferred, and return it."""
    known = by_github_id(connection, github_id)
    if known and (known.installation, known.full_name) == (installation, full_name):
        return known
    is_taken = any(each.name == full_name.lower() for each in repositories.find(connection, None))
    if known and not is_taken:
        _rename(connection, known.repo_id, full_name.lower())
    named = repositories.lock(connection, full_name)
    name_holder = get(connection, named.id)
    is_renamed = known is not None and known.repo_id != named.id
    # On GitHub a name can pass to another repository. The data stored under the name must neither
    # pass with it nor be lost, so it is kept under a placeholder until its new name is known.
    if is_renamed or (name_holder and name_holder.github_id != github_id):
        placeholder = f"{named.name}-displaced-{named.id}"
        _rename(connection, named.id, placeholder)
        change(connection, named.id, full_name=placeholder)
    if known:
        _rename(connection, known.repo_id, named.name)
        change(connection, known.repo_id, installation=installation, full_name=full_name)
    # Another worker may have added the repository while this one waited for the lock.
    elif not (name_holder and name_holder.github_id == github_id):
        repo_id = repositories.lock(connection, full_name).id
        ids = {"repo_id": repo_id, "github_id": github_id, "installation": installation}
        new = insert(installed).values(**ids, full_name=full_name, live_since=live_since)
        connection.execute(new.values(has_history=False, settings="", codeowners=""))
    return _select(connection, installed.c.github_id == github_id)[0]


def _rename(connection: Connection, repo_id: int, name: str) -> None:
    table = schema.repositories
    connection.execute(update(table).where(table.c.id == repo_id), {"name": name})


def change(connection: Connection, repo_id: int, **values: object) -> None:
    connection.execute(update(installed).where(installed.c.repo_id == repo_id).values(**values))


def codeowners(connection: Connection, repo: Repository) -> str:
    query = select(installed.c.codeowners).where(installed.c.repo_id == repo.id)
    return connection.scalar(query) or ""


def quarantine(connection: Connection, repo: Repository) -> str:
    """Return the text of the default branch's quarantine file, valid or not."""
    query = select(installed.c.quarantine).where(installed.c.repo_id == repo.id)
    return connection.scalar(query) or ""


def model(connection: Connection, repo: Repository) -> bytes | None:
    query = select(installed.c.model).where(installed.c.repo_id == repo.id)
    found: bytes | None = connection.scalar(query)
    return found


def delete_repo(connection: Connection, installed_repo: InstalledRepo) -> None:
    """Delete everything that is stored about the repository."""
    repo = repositories.get(connection, installed_repo.repo_id)
    repositories.delete_all_data(connection, repositories.lock_existing(connection, repo))


def delete_installation(connection: Connection, installation: int) -> None:
    for repo in of_installation(connection, installation):
        delete_repo(connection, repo)
    connection.execute(delete(installations).where(installations.c.id == installation))
    connection.execute(delete(writes).where(writes.c.installation == installation))


def pause_installation(
    connection: Connection, installation: int, until: datetime, seconds: int = 0
) -> None:
    """Keep the installation's tasks from starting before that time."""
    row = {"id": installation, "paused_until": until, "pause_seconds": seconds}
    insert_or_update(connection, installations, row)


def save_requests_left(connection: Connection, installation: int, requests: int) -> None:
    insert_or_update(connection, installations, {"id": installation, "budget": requests})
