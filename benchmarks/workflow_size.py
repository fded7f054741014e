"""The size of the database that the action stores, after 90 days of 200 jobs a day.

    python -m benchmarks.workflow_size [--days N]

Each day has ten runs of twenty jobs on the tests' fake GitHub, and then one `triage run`.
"""

import argparse
import io
import os
import random
import zlib
from contextlib import redirect_stdout
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import time_machine

from tests.fake_github import FakeGitHub
from tests.server.runs import LOCK, ci, rerun
from tests.support import github_log, pytest_run, step
from triage.cli.run import run as triage_run

RUNS_A_DAY, RUNS_ON_MAIN, JOBS_A_RUN = 10, 3, 20
PACKAGES, TESTS, SHARE_FAILED = 120, 500, 0.05
PERMISSIONS = {"actions": "write", "checks": "read", "contents": "read"}
PERMISSIONS |= {"issues": "write", "pull_requests": "write"}


class Project:
    """Makes logs. A test is added and a package updated each day. Each bug has its own error."""

    def __init__(self) -> None:
        self.random = random.Random(1)
        self.versions = {self._word(): self.random.randrange(30) for _ in range(PACKAGES)}
        self.tests = [self._test() for _ in range(TESTS)]

    def next_day(self) -> None:
        self.tests.append(self._test())
        self.versions[self.random.choice(list(self.versions))] += 1

    def log(self, failed: dict[str, str]) -> str:
        packages = " ".join(f"{name}-1.{minor}.0" for name, minor in self.versions.items())
        output = pytest_run(failed, [test for test in self.tests if test not in failed])
        install = step("pip install .", f"Successfully installed {packages}")
        return str(github_log(install, step("pytest -v", output, int(bool(failed)))))

    def bug(self) -> dict[str, str]:
        error = f"ValueError: {self._word()} has no {self._word()}"
        return dict.fromkeys(self.random.sample(self.tests, 2), error)

    def flake(self) -> dict[str, str]:
        return {self.random.choice(self.tests[:10]): LOCK}

    def _test(self) -> str:
        return f"tests/test_part{self.random.randrange(40)}.py::test_{self._word()}"

    def _word(self) -> str:
        return "".join(self.random.choices("abcdefghijklmnopqrstuvwxyz", k=9))


def play_run(repo: Any, project: Project, is_on_main: bool) -> None:
    """A job on main fails by a flake, and passes when re-run. One of a PR fails by a bug."""
    files = [f"src/models/part{project.random.randrange(200)}/model.py" for _ in range(8)]
    pull, green = None if is_on_main else repo.open_pr(files=files), project.log({})
    names = [f"test (ubuntu, {number})" for number in range(JOBS_A_RUN)]
    failed = [name for name in names if project.random.random() < SHARE_FAILED]
    red = {name: project.log(project.bug() if pull else project.flake()) for name in failed}
    run = ci(repo, pull, **dict.fromkeys(names, green) | red)
    if is_on_main and failed:
        rerun(run, **dict.fromkeys(failed, green))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=90)
    days, project, largest = parser.parse_args().days, Project(), 0
    start = datetime(2026, 3, 2, tzinfo=UTC)
    with time_machine.travel(start) as clock, TemporaryDirectory() as folder, FakeGitHub() as gh:
        repo, file = gh.add_repo("acme/models", installed=False), Path(folder, "triage.db")
        os.environ["TRIAGE_GITHUB_URL"] = gh.api_url
        os.environ["GITHUB_TOKEN"] = gh.workflow_token(repo, **PERMISSIONS)
        for day in range(1, days + 1):
            for number in range(RUNS_A_DAY):
                clock.shift(timedelta(days=1) / RUNS_A_DAY)
                play_run(repo, project, number < RUNS_ON_MAIN)
            clock.shift(timedelta(minutes=5))
            with redirect_stdout(io.StringIO()) as printed:
                arguments = ["--repo", repo.full_name, "--db", str(file)]
                status = triage_run(arguments, standalone_mode=False)
            assert not status and "Warning" not in printed.getvalue(), printed.getvalue()
            for pull in repo.pulls[-RUNS_A_DAY:]:
                if pull.state == "open":
                    pull.merge()
            gh.requests.clear()
            largest = max(largest, size := file.stat().st_size)
            if day % 10 == 0 or day == days:
                zipped = len(zlib.compress(file.read_bytes()))
                print(
                    f"day {day}: {len(repo.jobs):,} jobs, {size / 1e6:.1f} MB, "
                    f"{zipped / 1e6:.1f} MB zipped, largest so far {largest / 1e6:.1f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
