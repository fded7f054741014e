"""Failures that follow from others."""

from dataclasses import replace
from datetime import UTC, datetime

from classifiers.evidence import Correction, History, LaterPass
from tests.support import OOM, failed_step, rules, summary
from triage.analysis.diagnose import decide_again, diagnose, link_downstream
from triage.core.failure import Failure, ParsedJob

ASSERT = "RuntimeError: CUDA error: device-side assert triggered"
NCCL = "[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7)"
NO_ARTIFACT = "Unable to download artifact(s): Artifact not found for name: wheels"


def failure(line, test=None, **more):
    return Failure(line, "test" if test else "other", test, errors=(line,), **more)


def job(*failures, name=None):
    return diagnose(ParsedJob("job.log", name, list(failures)), rules())


def verdicts(result):
    return [(each.verdict.outcome, each.verdict.cause) for each in result.failures]


def test_a_job_takes_its_worst_verdict():
    flaky = failure("KeyError: 'a'", "test_a", passed_on_retry=True)
    timeout = Failure("The action has timed out", "timeout")
    assert job(flaky, failure(OOM, "test_b")).outcome == "infra"
    assert job(failure(OOM, "test_b"), timeout).outcome == "unknown"
    assert job(timeout, failure("KeyError: 'a'", "test_c")).outcome == "real"


def test_infra_that_passed_on_a_retry_is_flaky():
    assert verdicts(job(failure(OOM, "test_a", passed_on_retry=True))) == [("flaky", "test")]


def test_a_peers_time_out_follows_the_first_cause():
    assert verdicts(job(failure(OOM), failure(NCCL))) == [("infra", "oom")] * 2
    assert verdicts(job(failure(NCCL))) == [("real", "other")]


def test_tests_after_a_device_assert_follow_it():
    result = job(failure(ASSERT, "test_a"), failure(OOM, "test_b"), failure("KeyError", "test_c"))
    assert verdicts(result) == [("real", "crash"), ("real", "crash"), ("real", "test")]


def test_one_tests_infra_verdict_does_not_excuse_another_test():
    result = job(failure(OOM, "test_a"), failure(NCCL, "test_b"))
    assert [outcome for outcome, _ in verdicts(result)] == ["infra", "real"]


def test_a_test_does_not_follow_its_cause_to_a_milder_verdict():
    result = job(failure(ASSERT, "test_a"), failure(ASSERT, "test_b"))
    cause, follower = result.failures
    history = History("a", datetime.now(UTC), later_pass=LaterPass(2))
    cause.evidence = replace(cause.evidence, history=history)
    decide_again(result.failures)
    assert (follower.cause_index, cause.verdict.outcome, result.outcome) == (0, "flaky", "real")


def test_a_go_parent_takes_the_worst_of_its_subtests():
    parent = failure("--- FAIL: TestA", "TestA", has_subtests=True)
    assert verdicts(job(parent, failure(OOM, "TestA/x")))[0] == ("infra", "oom")
    assert verdicts(job(parent, failure(OOM, "TestA/x"), failure("no", "TestA/y")))[0][0] == "real"


def test_a_downstream_job_is_unknown_until_its_cause_is_known():
    export, benchmark = job(failure(OOM), name="export"), job(failure(NO_ARTIFACT))
    assert verdicts(benchmark) == [("unknown", "downstream")]
    link_downstream([export, benchmark])
    assert (verdicts(benchmark), benchmark.caused_by) == ([("infra", "downstream")], export)


def test_the_line_that_matched_is_shown_even_at_the_end_of_a_long_one():
    line = "while running " + "step, " * 150 + OOM
    wrapper = Failure("Error: failed", errors=("Error: failed", line), error_numbers=(4, 9))
    shown = job(wrapper).worst.shown
    assert "CUDA out of memory" in shown.line
    assert (shown.line_number, len(shown.line) <= 500) == (9, True)


def test_a_job_that_passed_on_its_own_retries_caused_nothing():
    benchmark = job(failure(NO_ARTIFACT))
    link_downstream([job(failure("KeyError: 'a'", "test_a", passed_on_retry=True)), benchmark])
    assert (benchmark.outcome, benchmark.caused_by) == ("unknown", None)


def test_a_go_parent_keeps_its_own_correction():
    result = job(failure("--- FAIL: TestA", "TestA", has_subtests=True), failure(OOM, "TestA/x"))
    parent, now = result.failures[0], datetime.now(UTC)
    history = History("a", now, correction=Correction("real", None, "maintainer", now))
    parent.evidence = replace(parent.evidence, history=history)
    decide_again(result.failures)
    assert result.outcome == "real"


def test_a_downstream_leg_follows_the_leg_with_its_matrix_values():
    build = job(failure("KeyError: 'a'"), name="build")
    export = job(failure(OOM), name="export (gemma, int4) / linux-job")
    own = job(failure(NO_ARTIFACT), name="benchmark (gemma, int4) / linux-job")
    other = job(failure(NO_ARTIFACT), name="benchmark (whisper, int4) / linux-job")
    link_downstream([export, build, own, other])
    assert (own.caused_by, own.outcome) == (export, "infra")
    assert (other.caused_by, other.outcome) == (build, "real")


def test_a_rule_sees_the_end_of_a_very_long_line():
    command = "rustc --crate-name big " + "--extern dep=libdep.rlib " * 900
    output = (
        "error: could not compile `big` (lib)\n\nCaused by:\n"
        f"  process didn't exit successfully: `{command}` (signal: 9, SIGKILL: kill)\n"
    )
    assert summary(failed_step(output, 101))[:2] == ("infra", "oom")
