import pytest

from tests.bot.pipelines import shark
from tests.bot.pipelines.snapshot import assert_issue

pytestmark = pytest.mark.slow


def test_a_model_that_passed_yesterday_gets_one_issue_and_the_rest_share_one(app, old_repo):
    repo = old_repo()
    shark.nightly(repo, 4, "20240708.948")
    app.settle()
    [baseline] = repo.issues
    assert baseline.title == "CI failures that were already there"
    assert all(baseline.body.count(f"`{model}[") == 1 for model in shark.NEVER_PASSED)
    assert baseline.body.count("\n- ") == len(shark.NEVER_PASSED)
    assert_issue("shark_never_passed_issue", baseline)

    run = shark.nightly(repo, 3, "20240709.949", {shark.RESNET: "iree-compile"})
    app.settle()
    assert run.latest.conclusion == "success"
    _, issue = repo.issues
    assert "ResNet50_vaiq_int8" in issue.title
    assert "although the job is green" in issue.body
    assert "iree-compile failed" in issue.body
    assert "`iree-compiler` `20240708.948` -> `20240709.949`; nothing else moved" in issue.body
    assert shark.RESNET not in baseline.body
    assert_issue("shark_regression_issue", issue)

    shark.nightly(repo, 2, "20240710.950", {shark.RESNET: "iree-compile"})
    app.settle()
    assert (issue.state, "2 times" in issue.body) == ("open", True)

    shark.nightly(repo, 1, "20240711.951")
    app.settle()
    assert [each.state for each in repo.issues] == ["open", "closed"]
    assert [each.comments for each in repo.issues] == [[], []]
