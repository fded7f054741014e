"""How long the commands and pages that ask about history take, after start-up, in a full store.

    python -m benchmarks.questions [--db DB] [--failures N]

It times each command's view and its text, on a new connection, and each page's request to a
dashboard on loopback. The flaky tests are counted in the background, and that is timed apart.

Without --db the store is a temporary SQLite file of about 2 GB. A database given by --db is filled
if it is empty, and kept, so that it can be used again. Either way one more job is recorded, with a
log of 20 MB.
"""

import argparse
import gc
import socket
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import uvicorn

from benchmarks.busy_repository import END, LEGS, HistoryWriter, log_of, run_of, test_of
from benchmarks.recording import FAILURES_PER_CLUSTER, REPO
from triage.analysis.pipeline import Classifier
from triage.core.context import Repository, short_key
from triage.core.document import Document, JobFiles
from triage.history.cluster_edits import find_cluster
from triage.history.lookup import find_cluster_or_test
from triage.history.record import prepare, record
from triage.history.refresh import refresh_verdicts
from triage.render.dashboard.links import Links
from triage.render.history import clusters_text, history_text
from triage.render.log import log_text
from triage.render.rerun import plan_text
from triage.render.search import search_text
from triage.render.status import status_text
from triage.server.dashboard import dashboard_app
from triage.store import repositories
from triage.store.database import Connection, Database
from triage.views.failure_history import failure_history, list_clusters
from triage.views.log import latest_log
from triage.views.paging import Paging
from triage.views.rerun import runs_to_rerun
from triage.views.search import SearchQuery, search
from triage.views.status import branch_status

Question = Callable[[Connection], object]
_REPEATS, _WIDTH, _TARGET_MS = 5, 100, 300
_COMMONEST_FAULT, _ORDINARY_FAULT, _FAULT_WITH_LONG_LOG = 0, 500, 501
_LONG_LOG_LINES = 300_000


def text_of_log(fault: int) -> str:
    log = log_of([fault]).log
    return b"".join(log.chunks()).decode() if log else ""


def error_of(fault: int) -> str:
    return text_of_log(fault).partition("E   ")[2].partition("\n")[0]


def fill(database: Database, failures: int) -> Repository:
    classifier = Classifier()
    noise = (f"step {n}: loss {short_key(str(n))} {'.' * 32}\n" for n in range(_LONG_LOG_LINES))
    content = ("".join(noise) + text_of_log(_FAULT_WITH_LONG_LOG)).encode()
    chunks = [content[start : start + (1 << 20)] for start in range(0, len(content), 1 << 20)]
    files = JobFiles(log=Document("job.log", lambda: iter(chunks)))
    context = replace(run_of(10**9, END + timedelta(minutes=1)), name=LEGS[0])
    with database.writing() as connection:
        is_empty = not repositories.find(connection, None)
        repo = repositories.lock(connection, REPO)
        if is_empty:
            writer = HistoryWriter(connection, repo, classifier)
            writer.fill(failures, failures // FAILURES_PER_CLUSTER)
        record(connection, repo, context, prepare("job.log", files, context, classifier))
    return refresh_verdicts(database, REPO)[0]


def questions(connection: Connection, repo: Repository) -> dict[str, Question]:
    def status(branch: str, offset: int = 0) -> Question:
        return lambda c: status_text(branch_status(c, repo, branch, Paging(20, offset)), _WIDTH)

    def find(text: str) -> Question:
        return lambda c: search_text(search(c, [repo], SearchQuery.of_text(text), Paging(10)))

    def show(name: str) -> Question:
        return lambda c: history_text(failure_history(c, find_cluster_or_test(c, REPO, name)))

    def log(name: str) -> Question:
        return lambda c: log_text(latest_log(c, find_cluster_or_test(c, REPO, name)))

    common, ordinary = test_of(_COMMONEST_FAULT), test_of(_ORDINARY_FAULT)
    cluster = find_cluster(connection, REPO, common)[1]
    error = error_of(_ORDINARY_FAULT)
    return {
        "status": status("main"),
        "status, 500 commits back": status("main", 500),
        "status, unknown branch": status("nowhere"),
        "search, an error": find(error),
        "search, mistyped": find(" ".join(word[:2] + word[3:] for word in error.split())),
        "search, a common word": find("RuntimeError"),
        "search, a pasted log": find(text_of_log(_COMMONEST_FAULT)),
        "show, a test": show(ordinary),
        "show, part of its name": show(ordinary[:-2]),
        "show, commonest test": show(common),
        "show, commonest cluster": show(cluster),
        "log, commonest cluster": log(cluster),
        "log, end of 20 MB": log(test_of(_FAULT_WITH_LONG_LOG)),
        "rerun, commonest cluster": lambda c: plan_text(
            runs_to_rerun(c, repo, [cluster], END), _WIDTH
        ),
        "clusters": lambda c: clusters_text(list_clusters(c, repo, None, None, 50), _WIDTH),
    }


def pages(connection: Connection, repo: Repository) -> dict[str, tuple[str, bytes | None]]:
    """Return each page's path, and the form to post to it, if any."""
    links, common = Links("", REPO), test_of(_COMMONEST_FAULT)
    long_log = latest_log(
        connection, find_cluster_or_test(connection, REPO, test_of(_FAULT_WITH_LONG_LOG))
    ).failure
    paths = {
        "branch": links.branches(),
        "branch, 500 commits back": f"{links.branches()}?offset=500",
        "flaky tests": links.flaky(),
        "flaky tests, filtered": f"{links.flaky()}?q=cuda&sort=-rate",
        "a test": links.test(test_of(_ORDINARY_FAULT)),
        "commonest test": links.test(common),
        "commonest cluster": links.cluster(find_cluster(connection, REPO, common)[1]),
        "log, end of 20 MB": links.log(long_log.job_id),
        "search, no text": links.search(),
        "search, an error": links.search(error_of(_ORDINARY_FAULT)),
    }
    pasted = urlencode({"pasted": text_of_log(_COMMONEST_FAULT)}).encode()
    return {name: (path, None) for name, path in paths.items()} | {
        "search, a pasted log": (links.search(), pasted)
    }


@contextmanager
def dashboard(database: Database) -> Iterator[Callable[[str, bytes | None], bytes]]:
    """Serve the dashboard in a thread, and yield a function that fetches a page."""
    app = dashboard_app(database, "", loopback_only=True)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
    opener = build_opener(ProxyHandler({}))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        pool.submit(server.run, [listener])
        root = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            yield lambda path, form: opener.open(root + path, form).read()
        finally:
            server.should_exit = True


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Return the wall and CPU time in milliseconds. A database server's CPU time is left out."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return (time.perf_counter() - wall) * 1e3, (time.process_time() - cpu) * 1e3


def print_medians(name: str, times: list[tuple[float, float]]) -> None:
    wall, cpu = map(statistics.median, zip(*times, strict=True))
    print(f"{name:28}{wall:8.0f}{cpu:8.0f}", flush=True)


def time_command(location: str, question: Question) -> tuple[float, float]:
    with Database(location) as database, database.reading() as connection:
        return timed(lambda: question(connection))


def time_pages(location: str, wanted: dict[str, tuple[str, bytes | None]]) -> None:
    with Database(location) as database, dashboard(database) as fetch:

        def wait_for_count() -> None:
            while b"Counting flaky tests" in fetch(*wanted["flaky tests"]):
                time.sleep(0.2)

        print_medians("(counting flaky tests)", [timed(wait_for_count)])
        for name, request in wanted.items():
            print_medians(name, [timed(partial(fetch, *request)) for _ in range(_REPEATS)])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--db", help="a SQLite file or a PostgreSQL URL, for this benchmark alone")
    parser.add_argument("--failures", type=int, default=1_000_000, help="in the store")
    arguments = parser.parse_args()
    if arguments.failures < 20_000:
        parser.error("--failures must be 20000 or more")
    with tempfile.TemporaryDirectory() as folder:
        location = arguments.db or f"{folder}/triage.db"
        with Database(location, create=True) as database:
            with database.reading() as connection:
                if any(each.name != REPO for each in repositories.find(connection, None)):
                    raise SystemExit(f"{database.label} is in use: give an empty database")
            repo = fill(database, arguments.failures)
            with database.reading() as connection:
                asked, wanted = questions(connection, repo), pages(connection, repo)
        gc.set_threshold(100_000)  # As the `triage` command does.
        print(f"{'Commands, in ms':28}{'wall':>8}{'CPU':>8}")
        for name, question in asked.items():
            print_medians(name, [time_command(location, question) for _ in range(_REPEATS)])
        print("\nPages")
        time_pages(location, wanted)
    print(f"Target: under {_TARGET_MS} ms with 1,000,000 failures")


if __name__ == "__main__":
    main()
