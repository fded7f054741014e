import pytest

from tests.past import ERROR, TEST, died, green, red
from tests.support import document
from triage.history.cache import HistoryCache
from triage.history.outcomes import ExecutedTests

OTHER = "tests/test_io.py::test_save"
RETRIED = (
    '<testsuite><testcase classname="tests.test_io" name="test_load">'
    '<flakyFailure type="TimeoutError" message="no answer"/></testcase></testsuite>'
)


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("log", "junit", "expected"),
    [
        pytest.param(red(), None, "failed", id="failed"),
        pytest.param(green(), RETRIED, "passed-on-retry", id="retried"),
        pytest.param(green(), None, "passed", id="green without names"),
        pytest.param(red({OTHER: ERROR}, [TEST]), None, "passed", id="named in a red job"),
        pytest.param(green([OTHER]), None, "not-run", id="left out of a green job"),
        pytest.param(red({OTHER: ERROR}), None, "not-run", id="red without names"),
        pytest.param(died(), None, "not-run", id="stopped by infra"),
    ],
)
def test_outcome_of_a_test(past, log, junit, expected):
    job_id = past.add(log, "a", 1, artifacts=[document(junit, "junit.xml")] if junit else [])
    assert past.edit(lambda *store: HistoryCache(*store).job(job_id).outcome_of(TEST)) == expected


def test_a_test_set_knows_other_spellings_of_a_name():
    tests = ExecutedTests([TEST])
    assert "tests.test_io.test_load" in tests
    assert "tests/test_net.py::test_load" not in tests
