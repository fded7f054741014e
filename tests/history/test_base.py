"""Row 6 of the verdict table: the base has the same failure."""

import pytest

from tests.past import ERROR, TEST, died, green, red
from tests.support import document
from triage.store import repositories


def is_preexisting(past, job_id):
    verdict = past.job(job_id).worst.verdict
    assert verdict.outcome == "real"
    return verdict.preexisting


def test_the_same_failure_on_the_base_branch(past):
    past.add(red(), "base", 1)
    mine = past.add(red(), "p", 2, pr=1)
    assert (is_preexisting(past, mine), past.verdict(mine)) == (True, ("real", "history"))


@pytest.mark.parametrize(
    "base",
    [
        {"log": red({TEST: "KeyError: 'a'"})},
        {"name": "tests (windows)"},
        {"day": 3},
        {"branch": "release/1"},
        {"pr": 2, "branch": "main", "from_fork": True},
    ],
    ids=["another error", "another leg", "later", "another branch", "a fork's main"],
)
def test_what_is_not_the_base(past, base):
    past.add(**{"log": red(), "sha": "base", "day": 1} | base)
    assert not is_preexisting(past, past.add(red(), "p", 2, pr=1))


def test_only_the_last_result_counts(past):
    past.add(red(), "old", 1)
    past.add(green(), "new", 2)
    assert not is_preexisting(past, past.add(red(), "p", 3, pr=1))


def test_a_base_job_that_infra_stopped_is_no_result(past):
    past.add(red(), "old", 1)
    past.add(died(), "new", 2)
    assert is_preexisting(past, past.add(red(), "p", 3, pr=1))


@pytest.mark.parametrize(
    ("old", "new"), [(green(), red()), (red(), green())], ids=["broke", "fixed"]
)
def test_the_tested_base_commit_decides_once_its_result_arrives(past, old, new):
    past.add(old, "old", 1)
    mine = past.add(red(), "p", 2, pr=1, base_sha="new")
    assert is_preexisting(past, mine) == (old == red())
    past.add(new, "new", 3)
    assert is_preexisting(past, mine) == (new == red())


def test_says_to_rebase_once_the_base_is_fixed(past):
    past.add(red(), "base", 1)
    mine = past.add(red(), "p", 2, pr=1)
    assert past.reasons(mine) == ["on-base", "failed-once"]
    past.add(green(), "fix", 3)
    assert past.reasons(mine) == ["on-base", "base-fixed", "failed-once"]


def test_a_failure_from_an_unmerged_parent_names_it_and_needs_attention(past):
    past.add(red(), "parent", 1, pr=1)
    mine = past.add(red(), "child", 2, pr=2, base_branch="topic-1")
    assert not is_preexisting(past, mine)
    assert past.job(mine).worst.verdict.reasons[0].facts == (("count", "1"),)
    past.edit(repositories.mark_merged, 1)
    assert is_preexisting(past, mine)


def test_a_fix_on_the_base_is_noticed_for_two_weeks(past):
    past.add(red(), "base", 1)
    old, recent = past.add(red(), "p", 2, pr=1), past.add(red(), "q", 9, pr=2)
    assert past.reasons(old) == past.reasons(recent) == ["on-base", "failed-once"]
    past.add(green(), "fix", 20)
    assert ["base-fixed" in past.reasons(each) for each in (old, recent)] == [False, True]


def test_a_watched_branch_has_no_base(past):
    past.add(red(), "base", 1)
    assert not is_preexisting(past, past.add(red(), "r", 2, branch="release/1"))


def test_a_commit_is_not_its_own_base(past):
    past.add(red(), "p", 1)
    assert not is_preexisting(past, past.add(red(), "p", 2, pr=1, run="other"))


def test_the_base_is_as_it_was_when_the_run_began(past):
    past.add(red(), "p", 1, pr=1)
    past.add(red(), "later", 2)
    assert not is_preexisting(past, past.add(red(), "p", 3, attempt=2, pr=1))


def test_a_tested_base_commit_without_a_result_gives_way_to_the_branch(past):
    past.add(red(), "old", 1)
    past.add(died(), "new", 2)
    assert is_preexisting(past, past.add(red(), "p", 3, pr=1, base_sha="new"))


def test_a_pass_before_the_break_is_no_fix(past):
    past.add(green(), "old", 1)
    past.add(red(), "new", 30)
    assert past.reasons(past.add(red(), "p", 2, pr=1, base_sha="new")) == ["on-base"]


def test_a_failure_that_passed_on_retry_on_the_base_is_not_preexisting(past):
    case = '<testcase classname="tests.test_io" name="test_load">{}</testcase>'
    retried = case.format(f'<flakyFailure type="TimeoutError" message="{ERROR}"/>')
    failed = case.format(f'<failure type="TimeoutError" message="{ERROR}"/>')
    base, mine = ([document(f"<testsuite>{c}</testsuite>", "junit.xml")] for c in (retried, failed))
    past.add(green(), "base", 1, artifacts=base)
    assert not is_preexisting(past, past.add(green(), "p", 2, pr=1, artifacts=mine))
