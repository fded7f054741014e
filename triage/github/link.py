"""The address of a run, a job or a pull request, as a browser shows it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from triage.core.failure import InputError
from triage.github.api import PUBLIC_API

_PATH = re.compile(
    r"/(?P<repo>[\w.-]+/[\w.-]+)/(?:pull/(?P<pull>\d{1,9})(?:/.*)?"
    r"|actions/runs/(?P<run>\d{1,18})(?:/attempts/(?P<attempt>\d{1,4})|/job/(?P<job>\d{1,18}))?/?"
    r"|runs/(?P<check>\d{1,18})/?)",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class GitHubLink:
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
    if not (found := _PATH.fullmatch(url.path)) or url.scheme not in ("http", "https"):
        raise InputError(
            f"{text} is not the address of a run, a job or a pull request, "
            "such as https://github.com/OWNER/NAME/pull/123"
        )
    api_url = f"{url.scheme}://{url.netloc.rpartition('@')[2]}/api/v3"
    if url.hostname in ("github.com", "www.github.com"):
        api_url = PUBLIC_API
    pull, run, attempt, job, check = (int(each) if each else None for each in found.groups()[1:])
    return GitHubLink(api_url, found["repo"], pull, run, attempt, job or check)
