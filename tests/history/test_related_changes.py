"""What a pull request's changed files do to its verdicts, and what people are told of them."""

import pytest

from classifiers.verdict import Attribution
from tests.past import ERROR, REPO, TEST, green, red
from tests.support import run, run_json

pytestmark = pytest.mark.slow
IN_STACK = {"pr": 1, "changed_files": ("app/engine.py",)}


def test_a_changed_file_in_the_stack_cancels_a_known_flake(past):
    past.flake("a", 1)
    past.flake("b", 2)
    job = past.add(red(), "p", 3, **IN_STACK)
    assert (past.verdict(job), past.reasons(job)) == (("real", "default"), ["guard-changed-stack"])


def test_it_cancels_already_broken(past):
    past.add(red(), "a", 1)
    verdict = past.job(past.add(red(), "p", 2, **IN_STACK)).worst.verdict
    assert (verdict.outcome, verdict.preexisting) == ("real", False)
    assert verdict.attribution is Attribution.DOUBTFUL
    assert not verdict.allows_automatic_rerun


def test_it_cancels_an_earlier_correction(past):
    past.correct(past.add(red(), "a", 1), "flaky", 1)
    past.add(green(), "b", 2)
    assert past.verdict(past.add(red(), "p", 3, **IN_STACK))[0] == "real"


def test_a_pass_on_the_same_code_stays_proof(past):
    assert past.verdict(past.flake("p", 1, **IN_STACK)) == ("flaky", "retry")


def test_changing_only_documentation_is_said_and_excuses_nothing(past):
    job = past.add(red(), "p", 1, pr=1, changed_files=("README.md",))
    assert past.job(job).worst.verdict.attribution is Attribution.NEW
    assert past.reasons(job) == ["no-excuse", "only-documentation"]


def test_the_commands_put_related_failures_first_and_intermittent_ones_last(tmp_path):
    def arguments(log, day):
        path = tmp_path / "job.log"
        path.write_text(log)
        job = "--job", "tests", "--sha", f"{day:040}", "--time", f"2026-03-0{day}T12:00:00Z"
        return path, "--db", tmp_path / "h.db", "--repo", REPO, *job

    for day, log in enumerate([red(), green(), red(), green()], 1):
        run("ingest", *arguments(log, day), "--branch", "main")
    failed = {TEST: ERROR, "tests/test_a.py::test_a": "KeyError: 1", "test_b.py::test_b": "OSError"}
    on_pr = "classify", *arguments(red(failed), 5), "--pr", 1, "--changed-file", "test_b.py"

    failures = run_json(*on_pr)["jobs"][0]["failures"]
    assert [(each["intermittent"], each["related_changes"]) for each in failures] == [
        ({"failed": 2, "runs": 4}, []),
        (None, []),
        (None, ["test_b.py"]),
    ]
    for output_format in ("text", "markdown"):
        text = run(*on_pr, "--format", output_format).output.replace("`", "")
        assert "2 real failures need your attention; 1 failure is probably not caused" in text
        assert "It fails in test_b.py:7, which this PR changes." in text
        assert text.index("test_b") < text.index("test_a") < text.index("probably not this change")
    assert run("classify", *arguments(red(), 5), "--pr", 1, "--fail-on", "real").exit_code == 1
