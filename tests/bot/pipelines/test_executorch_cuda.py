import pytest

from tests.bot.pipelines import executorch_cuda as cuda
from tests.bot.pipelines.snapshot import assert_comment
from tests.bot.pipelines.steps import unfolded
from tests.server.runs import comment_on, first_line

pytestmark = pytest.mark.slow

NO_TOKENS = dict.fromkeys(cuda.EXPORTS, cuda.NO_TOKEN)


def not_tested(pull):
    return comment_on(pull).partition("**Not tested:** ")[2].partition("\n")[0]


def test_twelve_legs_and_their_gate_are_one_finding(app, repo):
    pull = repo.open_pr(files=["backends/cuda/cuda_partitioner.py"])
    cuda.cuda_run(repo, pull, {leg: cuda.lowering_fails(leg) for leg in cuda.MODEL_LEGS})
    app.settle()

    body = comment_on(pull)
    assert first_line(pull) == "### ❌ 1 new failure needs your attention"
    assert (body.count("####"), body.count(cuda.LOWERING)) == (1, 1)
    assert "(12 jobs)" in body
    assert "docker exec" not in body
    assert f"**Failed because of it:** `{cuda.GATE}`" in body
    assert "ERROR: One or more" not in body
    [note] = repo.check_runs[0].annotations
    assert (note["path"], note["start_line"]) == ("backends/cuda/cuda_partitioner.py", 54)
    assert not app.gh.calls("GET", f"/repos/{repo.full_name}/actions/artifacts/*")
    assert repo.issues == []
    assert_comment("executorch_cuda_twelve_legs", pull)


def test_a_fork_is_told_why_it_has_no_token(app, repo):
    pull = repo.open_pr("outsider", fork=True)
    cuda.cuda_run(repo, pull, NO_TOKENS)
    app.settle()

    assert "401" not in cuda.NO_TOKEN
    assert first_line(pull).endswith("1 failure is not caused by this PR; 4 jobs were not tested")
    shown = unfolded(comment_on(pull))
    assert "**hf-auth** (2 jobs)" in shown
    assert cuda.EMPTY_TOKEN in shown
    assert "GitHub withholds secrets from a fork's pull request" in shown
    assert "a re-run cannot help" in shown
    assert_comment("executorch_cuda_fork", pull)


def test_each_downstream_job_is_under_its_own_cause(app, repo):
    pull = repo.open_pr(files=["backends/cuda/runtime/shims/memory.cpp"])
    cuda.cuda_run(repo, pull, NO_TOKENS | {cuda.BUILD: cuda.BUILD_FAILS})
    app.settle()

    shown, _, folded = comment_on(pull).partition("<details>")
    assert f"**Failed because of it:** `{cuda.GATE}`\n" in shown
    assert "Failed because of it: `benchmark-model-cuda" in folded
    assert "benchmark-model-cuda" in not_tested(pull)
    assert "export-model-cuda-artifact" in not_tested(pull)
    assert "**hf-auth**" in folded
    assert "Check that the secret exists" in folded
    assert "fork" not in folded
    assert_comment("executorch_cuda_build_and_token", pull)
