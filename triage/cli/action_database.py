"""The steps of action.yml before and after `triage run`: restore the database, delete old copies.

python -m triage.cli.action_database restore FOLDER
python -m triage.cli.action_database delete "ARTIFACT_ID ..."
"""

import sys
from functools import partial
from pathlib import Path

from triage.cli.output import CommandError
from triage.cli.retries import with_retries
from triage.cli.workflow_step import annotate, api_url, append_to, own_workflow, variable
from triage.core.failure import InputError
from triage.github.api import Api, GitHubError
from triage.github.artifacts import delete_artifact
from triage.github.auth import FixedToken
from triage.github.repository import RepositoryClient

_PERMISSION = "Add the line `actions: write` under `permissions:` in the workflow."


def main(command: str, argument: str) -> int:
    try:
        api = Api(api_url(), FixedToken(variable("GITHUB_TOKEN")))
        client = RepositoryClient(api, variable("GITHUB_REPOSITORY"))
        if command == "restore":
            _restore(client, Path(argument))
        else:
            for artifact_id in argument.split():
                delete_artifact(client, int(artifact_id))
    except (CommandError, InputError) as error:
        is_forbidden = isinstance(error, GitHubError) and error.status == 403
        what = "restore the database" if command == "restore" else "delete old databases"
        # The next pass deletes what this one could not.
        is_harmless = command == "delete" and not is_forbidden
        message = f"cannot {what}: {error}" + (f". {_PERMISSION}" if is_forbidden else "")
        annotate("warning" if is_harmless else "error", message)
        return 0 if is_harmless else 2
    return 0


def _restore(client: RepositoryClient, folder: Path) -> None:
    # Imported here: it loads SQLAlchemy, which deleting does not need.
    from triage.cli.saved_database import FILE_NAME, TRUSTED_EVENTS, describe, fetch_database

    # A runner is paid by the minute, so a rate limit is left for the next pass to outlast.
    retried = partial(with_retries, max_wait_seconds=60)
    branch, workflow = retried(client.default_branch), own_workflow(client.name)
    # What any other run stored would never be restored.
    is_trusted = variable("GITHUB_EVENT_NAME") in TRUSTED_EVENTS
    if not (workflow and is_trusted and variable("GITHUB_REF") == f"refs/heads/{branch}"):
        raise CommandError(
            f"mode: bot runs only on the branch {branch}, and on the events "
            f"{', '.join(TRUSTED_EVENTS)}. `triage init` writes such a workflow"
        )
    folder.mkdir(parents=True, exist_ok=True)
    file, damaged = folder / FILE_NAME, folder / "damaged"
    fetched = retried(partial(fetch_database, client, workflow, branch, file, damaged))
    for line in fetched.ignored:
        print(f"Note: {line}")
    for warning in fetched.warnings:
        annotate("warning", warning)
    if fetched.artifact:
        print(f"Restored {describe(fetched.artifact)}.")
    else:
        annotate("notice", "There is no stored database, so a new one is filled from GitHub.")
    # The restored copy is kept as a spare: re-running a run removes the artifacts that it stored.
    append_to("GITHUB_OUTPUT", f"superseded={' '.join(str(e.id) for e in fetched.superseded)}")
    append_to("GITHUB_OUTPUT", f"damaged={'true' if damaged.exists() else ''}")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
