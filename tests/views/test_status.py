import pytest

from tests.past import REPO, TEST, at, died, green, red
from tests.support import github_log
from tests.views.weekly.weeks import report
from triage.history.refresh import refresh_verdicts
from triage.render.status import status_sentence
from triage.views.paging import Paging
from triage.views.status import branch_status, watched_branches

OTHER = "tests/test_io.py::test_save"


def status(past, *arguments):
    [repo] = refresh_verdicts(past, REPO)
    with past.reading() as connection:
        return branch_status(connection, repo, *arguments)


def grid(view):
    return {row.sha: [job and job.result for job in row.jobs] for row in view.commits.items}


def test_each_break_has_its_own_first_commit(past):
    past.add(green([TEST, OTHER]), "a", 1)
    past.add(red(passed=[OTHER]), "b", 2)
    past.add(red({TEST: "TimeoutError: no answer", OTHER: "KeyError: 'rope'"}), "c", 3)
    view = status(past)
    assert (view.state, view.head, view.red_since.date()) == ("red", "c", at(2).date())
    found = [(e.suspects.last_pass, e.first_failure, e.failures[0].test) for e in view.breaks]
    assert found == [("a", "b", TEST), ("b", "c", OTHER)]


def test_without_a_pass_the_start_is_a_lower_bound(past):
    past.add(red(), "a", 1)
    assert "is red since at least 2026-03-02" in status_sentence(status(past))


@pytest.mark.parametrize(
    "error",
    [
        "The job has exceeded the maximum execution time while awaiting a runner for 24h0m0s",
        "The job has exceeded the maximum execution time of 6h0m0s",
    ],
)
def test_a_job_that_keeps_timing_out_is_red_since_the_first_time(past, error):
    timed_out = github_log(["##[group]Run ./ci.sh", "##[endgroup]", f"##[error]{error}"])
    past.add(green(), "a", 8)
    past.add(died(), "b", 9)
    past.add(timed_out, "c", 10)
    past.add(timed_out, "d", 11)
    view = status(past)
    [found] = view.breaks
    assert (found.suspects.last_pass, found.first_failure) == ("a", "c")
    assert view.red_since == report(past).week.branch.red_since


def test_an_outage_does_not_end_a_failure_but_a_pass_does(past):
    past.add(red(), "a", 1)
    past.add(died(), "b", 2)
    assert status(past).state == "red"
    past.add(green(), "c", 3)
    assert (status(past).state, status(past).breaks) == ("green", [])
    past.add(died(), "d", 4)
    assert status(past).state == "flaky-or-infra"


def test_running_an_old_commit_again_does_not_turn_it_green(past):
    past.add(green(), "a", 1)
    past.add(red(), "b", 2)
    past.add(green(), "a", 3, attempt=2)
    assert (status(past).state, status(past).head) == ("red", "b")


def test_pull_requests_and_a_forks_main_do_not_count(past):
    past.add(green(), "a", 1)
    past.add(red(), "b", 2, pr=1)
    past.add(red(), "c", 3, from_fork=True)
    assert (status(past).state, grid(status(past))) == ("green", {"a": ["passed"]})


def test_a_removed_job_stops_counting(past):
    past.add(red(), "old", 0, name="gone")
    for day in range(1, 5):
        past.add(green(), f"c{day}", day)
    assert status(past).state == "red"
    past.add(green(), "c5", 5)
    view = status(past)
    assert (view.state, [job.job for job in view.no_longer_run]) == ("green", ["gone"])


def test_the_grid_is_paged_and_the_state_is_not(past):
    past.add(green(), "a", 1)
    past.flake("b", 2)
    past.add(green(), "c", 40)
    past.add(red(), "c", 40, name="lint")
    first, second = (status(past, "main", Paging(2, offset)) for offset in (0, 2))
    assert [column.job for column in first.columns] == ["lint", "tests"]
    assert grid(first) == {"c": ["failed", "passed"], "b": [None, "passed"]}
    assert (first.commits.has_more, second.commits.has_more) == (True, False)
    assert (grid(second), second.state) == ({"a": ["passed"]}, "red")


def test_other_branches(past):
    for branch in ("release/1.0", "topic"):
        past.add(red(), branch, 1, branch=branch)
    assert [status(past, name).state for name in ("topic", "main")] == ["red", "unknown"]
    [repo] = refresh_verdicts(past, REPO)
    with past.reading() as connection:
        assert watched_branches(connection, repo) == ["main", "release/1.0"]
