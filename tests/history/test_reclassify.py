import pytest

from classifiers.rule import parse_rules
from classifiers.rulebook import RuleBook
from tests.past import ERROR, REPO, at, classifier, died, red
from tests.support import github_log, step
from triage.analysis.pipeline import Classifier
from triage.fingerprint import signature
from triage.history import cluster_edits
from triage.history.reclassify import Selection, reclassify
from triage.store import inputs

LICENCE = "RuntimeError: licence server is down"
WITH_NEW_RULE = Classifier(
    RuleBook(parse_rules("- {id: x, cause: runner, patterns: licence server}", "f"))
)
EVERYTHING = Selection()


def changes(outcome):
    return [
        (each.old and each.old.outcome, each.new and each.new.outcome) for each in outcome.revisions
    ]


def test_a_new_rule_changes_verdicts_and_keeps_clusters(past):
    job = past.add(died(LICENCE), "a", 1)
    past.add(red(), "b", 2)
    cluster = past.cluster(job)
    assert changes(reclassify(past, EVERYTHING, WITH_NEW_RULE, dry_run=True)) == [("real", "infra")]
    assert past.verdict(job) == ("real", "default")
    assert changes(reclassify(past, EVERYTHING, WITH_NEW_RULE)) == [("real", "infra")]
    assert (past.verdict(job), past.cluster(job)) == (("infra", "rule"), cluster)
    assert changes(reclassify(past, EVERYTHING, WITH_NEW_RULE)) == []


def test_stored_logs_are_read_again(past):
    class Blind:
        rules = classifier().rules

        def diagnose(self, source, bundle, *_):
            return classifier().diagnose(source, bundle, "success")

    past.add(died(), "a", 1, reader=Blind())
    assert changes(reclassify(past, EVERYTHING, classifier())) == [(None, "infra")]


def test_filters(past):
    first = past.add(died(LICENCE), "a", 1)
    past.add(died(), "b", 5)
    past.add(died(), "c", 9, repo="acme/other")
    for selection, count in [
        (Selection(repo=REPO), 2),
        (Selection(since=at(2), until=at(6)), 1),
        (Selection(verdict="infra"), 2),
        (Selection(cluster=past.cluster(first)), 1),
    ]:
        assert reclassify(past, selection, WITH_NEW_RULE, dry_run=True).jobs == count


def test_a_new_fingerprint_algorithm_keeps_corrections_merges_and_splits(past, monkeypatch):
    logs = [
        red(),
        red({"tests/test_io.py::test_save": ERROR}),
        died("KeyError: 'a'"),
        died(LICENCE),
    ]
    jobs = [past.add(log, f"c{day}", day) for day, log in enumerate(logs)]
    past.edit(cluster_edits.split, past.cluster(jobs[0]), [], ["test_save"])
    past.edit(cluster_edits.merge, past.cluster(jobs[2]), past.cluster(jobs[3]))
    past.correct(jobs[0], "flaky", 5)
    before = [(past.cluster(job), past.verdict(job)) for job in jobs]
    fingerprint = past.job(jobs[0]).worst.signature.fingerprint
    monkeypatch.setattr(signature, "mask", lambda text: text.upper())
    monkeypatch.setattr(signature, "VERSION", 3)
    assert changes(reclassify(past, EVERYTHING, classifier())) == []
    assert past.job(jobs[0]).worst.signature.fingerprint != fingerprint
    assert [(past.cluster(job), past.verdict(job)) for job in jobs] == before


def test_a_pruned_job_keeps_its_failure_and_still_meets_new_rules(past):
    job = past.add(died(LICENCE), "a", 1)
    assert past.edit(inputs.prune, at(2)) == 1
    assert past.verdict(job) == ("real", "default")
    outcome = reclassify(past, EVERYTHING, WITH_NEW_RULE)
    assert (changes(outcome), outcome.without_files) == ([("real", "infra")], 1)


def test_a_cut_log_keeps_a_failure_that_it_no_longer_shows(past, monkeypatch):
    for limit in ("HEAD_BYTES", "TAIL_BYTES", "SURROUNDINGS_BYTES"):
        monkeypatch.setattr(inputs, limit, 0)
    job = past.add(github_log(step("./ci.sh", LICENCE, 1)), "a", 1)
    assert changes(reclassify(past, EVERYTHING, classifier())) == []
    assert past.job(job).worst.failure.line == LICENCE


def test_an_interrupted_run_is_finished_by_the_next(past):
    jobs = [past.add(died(LICENCE), sha, 1) for sha in "abc"]

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reclassify(past, EVERYTHING, WITH_NEW_RULE, progress=interrupt)
    assert [past.verdict(job)[0] for job in jobs] == ["infra", "real", "real"]
    assert len(reclassify(past, EVERYTHING, WITH_NEW_RULE).revisions) == 2


PIP_WITHOUT_DNS = """\
WARNING: Retrying (Retry(total=0, connect=None, read=None, redirect=None, status=None)) after \
connection broken by 'NewConnectionError(': Failed to establish a new connection: [Errno -3] \
Temporary failure in name resolution')': /simple/scipy/
ERROR: Could not find a version that satisfies the requirement scipy (from versions: none)
ERROR: No matching distribution found for scipy
"""


def test_a_pruned_job_keeps_its_fingerprint_when_a_rule_chose_the_line_to_show(past):
    job = past.add(github_log(step("pip install scipy", PIP_WITHOUT_DNS, 1)), "a", 1)
    before = past.job(job).worst
    assert "name resolution" in before.shown.line
    assert "name resolution" not in before.failure.line
    past.edit(inputs.prune, at(2))
    reclassify(past, EVERYTHING, classifier())
    after = past.job(job).worst
    assert (after.signature, after.shown) == (before.signature, before.shown)
