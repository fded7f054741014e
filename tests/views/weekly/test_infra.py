import pytest

from tests.past import died, green
from tests.support import github_log
from tests.views.weekly.weeks import DRIVER, HOUR, report

GPU = ("gpu", "self-hosted")


def add_jobs(past, runner, faults, jobs, day=8, labels=GPU, error=DRIVER):
    for number in range(jobs):
        log = died(error) if number < faults else green()
        facts = {"runner": runner, "runner_labels": labels, "duration": HOUR}
        past.add(log, f"{runner}-{day}-{number}", day + number / 100, **facts)


def sick(past):
    return [runner.name for runner in report(past).sick_runners]


@pytest.mark.slow
def test_a_machine_stands_out_from_those_with_its_labels(past):
    add_jobs(past, "gpu-1", 0, 10)
    add_jobs(past, "gpu-2", 5, 6)
    add_jobs(past, "cpu-1", 3, 3, labels=("cpu",))
    [runner] = report(past).sick_runners
    assert (runner.name, runner.rate.count, runner.rate.total) == ("gpu-2", 5, 6)
    assert (runner.compared_with, runner.baseline.count, runner.baseline.total) == ("peers", 0, 10)
    assert (runner.causes, runner.hours) == ({"driver": 5}, 5)


@pytest.mark.slow
def test_a_fault_of_the_whole_pool_blames_no_machine(history):
    add_jobs(history, "gpu-1", 4, 6)
    add_jobs(history, "gpu-2", 5, 6)
    assert sick(history) == []


def test_two_faults_are_too_few(history):
    add_jobs(history, "gpu-1", 0, 12)
    add_jobs(history, "gpu-2", 2, 2)
    assert sick(history) == []


@pytest.mark.slow
def test_one_sick_machine_does_not_hide_another(history):
    add_jobs(history, "gpu-1", 0, 12)
    add_jobs(history, "gpu-2", 8, 8)
    add_jobs(history, "gpu-3", 4, 6)
    assert sick(history) == ["gpu-2", "gpu-3"]


def test_a_machine_without_peers_is_held_to_its_past(history):
    add_jobs(history, "rocm", 0, 8, day=-5)
    add_jobs(history, "rocm", 4, 5)
    [runner] = report(history).sick_runners
    assert (runner.compared_with, runner.baseline.total) == ("past", 8)


@pytest.mark.slow
def test_a_missing_token_is_not_the_machines_fault(history):
    gated = "huggingface_hub.errors.GatedRepoError: 401 Client Error. Cannot access gated repo"
    add_jobs(history, "gpu-1", 0, 10)
    add_jobs(history, "gpu-2", 5, 5, error=gated)
    assert [each.cause for each in report(history).infra] == ["hf-auth"]
    assert sick(history) == []


def test_short_lived_runners_are_grouped_by_label(history):
    add_jobs(history, "GitHub Actions 7", 1, 2, labels=("ubuntu",))
    add_jobs(history, "GitHub Actions 8", 0, 2, labels=("ubuntu",))
    add_jobs(history, "i-0123456789abcdef0", 0, 2)
    add_jobs(history, "seen-once", 0, 1)
    found = [(r.name, r.labels, r.rate.count, r.rate.total) for r in report(history).runners]
    assert found == [(None, ["ubuntu"], 1, 4), (None, list(GPU), 0, 3)]


def test_scheduled_runs_that_never_got_a_runner(history):
    log = github_log(["##[error]The operation was canceled."])
    facts = {"workflow": "Nightly", "runner_labels": GPU, "conclusion": "cancelled"}
    for day in (3, 8, 9):
        history.add(log, f"night{day}", day, event="schedule", duration=24 * HOUR, **facts)
    history.add(log, "ran", 10, event="schedule", runner="gpu-1", **facts)
    history.add(log, "pushed", 11, event="push", **facts)
    found = report(history)
    [waiting] = found.unstarted
    assert (waiting.workflow, waiting.labels) == ("Nightly", list(GPU))
    assert [time.day for time in waiting.times] == [9, 10]
    assert found.week.infra_hours == 0
