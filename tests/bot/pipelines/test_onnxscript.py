from itertools import product

import pytest

from tests.bot.pipelines import onnxscript as ox
from tests.bot.pipelines.snapshot import assert_comment, assert_issue
from tests.server.runs import comment_on, first_line

pytestmark = pytest.mark.slow

OLD_ORT, NEW_ORT = "1.24.0.dev20260101", "1.24.0.dev20260102"
OLD_TORCH, NEW_TORCH = "2.10.0.dev20260101", "2.10.0.dev20260102"
SOFTMAX = ox.OrtError(
    "softmax",
    "Softmax",
    "[ONNXRuntimeError] : 1 : FAIL : Non-zero status code returned while running Softmax node. "
    "Name:'node_0' Status Message: axis 2 is not in valid range [-2,1]",
)
SEGFAULT = ox.OrtError("index_put", "ScatterND")
TWO_LEGS = [("ubuntu-latest", "py311"), ("ubuntu-latest", "py311-torch-nightly")]

AREAS = ["decomp", "export", "fx", "guards", "library", "meta", "prims", "refs", "shapes", "utils"]
ERRORS = {
    "load": "AttributeError: module 'torch._{0}' has no attribute 'register_{0}'",
    "call": "TypeError: {0}_rule() got an unexpected keyword argument 'strict'",
    "find": "KeyError: 'aten::{0}.default'",
    "trace": "NotImplementedError: no fake kernel for {0}",
}
BROKEN_BY_TORCH = [
    ox.TorchError(
        f"tests/export/{area}_test.py::test_{verb}_{dtype}",
        ERRORS[verb].format(area),
        f"_{area}/core",
        f"{verb}_{area}",
    )
    for area, verb, dtype in product(AREAS, ERRORS, ("bool", "half", "float", "int", "long"))
]


def test_a_nightly_onnx_runtime_breaks_one_op(app, repo):
    def run(version, *failures, **options):
        nightly = {"ort-nightly": {"onnxruntime": version}}
        ox.ci_run(repo, nightlies=nightly, failures={"ort-nightly": failures}, **options)
        app.settle()

    nightly_legs = [leg for leg in ox.LEGS if leg[1].endswith("ort-nightly")]
    repo.commit()
    run(OLD_ORT, legs=nightly_legs, event="schedule")
    pull = repo.open_pr(files=["onnxscript/rewriter/pattern.py"])
    run(NEW_ORT, SOFTMAX, target=pull)
    comment = comment_on(pull)
    assert "6 jobs failed, 18 passed" in comment
    assert comment.count("####") == 1
    assert_comment("onnxscript_ort_nightly", pull)

    run(
        NEW_ORT,
        SOFTMAX,
        legs=[*nightly_legs, *product(ox.SYSTEMS[:1], ["py311", "py311-torch-nightly"])],
        event="schedule",
    )
    [issue] = repo.issues
    for body in (comment, issue.body):
        assert SOFTMAX.error in body
        assert "**Op:** `Softmax`" in body
        assert f"**Versions:** `onnx 1.19.1, onnxruntime {NEW_ORT}, torch 2.9.0`" in body
        assert (
            "**Reproduce:** `CREATE_REPRODUCTION_REPORT=1 python -m pytest "
            f"tests/function_libs/torch_lib/ops_test.py -k {SOFTMAX.method}`"
        ) in body
        assert "**Only on:** `*-ort-nightly`" in body
        assert f"`onnxruntime` `{OLD_ORT}` -> `{NEW_ORT}`; nothing else moved" in body
        assert ox.EXPECTED.opinfo not in body
    assert_issue("onnxscript_ort_nightly_issue", issue)


def test_a_caught_segfault_in_the_merge_queue_gets_the_report_of_its_own_leg(app, repo):
    pull = repo.open_pr()
    ox.ci_run(repo, pull, legs=TWO_LEGS)
    nightly = {"torch-nightly": {"torch": NEW_TORCH}}
    ox.ci_run(repo, pull, nightly, {"": [SEGFAULT]}, TWO_LEGS, event="merge_group")
    app.settle()

    body = comment_on(pull)
    assert first_line(pull) == "### ❌ 1 new failure needs your attention"
    assert f"a crash in `{SEGFAULT.method}`" in body
    assert "It failed in the merge queue" in body
    assert "**Op:** `ScatterND`" in body
    assert "**Signal:** `SIGSEGV`" in body
    assert "onnxruntime 1.23.0, torch 2.9.0`" in body
    assert_comment("onnxscript_merge_queue", pull)


def test_superseded_runs_stay_silent(app, repo):
    pull = repo.open_pr()
    runs = [repo.start_run(pull), repo.start_run(None)]
    for run, leg in product(runs, TWO_LEGS):
        run.add_job(ox.leg(*leg))
    # The cancel can be heard of before the push that caused it.
    for run in runs:
        ox.supersede(run)
    app.settle()
    pull.push(["README.md"])
    ox.ci_run(repo, pull, legs=TWO_LEGS)
    app.settle()
    assert (pull.comments, repo.issues, repo.check_runs) == ([], [], [])


def test_a_nightly_torch_that_breaks_200_tests_is_one_finding_and_one_issue(app, repo):
    def run(version, failures, target=None, **options):
        nightly = {"torch-nightly": {"torch": version}}
        ox.ci_run(repo, target, nightly, {"torch-nightly": failures}, TWO_LEGS, **options)

    def pull_of(author, failures=BROKEN_BY_TORCH):
        pull = repo.open_pr(author, files=["onnxscript/rewriter/pattern.py"])
        run(NEW_TORCH, failures, target=pull)
        return pull

    repo.commit()
    run(OLD_TORCH, [], event="schedule")
    pull_of("ada")
    own_bug = ox.TorchError(
        "tests/rewriter/pattern_test.py::test_commute", "IndexError: no output 1", "fx/node", "get"
    )
    buggy = pull_of("ben", [*BROKEN_BY_TORCH, own_bug])
    app.settle()
    pull = pull_of("cy")
    app.settle()

    body = comment_on(pull)
    assert "1 new failure needs your attention" in first_line(pull)
    assert (body.count("####"), "<details" in body) == (1, False)
    assert f"200 tests fail with `torch` `{NEW_TORCH}`" in body
    assert f"Also failing on 2 other PRs since `torch` `{NEW_TORCH}`" in body
    assert repo.issues == []
    assert_comment("onnxscript_torch_nightly", pull)

    run(NEW_TORCH, BROKEN_BY_TORCH, event="schedule")
    app.settle()
    [issue] = repo.issues
    assert issue.title == f"Broken on main since torch {NEW_TORCH}: 200 tests"
    assert f"Also failing on 3 other PRs since `torch` `{NEW_TORCH}`" in issue.body
    assert issue.body.count(" and 4 more: ") == len(AREAS) * len(ERRORS)
    assert_issue("onnxscript_torch_nightly_issue", issue)

    app.wait_for(lambda: all(f"[#{issue.number}]" in comment_on(each) for each in (pull, buggy)))
    assert comment_on(pull).count("####") == 1
    assert first_line(buggy) == "### ❌ 2 new failures need your attention"
    assert f"New: `{own_bug.test}`" in comment_on(buggy)
    assert_comment("onnxscript_torch_nightly_and_own_bug", buggy)
