"""Sentry drops a check-in for a monitor that does not exist, unless it comes with a schedule."""

from dataclasses import replace

import pytest

from triage.store import installed, task_queue


@pytest.mark.parametrize(("sweep_seconds", "minutes"), [(600, 10), (90, 2), (1, 1)])
def test_a_check_in_carries_its_schedule(app, repo, monkeypatch, sweep_seconds, minutes):
    sent = []
    monkeypatch.setattr("sentry_sdk.capture_event", sent.append)
    app.context = replace(app.context, sweep_seconds=sweep_seconds)
    app.tick()
    schedule = {"type": "interval", "value": minutes, "unit": "minute"}
    assert [
        (each["monitor_slug"], each["status"], each["monitor_config"]["schedule"]) for each in sent
    ] == [("triage-tick", "in_progress", schedule), ("triage-tick", "ok", schedule)]


def test_a_daily_task_has_a_daily_monitor(app, repo, monkeypatch):
    app.tick()
    sent = []
    monkeypatch.setattr("sentry_sdk.capture_event", sent.append)
    with app.context.database.writing() as connection:
        task_queue.wake_delayed(connection, installed.all_repos(connection)[0].repo_id, "prune")
    app.settle()
    schedules = {each["monitor_slug"]: each["monitor_config"]["schedule"] for each in sent}
    assert schedules == {"triage-prune": {"type": "interval", "value": 1, "unit": "day"}}
