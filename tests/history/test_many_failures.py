"""The work for a job must not grow faster than its failures. Calls are counted, not timed."""

import cProfile
import pstats

import pytest
from sqlalchemy import event

from tests.past import Past, green, red
from tests.support import document
from triage.core.context import short_key
from triage.history.refresh import refresh_verdicts


def word(number):
    return short_key(str(number))[:8].translate(str.maketrans("0123456789", "ghiklmnopr"))


def record_history(past, tests, repo):
    """Record the tests as new failures, as flakes, as broken on main, and as failing on a PR."""
    failed = {test: f"ValueError: {word(test)} is not {word(test + '!')}" for test in tests}
    past.add(red(failed), "a", 1, repo=repo)
    past.add(green(tests), "a", 1, attempt=2, repo=repo)
    past.add(red(failed), "b", 2, repo=repo)
    past.add(red(failed), "b", 2, attempt=2, repo=repo)
    past.add(red(failed), "c", 3, repo=repo, pr=1, base_sha="b")
    refresh_verdicts(past, repo)


def test_statements_are_per_job_and_not_per_failure(past):
    statements = []
    event.listen(past.engine, "before_cursor_execute", lambda *each: statements.append(each[2]))

    def count(size):
        statements.clear()
        tests = [f"tests/test_io.py::test_{word(number)}" for number in range(size)]
        record_history(past, tests, f"acme/with-{size}")
        return len(statements)

    # Keys are sent some hundreds at a time, so a few statements are added.
    assert count(120) - count(30) < 45


@pytest.mark.parametrize("with_junit", [False, True], ids=["history", "log and JUnit"])
def test_names_that_end_alike_take_linear_time(tmp_path, migrated_sqlite, with_junit):
    def calls(past, size):
        names = [(f"test_{word(number)}", "test_forward") for number in range(size)]
        failed = {f"tests/{module}.py::{test}": "ValueError: no" for module, test in names}
        cases = "".join(
            f'<testcase classname="tests.{module}" name="{test}"><failure message="no"/></testcase>'
            for module, test in names
        )
        junit = [document(f"<testsuite>{cases}</testsuite>", "junit.xml")] if with_junit else []
        with cProfile.Profile() as profile:
            for attempt in (1,) if with_junit else (1, 2):
                past.add(red(failed), "a", 1, attempt, f"acme/with-{size}", artifacts=junit)
        # Only this package's calls count: those of libraries depend on what they have cached.
        counts = pstats.Stats(profile).stats.items()
        return sum(each[1] for (file, _, _), each in counts if "/triage/" in file)

    path = tmp_path / "triage.db"
    path.write_bytes(migrated_sqlite.read_bytes())
    with Past(str(path)) as past:
        calls(past, 1)  # Leaves out what a process does only once.
        assert calls(past, 240) < 4.2 * calls(past, 60)
