"""Clusters, flakes, corrections and issues from version 1 of the fingerprint carry over."""

import itertools
import json
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from tests.release.scenario import LOGS, script_log
from tests.support import github_log, pytest_run, run, run_json, step
from triage.analysis.pipeline import Classifier, classify
from triage.core.failure import Failure
from triage.fingerprint.signature import signature_of
from triage.fingerprint.version_1 import SignedFailure, is_same_failure, old_signatures

TEST = "tests/test_vote.py::test_vote"
GREEN = github_log(step("pytest -v", pytest_run({}, [TEST]), 0))


def assertion(source):
    output = pytest_run({TEST: "assert 1 == 0"}).replace("step()", f"assert {source} == 0")
    return github_log(step("pytest -v", output, 1))


@contextmanager
def version_1():
    """Sign and store failures as release e64ee57 did."""
    with (
        mock.patch("triage.analysis.diagnose.signature_of", lambda f: old_signatures(f)[0]),
        mock.patch("triage.readers.error_text._innermost_statements", return_value=()),
    ):
        yield


@pytest.fixture
def ingest(db, tmp_path):
    hours = itertools.count()

    def record(log, commit, *options):
        (path := tmp_path / "job.log").write_text(log)
        job = ("--repo", "acme/tools", "--branch", "main", "--job", "test", "--sha", commit * 40)
        time = f"2026-03-01T{next(hours):02}:00Z"
        printed = run_json("ingest", path, "--db", db, *job, "--time", time, *options)
        return next(iter(printed["jobs"][0]["failures"]), None)

    return record


def test_old_fingerprints_are_those_of_the_release(tmp_path):
    printed = json.loads((Path(__file__).parent / "e64ee57/clusters.json").read_text())
    found = set()
    for name in LOGS.keys() - {"green"}:
        (path := tmp_path / f"{name}.log").write_text(LOGS[name])
        (diagnosis,) = classify([str(path)], Classifier()).jobs[0].failures
        found |= {each.fingerprint for each in old_signatures(diagnosis.failure)}
    assert {each for cluster in printed["clusters"] for each in cluster["fingerprints"]} <= found


@pytest.mark.slow
@pytest.mark.parametrize("is_pruned", [False, True])
def test_an_old_flake_excuses_only_its_own_assertion(ingest, db, is_pruned):
    with version_1():
        for commit in "12":
            old = ingest(assertion("votes"), commit)
            ingest(GREEN, commit)
        assert ingest(assertion("terms"), "3")["cluster"] == old["cluster"]
    if is_pruned:
        assert run("prune", "--db", db, "--days", "0").exit_code == 0
        assert run("reclassify", "--db", db).exit_code == 0
    for source, verdict, commits in [("votes", "flaky", "45"), ("terms", "real", "67")]:
        ingest(GREEN, commits[0])
        new = ingest(assertion(source), commits[1])
        assert (new["cluster"], new["verdict"]) == (old["cluster"], verdict)


@pytest.mark.slow
def test_an_old_correction_covers_no_other_assertion(ingest, db):
    with version_1():
        old = ingest(assertion("votes"), "1")
    assert run("label", old["cluster"], "flaky", "--db", db).exit_code == 0
    same = ingest(assertion("votes"), "2")
    ingest(GREEN, "3")
    other = ingest(assertion("terms"), "4")
    assert (same["cluster"], same["basis"]) == (old["cluster"], "correction")
    assert (other["cluster"] != old["cluster"], other["verdict"]) == (True, "real")


@pytest.mark.slow
def test_old_failures_make_only_their_own_assertion_intermittent(ingest):
    with version_1():
        for number, log in enumerate([GREEN, assertion("votes")] * 3 + [GREEN], 1):
            ingest(log, str(number))
    on_pr = ("--pr", "5", "--branch", "topic")
    assert ingest(assertion("votes"), "a", *on_pr)["intermittent"]["failed"] == 3
    assert ingest(assertion("terms"), "b", *on_pr)["intermittent"] is None


@pytest.mark.slow
def test_an_old_split_holds(ingest, db):
    logs = [
        github_log(step("pytest -v", pytest_run({f"test_x.py::test_{name}": "KeyError: 'a'"}), 1))
        for name in "ab"
    ]
    with version_1():
        (cluster,) = {ingest(log, "1")["cluster"] for log in logs}
    assert run("split", cluster, "--test", "test_b", "--db", db).exit_code == 0
    known = {each["name"] for each in run_json("clusters", "--db", db)["clusters"]}
    first, second = (ingest(log, "2")["cluster"] for log in logs)
    assert (first, {first, second}, len(known)) == (cluster, known, 2)


@pytest.mark.slow
def test_a_step_without_a_stack_joins_its_old_cluster(ingest):
    log = script_log("error: lease 3CDF3EC888C5 was lost")
    with version_1():
        old = ingest(log, "1")
    assert ingest(log, "2")["cluster"] == old["cluster"]


@pytest.mark.parametrize(("line", "is_same"), [("no lease", True), ("bad checksum", False)])
def test_another_choice_of_line_matches_only_if_both_steps_printed_it(line, is_same):
    old = Failure("deploy stopped early", excerpt="no lease\ndeploy stopped early")
    new = replace(old, line=line, errors=(line, old.line), excerpt="")
    stored = SignedFailure(old, old_signatures(old)[0])
    assert is_same_failure(SignedFailure(new, signature_of(new)), stored) is is_same
