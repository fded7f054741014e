"""Corrections (row 1 of the verdict table), merging and splitting."""

import pytest

from tests.past import ERROR, at, died, green, red
from triage.history import cluster_edits
from triage.history.training_examples import labelled_jobs
from triage.store.database import StoreError

OTHER = "tests/test_io.py::test_save"
REAL = ("real", "default")


def test_a_correction_outranks_a_rule_and_can_be_undone(past):
    job = past.add(died(), "a", 1)
    past.correct(job, "real", 2)
    assert past.verdict(job) == ("real", "correction")
    assert past.verdict(past.add(died(), "b", 99, name="other")) == ("real", "correction")
    past.edit(cluster_edits.undo_label, past.cluster(job), "maintainer", at(3))
    assert past.verdict(job) == ("infra", "rule")


def test_undo_goes_back_to_the_correction_before(past):
    job = past.add(red(), "a", 1)
    past.correct(job, "flaky", 2)
    past.correct(job, "infra", 3)
    past.edit(cluster_edits.undo_label, past.cluster(job), "maintainer", at(4))
    assert past.verdict(job) == ("flaky", "correction")


@pytest.mark.parametrize(
    "later",
    [
        {"log": red({OTHER: ERROR})},
        {"log": red({"tests/test_net.py::test_load": ERROR})},
        {"name": "other"},
        {"day": 33},
    ],
    ids=["another test", "same name in another file", "another job", "lapsed"],
)
def test_what_an_excusing_correction_does_not_cover(past, later):
    first = past.add(red(), "a", 1, pr=1)
    past.correct(first, "flaky", 2)
    job = past.add(**{"log": red(), "sha": "b", "day": 3, "pr": 2} | later)
    assert past.cluster(job) == past.cluster(first)
    assert (past.verdict(first), past.verdict(job)) == (("flaky", "correction"), REAL)


def test_a_merge_leaves_an_alias(past):
    one, other = past.add(red(), "a", 1), past.add(died("KeyError: 'a'"), "b", 2)
    survivor, absorbed = past.cluster(one), past.cluster(other)
    past.edit(cluster_edits.merge, survivor, absorbed)
    assert past.cluster(past.add(died("KeyError: 'a'"), "c", 3)) == survivor
    with past.reading() as connection:
        assert cluster_edits.find_cluster(connection, None, absorbed[:6])[1] == survivor


def test_a_split_lasts_as_more_failures_arrive(past):
    one, other = past.add(red(), "a", 1), past.add(red({OTHER: ERROR}), "b", 2)
    kept = past.cluster(one)
    new = past.edit(cluster_edits.split, kept, [], ["test_save"])
    past.add(red({"tests/test_io.py::test_third": ERROR}), "c", 3)
    assert (past.cluster(one), past.cluster(other)) == (kept, new) != (kept, kept)
    assert past.cluster(past.add(red({OTHER: ERROR}), "d", 4)) == new
    with pytest.raises(StoreError, match="that is all of cluster"):
        past.edit(cluster_edits.split, new, [], ["test_save"])


def test_a_split_takes_a_test_with_all_its_parameters(past):
    kept = past.cluster(past.add(red(), "a", 1))
    moved = [past.add(red({f"{OTHER}[{n}]": ERROR}), f"b{n}", 2) for n in range(2)]
    new = past.edit(cluster_edits.split, kept, [], ["test_save"])
    assert list(map(past.cluster, moved)) == [new, new]


def test_only_corrections_and_reruns_are_training_data(past, db):
    past.flake("a", 1)
    past.flake("b", 2)
    assert past.verdict(past.add(red(), "excused", 3)) == ("flaky", "history")
    past.flake("c", 4, log=died())
    past.add(died("KeyError: 'a'"), "never re-run", 5)
    for attempt in (1, 2):
        past.add(died("KeyError: 'b'"), "d", 6, attempt)
    past.add(green(), "e", 7)
    verdicts = [verdict for _, verdict in labelled_jobs(db, None)]
    assert verdicts == ["flaky", "flaky", "infra", "real", "real"]
