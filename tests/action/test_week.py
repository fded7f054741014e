"""One week is played twice: for the App, and for the workflow that `triage init` writes."""

import logging
import re
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from tests.action.workflow import DATABASE, Workflow
from tests.bot.in_process import InProcessBot
from tests.server.conftest import checked_github
from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    LOCK,
    NO_MEMORY,
    RACE,
    SAVE,
    SHAPE,
    ci,
    days_ago,
    first_line,
    log_of_tests,
    rerun,
)
from tests.support import github_log, step
from triage.github.app import GitHubApp
from triage.store.database import Database

pytestmark = pytest.mark.slow

TUESDAY = datetime(2026, 3, 3, 12, tzinfo=UTC)
GPU_PASSED = github_log(step("python run.py", "Done"))
FLAKE, BROKEN = log_of_tests({RACE: LOCK}), log_of_tests({SAVE: KEY})


def posts(repo, bot):
    """Return all that can be seen on each issue and pull request, with ids made comparable."""
    runs = [run for run in repo.runs.values() if run.workflow.name == "CI"]
    jobs = [job for job in repo.jobs.values() if job.run in runs]
    names = {str(each.id): f"ID{n}" for n, each in enumerate(runs + jobs)}
    names |= {sha[:n]: f"SHA{i}" for i, sha in enumerate(repo.commits) for n in (7, 12, 40)}

    def text(body):
        body = re.sub(r"\n\[The full report, as an HTML file\].*\n", "", body or "")
        return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), body).replace(
            repo.gh.web_url, ""
        )

    def lines(post):
        yield f"by {post.author.replace(bot, 'the bot')}"
        yield from text(post.body).splitlines()

    shown = []
    for issue in repo.numbered.values():
        shown += [f"#{issue.number} {issue.state} {issue.labels} {issue.title}", *lines(issue)]
        for comment in issue.comments:
            shown += [*lines(comment), f"reactions {[each.content for each in comment.reactions]}"]
    return shown


class Week:
    def __init__(self, clock, app, app_repo, workflow):
        self.clock, self.app, self.app_repo, self.workflow = clock, app, app_repo, workflow

    def happen(self, event, hours=0):
        """Play an event in both repositories, and return what it gives in the workflow's."""
        self.clock.shift(timedelta(hours=hours))
        event(self.app_repo)
        result = event(self.workflow.repo)
        self.app.tick().deliver()
        for _ in range(3):
            self.app.settle()
            self.clock.shift(timedelta(minutes=2))
        return result

    def check(self):
        expected = posts(self.app_repo, self.app_repo.gh.app.bot)
        assert posts(self.workflow.repo, "github-actions[bot]") == expected

    def run(self, event, hours):
        """Play an event that ends a run, and the pass that this starts."""
        result = self.workflow.after(self.happen(event, hours))
        self.check()
        return result

    def schedule(self, hours):
        self.happen(lambda _: None, hours)
        result = self.workflow.start("schedule")
        self.check()
        return result

    def cancel_at(self, method, pattern, is_lost):
        """Have the next pass cancelled when GitHub has carried out this request."""
        runner = self.workflow.runner
        hold = self.workflow.gh.faults.hold(method, pattern, after=True)

        def cancel(process):
            hold.wait_until_reached(timeout=120)
            runner.cancel(process, is_lost)
            process.wait()
            hold.release()

        runner.while_running["pass"] = cancel


@pytest.fixture
def week(tmp_path, caplog):
    caplog.set_level(logging.INFO, "triage")
    with (
        time_machine.travel(TUESDAY, tick=False) as clock,
        checked_github() as app_gh,
        checked_github() as gh,
        Database(str(tmp_path / "app.db"), create=True) as database,
    ):
        app_repo = app_gh.add_repo("acme/models")
        workflow = Workflow(gh.add_repo("acme/models", installed=False), tmp_path)
        client = GitHubApp(app_gh.api_url, str(app_gh.app.id), app_gh.app.private_key)
        yield Week(clock, InProcessBot(app_gh, client, database, caplog), app_repo, workflow)


def test_a_week_gives_the_posts_of_the_app(week):
    workflow, repo = week.workflow, week.workflow.repo

    # Tuesday: the file is added to a repository with some history, and a fork's PR fails.
    week.happen(
        lambda r: [ci(r, at=days_ago(days), test=GREEN, gpu=GPU_PASSED) for days in (9, 4, 2)]
    )
    assert "no stored database" in week.schedule(hours=0).log
    red = log_of_tests({LOAD: SHAPE})
    week.run(lambda r: ci(r, r.open_pr("ann", fork=True), test=red, gpu=NO_MEMORY), hours=1)
    [fork] = repo.pulls
    assert "1 new failure" in first_line(fork)

    # Wednesday: a test fails on main and passes when re-run. Two passes are cancelled unstarted.
    for _ in range(2):
        week.happen(lambda r: rerun(ci(r, test=FLAKE, gpu=GPU_PASSED), test=GREEN), hours=9)
    week.run(lambda r: rerun(ci(r, test=FLAKE, gpu=GPU_PASSED), test=GREEN), hours=3)
    [flaky] = repo.issues
    assert "test_race" in flaky.title

    # Thursday: main breaks. The runner is lost just after it has opened the issue.
    broken_run = week.happen(lambda r: ci(r, test=BROKEN, gpu=GPU_PASSED), hours=24)
    week.cancel_at("POST", "*/issues", is_lost=True)
    assert not workflow.after(broken_run, status=-9).run.artifacts
    week.schedule(hours=2)
    [_, broken] = repo.issues
    assert "Broken on main" in broken.title

    # A PR meets the break and the flake. Its pass is cancelled just after it has commented.
    both = log_of_tests({SAVE: KEY, RACE: LOCK})
    pull_run = week.happen(lambda r: ci(r, r.open_pr("bob"), test=both, gpu=GPU_PASSED), hours=2)
    week.cancel_at("POST", "*/comments", is_lost=False)
    assert workflow.after(pull_run, status=130).run.artifacts
    week.schedule(hours=2)
    assert "not caused by this PR" in first_line(repo.pulls[1])

    # Friday: main is fixed, and the artifacts are lost.
    week.run(lambda r: ci(r, test=GREEN, gpu=GPU_PASSED), hours=18)
    week.happen(lambda r: ci(r, test=GREEN, gpu=GPU_PASSED), hours=2)
    for artifact in workflow.databases:
        artifact.expired = True
    assert "no stored database" in week.schedule(hours=2).log

    # Saturday: people talk, and a maintainer corrects a verdict.
    talk = week.happen(lambda r: r.pulls[0].comment("ann", "Is /triage right?"), hours=20)
    assert workflow.on_comment(talk) is None
    command = week.happen(lambda r: r.pulls[0].comment("maintainer", f"/triage flaky {LOAD}"))
    workflow.on_comment(command)
    week.check()
    assert [each.content for each in command.reactions] == ["+1"]

    # Sunday: a fork's branch called main runs a workflow of the same name, and uploads a database.
    def plant(r):
        pull = r.open_pr("eve", fork=True, branch="main")
        return r.start_run(pull, workflow="Triage").finish()

    planted = week.happen(plant, hours=24).add_artifact(DATABASE, {"triage.db": "x"})
    assert "its run is a fork's" in week.schedule(hours=1).log
    week.run(
        lambda r: (r.pulls[0].push(), ci(r, r.pulls[0], test=GREEN, gpu=GPU_PASSED))[1], hours=1
    )
    assert "All jobs passed" in first_line(fork)

    # Monday: the report, which links to the run that holds it as HTML. Then a day with nothing new.
    reporting = week.schedule(hours=24).run
    [html] = [each for each in reporting.artifacts if each.name == "ci-triage-report.html"]
    assert b"test_race" in html.content
    assert f"({reporting.html_url}#artifacts)" in repo.issues[-1].body
    idle = week.schedule(hours=24)
    assert [each.method for each in idle.requests if each.method != "GET"] == ["DELETE"]

    assert (broken.state, planted.downloads) == ("closed", 0)
    assert len({issue.title for issue in repo.issues}) == len(repo.issues)
    by_bot = [[each for each in pull.comments if "[bot]" in each.author] for pull in repo.pulls]
    assert list(map(len, by_bot)) == [1, 1, 0]
    assert len([each for each in workflow.databases if not each.expired and each != planted]) == 2
    assert len(workflow.runner.pip_calls) == 1
