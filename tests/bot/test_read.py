import pytest

from tests.server.runs import LOAD, SHAPE, ci, comment_on, finish, first_line, log_of_tests
from tests.support import github_log, step

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})
CANCELLED = github_log([*step("pytest"), "##[error]The operation was canceled."])
LOST = "The self-hosted runner lost communication with the server. Verify the machine is running."


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ({"conclusion": "failure", "annotations": [LOST]}, "1 job was not tested"),
        (
            {
                "conclusion": "cancelled",
                "log": CANCELLED,
                "annotations": ["The job has exceeded the maximum execution time of 45m0s"],
            },
            "1 failure could not be explained",
        ),
        ({"conclusion": "failure", "log": RED, "log_misses": 2}, "1 new failure"),
    ],
    ids=["lost runner", "time-out", "late log"],
)
def test_a_job_whose_log_is_missing_late_or_silent(app, repo, ending, expected):
    pull = repo.open_pr()
    run = repo.start_run(pull)
    run.add_job("test").finish(**ending)
    run.finish()
    app.settle()
    app.wait_for(lambda: pull.comments)
    assert expected in first_line(pull)


def test_an_expired_log_excuses_nothing(app, repo):
    pull = repo.open_pr()
    ci(repo, pull, test=RED).job("test").log_expired = True
    app.settle()
    assert "could not be explained" in first_line(pull)
    assert "its log has expired" in comment_on(pull)


def test_a_superseded_run_is_silent(app, repo):
    pull = repo.open_pr()
    run = repo.start_run(pull)
    note = "Canceling since a higher priority waiting request for CI-1 exists"
    run.add_job("test").finish("cancelled", log=CANCELLED, annotations=[note])
    run.finish()
    app.settle()
    assert pull.comments == []


def test_jobs_past_the_first_page_are_read(app, gh, repo):
    pull = repo.open_pr()
    run = repo.start_run(pull)
    for number in range(101):
        run.add_job(f"docs ({number})").finish("skipped")
    finish(run.add_job("test"), RED)
    run.finish()
    app.settle([each for each in gh.take_deliveries() if each.event != "workflow_job"])
    assert "1 new failure" in first_line(pull)
