"""`triage init`: write the workflow that runs the whole bot, with no server."""

import json
import re
import subprocess
from importlib import metadata, resources
from pathlib import Path
from urllib.parse import urlsplit

import click

from triage.cli import options
from triage.cli.output import CommandError
from triage.local.checkout import checkout_root, parse_remote

_PLACEHOLDER = "your-org/ci-triage@main"
_ACTION = re.compile(r"[\w.-]+/[\w./-]+@[\w./+-]+", re.ASCII)
_ARCHIVE = re.compile(r"(.+?)/archive/(?:refs/(?:heads|tags)/)?(.+)\.(?:zip|tar\.gz)")


def _parse_action(text: str) -> str:
    if not _ACTION.fullmatch(text.strip()):
        raise click.BadParameter(f"{text!r} is not of the form OWNER/REPO@REF")
    return text.strip()


@click.command()
@click.option(
    "--action",
    type=_parse_action,
    metavar="OWNER/REPO@REF",
    help="Where GitHub finds ci-triage.  [default: where this copy was installed from]",
)
def init(action: str | None) -> None:
    """Write .github/workflows/triage.yml in the Git repository that holds this folder, or else in
    this folder. Nothing is overwritten, and nothing is sent to GitHub."""
    file = checkout_root() / options.WORKFLOW_FILE
    for existing in (file, file.with_suffix(".yaml")):
        if existing.exists() or existing.is_symlink():
            raise CommandError(f"{existing} already exists; move it away to get a new one")
    action = action or _installed_from()
    template = resources.files("triage.cli").joinpath("workflow.yml").read_text(encoding="utf-8")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8", newline="\n") as stream:
            stream.write(template.replace(_PLACEHOLDER, action or _PLACEHOLDER))
    except OSError as error:
        raise CommandError(f"cannot write {file}: {error.strerror}") from None
    print(f"Wrote {file}" + (f", which uses {action}." if action else "."))
    if not action:
        print(f"Replace {_PLACEHOLDER} in it with the repository and commit of your ci-triage.")
    print("Commit it to the default branch. It starts after the next workflow run.")


def _installed_from() -> str | None:
    """Return OWNER/REPO@REF, if pip installed this copy from GitHub or from a clone of it."""
    from urllib.request import url2pathname  # Slow to load, and `triage --help` loads this file.

    try:
        source = json.loads(metadata.distribution("ci-triage").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    url, ref = source.get("url", ""), source.get("vcs_info", {}).get("commit_id")
    if "dir_info" in source:
        url, ref = _remote_and_commit(Path(url2pathname(urlsplit(url).path)))
    elif archive := _ARCHIVE.fullmatch(url):
        url, ref = archive.groups()
    remote = parse_remote(url)
    if not (ref and remote and remote.site == "https://github.com") or "subdirectory" in source:
        return None
    action = f"{remote.repo}@{ref}"
    return action if _ACTION.fullmatch(action) else None


def _remote_and_commit(clone: Path) -> tuple[str, str | None]:
    """Return the URL of a clone's origin, and its commit if the origin has that."""

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(clone), *arguments]
        return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True).strip()

    try:
        # Without .git, the folder may be inside some other repository.
        if (clone / ".git").exists() and git("branch", "-r", "--contains", "HEAD", "origin/*"):
            return git("config", "remote.origin.url"), git("rev-parse", "HEAD")
    except (OSError, subprocess.CalledProcessError):
        pass
    return "", None
