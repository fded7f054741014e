"""How quickly the App answers and comments, how many requests it needs, and its idle CPU.

    python -m benchmarks.app [--db postgresql://...]

It runs the real `triage serve` against the tests' fake GitHub, on loopback.
"""

import argparse
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tests.fake_github import FakeGitHub
from tests.server.processes import Server
from tests.server.runs import LOAD, SHAPE, finish, log_of_tests

BURST, CONNECTIONS, COMMENTS, FURTHER_JOBS = 2000, 10, 10, 12
IDLE_SECONDS = 20
RED = log_of_tests({LOAD: SHAPE})


def idle_share_of_a_core(server: Any) -> float:
    """Return the CPU use of the server and its worker while nothing happens. Linux only."""

    def cpu_seconds() -> float:
        stats = (Path(f"/proc/{pid}/stat").read_text() for pid in server.pids())
        # After the command's name, the 12th and 13th fields are user and system time.
        ticks = (each for stat in stats for each in stat.rpartition(")")[2].split()[11:13])
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    server.settle()
    time.sleep(3)
    before = cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return (cpu_seconds() - before) / IDLE_SECONDS


def seconds_to_comment(gh: Any, repo: Any, server: Any) -> float:
    pull = repo.open_pr()
    job = repo.start_run(pull).add_job("test")
    server.settle()
    finish(job, RED)
    started = time.monotonic()
    server.deliver()
    gh.wait_for(lambda: pull.comments)
    return time.monotonic() - started


def calls_for_further_jobs(gh: Any, repo: Any, server: Any) -> list[int]:
    """Return the number of requests, the log's download included, for each job but the first.

    Each job ends alone, so that no two share an edit of the comment.
    """
    run, calls = repo.start_run(repo.open_pr()), []
    for job in [run.add_job(f"test ({number})") for number in range(FURTHER_JOBS + 1)]:
        server.settle()
        before = len(gh.requests) + len(gh.blobs.requests)
        finish(job, RED)
        server.settle()
        calls.append(len(gh.requests) + len(gh.blobs.requests) - before)
    return calls[1:]


def response_times(gh: Any, repo: Any, server: Any) -> list[float]:
    """Time the responses to a burst of webhooks. Their runs fail, so the worker is busy too."""
    while len(gh.outbox) < BURST:
        run = repo.start_run(repo.open_pr())
        for number in range(20):
            finish(run.add_job(f"test ({number})"), RED)
        run.finish()
    signed = [each.signed(gh.app.webhook_secret) for each in gh.take_deliveries()[:BURST]]

    def send(first: int) -> list[float]:
        connection, seconds = HTTPConnection("127.0.0.1", server.port), []
        for body, headers in signed[first::CONNECTIONS]:
            started = time.perf_counter()
            connection.request("POST", "/webhook", body, headers)
            response = connection.getresponse()
            response.read()
            seconds.append(time.perf_counter() - started)
            assert response.status == 202, response.status
        connection.close()
        return seconds

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return [each for seconds in pool.map(send, range(CONNECTIONS)) for each in seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="an empty PostgreSQL database (default: SQLite)")
    db = parser.parse_args().db
    with TemporaryDirectory() as folder, FakeGitHub() as gh:
        repo = gh.add_repo("acme/models")
        server = Server(gh, db or Path(folder, "triage.db"), folder).start()
        try:
            if Path("/proc").exists():
                print(f"idle: {idle_share_of_a_core(server):.1%} of a core", flush=True)
            waits = [seconds_to_comment(gh, repo, server) for _ in range(COMMENTS)]
            calls = calls_for_further_jobs(gh, repo, server)
            percentiles = statistics.quantiles(response_times(gh, repo, server), n=100)
        finally:
            server.kill()
    print(f"event to comment: median {statistics.median(waits):.2f} s, most {max(waits):.2f} s")
    print(f"requests for a further failed job, its download included: {max(calls)}")
    print(
        f"{BURST:,} webhooks on {CONNECTIONS} connections: median {percentiles[49] * 1000:.0f} ms, "
        f"99th percentile {percentiles[98] * 1000:.0f} ms"
    )


if __name__ == "__main__":
    main()
