"""Workflows, runs, jobs and artifacts."""

import zlib
from datetime import timedelta

from tests.fake_github.clock import stamp
from tests.fake_github.payloads import pulls, repos
from tests.fake_github.payloads.accounts import identity, user


def workflow(repo, made):
    return {
        **identity("Workflow", made.id),
        **dict.fromkeys(["created_at", "updated_at"], stamp(repo.created_at)),
        "name": made.name,
        "path": made.path,
        "state": "active",
        "url": f"{repo.url}/actions/workflows/{made.id}",
        "html_url": f"{repo.html_url}/blob/{repo.default_branch}/{made.path}",
        "badge_url": f"{repo.html_url}/workflows/{made.id}/badge.svg",
    }


def run(attempt, by_number=False):
    made, repo = attempt.run, attempt.run.repo
    url = f"{repo.url}/actions/runs/{made.id}"
    own_url = f"{url}/attempts/{attempt.number}" if by_number else url
    previous = f"{url}/attempts/{attempt.number - 1}" if attempt.number > 1 else None
    from_fork = made.head_repo is not repo
    return {
        **identity("WorkflowRun", made.id),
        **{f"{link}_url": f"{url}/{link}" for link in ("artifacts", "cancel", "rerun")},
        **{f"{link}_url": f"{own_url}/{link}" for link in ("jobs", "logs")},
        "name": made.workflow.name,
        "path": made.workflow.path,
        "workflow_id": made.workflow.id,
        "workflow_url": f"{repo.url}/actions/workflows/{made.workflow.id}",
        "display_title": made.head.message,
        "event": made.event,
        "status": attempt.status,
        "conclusion": attempt.conclusion,
        "run_number": made.number,
        "run_attempt": attempt.number,
        "previous_attempt_url": previous,
        # An attempt that is asked for by its number has its own time, not the run's.
        "created_at": stamp(attempt.started_at if by_number else made.created_at),
        "run_started_at": stamp(attempt.started_at),
        "updated_at": stamp(attempt.updated_at),
        "url": url,
        "html_url": made.html_url,
        "check_suite_id": made.check_suite_id,
        "check_suite_node_id": f"CheckSuite_{made.check_suite_id}",
        "check_suite_url": f"{repo.url}/check-suites/{made.check_suite_id}",
        "actor": user(made.gh, made.actor),
        "triggering_actor": user(made.gh, attempt.actor),
        "head_branch": made.branch,
        "head_sha": made.head_sha,
        "head_commit": {
            "id": made.head_sha,
            "tree_id": made.head_sha[::-1],
            "message": made.head.message,
            "timestamp": stamp(made.head.at),
            "author": repos.signature(made.head),
            "committer": repos.signature(made.head),
        },
        "repository": repos.minimal(repo),
        "head_repository": repos.minimal(made.head_repo),
        "pull_requests": [] if from_fork else pulls.matching(repo, made.head_sha, made.branch),
        "referenced_workflows": [],
    }


def _steps(made):
    return [
        {
            "number": number,
            "name": name,
            "status": "completed" if conclusion else "in_progress",
            "conclusion": conclusion,
            "started_at": stamp(made.started_at),
            "completed_at": conclusion and stamp(made.completed_at or made.started_at),
        }
        for number, (name, conclusion) in enumerate(made.steps.items(), 1)
    ]


def job(made):
    repo = made.repo
    runner = None if made.status == "queued" else made.runner
    group = "Default" if "self-hosted" in made.labels else "GitHub Actions"
    return {
        **identity("CheckRun", made.id),
        "name": made.name,
        "run_id": made.run.id,
        "run_attempt": made.attempt.number,
        "run_url": f"{repo.url}/actions/runs/{made.run.id}",
        "workflow_name": made.run.workflow.name,
        "head_branch": made.run.branch,
        "head_sha": made.head_sha,
        "url": f"{repo.url}/actions/jobs/{made.id}",
        "html_url": made.html_url,
        "check_run_url": f"{repo.url}/check-runs/{made.id}",
        "status": made.status,
        "conclusion": made.conclusion,
        "created_at": stamp(made.created_at),
        "started_at": stamp(made.started_at),
        "completed_at": stamp(made.completed_at),
        "steps": _steps(made),
        "labels": list(made.labels),
        "runner_id": runner and zlib.crc32(runner.encode()),
        "runner_name": runner,
        "runner_group_id": runner and 1,
        "runner_group_name": runner and group,
    }


def artifact(made):
    repo = made.run.repo
    url = f"{repo.url}/actions/artifacts/{made.id}"
    return {
        **identity("Artifact", made.id),
        "name": made.name,
        "size_in_bytes": made.size,
        "url": url,
        "archive_download_url": f"{url}/zip",
        "expired": made.expired,
        "created_at": stamp(made.created_at),
        "updated_at": stamp(made.created_at),
        "expires_at": stamp(made.created_at + timedelta(days=90)),
        "workflow_run": {
            "id": made.run.id,
            "repository_id": repo.id,
            "head_repository_id": made.run.head_repo.id,
            "head_branch": made.run.branch,
            "head_sha": made.run.head_sha,
        },
    }
