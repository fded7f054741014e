"""Runs `triage run` in this process, with the variables that a workflow would set."""

import json
import os
from pathlib import Path

from tests.fake_github.payloads import actions, repos
from tests.support import run

PERMISSIONS = {
    "actions": "read",
    "checks": "read",
    "contents": "read",
    "issues": "write",
    "pull_requests": "write",
}


def grant(repo, **changes):
    os.environ["GITHUB_TOKEN"] = repo.gh.workflow_token(repo, **PERMISSIONS | changes)


def one_pass(*arguments, status=0):
    result = run("run", *arguments)
    assert result.exit_code == status, result.output
    return result.output


def requests_of_pass(gh, *arguments):
    before = len(gh.requests)
    one_pass(*arguments)
    return gh.requests[before:]


def writes_of_pass(gh):
    return [each.path for each in requests_of_pass(gh) if each.method != "GET"]


def trigger(workflow_run):
    payload = {"workflow_run": actions.run(workflow_run.latest)}
    payload["repository"] = repos.repository(workflow_run.repo)
    Path("event.json").write_text(json.dumps(payload))
    os.environ.update(GITHUB_EVENT_NAME="workflow_run", GITHUB_EVENT_PATH="event.json")
