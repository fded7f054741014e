import pytest

from tests.bot.pipelines import executorch_apple as apple
from tests.bot.pipelines.snapshot import assert_comment, assert_issue
from tests.server.runs import comment_on, first_line

pytestmark = pytest.mark.slow


def test_compilers_and_xctest_are_real_and_the_simulator_is_the_runner(app, repo):
    pull = repo.open_pr(files=["extension/apple/ExecuTorch/Exported/Tensor.swift"])
    logs = {
        apple.FRAMEWORKS: apple.CLANG_FAILS,
        apple.DEMO: apple.SWIFT_FAILS,
        apple.TESTS: apple.XCTEST_FAILS,
        apple.SIMULATOR: apple.SIMULATOR_FAILS,
    }
    apple.apple_run(repo, pull, logs)
    app.settle()

    shown, _, folded = comment_on(pull).partition("<details>")
    assert "3 new failures need your attention" in first_line(pull)
    assert "New: a build error at `Tensor.swift:47`" in shown
    assert "New: a build error at `ETCoreMLModel.mm:212`" in shown
    assert "New: `ExecuTorchTests.TensorTest.testResize`" in shown
    for error in (apple.SWIFT, apple.CLANG, apple.ASSERTION):
        assert error.rpartition("error: ")[2] in shown
    assert f"**Not tested:** `{apple.SIMULATOR}`" in shown
    assert ("**runner**" in folded, apple.NO_BOOT in folded) == (True, True)
    assert {note["path"] for note in repo.check_runs[0].annotations} == {
        "backends/apple/coreml/runtime/delegate/ETCoreMLModel.mm",
        "extension/apple/ExecuTorch/Exported/Tensor.swift",
        "extension/apple/ExecuTorch/__tests__/TensorTest.swift",
    }
    assert_comment("executorch_apple_errors", pull)


def test_a_refused_role_is_credentials(app, repo):
    refused = {apple.UPLOAD: apple.upload_job(apple.REFUSED)}
    for _ in range(2):
        repo.commit()
        apple.apple_run(repo, None, refused)
    pull = repo.open_pr()
    apple.apple_run(repo, pull, refused)
    app.settle().wait_for(lambda: "Issue [#" in comment_on(pull))

    [issue] = repo.issues
    assert issue.title.startswith("Infra, credentials")
    assert "**credentials**" in comment_on(pull)
    assert "trust policy" in issue.body
    assert_comment("executorch_apple_refused_role", pull)
    assert_issue("executorch_apple_refused_role_issue", issue)


def test_on_a_fork_it_makes_no_noise(app, repo):
    errors = {"ada": apple.NO_OIDC_TOKEN, "ben": apple.REFUSED, "cy": apple.NO_OIDC_TOKEN}
    for author, error in errors.items():
        pull = repo.open_pr(author, fork=True)
        apple.apple_run(repo, pull, {apple.UPLOAD: apple.upload_job(error)})
    app.settle()

    assert len(app.gh.calls("GET", f"/repos/{repo.full_name}/*/logs")) == 3
    assert [pull.comments for pull in repo.pulls] == [[], [], []]
    assert (repo.issues, repo.check_runs) == ([], [])
