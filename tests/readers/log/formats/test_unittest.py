"""Python's unittest."""

from tests.readers.log.formats.helpers import read, sample, summaries


def test_a_passing_run_is_passed():
    assert read(sample("unittest_green"), exit_code=0).outcome == "passed"


def test_failures_in_a_green_step_are_swallowed():
    job = read(sample("unittest"), exit_code=0)

    assert (job.outcome, job.job.swallowed) == ("real", True)


def test_errors_failures_subtests_and_unexpected_successes():
    found = summaries(read(sample("unittest")))

    assert found[:4] == [
        ("test_store.Db.setUpClass", "real/test", "KeyError: 'url'"),
        ("test_store.Store.test_allocates", "infra/oom", "RuntimeError: CUDA error: out of memory"),
        ("test_store.Store.test_loads", "real/test", "AssertionError: 2 != 3"),
        ("test_store.Store.test_sizes", "real/test", "AssertionError: 2 not less than 2"),
    ]
    assert found[4][:2] == ("test_store.Store.test_known", "real/test")


def test_a_module_that_cannot_be_imported():
    [(_, verdict, line)] = summaries(read(sample("unittest_import")))

    assert (verdict, line) == (
        "real/dependency",
        "ModuleNotFoundError: No module named 'test_gone'",
    )


def test_a_later_pass_is_no_retry():
    assert read(sample("unittest") + sample("unittest_green"), exit_code=0).outcome == "real"
