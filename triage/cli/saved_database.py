"""Fetches the database that the action keeps as an artifact, for the action and for `triage sync`.

Any run can upload an artifact under any name, even that of a fork's branch called `main`. So one
counts only if the action's own workflow stored it, running the default branch's code.
"""

import errno
import shutil
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from triage.core.actions import Artifact
from triage.github.api import GoneError
from triage.github.artifacts import Upload, uploads_named
from triage.github.repository import RepositoryClient
from triage.store.damage import damage_in

# action.yml uploads the file under these names.
ARTIFACT_NAME, FILE_NAME = "ci-triage-database", "triage.db"
# The events on which no pull request's code runs. A push can be that of a tag named like a branch.
TRUSTED_EVENTS = ("workflow_run", "schedule", "issue_comment", "workflow_dispatch")
_MAX_BYTES = 2 << 30
# Each costs two requests to check and delete. Any others are left to later passes.
_MAX_OLDER_COPIES = 10
_MAX_IGNORED_TOLD = 20


@dataclass(slots=True)
class Fetched:
    artifact: Artifact | None = None
    """The copy that is now in the file, if any."""
    superseded: list[Artifact] = field(default_factory=list)
    """The workflow's damaged and older copies."""
    warnings: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """Why the newest artifacts of that name, if any, do not count."""


def fetch_database(
    client: RepositoryClient,
    workflow: str,
    default_branch: str,
    file: Path,
    damaged_folder: Path | None = None,
) -> Fetched:
    """Write the newest whole copy that the workflow has stored to `file`.

    Damaged downloads are moved to `damaged_folder`. An error that may pass is raised, since going
    on with an older copy or with none would lose history.
    """
    fetched = Fetched()
    copies = _own_copies(client, workflow, default_branch, fetched.ignored.append)
    for artifact in copies:
        with TemporaryDirectory(dir=file.parent) as folder:
            try:
                archive = client.download_artifact(artifact, Path(folder), _MAX_BYTES)
            except GoneError:
                fetched.warnings.append(f"{describe(artifact)} can no longer be downloaded")
                continue
            if not (damage := _unpack(archive, unpacked := Path(folder, "unpacked"))):
                (unpacked / FILE_NAME).replace(file)
                fetched.artifact = artifact
                break
            if damaged_folder:
                damaged_folder.mkdir(exist_ok=True)
                shutil.move(archive, damaged_folder / f"{artifact.id}.zip")
        fetched.warnings.append(f"{describe(artifact)} is damaged, and was set aside: {damage}")
        fetched.superseded.append(artifact)
    ignored_newer = min(len(fetched.ignored), _MAX_IGNORED_TOLD)
    fetched.superseded += islice(copies, _MAX_OLDER_COPIES)
    del fetched.ignored[ignored_newer:]
    return fetched


def describe(artifact: Artifact) -> str:
    return f"the database of {artifact.created:%Y-%m-%d %H:%M} UTC (artifact {artifact.id})"


def _own_copies(
    client: RepositoryClient, workflow: str, default_branch: str, on_ignored: Callable[[str], None]
) -> Iterator[Artifact]:
    for upload in uploads_named(client, ARTIFACT_NAME):
        if objection := _objection(client, upload, workflow, default_branch):
            on_ignored(f"artifact {upload.artifact.id} is ignored: its run {objection}")
        else:
            yield upload.artifact


def _objection(
    client: RepositoryClient, upload: Upload, workflow: str, default_branch: str
) -> str | None:
    """Return why the run that uploaded an artifact is not trusted, if it is not."""
    # The list has these two facts, so no number of forks' artifacts can use up the rate limit.
    if upload.is_from_fork:
        return "is a fork's"
    if upload.branch != default_branch:
        return f"is not on the branch {default_branch}"
    try:
        run = client.run(upload.run_id)
    except GoneError:
        return "has been deleted"
    if run.workflow != workflow:
        return f"is not one of {workflow}"
    return None if run.event in TRUSTED_EVENTS else f"was started by {run.event}"


def _unpack(archive: Path, folder: Path) -> str | None:
    """Extract the database into `folder`. Return what is wrong with it or its archive, if any."""
    try:
        with zipfile.ZipFile(archive) as zipped:
            zipped.extract(FILE_NAME, folder)
    except Exception as error:
        # zipfile meets damage with errors of many types, and OSError is among them.
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        return f"its archive cannot be read ({error})"
    return damage_in(folder / FILE_NAME)
