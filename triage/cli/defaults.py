"""Find the database and the repository that a command is about, when no option names them."""

import os
import re
from pathlib import Path

from triage.cli.output import CommandError

_DATABASE_FILE = "triage.db"
# A URL, or a Windows share such as \\host\folder.
_NOT_LOCAL = re.compile(r"^[/\\]{2}|://")


def find_database() -> str | None:
    """Return TRIAGE_DB, or else the database of the current folder or of the checkout's root.

    A folder's database is the one that its triage.env names, or else its triage.db.
    """
    from triage.local.checkout import checkout_root

    if named := os.environ.get("TRIAGE_DB"):
        return named
    for folder in dict.fromkeys([Path.cwd(), checkout_root()]):
        if named := _database_in_env_file(folder / "triage.env"):
            return named
        if (folder / _DATABASE_FILE).exists():
            return str(folder / _DATABASE_FILE)
    return None


def default_database() -> str:
    """Return the database of `find_database`, or else the place for a new one."""
    from triage.local.checkout import checkout_root

    return find_database() or str(checkout_root() / _DATABASE_FILE)


def local_repositories() -> list[str]:
    """Return the repository of the workflow that this runs in, or else those of the git remotes."""
    from triage.local.checkout import remotes

    if not (name := os.environ.get("GITHUB_REPOSITORY", "").strip()):
        return [remote.repo for remote in remotes()]
    if not re.fullmatch(r"[\w.-]{1,100}/[\w.-]{1,100}", name, re.ASCII):
        raise CommandError(f"GITHUB_REPOSITORY is {name!r}, which is not of the form OWNER/NAME")
    return [name]


def default_repository(how_to_give: str = "--repo OWNER/NAME") -> str:
    if not (names := local_repositories()):
        raise CommandError(f"give {how_to_give}: no git remote here names a repository")
    return names[0]


def _database_in_env_file(file: Path) -> str | None:
    """Return the path in the file's TRIAGE_DB.

    The file may have come with a checkout. So no other variable is read, and a URL is refused: it
    could send logs to anybody's server.
    """
    if not file.is_file():
        return None
    from triage.core.env_file import check_encodable, read_env_file

    if not (value := read_env_file(file).get("TRIAGE_DB", "").strip()):
        return None
    if _NOT_LOCAL.search(value) or "\0" in value:
        raise CommandError(
            f"TRIAGE_DB in {file} is not a local path. A checkout could have planted that file, "
            "so give the database with --db, or set TRIAGE_DB in the environment"
        )
    check_encodable(file, "TRIAGE_DB", value)
    return str(file.parent / os.path.expanduser(value))  # noqa: PTH111 - Path's raises for ~nobody.
