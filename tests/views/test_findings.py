import json
from dataclasses import replace

from tests.past import red
from tests.support import diagnose_log, github_log, step
from triage.analysis.pipeline import assign_clusters
from triage.analysis.results import Classification
from triage.environment.difference import EnvironmentChange, VersionChange
from triage.render.as_json import render_json
from triage.render.markdown import render_markdown
from triage.render.terminal import Terminal
from triage.render.words import extent
from triage.views.findings import findings_of

TORCH = EnvironmentChange("abc", (VersionChange("torch", "2.9.0", "2.10.0.dev1"),))
ERRORS = ["KeyError: 'axis'", "TypeError: bad operand", "TypeError: bad operand"]
FAILED = {f"tests/test_ops.py::test_{name}": e for name, e in zip("abc", ERRORS, strict=True)}


def leg(name, failed=FAILED, environment_change=None):
    job = diagnose_log(red(failed))
    job.job.name = name and f"test ({name})"
    for each in job.failures:
        each.environment_change = environment_change
    return job


def together(*jobs):
    assign_clusters(list(jobs))
    return Classification(list(jobs))


def nightly_breaks_it():
    return together(
        leg("py311-torch-nightly", environment_change=TORCH),
        leg("py312-torch-nightly", environment_change=replace(TORCH, other_prs=4)),
        leg("py311", {}),
        leg("py312-ort-nightly", {}),
    )


def test_clusters_that_begin_with_one_change_are_one_finding():
    (finding,) = findings_of(nightly_breaks_it())
    assert (extent(finding), finding.only_on) == ("3 tests in 2 jobs", "*-torch-nightly")
    assert [finding.example.failure.line, *finding.other_errors] == [ERRORS[1], ERRORS[0]]


def test_every_format_shows_the_update_and_the_matrix_values():
    classification = nightly_breaks_it()
    text = " ".join(Terminal(colour=False).render(classification).split())
    assert "only on *-torch-nightly changed torch 2.9.0 -> 2.10.0.dev1; nothing else moved." in text
    assert "Also failing on 4 other PRs since torch 2.10.0.dev1." in text
    markdown = render_markdown(classification)
    assert "- **Only on:** `*-torch-nightly`" in markdown
    assert "- **What changed:** `torch` `2.9.0` -> `2.10.0.dev1`; nothing" in markdown
    assert ERRORS[0] in text and ERRORS[0] in markdown
    failures = [
        f for job in json.loads(render_json(classification))["jobs"] for f in job["failures"]
    ]
    assert {(f["incident"], f["only_on"]) for f in failures} == {
        (TORCH.incident, "*-torch-nightly")
    }
    changes = failures[0]["what_changed"]["changes"]
    assert changes == [{"name": "torch", "old": "2.9.0", "new": "2.10.0.dev1"}]


def test_a_cluster_that_also_fails_where_nothing_moved_is_no_part_of_the_incident():
    own_bug = dict(list(FAILED.items())[:1])
    classification = together(
        leg("nightly", environment_change=TORCH), leg("stable", own_bug, EnvironmentChange("abc"))
    )
    found = {
        each.example.failure.line: each.environment_change for each in findings_of(classification)
    }
    assert found == {ERRORS[0]: EnvironmentChange("abc"), ERRORS[1]: TORCH}


def test_failures_stay_apart_without_a_change_or_where_the_pr_made_it():
    for environment_change in (None, EnvironmentChange("abc"), replace(TORCH, doubt="edits-pins")):
        assert (
            len(findings_of(together(leg("nightly", environment_change=environment_change)))) == 2
        )


def test_only_the_json_gives_the_matrix_values_of_a_single_job():
    classification = together(leg("ubuntu, 3.12"), leg("macos, 3.12", {}))
    assert '"only_on": "ubuntu"' in render_json(classification)
    assert "only on" not in Terminal(colour=False).render(classification)
    assert "Only on" not in render_markdown(classification)


def test_a_job_without_a_name_may_be_any_leg():
    classification = together(leg("a, 1"), leg("a, 2"), leg(None), leg("b, 1", {}))
    assert [each.only_on for each in findings_of(classification)] == [None, None]


def test_a_gate_whose_cause_comes_from_the_store():
    gate = diagnose_log(github_log(step('[ "failure" = "success" ]', "", 1)))
    gate.job.name, gate.caused_by = "gate", leg("a")
    assert [each.example.verdict.cause for each in findings_of(together(gate))] == ["downstream"]
    assert [each.downstream for each in findings_of(together(gate, leg("a")))] == [["gate"], []]


def test_what_only_this_pull_request_has_stays_out_of_a_shared_incident():
    job = leg("nightly", environment_change=replace(TORCH, other_prs=4))
    job.failures[0].environment_change = replace(TORCH, doubt="only-here")
    own, shared = findings_of(together(job))
    assert (own.tests, own.environment_change.other_prs) == (["tests/test_ops.py::test_a"], 0)
    assert (len(shared.tests), shared.environment_change.other_prs) == (2, 4)
