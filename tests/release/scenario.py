"""The logs and the GitHub repository that the fixtures were made from."""

import hashlib
import itertools
from datetime import UTC, datetime
from unittest import mock

from tests.fake_github.clock import Clock
from tests.support import OOM, github_log, pytest_run, step, traceback

START = datetime(2026, 3, 1, tzinfo=UTC)
FLAKY_TEST = "tests/test_cache.py::test_lock"
BROKEN_TEST = "tests/test_io.py::test_load"
LABELLED_TEST = "tests/test_io.py::test_save"
ALL_TESTS = (FLAKY_TEST, BROKEN_TEST, LABELLED_TEST)


def pytest_log(failed):
    passed = [test for test in ALL_TESTS if test not in failed]
    return github_log(step("pytest -v", pytest_run(failed, passed), 1 if failed else 0))


def script_log(output):
    return github_log(step("./ci.sh", output, 1))


LOGS = {
    "green": pytest_log({}),
    "flake": pytest_log({FLAKY_TEST: "TimeoutError: the cache lock was not released"}),
    "broken": pytest_log({BROKEN_TEST: "KeyError: 'rope_theta'"}),
    "assertion": pytest_log({LABELLED_TEST: "AssertionError: assert 3 == 4"}),
    "oom": script_log(traceback(OOM)),
    "licence": script_log(traceback("RuntimeError: licence daemon went quiet")),
    "pip": script_log(
        "WARNING: Retrying (Retry(total=0, connect=None, read=None, redirect=None, status=None)) "
        "after connection broken by 'NewConnectionError(': Failed to establish a new connection: "
        "[Errno -3] Temporary failure in name resolution')': /simple/scipy/\n"
        "ERROR: Could not find a version that satisfies the requirement scipy "
        "(from versions: none)\nERROR: No matching distribution found for scipy"
    ),
}


def build_repository(gh):
    """Add a repository with a failed pull request to a new fake GitHub. Return the pull request.

    Its ids, commits and times are the same in every call, so they match those in the fixtures.
    """
    numbers = itertools.count()

    def repeatable_hex(size):
        return hashlib.sha256(b"%d" % next(numbers)).hexdigest()[: 2 * size]

    gh.clock = Clock(START)
    with mock.patch("secrets.token_hex", repeatable_hex):
        repo = gh.add_repo("acme/models")
        pull = repo.open_pr()
        run = repo.start_run(pull)
        for number in range(5):
            run.add_job(f"test ({number})").finish("failure", log=LOGS["broken"])
        run.finish()
        pull.comment("maintainer", "/triage real")
    return pull
