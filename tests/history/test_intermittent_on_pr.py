"""On a pull request, a failure that comes and goes on the base branch is marked and stays real."""

import pytest

from classifiers.verdict import Attribution
from tests.past import ERROR, TEST, green, red

pytestmark = pytest.mark.slow


def on_main(past, results):
    """Record one run a day, of commits m0, m1 and so on. In `results`, x is a failure."""
    for day, result in enumerate(results):
        past.add(red() if result == "x" else green(), f"m{day}", day)


def on_pr(past, log=None, day=20, **facts):
    job = past.add(log or red(), "p", day, pr=1, **facts)
    return past.job(job).worst.verdict, past.reasons(job)


def test_it_stays_real_and_may_be_rerun(past):
    on_main(past, ".x..x.")
    verdict, reasons = on_pr(past)
    assert (verdict.trusted_outcome, verdict.intermittent) == ("real", (2, 6))
    assert verdict.attribution is Attribution.INTERMITTENT
    assert verdict.allows_automatic_rerun
    assert reasons == ["intermittent"]


def test_the_pass_of_the_rerun_is_proof(past):
    on_main(past, ".x..x.")
    job = past.flake("p", 20, pr=1)
    assert past.verdict(job) == ("flaky", "retry")
    assert past.job(job).worst.verdict.intermittent is None


def test_another_error_of_the_test_is_new(past):
    on_main(past, ".x..x.")
    verdict, _ = on_pr(past, red({TEST: "KeyError: 'weights'"}))
    assert verdict.attribution is Attribution.NEW


def test_another_job_or_an_old_month_shows_nothing(past):
    on_main(past, ".x..x.")
    assert on_pr(past, name="nightly")[0].attribution is Attribution.NEW
    assert on_pr(past, day=40)[0].attribution is Attribution.NEW


def test_a_run_of_the_branch_itself_is_not_marked(past):
    on_main(past, ".x..x.")
    assert past.job(past.add(red(), "m9", 9)).worst.verdict.intermittent is None


@pytest.mark.parametrize(
    ("file", "guard"),
    [("tests/test_io.py", "guard-changed-test"), ("app/engine.py", "guard-changed-stack")],
)
def test_a_change_to_the_failing_code_cancels_it(past, file, guard):
    on_main(past, ".x..x.")
    verdict, reasons = on_pr(past, changed_files=(file,))
    assert (verdict.attribution, verdict.intermittent) == (Attribution.NEW, None)
    assert not verdict.allows_automatic_rerun
    assert reasons == ["intermittent", guard]


def test_three_failed_attempts_cancel_it(past):
    on_main(past, ".x..x.")
    for attempt in (1, 2, 3):
        verdict, reasons = on_pr(past, attempt=attempt)
    assert verdict.attribution is Attribution.NEW
    assert "guard-attempts" in reasons


def test_a_base_commit_that_happened_to_fail_is_no_fix_to_wait_for(past):
    on_main(past, ".x..x.x.")
    verdict, reasons = on_pr(past, base_sha="m6")
    assert (verdict.attribution, verdict.preexisting) == (Attribution.INTERMITTENT, True)
    assert reasons == ["intermittent", "on-base"]


def test_a_test_that_now_fails_every_time_is_broken(past):
    on_main(past, ".x..x.xxx")
    verdict, reasons = on_pr(past)
    assert (verdict.attribution, verdict.intermittent) == (Attribution.BROKEN, None)
    assert reasons == ["on-base"]


def test_a_single_failure_on_the_base_is_dated(past):
    on_main(past, "..x..")
    verdict, _ = on_pr(past)
    assert verdict.attribution is Attribution.NEW
    assert dict(verdict.reasons[-1].facts) == {"branch": "main", "day": "2026-03-03", "sha": "m2"}


def test_runs_that_arrive_late_revise_the_verdict(past):
    job = past.add(red(), "p", 20, pr=1)
    assert past.job(job).worst.verdict.intermittent is None
    on_main(past, ".x..x.")
    assert past.job(job).worst.verdict.intermittent == (2, 6)


def test_a_new_failure_beside_it_is_the_jobs_worst(past):
    on_main(past, ".x..x.")
    verdict, _ = on_pr(past, red({TEST: ERROR, "tests/test_io.py::test_save": ERROR}))
    assert verdict.attribution is Attribution.NEW
