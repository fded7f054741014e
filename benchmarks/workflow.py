"""The seconds and requests of the action's `mode: bot`, from its first step to its last.

    python -m benchmarks.workflow

It plays the workflow of `triage init` against the tests' fake GitHub, on loopback. Setting up
Python, installing and uploading are stood in for, so their time is left out.
"""

import resource
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.workflow_size import JOBS_A_RUN, RUNS_A_DAY, RUNS_ON_MAIN, Project
from tests.action.python import ROOT
from tests.action.workflow import Workflow
from tests.fake_github import FakeGitHub
from tests.server.runs import ci, days_ago

DAYS_OF_HISTORY, JOBS = 30, 30


def add_history(repo: Any, project: Project) -> None:
    """Add as many runs as in `workflow_size`. Every other run of a PR has a failed job."""
    green = dict.fromkeys((f"test ({number})" for number in range(JOBS_A_RUN)), project.log({}))
    for number in range(DAYS_OF_HISTORY * RUNS_A_DAY):
        pull = None if number % RUNS_A_DAY < RUNS_ON_MAIN else repo.open_pr()
        red = {"test (0)": project.log(project.bug())} if pull and number % 2 else {}
        ci(repo, pull, at=days_ago(DAYS_OF_HISTORY - (number + 0.5) / RUNS_A_DAY), **green | red)
        if pull:
            pull.merge()


def measure(workflow: Any, name: str, start: Callable[[], Any]) -> Any:
    # As on a runner, the action's own code has no bytecode yet. Each pass has an hour to itself.
    for cache in list(workflow.runner.action_path.rglob("__pycache__")):
        shutil.rmtree(cache)
    workflow.repo.workflow_budget.used = 0
    cpu, wall, downloads = _cpu_of_children(), time.monotonic(), len(workflow.gh.blobs.requests)
    result = start()
    print(
        f"{name}: {_cpu_of_children() - cpu:.1f} s of CPU, {time.monotonic() - wall:.1f} s, "
        f"{len(result.requests)} requests, {len(workflow.gh.blobs.requests) - downloads} downloads",
        flush=True,
    )
    return result


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    with TemporaryDirectory() as folder, FakeGitHub() as gh:
        repo, project = gh.add_repo("acme/models", installed=False), Project()
        repo.add_file(".github/triage.yml", "report: false")
        workflow = Workflow(repo, Path(folder))
        workflow.runner.action_path = copy = Path(folder, "ci-triage")
        for name in ("action", "classifiers", "triage"):
            shutil.copytree(ROOT / name, copy / name)
        shutil.copy(ROOT / "constraints.txt", copy)
        add_history(repo, project)
        # The passes are then those of a quiet repository, whose merges are over an hour old.
        for pull in repo.pulls:
            pull.updated_at = days_ago(1)

        result = measure(workflow, "first pass", workflow.start)
        while "History left" in result.summary:
            result = measure(workflow, "more history", workflow.start)
        green = ci(repo, repo.open_pr(), test=project.log({}))
        workflow.after(green)
        measure(workflow, "nothing new", partial(workflow.after, green))
        for failed in (1, JOBS):
            logs = [project.log(project.bug() if n < failed else {}) for n in range(JOBS)]
            pull = repo.open_pr()
            run = ci(repo, pull, **{f"test ({n})": log for n, log in enumerate(logs)})
            measure(workflow, f"{failed} of {JOBS} jobs failed", partial(workflow.after, run))
            assert len(pull.comments) == 1


if __name__ == "__main__":
    main()
