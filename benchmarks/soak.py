"""Keep the App busy while its processes are killed, GitHub fails and the database restarts.

    .ci/with-postgres python -m benchmarks.soak [--minutes 10] [--seed 1]

Without PostgreSQL it runs on SQLite, with one worker and no restart of the database.
Exits with 1 unless every run was triaged and nothing was posted twice.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from tests.fake_github import FakeGitHub
from tests.server.processes import Process, Server
from tests.server.runs import GREEN, LOAD, NO_NETWORK, SHAPE, ci, log_of_error, log_of_tests, rerun
from triage.render.github import marker

OWNERS = ("one", "two", "three")
ERRORS = [f"{noun}Error: the {noun.lower()} is bad" for noun in ("Shape", "Cache", "Token")]
RED = log_of_tests({LOAD: SHAPE})
PATHS = ("*/comments", "*/issues", "*/check-runs*", "*/logs", "*/jobs", "/blobs/*", "*")
_SECONDS_TO_RECOVER = 600


class Soak:
    def __init__(self, gh: Any, seed: int) -> None:
        self.gh, self.random, self.counts = gh, random.Random(seed), Counter[str]()
        self.repos = [gh.add_repo(f"{owner}/{owner}-models") for owner in OWNERS]
        self.folder = mkdtemp(prefix="triage-soak-")
        postgres = os.environ.get("TRIAGE_TEST_POSTGRES")
        db, sweep = postgres or Path(self.folder, "triage.db"), {"TRIAGE_SWEEP_SECONDS": "45"}
        self.server = Server(gh, db, self.folder, **sweep).start()
        self.processes = [self.server]
        if postgres:
            self.processes.append(Process(gh, db, self.folder, "worker", **sweep).start())
        self.red_pulls: list[Any] = []
        self.broken: set[tuple[Any, str]] = set()
        for repo in self.repos:
            repo.installation.budget.limit = 1_000_000

    def run_ci(self) -> None:
        """Make a random run, and deliver its events shuffled and partly twice.

        Events that meet a dead endpoint are lost for good, as they are on GitHub.
        """
        repo, roll = self.random.choice(self.repos), self.random.random()
        # The fake's clock would otherwise run hours ahead of the server's.
        self.gh.clock.rewind()
        if roll < 0.2:
            error = self.random.choice(ERRORS)
            ci(repo, workflow=error[:5], build=log_of_error(error))
            self.broken.add((repo, error))
        elif roll < 0.3:
            ci(repo, repo.open_pr(), test=GREEN)
        else:
            self.red_pulls.append(pull := repo.open_pr(fork=roll < 0.5))
            run = ci(repo, pull, test=RED, lint=GREEN, docs=NO_NETWORK)
            if roll > 0.8:
                rerun(run, test=RED, docs=GREEN)
            elif roll > 0.7:
                pull.push(["model.py"])
                ci(repo, pull, test=RED)
        events = self.gh.take_deliveries()
        events += self.random.sample(events, len(events) // 5)
        self.random.shuffle(events)
        statuses = self.gh.deliver(self.server.webhook, events)
        self.counts["events lost"] += sum(status not in (200, 202) for status in statuses)

    def inject_fault(self) -> None:
        roll, faults = self.random.random(), self.gh.faults
        if roll < 0.05:
            process = self.random.choice(self.processes)
            process.kill()
            self.run_ci()
            process.start()
            self.counts["kills"] += 1
        elif roll < 0.4:
            method = self.random.choice(("GET", "POST", "PATCH"))
            status = self.random.choice((500, 502))
            faults.fail(method, self.random.choice(PATHS), status, after=self.random.random() < 0.5)
            self.counts["5xx answers ordered"] += 1
        elif roll < 0.46:
            installation = self.random.choice(self.repos).installation
            faults.rate_limit(
                installation, secondary=roll < 0.43, seconds=self.random.randint(1, 8)
            )
            self.counts["rate limits"] += 1

    def restart_database(self) -> None:
        if command := os.environ.get("TRIAGE_TEST_POSTGRES_RESTART"):
            subprocess.run([command], check=True, stdout=subprocess.DEVNULL)
            self.counts["database restarts"] += 1

    def missing(self) -> list[str]:
        """Describe what should have been recorded or posted by now, and has not been."""
        ran = {(j.run.id, j.name, j.started_at) for repo in self.repos for j in repo.jobs.values()}
        recorded = sum(self.server.metric("jobs"))
        missing = []
        if recorded != len(ran):
            missing.append(f"{recorded:.0f} of {len(ran)} jobs recorded")
        missing += [f"{n:.0f} unknown" for n in self.server.metric('jobs{verdict="unknown"}') if n]
        for pull in self.red_pulls:
            body = pull.comments[0].body if pull.comments else ""
            is_right = pull.head_sha[:7] in body and "1 new failure" in body
            if not is_right or "Still running" in body:
                missing.append(f"the comment on {pull.repo.full_name}#{pull.number}")
            if all(check.head_sha != pull.head_sha for check in pull.repo.check_runs):
                missing.append(f"the check run of {pull.repo.full_name}#{pull.number}")
        for repo, error in self.broken:
            if not any(error in issue.body for issue in repo.issues):
                missing.append(f"the issue for {error} in {repo.full_name}")
        return missing

    def doubled(self) -> list[object]:
        posts = Counter[object]()
        for repo in self.repos:
            posts.update((repo.owner, pull.number) for pull in repo.pulls for _ in pull.comments)
            posts.update((repo.owner, check.head_sha) for check in repo.check_runs)
            posts.update(
                (repo.owner, t) for issue in repo.issues for t in marker.tags_of(issue.body)
            )
            posts.update((c.id, str(note)) for c in repo.check_runs for note in c.annotations)
        return [post for post, times in posts.items() if times > 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with FakeGitHub() as gh:
        soak = Soak(gh, options.seed)
        try:
            for _ in range(3):
                end = time.monotonic() + options.minutes * 20
                while time.monotonic() < end:
                    soak.run_ci()
                    soak.inject_fault()
                    time.sleep(1)
                soak.restart_database()
            gh.faults.clear()
            last_fault = time.monotonic()
            while (
                missing := soak.missing()
            ) and time.monotonic() - last_fault < _SECONDS_TO_RECOVER:
                time.sleep(2)
            recovered = time.monotonic() - last_fault
        finally:
            for process in soak.processes:
                process.kill()
    runs, doubled = sum(len(repo.runs) for repo in soak.repos), soak.doubled()
    print(f"{runs} runs, {len(soak.red_pulls)} red pull requests; {dict(soak.counts)}")
    print(f"{recovered:.0f} s after the last fault: missing {missing}, doubled {doubled}")
    print(f"The server's logs are in {soak.folder}")
    sys.exit(bool(missing or doubled))


if __name__ == "__main__":
    main()
