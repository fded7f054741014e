import pytest

from tests.past import ERROR, TEST, green, red
from tests.support import github_log, step, traceback
from triage.environment.difference import EnvironmentChange, VersionChange
from triage.history.cache import HistoryCache
from triage.history.environment_changes import add_environment_changes
from triage.history.refresh import refresh_verdicts
from triage.render.words import what_changed

OTHER = "tests/test_ops.py::test_add"
BOTH = {TEST: ERROR, OTHER: "KeyError: 'axis'"}


def torch(night):
    return f"torch-2.10.0.dev{night} tqdm-4.66"


def moved(old, new):
    return (VersionChange("torch", f"2.10.0.dev{old}", f"2.10.0.dev{new}"),)


def changes_by_test(past, job_id):
    result, repo = past.job(job_id), refresh_verdicts(past, None)[0]
    with past.reading() as connection:
        add_environment_changes(HistoryCache(connection, repo), job_id, result)
    return {each.failure.test: each.environment_change for each in result.failures}


def environment_change(past, job_id):
    (only,) = changes_by_test(past, job_id).values()
    return only


def test_a_new_failure_is_compared_with_the_last_green_run_of_its_leg(past):
    past.add(green(installed="onnxruntime-1.22.0"), "a", 0)
    past.add(green(installed="onnxruntime-1.23.0 tqdm-4.66"), "b", 1)
    past.add(green(installed="onnxruntime-1.0"), "b", 1.5, name="other")
    job = past.add(red(installed="onnxruntime-1.24.0.dev tqdm-4.66"), "c", 2)
    assert environment_change(past, job).since_sha == "b"
    assert (
        what_changed(environment_change(past, job))
        == "onnxruntime 1.23.0 -> 1.24.0.dev; nothing else moved."
    )
    assert past.verdict(job) == ("real", "default")


@pytest.mark.slow
def test_a_lasting_failure_keeps_the_change_that_it_began_with(past):
    past.add(green(installed=torch(0)), "green", 0)
    ids = [past.add(red(installed=torch(n)), f"c{n}", n) for n in range(1, 26)]
    past.add(green(installed=torch(30)), "fixed", 30)
    assert (
        environment_change(past, ids[-1])
        == environment_change(past, ids[0])
        == EnvironmentChange("green", moved(0, 1))
    )


def test_each_test_is_compared_with_its_own_last_pass(past):
    past.add(green([TEST, OTHER], torch(0)), "a", 0)
    past.add(red(passed=[OTHER], installed=torch(1)), "b", 1)
    job = past.add(red(BOTH, installed=torch(2)), "c", 2)
    assert changes_by_test(past, job) == {
        TEST: EnvironmentChange("a", moved(0, 1)),
        OTHER: EnvironmentChange("b", moved(1, 2)),
    }


def test_a_version_that_tests_already_ran_with_is_not_blamed(past):
    past.add(green(installed=torch(0)), "a", 0)
    past.add(red(installed=torch(1)), "b", 1)
    job = past.add(red(BOTH, installed=torch(1)), "c", 2)
    assert changes_by_test(past, job) == {
        TEST: EnvironmentChange("a", moved(0, 1)),
        OTHER: EnvironmentChange("a", (), 1),
    }


def test_a_failure_outside_any_test(past):
    past.add(green(installed=torch(0)), "a", 0)
    for night in (1, 2):
        install = step("pip install .", f"Successfully installed {torch(night)}")
        log = github_log(install, step("python x.py", traceback("KeyError: 1"), 1))
        job = past.add(log, f"c{night}", night)
    assert environment_change(past, job) == EnvironmentChange("a", moved(0, 1))


def test_nothing_is_claimed_without_both_environments_or_an_earlier_pass(past):
    assert environment_change(past, past.add(red(installed=torch(0)), "first", 0)) is None
    past.add(green(), "a", 1)
    assert environment_change(past, past.add(red(installed=torch(1)), "b", 2)) is None
    past.add(green(installed=torch(1)), "c", 3)
    assert environment_change(past, past.add(red(), "d", 4)) is None
    past.add(green([OTHER], torch(1)), "e", 5, name="verbose")
    assert (
        environment_change(past, past.add(red(installed=torch(2)), "f", 6, name="verbose")) is None
    )


def test_one_incident_on_every_leg_and_build(past):
    found = []
    for name, old, build in (("linux", 0, "cu128"), ("mac", 1, "cpu")):
        past.add(green(installed=f"torch-2.10.0.dev{old}+{build}"), "a", 0, name=name)
        job = past.add(red(BOTH, installed=f"torch-2.10.0.dev2+{build}"), "b", 1, name=name)
        found += [each.incident for each in changes_by_test(past, job).values()]
    assert len(found) == 4 and len(set(found)) == 1 and found[0]


def test_unrelated_prs_with_the_same_failure_are_counted(past):
    past.add(green(installed=torch(0)), "a", 0)
    first = past.add(red(installed=torch(1)), "p1", 1, pr=1, author="one")
    assert environment_change(past, first).doubt == "only-here"
    past.add(red(installed=torch(1)), "p1b", 1.1, pr=1, author="one")
    past.add(red(installed=torch(2)), "p2", 2, pr=2, author="two")
    past.add(red(installed=torch(0)), "p3", 2, pr=3, author="unmoved")
    past.add(red(installed=torch(2)), "p4", 2, pr=4, author="me")
    past.add(red(installed=torch(2)), "p5", 2, pr=5, base_branch="topic-9")
    past.add(red(installed=torch(2)), "p6", 2, pr=6, changed_files=("requirements.txt",))
    mine = environment_change(past, past.add(red(installed=torch(2)), "p9", 2.5, pr=9, author="me"))
    assert mine == EnvironmentChange("a", moved(0, 1), other_prs=2)
    assert what_changed(mine).endswith("Also failing on 2 other PRs since torch 2.10.0.dev1.")
    assert mine.incident == environment_change(past, first).incident


def test_a_pr_shares_the_incident_of_its_base_even_after_the_base_is_fixed(past):
    past.add(green(installed=torch(0)), "a", 0)
    on_main = past.add(red(installed=torch(1)), "b", 1)
    past.add(green(installed=torch(2)), "c", 2)
    job = past.add(red(installed=torch(3)), "p", 3, pr=1, base_sha="b")
    assert environment_change(past, job) == EnvironmentChange("a", moved(0, 1))
    assert environment_change(past, job).incident == environment_change(past, on_main).incident


def test_a_pr_that_edits_pins_is_told_so(past):
    past.add(green(installed="torch-2.8.0"), "a", 0)
    job = past.add(red(installed="torch-2.9.0"), "p", 1, pr=1, changed_files=("requirements.txt",))
    assert environment_change(past, job).incident is None
    assert "made that move itself" in what_changed(environment_change(past, job))


def test_a_prs_own_bug_on_the_day_that_the_nightly_moved(past):
    past.add(green(installed=torch(0)), "a", 0)
    past.add(red(installed=torch(1)), "p1", 1, pr=1)
    job = past.add(red(BOTH, installed=torch(1)), "p2", 1.5, pr=2, changed_files=("app/engine.py",))
    found = changes_by_test(past, job)
    assert (found[TEST].other_prs, found[TEST].doubt) == (1, None)
    assert (found[OTHER].incident, found[OTHER].doubt) == (None, "edits-code")


def test_a_bug_that_the_pr_had_before_the_nightly_moved(past):
    past.add(green(installed=torch(0)), "a", 0)
    past.add(red(installed=torch(0)), "p1", 0.5, pr=1)
    assert environment_change(
        past, past.add(red(installed=torch(1)), "p2", 1, pr=1)
    ) == EnvironmentChange("a")


def test_a_pass_with_the_new_version_clears_it(past):
    past.add(green(installed=torch(0)), "a", 0)
    past.add(green(installed=torch(1)), "p1", 1, pr=1)
    assert environment_change(
        past, past.add(red(installed=torch(1)), "p2", 1.1, pr=1)
    ) == EnvironmentChange("a", (), 1)
    job = past.add(red({OTHER: ERROR}, installed=torch(1)), "q", 1.2, pr=2)
    assert environment_change(past, job).incident
    past.add(green(installed=torch(1)), "b", 1.3)
    assert environment_change(past, job).incident is None


def test_an_unwatched_branch_falls_back_on_its_base(past):
    past.add(green(installed=torch(0)), "a", 0)
    job = past.add(red(installed=torch(1)), "b", 1, branch="gh-readonly-queue/main/pr-1")
    assert environment_change(past, job) == EnvironmentChange("a", moved(0, 1), doubt="only-here")


def test_a_new_driver_is_named_and_is_no_excuse(past):
    def with_driver(version, log):
        return f"| NVIDIA-SMI {version}   Driver Version: {version}   |\n{log}"

    past.add(with_driver("550.1", green()), "a", 0)
    job = past.add(with_driver("570.2", red()), "b", 1)
    assert environment_change(past, job).changes == (
        VersionChange("NVIDIA driver", "550.1", "570.2"),
    )
    past.add(with_driver("550.1", green()), "b", 1, attempt=2)
    assert past.verdict(job) == ("real", "default")
