"""What recording one more job costs in a full store, and in one with a tenth as much.

    python -m benchmarks.recording [--db URL] [--failures N]

Both stores span the same 180 days, so the full one also has ten times the recent history.
The SQLite files are temporary, and the larger takes about 2 GB. A database given by --db must be
empty, and is emptied afterwards.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import count

from sqlalchemy import func, select

from benchmarks.busy_repository import (
    END,
    LEGS,
    HistoryWriter,
    flaky_fault,
    log_of,
    run_of,
    test_of,
)
from triage.analysis.pipeline import Classifier
from triage.core.context import JobContext
from triage.history.record import prepare, record
from triage.history.refresh import refresh_verdicts
from triage.store import repositories, schema
from triage.store.database import Database

REPO = "acme/models"
FAILURES_PER_CLUSTER = 20
_RUNS, _LEGS_OF_A_RUN, _PASSES = 30, 12, 900


@dataclass
class Costs:
    """In milliseconds. The CPU time is this process's, so it leaves out a database server's."""

    wall: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)


@contextmanager
def timed(*costs: Costs) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    for each in costs:
        each.wall.append(wall * 1e3)
        each.cpu.append(cpu * 1e3)


def arrivals(first_run: int, clusters: int) -> Iterator[tuple[str, JobContext, list[int]]]:
    """Yield each new job's kind, context and faults. The jobs of a run come out of order."""
    rng, new_faults = random.Random(1), count(clusters)
    for number in range(_RUNS):
        run = run_of(first_run + 3 - first_run % 3 + number, END + timedelta(minutes=10 * number))
        for name in LEGS[:_LEGS_OF_A_RUN]:
            job = replace(run, name=name, time=run.time + timedelta(minutes=rng.uniform(0, 30)))
            roll = rng.random()
            if roll < 0.4:
                yield "green", job, []
            elif roll < 0.6:
                lately = range(clusters - 40, clusters)
                yield "known failures", job, rng.sample(lately, rng.randint(1, 5))
            elif roll < 0.8:
                yield "new failures", job, [next(new_faults) for _ in range(rng.randint(1, 5))]
            else:
                yield "a known flake", job, [flaky_fault(rng)]
                yield "its retry", replace(job, attempt=2, time=job.time + timedelta(minutes=5)), []


def measure(database: Database, first_run: int, clusters: int) -> dict[str, Costs]:
    classifier = Classifier()
    costs: dict[str, Costs] = defaultdict(Costs)
    tests = list(map(test_of, range(_PASSES)))
    for kind, context, faults in arrivals(first_run, clusters):
        failed = set(map(test_of, faults))
        files = log_of(faults, (test for test in tests if test not in failed))
        with timed(costs["any job"], costs[kind], costs["on a PR" if context.pr else "on main"]):
            prepared = prepare("job.log", files, context, classifier)
            with database.writing() as connection:
                record(connection, repositories.lock(connection, REPO), context, prepared)
        with timed(costs["refresh after it"]):
            refresh_verdicts(database, REPO)
    return costs


def run_on(location: str, failures: int, is_temporary: bool) -> Costs:
    """Print the costs with this many failures stored, and return those of all kinds of job."""
    clusters = failures // FAILURES_PER_CLUSTER
    with Database(location, create=True) as database:
        with database.writing() as connection:
            if repositories.find(connection, None):
                raise SystemExit(f"{database.label} is in use: give an empty database")
            repo = repositories.lock(connection, REPO)
            first_run = HistoryWriter(connection, repo, Classifier()).fill(failures, clusters)
            sizes = (
                f"{connection.scalar(select(func.count()).select_from(table)):,} {table.name}"
                for table in (schema.failures, schema.clusters, schema.jobs)
            )
            print(", ".join(sizes), flush=True)
        try:
            costs = measure(database, first_run, clusters)
        finally:
            if not is_temporary:
                with database.writing() as connection:
                    repositories.delete_all_data(connection, repo)
    print_costs(costs)
    return costs["any job"]


def print_costs(costs: dict[str, Costs]) -> None:
    print(f"{'ms':16}{'jobs':>8}{'mean':>8}{'median':>8}{'95th':>8}{'worst':>8}{'CPU':>8}")
    for kind, each in sorted(costs.items(), key=lambda item: item[0] != "any job"):
        mean, cpu = statistics.mean(each.wall), statistics.mean(each.cpu)
        twentieths = statistics.quantiles(each.wall, n=20, method="inclusive")
        cells = (mean, twentieths[9], twentieths[18], max(each.wall), cpu)
        print(f"{kind:16}{len(each.wall):8}" + "".join(f"{cell:8.1f}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--db", metavar="URL", help="an empty PostgreSQL database")
    parser.add_argument("--failures", type=int, default=1_000_000, help="in the full store")
    arguments = parser.parse_args()
    if arguments.failures < 20_000:
        parser.error("--failures must be 20000 or more")
    runs = []
    for failures in (arguments.failures // 10, arguments.failures):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(run_on(arguments.db or f"{folder}/triage.db", failures, not arguments.db))
    tenth, full = runs
    for clock, few, many in (("wall", tenth.wall, full.wall), ("CPU", tenth.cpu, full.cpu)):
        cost = statistics.mean(many)
        print(
            f"One more job, {clock}: {cost:.1f} ms (target: under 100), "
            f"{cost / statistics.mean(few):.2f} times the cost at a tenth (target: at most 2)"
        )


if __name__ == "__main__":
    main()
