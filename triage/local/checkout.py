"""The git checkout that a command runs in: its root, and the repositories that its remotes name."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

# The forms https://HOST/OWNER/NAME, ssh://git@HOST/OWNER/NAME and git@HOST:OWNER/NAME.
_REMOTE_URL = re.compile(
    r"(?:(?P<web>https?://)(?:[^/]*@)?(?P<site>[\w.:-]+)/"
    r"|(?:ssh|git|git\+ssh)://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?/"
    r"|(?:[^/:]*@)?(?P<short_host>[\w.-]{2,}):/?)"
    r"(?P<repo>[\w.-]{1,100}/[\w.-]{1,100}?)(?:\.git)?/?",
    re.ASCII,
)
# In the clone of a fork, pull requests and their runs belong to `upstream`.
_PREFERRED = ("upstream", "origin")


class Remote(NamedTuple):
    site: str
    """The website that hosts it, such as https://github.com."""
    repo: str


def checkout_root() -> Path:
    """Return the root of the checkout or, outside git, the current folder."""
    here = Path.cwd()
    return next((each for each in (here, *here.parents) if (each / ".git").exists()), here)


def remotes() -> list[Remote]:
    """Return the remotes of the form OWNER/NAME: `upstream`, `origin`, and then the others."""
    try:
        listed = subprocess.run(["git", "remote", "-v"], capture_output=True, check=False).stdout
    except OSError:
        return []
    urls = dict(re.findall(r"(?m)^(\S+)\t(\S+) \(fetch\)", listed.decode(errors="replace")))
    names = dict.fromkeys([*(name for name in _PREFERRED if name in urls), *urls])
    return [remote for name in names if (remote := parse_remote(urls[name]))]


def parse_remote(url: str) -> Remote | None:
    if not (match := _REMOTE_URL.fullmatch(url)):
        return None
    if match["web"]:
        return Remote(match["web"] + match["site"], match["repo"])
    # GitHub also serves SSH at ssh.github.com, for networks that block port 22.
    host = (match["host"] or match["short_host"]).removeprefix("ssh.")
    return Remote(f"https://{host}", match["repo"])
