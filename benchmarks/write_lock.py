"""How long a job with thousands of failures keeps other writers waiting.

    python -m benchmarks.write_lock [--failures N]

Each job of a short history has the same failed tests. The time is that of the job's transaction
on SQLite, and the last line is the longest transaction of revising the verdicts afterwards.
"""

import argparse
import gc
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from benchmarks.busy_repository import END, log_of, run_of, test_of
from benchmarks.recording import REPO, Costs, timed
from triage.analysis.pipeline import Classifier
from triage.core.document import Document, JobFiles
from triage.history.record import prepare, record
from triage.history.refresh import refresh_verdicts
from triage.store import repositories
from triage.store.database import Connection, Database

# What happens, the run's number (one in three is on main), the attempt, and whether it fails.
_JOBS = (
    ("new failures", 0, 1, True),
    ("they pass on a retry", 0, 2, False),
    ("they return on a PR", 1, 1, True),
    ("they return on main", 3, 1, True),
    ("and on its retry", 3, 2, True),
    ("and on a PR built on it", 4, 1, True),
)


class TimedDatabase(Database):
    costs = Costs()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with timed(self.costs), super().writing() as connection:
            yield connection

    def print_longest(self, label: str) -> None:
        wall, cpu = (max(each, default=0) / 1e3 for each in (self.costs.wall, self.costs.cpu))
        print(f"  {label:28}{wall:8.2f}{cpu:8.2f}", flush=True)
        self.costs = Costs()


def with_names_alike(files: JobFiles, tests: list[str]) -> JobFiles:
    """Return the log with each test as a class of its own, whose method is `test_forward`."""
    assert files.log
    lines = b"".join(files.log.chunks()).decode().split("\n")
    known = set(tests)
    for number, line in enumerate(lines):
        words = [f"{word}::test_forward" if word in known else word for word in line.split(" ")]
        if words[0] == "____":
            words[1] += ".test_forward"
        lines[number] = " ".join(words)
    return JobFiles(log=Document("job.log", lambda: iter(["\n".join(lines).encode()])))


def measure(failures: int, names_end_alike: bool) -> None:
    classifier, tests = Classifier(), list(map(test_of, range(failures)))
    with tempfile.TemporaryDirectory() as folder:
        database = TimedDatabase(f"{folder}/triage.db", create=True)
        database.costs = Costs()
        for hour, (label, run, attempt, fails) in enumerate(_JOBS):
            context = run_of(run, END + timedelta(hours=hour))
            context = replace(context, name="tests", attempt=attempt)
            files = log_of(range(failures)) if fails else log_of([], tests)
            if names_end_alike:
                files = with_names_alike(files, tests)
            prepared = prepare("job.log", files, context, classifier)
            assert len(prepared.result.failures) == (failures if fails else 0)
            with database.writing() as connection:
                record(connection, repositories.lock(connection, REPO), context, prepared)
            database.print_longest(label)
        refresh_verdicts(database, REPO)
        database.print_longest("revising verdicts")
        database.engine.dispose()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--failures", type=int, default=5000)
    failures = parser.parse_args().failures
    gc.set_threshold(100_000)  # As every `triage` process does.
    for title, names_end_alike in (("Distinct names", False), ("Names that end alike", True)):
        print(f"{title:30}{'wall s':>8}{'CPU s':>8}")
        measure(failures, names_end_alike)
    print("Target: under 2 s for 5,000 failures")


if __name__ == "__main__":
    main()
