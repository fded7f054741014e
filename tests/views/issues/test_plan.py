"""When issues open and close, on runs that are read from the fake GitHub without a server."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.fake_github import FakeGitHub
from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    NO_DRIVER,
    RACE,
    SAVE,
    SHAPE,
    ci,
    days_ago,
    finish,
    flake,
    log_of_error,
    log_of_tests,
)
from tests.support import github_log, pytest_run, step
from triage.bot.sync.importer import attempts_to_import, importer_for_command
from triage.core.settings import Settings
from triage.github.api import Api
from triage.github.auth import FixedToken
from triage.github.repository import RepositoryClient
from triage.history.cache import HistoryCache
from triage.history.refresh import refresh_verdicts
from triage.store.database import Database
from triage.store.posted import PostedIssue
from triage.views.issues import find_problems
from triage.views.issues.plan import DetailsLookup, plan_issues

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})
NO_TOKEN = log_of_error("GatedRepoError: 401 Client Error. Cannot access gated repo for url")


@pytest.fixture
def repo():
    with FakeGitHub() as gh:
        yield gh.add_repo("acme/models", installed=False)


@pytest.fixture
def review(repo, db):
    """Return a function that reads new runs, and returns problems and plan `later` days on."""
    client = RepositoryClient(
        Api(repo.gh.api_url, FixedToken(repo.gh.personal_token())), repo.full_name
    )

    def problems_and_plan(later=0, issues=(), installed=100):
        for each in attempts_to_import(importer, days_ago(60)):
            importer.import_run(importer.attempt(each.run, each.attempt))
        refresh_verdicts(database, None)
        now, settings = datetime.now(UTC) + timedelta(days=later), Settings(green_logs="all")
        with database.reading() as connection:
            cache = HistoryCache(connection, importer.repo)
            problems, details = find_problems(cache, settings, now), DetailsLookup(cache, "")
            since = days_ago(installed)
            return problems, plan_issues(
                problems, details.of, list(issues), settings.issues, since, now
            )

    repo.add_file(".github/triage.yml", "green_logs: all")
    with Database(db, create=True) as database:
        importer = importer_for_command(client, database, print)
        yield problems_and_plan


def ran(failed, passed):
    return github_log(step("pytest -v", pytest_run(failed, passed), int(bool(failed))))


def has_ended(review):
    [problem] = review()[0]
    return problem.ended is not None


def test_pushes_that_do_not_run_a_nightly_test_do_not_end_its_failure(repo, review):
    ci(repo, event="schedule", test=RED)
    for _ in range(6):
        ci(repo, test=ran({}, [SAVE, RACE]))
    assert not has_ended(review)
    ci(repo, test=GREEN)
    assert has_ended(review)


def test_a_removed_test_ends_after_five_green_runs(repo, review):
    ci(repo, test=RED)
    for _ in range(5):
        assert not has_ended(review)
        ci(repo, test=ran({}, [SAVE, RACE]))
    assert has_ended(review)


def test_a_dropped_leg_ends_after_five_runs_of_its_matrix(repo, review):
    ci(repo, **{"test (3.10)": RED})
    for _ in range(5):
        assert not has_ended(review)
        ci(repo, **{"test (3.11)": GREEN})
    assert has_ended(review)


def test_a_pass_of_a_test_with_the_same_name_in_another_file_does_not_count(repo, review):
    bert, llama = (f"tests/test_{name}.py::test_forward" for name in ("bert", "llama"))
    ci(repo, test=ran({llama: SHAPE}, [bert]))
    ci(repo, test=ran({SAVE: KEY}, [bert]))
    assert [problem.ended for problem in review()[0]] == [None, None]


def test_infra_of_one_branch_or_of_dependabots_secrets_is_not_filed(repo, review):
    for _ in range(3):
        repo.commit("mine")
        ci(repo, "mine", runner="gpu-box", gpu=NO_DRIVER)
        ci(repo, repo.open_pr("dependabot[bot]"), hub=NO_TOKEN)
    assert review()[1] == []
    for _ in range(3):
        ci(repo, repo.open_pr(), hub=NO_TOKEN)
    assert len(review()[1]) == 1


def test_time_alone_does_not_change_the_streak_that_a_flake_needs(repo, review):
    for number in range(12):
        at = days_ago(29 - number / 4)
        flake(repo, at=at) if number in (5, 11) else ci(repo, at=at, test=GREEN)
    needed = {review(later)[0][-1].passes_needed for later in (0, 2, 4, 20)}
    # 2 failures in 13 tries, with two added: (13/15)^33 is the first power under 1%.
    assert needed == {33}


def test_an_old_failure_does_not_age_into_a_new_one(repo, review):
    ci(repo, at=days_ago(5), test=RED), ci(repo, test=RED)
    [first] = review(installed=1)[1]
    baseline = PostedIssue(
        1, "", "open", days_ago(1), tags=("baseline",), clusters=tuple(first.clusters)
    )
    assert [each.summary for each in review(86, [baseline], installed=1)[1]] == ["baseline"]


def test_a_job_that_finds_no_runner_holds_back_an_issue_for_an_hour(repo, review):
    run = repo.start_run()
    finish(run.add_job("test"), RED)
    run.add_job("gpu", runner=None)
    assert (len(review()[1]), len(review(later=0.05)[1])) == (0, 1)


def test_nothing_is_filed_while_the_run_is_being_repeated(repo, review):
    run = ci(repo, test=RED).rerun()
    assert review()[1] == []
    finish(run.job("test"), RED)
    run.finish()
    assert len(review()[1]) == 1


def test_a_green_push_is_the_last_green_of_a_nightly_that_has_no_other(repo, review):
    green = ci(repo, test=github_log(step("make test")))
    for _ in range(2):
        ci(repo, event="schedule", test=RED), ci(repo, test=github_log(step("make test")))
    [problem] = review()[0]
    assert (problem.last_green.sha, len(problem.occurrences), problem.ended) == (
        green.head_sha,
        2,
        None,
    )
