"""Keep the App busy while its processes are killed, and GitHub, the disk and the database fail.

    .ci/with-postgres python -m benchmarks.soak [--minutes 10] [--seed 1]

Without PostgreSQL it runs on SQLite, with one worker and no restart of the database.
It needs Linux. Exits with 1 unless every run and command was handled, and no duplicate is left.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from sqlalchemy import update

from tests.fake_github import FakeGitHub
from tests.server.processes import Process, Server
from tests.server.runs import GREEN, LOAD, NO_NETWORK, SHAPE, ci, log_of_error, log_of_tests, rerun
from triage.render.github import marker
from triage.store.app_schema import tasks
from triage.store.database import Database
from triage.store.task_queue import FAILURES_TO_SET_ASIDE

OWNERS = ("one", "two", "three")
ERRORS = [f"{noun}Error: the {noun.lower()} is bad" for noun in ("Shape", "Cache", "Token")]
RED = log_of_tests({LOAD: SHAPE})
PATHS = ("*/comments", "*/issues", "*/check-runs*", "*/logs", "*/jobs", "/blobs/*", "*")
# Seconds by which a write is late. The App tries again after 30, and cannot delete a check run.
LATE_WRITES = (("comments", 3), ("issues", 3), ("check-runs", 3), ("comments", 40), ("issues", 40))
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
        self.commands: list[Any] = []
        self.late_writes: list[Any] = []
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
            elif roll > 0.55:
                # It gets a reply and a reaction, and changes no verdict.
                self.commands.append(pull.comment("maintainer", "/triage flaky 0000ffff"))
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

    def keep_busy(self, seconds: float, with_faults: bool = False) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.run_ci()
            if with_faults:
                self.inject_fault()
            self.gh.faults.finish_late_writes()
            time.sleep(1)

    def order_late_writes(self) -> None:
        for what, seconds in self.random.sample(LATE_WRITES, len(LATE_WRITES)):
            fault = self.gh.faults.write_late("POST", f"*/{what}", seconds=seconds)
            self.late_writes.append(fault)

    def long_outage(self) -> None:
        """Fail every request. Hours are skipped by raising the failing tasks' count of failures."""
        fault = self.gh.faults.fail("*", "*", 503, times=None)
        is_failing = tasks.c.failures.between(1, FAILURES_TO_SET_ASIDE - 1) & ~tasks.c.is_running
        with Database(self.server.db) as database:
            for _ in range(4):
                self.keep_busy(3)
                values = {"failures": FAILURES_TO_SET_ASIDE - 1, "due": datetime.now(UTC)}
                with database.writing() as connection:
                    connection.execute(update(tasks).where(is_failing), values)
        self.keep_busy(3)
        fault.clear()

    def full_disk(self) -> None:
        """Let the App's own processes write to no file for a while. No real disk is filled."""
        self._limit_file_size(0)
        self.keep_busy(12)
        self._limit_file_size(resource.RLIM_INFINITY)
        self.counts["full disks"] += 1

    def _limit_file_size(self, size: int) -> None:
        for process in self.processes:
            for pid in process.pids():
                with suppress(ProcessLookupError):
                    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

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
            ours = (c.body for c in pull.comments if marker.of_comment(c.body) == marker.COMMENT)
            body = next(ours, "")
            is_right = pull.head_sha[:7] in body and "1 new failure" in body
            if not is_right or "Still running" in body:
                missing.append(f"the comment on {pull.repo.full_name}#{pull.number}")
            if all(check.head_sha != pull.head_sha for check in pull.repo.check_runs):
                missing.append(f"the check run of {pull.repo.full_name}#{pull.number}")
        for repo, error in self.broken:
            if not any(error in issue.body for issue in repo.issues):
                missing.append(f"the issue for {error} in {repo.full_name}")
        for command in self.commands:
            replies = [marker.of_comment(each.body) for each in command.issue.comments]
            if not (command.reactions and marker.reply(command.id) in replies):
                missing.append(f"the answer to comment {command.id}")
        return missing

    def doubled(self) -> list[object]:
        posts = Counter[object]()
        for repo in self.repos:
            comments = list(repo.comments.values())
            posts.update((repo.owner, c.issue.number, marker.of_comment(c.body)) for c in comments)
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
            for long_fault in (soak.full_disk, soak.long_outage, soak.full_disk):
                soak.order_late_writes()
                soak.keep_busy(options.minutes * 20, with_faults=True)
                long_fault()
                soak.restart_database()
            gh.faults.clear()
            last_fault = time.monotonic()
            while time.monotonic() - last_fault < _SECONDS_TO_RECOVER:
                if not (gh.faults.finish_late_writes() or soak.missing() or soak.doubled()):
                    break
                time.sleep(2)
            missing = soak.missing()
            recovered = time.monotonic() - last_fault
        finally:
            for process in soak.processes:
                process.kill()
    soak.counts["late writes"] = sum(fault.hits for fault in soak.late_writes)
    soak.counts["tasks set aside"] = sum(
        each["level"] == "error" for p in soak.processes for each in p.logged("task set aside")
    )
    runs, doubled = sum(len(repo.runs) for repo in soak.repos), soak.doubled()
    print(f"{runs} runs, {len(soak.red_pulls)} red pull requests; {dict(soak.counts)}")
    print(f"{recovered:.0f} s after the last fault: missing {missing}, doubled {doubled}")
    print(f"The server's logs are in {soak.folder}")
    sys.exit(bool(missing or doubled))


if __name__ == "__main__":
    main()
