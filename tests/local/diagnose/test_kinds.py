"""Each kind of flake, found with real pytest."""

import pytest

from tests.support import run

pytestmark = pytest.mark.slow

VICTIM = "import state\ndef test_victim(): assert not state.items"
POLLUTER = "import state\ndef test_polluter(): state.items.append(1)"
# It fails in the runs whose number, counted from 0 outside the project, meets a condition.
BY_COUNT = """
    import pathlib
    def test_it():
        counter = pathlib.Path("../count")
        n = len(counter.read_text()) if counter.exists() else 0
        counter.write_text("x" * (n + 1))
        assert not ({})
"""


def harmless(count, prefix="test_ok"):
    return "".join(f"def {prefix}_{n}(): pass\n" for n in range(count))


def assert_shows_failure(project, report):
    result = project.shell(report["command"])
    assert result.returncode == 1
    assert f"FAILED {report['test']}" in result.stdout


@pytest.mark.parametrize("module", ["test_a", "test_z"], ids=["runs before", "runs after"])
def test_one_polluter_among_500_tests_takes_at_most_25_runs(project, module):
    count_runs = "with open('../runs', 'a') as file: file.write('x')"
    project.write(state="items = []", conftest=count_runs, test_v=harmless(198) + VICTIM)
    project.write(**{module: f"{harmless(37)}{POLLUTER}\n{harmless(263, 'test_more')}"})
    report = project.diagnose("test_victim")
    assert (report["kind"], report["confirmed"]) == ("order", True)
    assert report["polluters"] == [f"{module}.py::test_polluter"]
    assert len((project.folder.parent / "runs").read_text()) == report["runs"] <= 25
    assert_shows_failure(project, report)


@pytest.mark.parametrize(
    ("plugins", "addopts", "option"),
    [
        (["randomly"], "", "--randomly-seed"),
        (["random_order"], "--random-order-bucket=global", "--random-order-seed"),
        (["randomly", "xdist"], "-v -n2 --dist loadfile", "--randomly-seed"),
    ],
    ids=["randomly", "random-order", "xdist"],
)
def test_the_order_of_a_shuffled_job_is_repeated(project, plugins, addopts, option):
    project.install(*plugins)
    project.configure(addopts)
    project.write(state="items = []", test_a=f"{VICTIM}\n{harmless(4)}{POLLUTER}")
    project.fail_in_ci(*(f"pytest {option}={seed}" for seed in range(2, 30)))
    report = project.diagnose("test_a.py::test_victim")
    assert (report["polluters"], report["notes"]) == (["test_a.py::test_polluter"], [])
    in_job = {"what": "after the tests that ran before it in the job", "runs": 1, "failures": 1}
    assert report["tried"][1] == in_job
    assert_shows_failure(project, report)


def test_reproduce_fails_for_a_flake_that_needs_the_order_of_its_seed(project):
    project.install("randomly")
    project.write(state="items = []", test_a=f"{VICTIM}\n{POLLUTER}")
    project.fail_in_ci(*(f"pytest --randomly-seed={seed}" for seed in range(2, 30)))
    shown = run("classify", str(project.log)).stdout
    command = shown.partition("  reproduce ")[2].splitlines()[0].strip()
    assert_shows_failure(project, {"command": command, "test": "test_a.py::test_victim"})


def test_a_polluter_that_acts_on_import_is_found_from_a_subfolder(project, monkeypatch):
    project.configure("--import-mode=prepend")
    (project.folder / "sub").mkdir()
    on_import = "import state\nstate.items.append(1)\ndef test_z(): pass"
    project.write(**{"sub/state": "items = []", "sub/test_a": VICTIM, "sub/test_z": on_import})
    monkeypatch.chdir("sub")
    report = project.diagnose("test_a.py::test_victim", "--", "pytest", "-q", ".")
    assert report["polluters"] == ["sub/test_z.py::test_z"]
    assert (
        report["command"] == "PYTHONHASHSEED=1 pytest -q test_z.py::test_z test_a.py::test_victim"
    )


@pytest.mark.parametrize(
    ("condition", "command"),
    [
        ("random.random() < 0.5", "pytest --randomly-seed={}"),
        ("hash('a') % 2", "PYTHONHASHSEED={} pytest --randomly-seed=99"),
    ],
    ids=["randomly", "hash"],
)
def test_the_seed_that_decides_is_named(project, condition, command):
    project.install("randomly")
    project.write(test_a=f"import random\ndef test_it(): assert {condition}")
    failed = project.fail_in_ci(*map(command.format, range(2, 30)))
    report = project.diagnose("test_it")
    assert (report["kind"], report["confirmed"]) == ("seed", True)
    assert command.format(report["seed"]) == failed
    assert_shows_failure(project, report)


def test_a_failing_seed_is_found_without_a_log(project):
    project.write(test_a="import os\ndef test_it(): assert os.environ['PYTHONHASHSEED'] == '1'")
    report = project.diagnose("test_it")
    assert (report["kind"], report["confirmed"]) == ("seed", True)
    assert_shows_failure(project, report)


@pytest.mark.parametrize(
    ("condition", "rate"),
    [("n % 4 == 1", 0.25), ("n % 5 != 3", 0.8), ("n % 5 == 3", 0.2)],
    ids=["at once", "as if by seed", "as if by order"],
)
def test_a_random_failure_gets_its_rate(project, condition, rate):
    project.write(test_a=harmless(1), test_b=BY_COUNT.format(condition))
    report = project.diagnose("test_it")
    assert (report["kind"], report["confirmed"]) == ("random", True)
    assert report["rate"] == pytest.approx(rate, abs=0.06)
    assert (report["polluters"], report["seed"]) == ([], None)
    assert_shows_failure(project, report)


def test_a_crash_in_every_run_is_always(project):
    project.write(test_a="import os\ndef test_it(): os._exit(3)")
    report = project.diagnose("test_it")
    assert (report["kind"], report["confirmed"]) == ("always", True)
    assert report["error"] == "pytest ended in this test with status 3"


def test_what_is_not_reproduced_lists_the_tries_and_the_packages(project):
    exits = "import os\ndef test_exits(): os._exit(1)\ndef test_ok(): pass"
    project.write(
        test_a=exits, test_b="import os\ndef test_it(): assert 'IN_JOB' not in os.environ"
    )
    project.fail_in_ci("IN_JOB=1 pytest test_b.py")
    before = "Successfully installed pytest-1.0 left-pad-2.0\nUsing --randomly-seed=5\n"
    project.log.write_text(before + project.log.read_text())
    shown = " ".join(run("diagnose", "test_it", "--log", str(project.log)).stdout.split())
    assert shown.startswith("not-reproduced: ")
    for expected in (
        "alone, with other seeds failed 0 of 20",
        "shuffled failed 0 of 3",
        f"pytest 1.0 in the job, {pytest.__version__} here",
        "left-pad 2.0 in the job, not installed here",
        "pytest-randomly is not here",
        "test_a.py::test_exits ends the pytest process",
    ):
        assert expected in shown
