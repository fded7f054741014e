"""Measure the time and memory of `triage report` on two weeks with many test results.

    python -m benchmarks.report [--results N] [--tests-per-job N] [--shared-sets]

All the results lie in the two weeks that the report compares. By default no two jobs ran quite the
same tests, which is the worst case: every name of every job has to be read.
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, insert, select

from triage.analysis.pipeline import Classifier
from triage.core.context import JobContext, Repository, short_key
from triage.core.document import Document, JobFiles
from triage.history.record import prepare, record
from triage.history.refresh import refresh_verdicts
from triage.store import repositories, schema, test_sets
from triage.store.database import Database

REPO, END, SPAN = "acme/models", datetime(2026, 7, 1, tzinfo=UTC), timedelta(days=14)
JOBS_PER_RUN, FLAKY_PER_JOB, BROKEN_PER_JOB = 50, 50, 2
RowValues = dict[str, Any]


@dataclass(frozen=True, slots=True)
class JobTemplate:
    """The rows of one job recorded by the real pipeline. The history is made of copies of them."""

    tests: list[str]
    job: RowValues
    failures: list[RowValues]


def record_template(
    connection: Connection, repo: Repository, number: int, size: int
) -> JobTemplate:
    tests = [f"tests/test_m{number}_{n % 20}.py::test_op{number}_{n}[float16]" for n in range(size)]
    failing = tests[: BROKEN_PER_JOB + FLAKY_PER_JOB]
    lines = ["=== test session starts ===", "=== short test summary info ==="]
    lines += [f"FAILED {test} - AssertionError: {short_key(test)} is not close" for test in failing]
    log = "\n".join([*lines, f"=== {len(failing)} failed, 900 passed in 81.20s ==="]).encode()
    context = JobContext(f"tests (cuda, shard {number})", "first", "main", END - 9 * SPAN, "first")
    files = JobFiles(log=Document("job.log", lambda: iter([log])))
    job, _ = record(connection, repo, context, prepare("job.log", files, context, Classifier()))

    def rows(table: Table, key: str) -> list[RowValues]:
        return [row._asdict() for row in connection.execute(select(table).filter_by(**{key: job}))]

    return JobTemplate(tests, rows(schema.jobs, "id")[0], rows(schema.failures, "job_id"))


def random_result(
    template: JobTemplate, rng: random.Random, progress: float, pr: int | None
) -> tuple[str, list[RowValues]]:
    """Return a verdict and failures for a job. `progress` runs from 0 to 1 over the two weeks.

    One job in five flakes, one in twenty fails from infra, and one in four on a PR really fails.
    Half of the jobs are broken for the last tenth of the time.
    """
    roll, flaky = rng.random(), template.failures[BROKEN_PER_JOB:]
    if progress > 0.9 and template.job["id"] % 2:
        return "real", template.failures[:BROKEN_PER_JOB]
    if roll < 0.2:
        as_flake = {"verdict": "flaky", "basis": "retry", "proves_flake": True}
        return "flaky", [row | as_flake for row in rng.sample(flaky, rng.randint(1, 8))]
    if roll < 0.25:
        return "infra", [flaky[0] | {"verdict": "infra", "basis": "rule", "cause": "driver"}]
    if roll < 0.5 and pr:
        return "real", rng.sample(flaky, rng.randint(1, len(flaky)))
    return "passed", []


def fill(db: str, results: int, size: int, shares_sets: bool) -> str:
    """Create the database, and return a line that says how much it holds."""
    rng, runs, failed = random.Random(0), math.ceil(results / (JOBS_PER_RUN * size)), 0
    with Database(db, create=True) as database:
        with database.writing() as connection:
            repo = repositories.lock(connection, REPO)
            templates = [
                record_template(connection, repo, number, size) for number in range(JOBS_PER_RUN)
            ]
        refresh_verdicts(database, REPO)
        with database.writing() as connection:
            for run in range(runs):
                when, pr = END - SPAN * (1 - run / runs), 1 + run // 6 if run % 3 else None
                for index, template in enumerate(templates):
                    last_test = (
                        template.tests[-1]
                        if shares_sets
                        else f"tests/test_new.py::test_{run}_{index}"
                    )
                    tests = test_sets.pack([*template.tests[:-1], last_test])
                    test_sets.save(connection, repo, tests)
                    verdict, failures = random_result(template, rng, run / runs, pr)
                    job_id = JOBS_PER_RUN * (run + 1) + index + 1
                    job = template.job | {
                        "id": job_id,
                        "run": str(run),
                        "sha": short_key(str(run)),
                        "time": when,
                        "pr": pr,
                        "branch": f"topic-{pr}" if pr else "main",
                        "duration": 1800,
                        "runner": f"gpu-{rng.randrange(200)}",
                        "runner_labels": ["gpu"],
                        "state": "tests-failed" if failures else "green",
                        "verdict": verdict,
                        "cause": failures[0]["cause"] if failures else None,
                        "test_set": tests.digest,
                    }
                    connection.execute(insert(schema.jobs), job)
                    if failures:
                        # A job's failures are numbered from 0, without gaps.
                        copies = [
                            row | {"job_id": job_id, "time": when, "position": position}
                            for position, row in enumerate(failures)
                        ]
                        connection.execute(insert(schema.failures), copies)
                        failed += len(copies)
    jobs = runs * JOBS_PER_RUN
    return f"{jobs * size:,} test results, {failed:,} failures, {jobs:,} jobs"


def measure(db: str, out: Path) -> None:
    """Run the command in a new process, and print its time, peak memory and output size."""
    command = [str(Path(sys.executable).with_name("triage")), "report", "--db", db]
    started = time.perf_counter()
    with subprocess.Popen([*command, "--until", END.isoformat(), "--out", str(out)]) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("triage report failed")
    wall, cpu = time.perf_counter() - started, used.ru_utime + used.ru_stime
    peak = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(f"{out.suffix:8}{wall:8.1f}{cpu:8.1f}{peak:10.0f}{out.stat().st_size / 1e3:10.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--results", type=int, default=10_000_000)
    parser.add_argument("--tests-per-job", type=int, default=1000)
    parser.add_argument("--shared-sets", action="store_true", help="a job's tests never change")
    arguments = parser.parse_args()
    if arguments.tests_per_job < 100 or arguments.results < 1:
        parser.error("--tests-per-job must be 100 or more, and --results 1 or more")
    with tempfile.TemporaryDirectory() as folder:
        db, sizes = f"{folder}/triage.db", (arguments.results, arguments.tests_per_job)
        # Fill in another process: a child's peak memory includes that of its parent.
        with ProcessPoolExecutor(1) as pool:
            print(pool.submit(fill, db, *sizes, arguments.shared_sets).result())
        print(f"{'':8}{'wall s':>8}{'CPU s':>8}{'peak MB':>10}{'size kB':>10}", flush=True)
        for suffix in ("md", "html", "csv", "json"):
            measure(db, Path(folder, f"report.{suffix}"))
        report = json.loads(Path(folder, "report.json").read_bytes())
    print(f"Listed: {len(report['flaky']):,} flaky and {len(report['broken']):,} broken tests")
    print("Target: under 10 s and 1,000 MB for 10,000,000 results")


if __name__ == "__main__":
    main()
