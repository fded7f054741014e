from datetime import UTC, datetime

import pytest

from tests.server.runs import (
    GREEN,
    LOCK,
    RACE,
    ci,
    comment_on,
    days_ago,
    flake,
    log_of_error,
    rerun,
)
from triage.bot.tasks.report import last_due
from triage.core.settings import ReportSettings

pytestmark = pytest.mark.slow

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def schedule(days_back):
    return f"report: {{day: {DAYS[days_ago(days_back).weekday()]}, hour: 0}}"


@pytest.mark.parametrize(
    ("now", "settings", "due"),
    [
        ("2026-03-09T09:00Z", {}, "2026-03-09T09:00Z"),
        ("2026-03-09T08:59Z", {}, "2026-03-02T09:00Z"),
        # Clocks there went forward on the 8th.
        ("2026-03-09T15:00Z", {"timezone": "America/Los_Angeles"}, "2026-03-02T17:00Z"),
        ("2026-03-09T16:00Z", {"timezone": "America/Los_Angeles"}, "2026-03-09T16:00Z"),
        (
            "2026-03-12T22:00Z",
            {"timezone": "Asia/Tokyo", "day": "Friday", "hour": 6},
            "2026-03-12T21:00Z",
        ),
    ],
)
def test_when_a_report_is_due(now, settings, due):
    found = last_due(ReportSettings(**settings), datetime.fromisoformat(now))
    assert found.astimezone(UTC) == datetime.fromisoformat(due)


def test_a_missed_report_is_caught_up_once_and_replaces_the_last(app, gh, new_repo, new_bot):
    repo = new_repo(installed_at=days_ago(20))
    repo.add_file(".github/triage.yml", f"issues: false\n{schedule(2)}")
    flake(repo, at=days_ago(5)), flake(repo, at=days_ago(4))
    marker = f"<!-- ci-triage issue report:{days_ago(9):%G-W%V} -->"
    earlier = repo.open_issue(gh.app.bot, "Last week's report", marker)
    without_ci = gh.add_repo(f"{repo.owner}/website")
    gh.take_deliveries()
    gh.faults.fail("POST", "*/issues", after=True)

    app.tick().wait_for(lambda: earlier.state == "closed")
    _, report = repo.issues
    assert (report.state, RACE in report.body) == ("open", True)

    def reports_done():
        return sum(each["task"] == "report" for each in app.logged("task done"))

    before = reports_done()
    new_bot().tick().wait_for(lambda: reports_done() > before)
    assert (repo.issues, without_ci.issues) == ([earlier, report], [])
    assert report.state == "open"


def test_a_repository_can_opt_in_to_its_own_model(app, gh, new_repo):
    repo = new_repo(installed=False)
    repo.add_file(".github/triage.yml", "model: true\nissues: false\nreport: false")
    things = [a + b for a in ("fir", "elm", "oak") for b in ("bud", "cap", "den", "fen")]
    for number, thing in enumerate(things * 2):
        at = days_ago(25 - number / 2)
        wobbly = log_of_error(f"LabError: the flux rig wobbled near {thing}")
        broken = log_of_error(f"AssertionError: expected {thing} in the output")
        rerun(
            ci(repo, at=at, **{f"rig{number}": wobbly, f"unit{number}": broken}),
            **{f"rig{number}": GREEN, f"unit{number}": broken},
        )
    gh.install(repo)
    app.deliver()
    app.wait_for(lambda: app.logged("model trained") or app.logged("no model trained"))
    assert app.logged("no model trained") == []

    # A change to a file in the stack trace would cancel the model's guess.
    pull = repo.open_pr(files=["tokenizer.py"])
    ci(
        repo,
        pull,
        rig=log_of_error("LabError: the flux rig wobbled near walnut"),
        unit=log_of_error(LOCK),
    )
    app.settle()
    assert "1 new failure needs your attention; 1 other may be caused" in comment_on(pull)
    assert "Likely flaky, says a model" in comment_on(pull)
