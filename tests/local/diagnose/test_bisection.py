import pytest

from triage.local.diagnose.bisection import fewest_polluters

TESTS = [f"test_{n}" for n in range(500)]


def test_one_polluter_takes_at_most_ten_runs_wherever_it_is():
    for polluter in TESTS:
        runs = []

        def fails_after(tests, polluter=polluter, runs=runs):
            runs.append(tests)
            return polluter in tests

        assert fewest_polluters(TESTS, fails_after) == [polluter]
        assert len(runs) <= 10


@pytest.mark.parametrize("needed", [(0, 499), (3, 4), (10, 260, 400)])
def test_tests_that_pollute_only_together_are_all_found(needed):
    polluters = [TESTS[n] for n in needed]
    assert fewest_polluters(TESTS, set(polluters).issubset) == polluters


def test_a_test_that_cleans_up_hides_no_polluter():
    effects = {"test_5": True, "test_100": False, "test_120": True}

    def fails_after(tests):
        return [False, *(effects[each] for each in tests if each in effects)][-1]

    assert fewest_polluters(TESTS, fails_after) == ["test_120"]
