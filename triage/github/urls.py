"""GitHub's URLs: those of its API, and those that people copy from a browser."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from triage.core.failure import InputError

PUBLIC_API = "https://api.github.com"
_LINK_PATH = re.compile(
    r"/(?P<repo>[\w.-]+/[\w.-]+)/(?:pull/(?P<pull>\d{1,9})(?:/.*)?"
    r"|actions/runs/(?P<run>\d{1,18})(?:/attempts/(?P<attempt>\d{1,4})|/job/(?P<job>\d{1,18}))?/?"
    r"|runs/(?P<check_run>\d{1,18})/?)",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class GitHubLink:
    """The parts of the URL of a pull request, a workflow run or a job."""

    api_url: str
    repo: str
    pull: int | None
    run: int | None
    attempt: int | None
    job: int | None


def parse_link(text: str) -> GitHubLink:
    try:
        url = urlsplit(text.strip() if "://" in text else f"https://{text.strip()}")
    except ValueError:
        url = urlsplit("")
    match = _LINK_PATH.fullmatch(url.path)
    if not match or url.scheme not in ("http", "https"):
        raise InputError(
            f"{text} is not the address of a run, a job or a pull request, "
            "such as https://github.com/OWNER/NAME/pull/123"
        )
    api_url = f"{url.scheme}://{url.netloc.rpartition('@')[2]}/api/v3"
    if url.hostname in ("github.com", "www.github.com"):
        api_url = PUBLIC_API
    pull, run, attempt, job, check_run = (int(n) if n else None for n in match.groups()[1:])
    # A job is a check run with the same id.
    return GitHubLink(api_url, match["repo"], pull, run, attempt, job or check_run)


def parse_api_url(url: str) -> str:
    """Validate a configured API URL, and return it without a trailing slash."""
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", url):
        raise InputError(f"GitHub's URL must be such as https://HOST/api/v3, not {url}")
    return PUBLIC_API if url.rstrip("/") == "https://github.com" else url.rstrip("/")


def is_enterprise_server(api_url: str) -> bool:
    return not (urlsplit(api_url).hostname or "").startswith("api.")


def web_url(api_url: str) -> str:
    """Return the URL of the website that belongs to this API."""
    if is_enterprise_server(api_url):
        return api_url.removesuffix("/api/v3")
    return api_url.replace("//api.", "//", 1)
