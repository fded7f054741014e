"""A repository's settings and owners, read from its default branch only."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from triage.analysis.pipeline import Classifier
from triage.bot.sync.collect import Collector
from triage.core.failure import InputError
from triage.core.safe_text import safe_line
from triage.core.settings import PATH, decoded, parse_settings
from triage.github.errors import FileTooLargeError, GitHubError, RateLimitError
from triage.github.remote import Remote
from triage.store import repositories
from triage.store.database import Database

_CODEOWNERS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
SETTINGS_FILES = (PATH, *_CODEOWNERS)


@dataclass(frozen=True, slots=True)
class Configuration:
    default_branch: str
    settings: str
    error: str | None
    """Why the file cannot be used. `settings` then holds the last good one."""


def read_configuration(remote: Remote, last_good: str = "") -> Configuration:
    branch = remote.default_branch()
    try:
        text = decoded(remote.file(PATH) or b"")
        parse_settings(text)
    except (GitHubError, RateLimitError):
        raise
    except InputError as error:
        return Configuration(branch, last_good, safe_line(str(error), 2000))
    return Configuration(branch, text, None)


def collector_for(remote: Remote, database: Database, warn: Callable[[str], None]) -> Collector:
    """For a command, which has no last good settings but the defaults."""
    found = read_configuration(remote)
    if found.error:
        warn(f"using the default settings, because of {found.error}")
    settings = parse_settings(found.settings)
    with database.writing() as connection:
        repo = repositories.lock(connection, remote.name)
        repo = repositories.set_branches(connection, repo, found.default_branch, settings.watch)
    return Collector(remote, database, repo, settings, Classifier(settings.rule_book))


def read_codeowners(remote: Remote) -> str:
    try:
        content = next(filter(None, map(remote.file, _CODEOWNERS)), b"")
    except FileTooLargeError:
        return ""
    return content.decode(errors="replace").replace("\0", "")
