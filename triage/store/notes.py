"""Small values that the bot keeps about a repository, and that no query needs as a column."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, select

from triage.store.app_schema import completed_actions
from triage.store.database import insert_or_update

Name = Literal[
    # GitHub's time of the last push when the settings were last checked.
    "last push",
    # For `triage run`: its token's account, and a hash by which it knows that token again.
    "token login",
    "token hash",
    # When `triage run` last found that no other bot account posts in the repository.
    "no other bot",
    # The size that `triage run` keeps the database under, or 0.
    "max megabytes",
]


def get(connection: Connection, repo_id: int, name: Name) -> Any:
    query = select(completed_actions.c.facts).filter_by(repo_id=repo_id, key=name)
    return connection.scalar(query)


def save(connection: Connection, repo_id: int, name: Name, value: object) -> None:
    row = {"repo_id": repo_id, "key": name, "facts": value}
    insert_or_update(connection, completed_actions, row)


def get_time(connection: Connection, repo_id: int, name: Name) -> datetime | None:
    text = get(connection, repo_id, name)
    return datetime.fromisoformat(text) if text else None


def save_time(connection: Connection, repo_id: int, name: Name, time: datetime | None) -> None:
    save(connection, repo_id, name, time.isoformat() if time else None)
