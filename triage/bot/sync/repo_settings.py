"""Fetches a repository's settings, quarantine file and CODEOWNERS.

Only the default branch's copies count, so that a pull request cannot change how it is judged.
"""

from dataclasses import dataclass

from classifiers.yaml_file import MAX_RULE_FILE_BYTES
from triage.analysis.quarantine import QUARANTINE_PATH
from triage.core.failure import InputError
from triage.core.safe_text import safe_line
from triage.core.settings import SETTINGS_PATH, parse_settings
from triage.core.text import decode_text
from triage.github.api import GitHubError, RateLimitError
from triage.github.repository import FileTooLargeError, RepositoryClient

# In the order in which GitHub looks for them.
_CODEOWNERS_PATHS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
SETTINGS_FILES = (SETTINGS_PATH, QUARANTINE_PATH, *_CODEOWNERS_PATHS)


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


def fetch_quarantine(client: RepositoryClient, sha: str | None = None) -> str:
    """Return the text of the quarantine file at a commit, or on the default branch."""
    try:
        # PostgreSQL cannot store NUL in text. YAML refuses this other control character too.
        return decode_text(client.file(QUARANTINE_PATH, sha) or b"").replace("\0", "\1")
    except FileTooLargeError:
        # GitHub does not send it, so this stands in for it, to be refused for its size.
        return " " * (MAX_RULE_FILE_BYTES + 1)


def fetch_codeowners(client: RepositoryClient) -> str:
    try:
        content = next(filter(None, map(client.file, _CODEOWNERS_PATHS)), b"")
    except FileTooLargeError:
        return ""
    # PostgreSQL cannot store NUL in text.
    return decode_text(content).replace("\0", "")
