"""Issues over months, through the replay of `python -m benchmarks.issue_replay`."""

import pytest

from benchmarks.issue_replay import read_runs, replay
from tests.past import ERROR, TEST, at, died, green, red
from triage.core.failure import InputError
from triage.store.database import Database

pytestmark = pytest.mark.slow

OTHER = "tests/test_io.py::test_other"
BURST = [f"tests/test_io.py::test_{letter}" for letter in "abcdefg"]
LOGS = {
    ".": green([TEST, OTHER, *BURST]),
    "F": red({TEST: ERROR}, [OTHER, *BURST]),
    "B": red(dict.fromkeys(BURST, ERROR), [TEST, OTHER]),
    "X": died("ValueError: no such shard"),
    "-": green([OTHER]),
}


@pytest.fixture
def replayed(tmp_path, db):
    """Return a function that replays a run for each letter, and returns what the App did."""

    def run(letters, days_apart=1):
        rows = ["time,commit,seconds,path"]
        for number, letter in enumerate(letters):
            (tmp_path / f"{number}.log").write_text(LOGS[letter])
            rows.append(f"{at(number * days_apart).isoformat()},{number:07}abc,1800,{number}.log")
        (tmp_path / "runs.csv").write_text("\n".join(rows))
        with Database(db, create=True) as database:
            tracker = replay(read_runs(tmp_path), database)
        return [what for _, what, _ in tracker.changes], tracker.titles[1], tracker.issues[1].body

    return run


def test_the_history_outlasts_the_90_days_that_are_searched_for_problems(replayed):
    changes, title, body = replayed(".F.....F", days_apart=25)
    assert (changes, title[:6]) == (["opened", "closed", "reopened"], "Flaky:")
    assert "failed in 2 of 7 runs (29%)" in body
    assert "2 failed jobs, which ran for 1 h" in body
    assert "last green 0000000, first red 0000001" in body


@pytest.mark.parametrize(("passes", "last_change"), [(9, "reopened"), (10, "closed")])
def test_it_closes_by_passes_however_long_they_take(replayed, passes, last_change):
    changes, _, _ = replayed(".F.F" + "." * passes, days_apart=25)
    assert changes[-1] == last_change


def test_it_closes_when_the_test_is_removed(replayed):
    changes, _, _ = replayed(".F.F-----")
    assert changes == ["opened", "closed", "reopened", "closed"]


@pytest.mark.parametrize(("letters", "kind"), [(".B.B", "Broken"), (".B.B.B", "Flaky:")])
def test_many_tests_that_fail_together_need_a_third_episode(replayed, letters, kind):
    assert replayed(letters)[1][:6] == kind


@pytest.mark.parametrize("letters", [".FFFFFF..FFF", ".XXXXXX..XXX"])
def test_an_earlier_break_does_not_make_a_second_one_look_flaky(replayed, letters):
    assert replayed(letters)[1].startswith("Broken on main")


def test_a_fixed_break_leaves_the_issue_of_an_earlier_flake_open(replayed):
    changes, title, _ = replayed("....F....F....FFFF.")
    assert (changes, title[:6]) == (["opened", "closed", "reopened"], "Flaky:")


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ("time,commit\n", "has no column path, seconds"),
        ("time,commit,seconds,path\n", "lists no runs"),
        ("time,commit,seconds,path\n2026-01-01,a,1,x", "line 2: the time has no time zone"),
    ],
)
def test_a_bad_index_is_refused(tmp_path, index, message):
    (tmp_path / "runs.csv").write_text(index)
    with pytest.raises(InputError, match=message):
        read_runs(tmp_path)
