"""Fetches a repository's settings and CODEOWNERS.

They are read from the default branch only, so that a pull request cannot change how it is judged.
"""

from dataclasses import dataclass

from triage.core.failure import InputError
from triage.core.safe_text import safe_line
from triage.core.settings import SETTINGS_PATH, parse_settings
from triage.core.text import decode_text
from triage.github.api import GitHubError, RateLimitError
from triage.github.repository import FileTooLargeError, RepositoryClient

# In the order in which GitHub looks for them.
_CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
SETTINGS_FILES = (SETTINGS_PATH, *_CODEOWNERS_PATHS)


@dataclass(frozen=True, slots=True)
class FetchedSettings:
    default_branch: str
    settings: str
    """The text of the settings file, or the last valid text if the file is invalid."""
    error: str | None
    """Why the file is invalid."""


def fetch_settings(client: RepositoryClient, last_valid: str = "") -> FetchedSettings:
    branch = client.default_branch()
    try:
        text = decode_text(client.file(SETTINGS_PATH) or b"")
        parse_settings(text)
    except (GitHubError, RateLimitError):
        raise
    except InputError as error:
        return FetchedSettings(branch, last_valid, safe_line(str(error), 2000))
    return FetchedSettings(branch, text, None)


def fetch_codeowners(client: RepositoryClient) -> str:
    try:
        content = next(filter(None, map(client.file, _CODEOWNERS_PATHS)), b"")
    except FileTooLargeError:
        return ""
    # PostgreSQL cannot store NUL in text.
    return decode_text(content).replace("\0", "")
