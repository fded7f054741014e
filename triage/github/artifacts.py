"""Finds a repository's artifacts by name, whichever runs uploaded them, and deletes them."""

from contextlib import suppress
from dataclasses import dataclass

from github.Repository import Repository as PyGithubRepository

from triage.core.actions import Artifact
from triage.github.api import GoneError
from triage.github.payloads import as_sent, to_artifact
from triage.github.repository import RepositoryClient


@dataclass(frozen=True, slots=True)
class Upload:
    """An artifact, with what GitHub's list says of the run that uploaded it."""

    artifact: Artifact
    run_id: int
    branch: str
    is_from_fork: bool


def uploads_named(client: RepositoryClient, name: str) -> list[Upload]:
    """Return the artifacts of this name that have not expired, newest first."""
    listed = PyGithubRepository(client.api.requester, url=client.path).get_artifacts(name)
    uploads = []
    for item in map(as_sent, listed):
        run = item.raw_data.get("workflow_run")
        if run and item.name == name and not item.expired:
            is_from_fork = run.get("head_repository_id") != run["repository_id"]
            uploads.append(Upload(to_artifact(item), run["id"], run["head_branch"], is_from_fork))
    # GitHub promises no order.
    return sorted(uploads, key=lambda each: (each.artifact.created, each.artifact.id), reverse=True)


def delete_artifact(client: RepositoryClient, artifact_id: int) -> None:
    with suppress(GoneError):
        client.api.write("DELETE", f"{client.path}/actions/artifacts/{artifact_id}")
