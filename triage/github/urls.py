"""GitHub's URLs: those of its API, and those that people copy from a browser."""

import re
from dataclasses import dataclass
from itertools import accumulate
from urllib.parse import unquote, urlsplit

from triage.core.failure import InputError

PUBLIC_API = "https://api.github.com"
_LINK_PATH = re.compile(
    r"/(?P<repo>[\w.-]+/[\w.-]+)/(?:pull/(?P<pull>\d{1,9})(?:/.*)?"
    r"|actions/runs/(?P<run>\d{1,18})(?:/attempts/(?P<attempt>\d{1,4})|/job/(?P<job>\d{1,18}))?/?"
    r"|runs/(?P<check_run>\d{1,18})/?"
    r"|(?:commits?|tree)/(?P<ref>.+))",
    re.ASCII,
)
# Seven digits may be the start of a SHA, and no repository has a million pull requests.
_PULL_NUMBER = re.compile(r"#([1-9][0-9]{0,8})|([1-9][0-9]{0,5})")
# What git does not allow in the name of a branch.
_NOT_A_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|^[./]|/[./]|^$|^.{256}")
_MAX_PARTS_OF_BRANCH = 6


@dataclass(frozen=True, slots=True)
class GitHubLink:
    """The parts of the URL of a pull request, a workflow run, a job, a branch or a commit."""

    api_url: str
    repo: str
    pull: int | None = None
    run: int | None = None
    attempt: int | None = None
    job: int | None = None
    refs: tuple[str, ...] = ()
    """What the branch, tag or commit may be. In /tree/a/b, `b` may also be a folder."""


def is_link(text: str) -> bool:
    """Return whether the text is meant as a URL, and not as a number or the name of a branch."""
    host, _, path = text.strip().partition("/")
    has_known_path = "." in host and _LINK_PATH.fullmatch(re.split("[?#]", f"/{path}")[0])
    return "://" in text or host.endswith("github.com") or bool(has_known_path)


def link_in_repository(api_url: str, repo: str, text: str) -> GitHubLink:
    """Return the link for a pull request's number, a branch, a tag or a commit."""
    if number := _PULL_NUMBER.fullmatch(text := text.strip()):
        return GitHubLink(api_url, repo, pull=int(number[1] or number[2]))
    if _NOT_A_REF.search(text):
        raise InputError(f"{text!r} is not a URL, a pull request's number, a branch or a commit")
    return GitHubLink(api_url, repo, refs=(text.removeprefix("refs/heads/"),))


def parse_link(text: str) -> GitHubLink:
    try:
        url = urlsplit(text.strip() if "://" in text else f"https://{text.strip()}")
    except ValueError:
        url = urlsplit("")
    match = _LINK_PATH.fullmatch(url.path)
    parts = (
        unquote(match["ref"]).split("/")[:_MAX_PARTS_OF_BRANCH] if match and match["ref"] else []
    )
    refs = tuple(ref for ref in accumulate(parts, "{}/{}".format) if not _NOT_A_REF.search(ref))
    if not match or url.scheme not in ("http", "https") or (parts and not refs):
        raise InputError(
            f"{text} is not the address of a run, a job, a pull request, a branch or a commit, "
            "such as https://github.com/OWNER/NAME/pull/123"
        )
    pull, run, attempt, job, check_run = (int(n) if n else None for n in match.groups()[1:6])
    # A job is a check run with the same id.
    job = job or check_run
    return GitHubLink(api_url_of_site(url.geturl()), match["repo"], pull, run, attempt, job, refs)


def api_url_of_site(address: str) -> str:
    """Return the URL of the API that belongs to the website of this address."""
    url = urlsplit(address)
    if url.hostname in ("github.com", "www.github.com"):
        return PUBLIC_API
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}/api/v3"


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
