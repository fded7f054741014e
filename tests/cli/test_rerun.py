import os

import pytest

from tests.server.runs import GREEN, LOAD, NO_NETWORK, SHAPE, ci, log_of_tests, rerun
from tests.support import run, run_json

pytestmark = pytest.mark.slow


@pytest.fixture
def outage(gh):
    """Three PRs that the network failed, and one with a real failure, all synced."""
    os.environ.update(GH_TOKEN=gh.personal_token(), TRIAGE_DB="triage.db")
    repo = gh.add_repo("acme/models", installed=False)
    pulls = [repo.open_pr() for _ in range(4)]
    logs = [NO_NETWORK] * 3 + [log_of_tests({LOAD: SHAPE})]
    runs = [ci(repo, pull, test=log) for pull, log in zip(pulls, logs, strict=True)]
    run("sync", "acme/models")
    [cluster] = run_json("clusters", "--verdict", "infra")["clusters"]
    return cluster["name"], pulls, runs


def attempts(runs):
    return [len(each.attempts) for each in runs]


def test_it_lists_and_asks_first(outage):
    cluster, pulls, runs = outage
    for answer in ("n\n", ""):
        declined = run("rerun", cluster, stdin=answer).stdout
        assert (f"#{pulls[2].number}" in declined, "Nothing was re-run" in declined) == (True, True)
    assert [each["outcome"] for each in run_json("rerun", cluster)["runs"]] == [None] * 3
    assert attempts(runs) == [1, 1, 1, 1]
    assert run("rerun", cluster, stdin="y\n").stdout.count("re-run started") == 3
    assert run("rerun", cluster, "--yes").stdout.count("re-run already") == 3
    assert attempts(runs) == [2, 2, 2, 1]


def test_it_leaves_what_has_changed_since_the_sync(outage):
    cluster, pulls, runs = outage
    pulls[0].close(), pulls[1].push(), rerun(runs[2], test=GREEN)
    outcomes = [each["outcome"] for each in run_json("rerun", cluster, "--yes")["runs"]]
    assert (outcomes, attempts(runs)) == (["closed", "new-commits", "already-rerun"], [1, 1, 2, 1])


def test_one_refusal_does_not_stop_the_others(outage, gh):
    cluster, _, runs = outage
    gh.faults.fail("POST", f"*/{runs[0].id}/rerun-failed-jobs", 403)
    result = run("rerun", cluster, "--yes")
    assert (result.exit_code, attempts(runs)) == (2, [1, 2, 2, 1])
    assert f"run {runs[0].id}" in result.stderr
