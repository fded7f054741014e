"""What GitHub Actions' variables say of the job that `triage ingest` runs in."""

import json
import os
import re
from pathlib import Path
from typing import Any

from classifiers.yaml_file import RuleError, load_yaml
from triage.cli.job_options import MAX_NUMBER
from triage.cli.output import CommandError
from triage.core.actions import BRANCH_EVENTS, QUEUE_BRANCH
from triage.core.safe_text import safe_line
from triage.core.text import decode_text


def is_in_workflow_of(repo: str) -> bool:
    return _variable("GITHUB_REPOSITORY").lower() == repo.lower() and bool(_variable("GITHUB_SHA"))


def job_of_workflow(repo: str, needs_name: bool) -> dict[str, Any]:
    """Return the fields of `JobContext` that are known, and the repository's `default_branch`."""
    event, payload = _variable("GITHUB_EVENT_NAME") or None, _event_payload()
    if event and event not in BRANCH_EVENTS:
        raise CommandError(
            f"give --sha, --branch and --job: on {event}, GITHUB_SHA is not the commit under test"
        )
    ref, run = _variable("GITHUB_REF"), _variable("GITHUB_RUN_ID")
    # Such as OWNER/NAME/.github/workflows/ci.yml@refs/heads/main.
    workflow = _variable("GITHUB_WORKFLOW_REF").partition("@")[0].split("/", 2)[-1]
    name, site = _variable("GITHUB_JOB"), _variable("GITHUB_SERVER_URL")
    if needs_name and workflow and _may_share_its_id(workflow, name):
        raise CommandError(
            f"the jobs of a matrix or of a called workflow all have the id {name}, so a pass of "
            "one would excuse a failure of another: give each its own --job, such as "
            "\"test (${{ join(matrix.*, ', ') }})\""
        )
    job: dict[str, Any] = {
        "name": name,
        "workflow": workflow or _variable("GITHUB_WORKFLOW"),
        "event": event,
        "sha": _variable("GITHUB_SHA").lower(),
        "branch": _variable("GITHUB_REF_NAME") or ref.split("/", 2)[-1],
        "run": run,
        "attempt": _number(_variable("GITHUB_RUN_ATTEMPT")),
        "runner": _variable("RUNNER_NAME"),
        "url": site and run and f"{site}/{repo}/actions/runs/{run}",
        "default_branch": _text(payload, "repository", "default_branch"),
    }
    if pull := re.fullmatch(r"refs/pull/(\d+)/merge", ref):
        head = _text(payload, "pull_request", "head", "repo", "full_name")
        branch, from_fork = _variable("GITHUB_HEAD_REF"), head.lower() != repo.lower()
        job |= {
            "pr": _number(pull[1]),
            "author": _text(payload, "pull_request", "user", "login"),
            "from_fork": from_fork,
            # A fork may call its branch `main` too.
            "branch": f"{head.partition('/')[0]}:{branch}" if from_fork and head else branch,
            "base_branch": _variable("GITHUB_BASE_REF"),
        }
    elif event == "merge_group" and (queue := QUEUE_BRANCH.fullmatch(job["branch"])):
        job |= {"pr": int(queue["pr"]), "base_branch": queue["base"], "base_sha": queue["sha"]}
    return {field: value for field, value in job.items() if value}


def _may_share_its_id(workflow: str, job_id: str) -> bool:
    """Return whether the workflow's file, if it is checked out, shows that it is no single job."""
    try:
        content = Path(_variable("GITHUB_WORKSPACE"), workflow).read_bytes()
        jobs = load_yaml(decode_text(content), workflow)["jobs"]
        return job_id not in jobs or not {"strategy", "uses"}.isdisjoint(jobs[job_id])
    except (OSError, RuleError, LookupError, TypeError):
        return False


def _event_payload() -> object:
    if not (file := _variable("GITHUB_EVENT_PATH")):
        return None
    try:
        return json.loads(Path(file).read_bytes())
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot read the event in GITHUB_EVENT_PATH: {error}") from None


def _text(value: object, *keys: str) -> str:
    """Return the text under these nested keys, or nothing. A deleted fork is null, for example."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return safe_line(value) if isinstance(value, str) else ""


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,10}", text) and int(text) <= MAX_NUMBER else None


def _variable(name: str) -> str:
    return safe_line(os.environ.get(name, ""), 4096)
