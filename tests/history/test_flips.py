import pytest

from classifiers.flakes import FlipCounts
from tests.past import ERROR, TEST, at, died, green, red
from tests.support import OOM, github_log, pytest_run, step
from triage.core.context import short_key
from triage.history import cluster_edits
from triage.history.cache import HistoryCache
from triage.history.flips import LegFlips

BURST = [TEST, *(f"tests/test_io.py::test_{name}" for name in "abcde")]
LOGS = {
    ".": green(),
    "F": red(),
    "K": red({TEST: "KeyError: 'axis'"}),
    "B": red(dict.fromkeys(BURST, ERROR)),
    "I": red({TEST: "OSError: [Errno 28] No space left on device"}),
    "S": green([BURST[1]]),
    "V": died(OOM),
    "O": red({BURST[1]: ERROR}),
    "X": red({BURST[1]: ERROR}).replace(
        "Z === 1 failed", "Z !!! stopping after 1 failures !!!\n=== 1 failed"
    ),
    "2": github_log(
        step("pytest a", pytest_run({})), step("pytest b", pytest_run({TEST: ERROR}), 1)
    ),
}
on_sqlite = pytest.mark.parametrize("db", ["sqlite"], indirect=True)


def replay(past, results, **facts):
    """Record a run a day, and return the cluster of the first failure."""
    ids = [past.add(LOGS[each], f"c{day}", day, **facts) for day, each in enumerate(results)]
    return past.cluster(next(job for job, each in zip(ids, results, strict=True) if each != "."))


def ask(past, question, day=29):
    leg = short_key("", "tests")
    return past.edit(lambda *store: question(LegFlips(HistoryCache(*store), leg, at(day))))


def flips_of(past, cluster, day=29, branch=None):
    return ask(past, lambda leg: leg.of(TEST, cluster, branch), day)


@on_sqlite
@pytest.mark.parametrize(
    ("results", "expected"),
    [
        pytest.param(".F.FF.", True, id="twice"),
        pytest.param(".F.F", False, id="the second has not ended"),
        pytest.param(".F.K.", False, id="another error"),
        pytest.param(".FFF.FFF.", False, id="two breaks and their fixes"),
        pytest.param(".B.B.", False, id="two incidents"),
        pytest.param(".B.B.B.", True, id="three incidents"),
        pytest.param("FOFO", True, id="only another test failed in between"),
        pytest.param(".FXF.", False, id="stopped at another failure in between"),
        pytest.param(".2O2.", False, id="its step was skipped in between"),
        pytest.param(".FSF.", False, id="skipped in between"),
        pytest.param(".FVF.", False, id="stopped by infra in between"),
        pytest.param(".FIF.", False, id="failed by infra in between"),
    ],
)
def test_what_is_intermittent(past, results, expected):
    assert flips_of(past, replay(past, results)).is_intermittent == expected


@on_sqlite
def test_a_red_job_that_ran_to_its_end_proves_no_flake(past):
    first = past.add(red(), "a", 1)
    assert past.job(past.add(LOGS["O"], "a", 1, attempt=2)).job.ran_to_end
    assert past.verdict(first)[0] == "real"


def test_only_the_thirty_days_before_count(past):
    cluster = replay(past, ".F.F..")
    assert flips_of(past, cluster).counts == FlipCounts(2, 6, episodes=2, streak=0, passes=2)
    assert flips_of(past, cluster, day=3.5).counts == FlipCounts(2, 4, 1, streak=1, passes=0)
    assert not flips_of(past, cluster, day=32).is_intermittent
    assert flips_of(past, cluster, day=0.5) is None


@on_sqlite
@pytest.mark.parametrize("facts", [{"pr": 1}, {"branch": "try"}, {"from_fork": True}])
def test_only_watched_branches_count(past, facts):
    assert flips_of(past, replay(past, ".F.F.", **facts)) is None


@on_sqlite
def test_a_pass_on_another_branch_ends_no_episode(past):
    cluster = replay(past, "FFFF", branch="release/1")
    for day in range(4):
        past.add(green(), f"main{day}", day + 0.5)
    counts = flips_of(past, cluster, branch="release/1").counts
    assert (counts.episodes, counts.streak) == (0, 4)


@on_sqlite
def test_episodes_before_a_fix_do_not_count(past):
    cluster = replay(past, ".F.F..F.")
    past.edit(cluster_edits.mark_fixed, cluster, at(5))
    assert flips_of(past, cluster).counts.episodes == 1
    assert flips_of(past, cluster, day=4.5).is_intermittent


@pytest.mark.parametrize(
    ("failed", "runs", "episodes", "streak", "expected"),
    [
        (4, 100, 2, 2, False),
        (5, 100, 2, 3, True),
        (23, 43, 12, 3, False),
        (27, 47, 12, 7, True),
        pytest.param(35, 53, 2, 3, True, id="after an earlier break"),
    ],
)
def test_a_streak_is_weighed_against_the_earlier_rate(failed, runs, episodes, streak, expected):
    assert FlipCounts(failed, runs, episodes, streak, passes=0).is_streak_too_long == expected


def test_a_rarer_failure_needs_more_passes():
    assert FlipCounts(2, 4, 2, 0, passes=0).passes_needed == 10
    assert FlipCounts(2, 20, 2, 0, passes=0).passes_needed == 44
    assert FlipCounts(2, 50, 2, 0, passes=30).passes_needed == 44
