import pytest

from tests.server.runs import LOAD, ci, first_line
from tests.support import action, github_log, pytest_run, step

pytestmark = pytest.mark.slow

TESTS = step("pytest -v", pytest_run({}, [LOAD]))
NO_HOST = "curl: (6) Could not resolve host: huggingface.co"
UPLOAD = action(
    "actions/upload-artifact@v4",
    "##[error]Failed to CreateArtifact: Unable to make request: ECONNRESET",
)


@pytest.mark.parametrize(
    ("steps", "is_tested"),
    [
        ([TESTS, UPLOAD], True),
        ([TESTS, step("bash ci/upload_results.sh", NO_HOST, 6)], True),
        ([step("make"), UPLOAD], False),
        ([TESTS, step("./download_models.sh", NO_HOST, 6)], False),
        ([TESTS, step("python test_upload.py", NO_HOST, 6)], False),
        ([TESTS, step("./more_tests.sh --upload", NO_HOST, 6)], False),
    ],
)
def test_only_a_failed_upload_after_the_tests_leaves_a_job_tested(app, repo, steps, is_tested):
    pull = repo.open_pr()
    ci(repo, pull, test=github_log(*steps))
    app.settle()
    ending = "" if is_tested else "; 1 job was not tested"
    assert first_line(pull).endswith(f"1 failure is not caused by this PR{ending}")


@pytest.mark.parametrize(("steps_after", "is_tested"), [([], True), ([TESTS], False)])
def test_a_failed_upload_between_two_test_steps_does_not(app, repo, steps_after, is_tested):
    ci(repo, test=github_log(TESTS, action("actions/upload-artifact@v4", ""), *steps_after))
    app.settle()
    pull = repo.open_pr()
    ci(repo, pull, test=github_log(TESTS, UPLOAD))
    app.settle()
    assert ("not tested" not in first_line(pull)) == is_tested
