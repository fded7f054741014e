"""Fetch a log or an artifact from its signed URL, with no credentials of ours."""

from __future__ import annotations

import time
from email.message import Message
from pathlib import Path
from urllib.parse import urlsplit

import requests

from triage.core.failure import InputError
from triage.github.errors import GitHubError

_CHUNK = 1 << 20
_SILENCE_SECONDS, _DEADLINE_SECONDS = 30, 900


def download(url: str, folder: Path, name: str, most_bytes: int) -> Path:
    """A raw artifact keeps the name that it was uploaded with, since readers go by it."""
    host, deadline = urlsplit(url).hostname, time.monotonic() + _DEADLINE_SECONDS
    try:
        # An `auth` that adds nothing also keeps requests from looking in ~/.netrc.
        with requests.get(url, stream=True, timeout=_SILENCE_SECONDS, auth=lambda r: r) as response:
            if (status := response.status_code) != 200:
                # A signature lasts a minute, and the next try gets a new one.
                raise GitHubError(f"{host} answered {status}", status if status == 404 else 502)
            path, size = folder / (_given_name(response) or name), 0
            with path.open("wb") as file:
                for chunk in response.iter_content(_CHUNK):
                    if (size := size + file.write(chunk)) > most_bytes:
                        raise InputError(f"larger than {most_bytes >> 20:,} MB")
                    if time.monotonic() > deadline:
                        raise GitHubError(f"the download from {host} is too slow")
    except requests.RequestException as error:
        raise GitHubError(f"the download from {host} failed ({type(error).__name__})") from None
    return path


def _given_name(response: requests.Response) -> str:
    header = Message()
    header["content-disposition"] = response.headers.get("content-disposition", "")
    name = (header.get_filename() or "")[-100:]
    return "".join(c if c.isascii() and (c.isalnum() or c in "-.") else "_" for c in name).strip(
        "."
    )
