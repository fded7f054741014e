"""`triage run` against the fake GitHub, with a workflow's token and no webhooks."""

import fcntl
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.cli.run.passes import grant, one_pass, requests_of_pass, trigger, writes_of_pass
from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    LOCK,
    SHAPE,
    ci,
    comment_on,
    counts,
    days_ago,
    first_line,
    log_of_error,
    log_of_tests,
    rerun,
)
from tests.support import run_json
from triage import bot
from triage.bot.single_pass import run as single_pass
from triage.bot.tasks import sweep
from triage.github.app import GitHubApp
from triage.render.github import marker
from triage.store import task_queue, workers
from triage.store.database import Database
from triage.store.sole_use import open_for_sole_use

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})
WORKFLOW = "github-actions[bot]"


def runs_read(requests):
    """Return the ids of the runs whose jobs were listed, in that order."""
    paths = (each.path.split("/") for each in requests if each.path.endswith("/jobs"))
    return list(dict.fromkeys(int(path[-4]) for path in paths))


def settle_as_app(gh, db):
    client = GitHubApp(gh.api_url, str(gh.app.id), gh.app.private_key)
    with Database(db, create=True) as database:
        with database.writing() as connection:
            task_queue.enqueue(connection, "tick", task_queue.NO_INSTALLATION)
        bot.run_due_tasks(context := bot.BotContext(client, database))
        for each in gh.take_deliveries():
            bot.handle_event(context, each.event, each.payload)
        bot.run_due_tasks(context)


def test_it_comments_files_and_closes_issues_and_says_so(db, gh, repo):
    os.environ.update(TRIAGE_DB=db, GITHUB_STEP_SUMMARY="summary.md")
    ci(repo, at=days_ago(3), test=GREEN)
    ci(repo, pull := repo.open_pr(fork=True), test=RED)
    ci(repo, test=log_of_error(KEY))
    output = one_pass()
    assert counts(repo) == ([1], 1, [])
    assert "1 new failure" in first_line(pull)
    assert {pull.comments[0].author, repo.issues[0].author} == {WORKFLOW}
    assert f"Read 3 runs of acme/models, and made 2 changes, with {len(gh.requests)} req" in output
    for text in (output, Path("summary.md").read_text()):
        assert f"Comment on #1: {repo.html_url}/pull/1#issuecomment" in text
        assert "Broken on main" in text

    pull.push()
    ci(repo, pull, test=GREEN), ci(repo, test=GREEN)
    assert "Close issue #2" in one_pass()
    assert "All jobs passed" in first_line(pull)


@pytest.mark.parametrize("is_personal", [False, True])
def test_a_pass_with_nothing_new_makes_five_requests(gh, repo, is_personal):
    if is_personal:
        del os.environ["GITHUB_TOKEN"]
        os.environ["GH_TOKEN"] = gh.personal_token("maintainer")
    ci(repo, test=log_of_error(KEY)), ci(repo, pull := repo.open_pr(), test=RED)
    pull.comment("maintainer", "/triage flaky")
    one_pass()
    assert "not caused by this PR" in first_line(pull)
    assert pull.comments[-1].author == ("maintainer" if is_personal else WORKFLOW)
    assert [len(requests_of_pass(gh)) for _ in range(2)] == [5, 5]


def test_a_change_of_the_settings_is_noticed_without_a_run(repo):
    one_pass()
    repo.add_file(".github/triage.yml", "colour: red")
    one_pass()
    assert ["colour" in issue.body for issue in repo.issues] == [True]


def test_a_small_budget_goes_to_what_matters_first_and_later_passes_do_the_rest(gh, repo):
    past_topic = ci(repo, repo.commit("topic") and "topic", at=days_ago(9), test=GREEN)
    past_main = [ci(repo, at=days_ago(8 - n / 2), test=GREEN) for n in range(10)]
    topic = ci(repo, "topic", test=GREEN)
    main = ci(repo, test=log_of_error(KEY))
    of_pull = ci(repo, pull := repo.open_pr(fork=True), test=RED)
    trigger(triggering := ci(repo, "topic", test=GREEN))

    requests = requests_of_pass(gh, "--max-requests", 60)
    assert runs_read(requests) == [triggering.id, of_pull.id, main.id, topic.id]
    assert (len(pull.comments), repo.issues) == (1, [])
    later = []
    for _ in range(5):
        later += (requests := requests_of_pass(gh, "--max-requests", 30))
        assert len(requests) <= 30
    assert runs_read(later) == [each.id for each in (*past_main, past_topic)]
    assert counts(repo) == ([1], 1, [])


def test_it_leaves_part_of_the_hourly_limit_and_still_posts(gh, repo):
    for days in (5, 4):
        ci(repo, at=days_ago(days), test=GREEN)
    ci(repo, pull := repo.open_pr(), test=RED)
    repo.workflow_budget.used = 500
    assert "History left for later passes: " in one_pass()
    assert len(pull.comments) == 1

    ci(repo, other := repo.open_pr(), test=RED)
    repo.workflow_budget.used = 899
    assert "Left for the next pass" in one_pass()
    assert repo.workflow_budget.used <= 901
    repo.workflow_budget.used = 0
    assert "left for" not in one_pass().lower()
    assert len(other.comments) == 1


def test_a_rate_limit_ends_the_pass(gh, repo):
    one_pass()
    repo.workflow_budget.used = 1000
    assert "rate limit is used up until" in one_pass()
    assert requests_of_pass(gh) == []


@pytest.mark.parametrize("event", ["workflow_run", "schedule"])
def test_a_rerun_beyond_the_first_page_of_runs(gh, repo, monkeypatch, event):
    monkeypatch.setattr(sweep, "_RUNS_PER_PAGE", 1)
    old = ci(repo, pull := repo.open_pr(), at=days_ago(0.5), test=RED)
    ci(repo, at=days_ago(0.3), test=GREEN), ci(repo, at=days_ago(0.2), test=GREEN)
    os.environ["GITHUB_EVENT_NAME"] = "issue_comment"
    one_pass()
    old.clock = gh.clock
    rerun(old, test=GREEN)
    one_pass()
    assert "1 new failure" in first_line(pull)
    trigger(old)
    os.environ["GITHUB_EVENT_NAME"] = event
    one_pass()
    assert "passed on attempt 2" in comment_on(pull)


def test_a_lost_database_doubles_nothing_and_leaves_closed_pull_requests_alone(gh, repo):
    ci(repo, test=GREEN), ci(repo, test=log_of_error(KEY))
    ci(repo, pull := repo.open_pr(), test=RED)
    pull.comment("maintainer", "/triage nonsense")
    ci(repo, merged := repo.open_pr(), test=log_of_error(LOCK))
    one_pass()
    merged.merge()
    merged.comments[0].body = old_text = merged.comments[0].body.replace("failure", "fault")
    ci(repo, closed := repo.open_pr(), test=RED)
    closed.close()
    Path("triage.db").unlink()
    assert [each for each in requests_of_pass(gh) if each.method in ("POST", "DELETE")] == []
    assert counts(repo) == ([3, 1, 0], 1, [])
    assert merged.comments[0].body == old_text
    assert len(run_json("clusters", "--db", "triage.db")["clusters"]) == 3


def test_a_pass_whose_database_was_not_saved_loses_no_correction(gh, repo):
    ci(repo, pull := repo.open_pr(), test=RED)
    one_pass()
    shutil.copy("triage.db", "saved.db")
    [cluster] = run_json("clusters", "--db", "triage.db")["clusters"]
    command = pull.comment("maintainer", f"/triage flaky {cluster['name']}")
    one_pass()
    shutil.copy("saved.db", "triage.db")
    pull.push()
    ci(repo, pull, test=RED)
    # Another workflow's reaction does not give a command's author permission.
    outsider = pull.comment("author", f"/triage real {cluster['name']}")
    outsider.reactions += command.reactions
    assert not any("reactions" in path for path in writes_of_pass(gh))
    assert "not caused by this PR" in first_line(pull)


@pytest.mark.parametrize("form", ["Output:\n\n{}", "### Digest\n\n{}", "```\n{}\n```", "{marker}"])
def test_a_marker_in_another_workflows_post_is_not_ours(repo, form):
    ci(repo, test=GREEN), ci(repo, first := repo.open_pr(), test=RED)
    one_pass()
    ci(repo, pull := repo.open_pr(), test=RED)
    text = form.format(comment_on(first), marker=marker.COMMENT)
    quotes = [pull.comment(WORKFLOW, text), pull.comment("reviewer[bot]", text)]
    issue = repo.open_issue(WORKFLOW, "Digest", f"Seen: {marker.issue(['overflow'])}")
    one_pass()
    assert [each.body for each in quotes] == [text, text]
    assert pull.comments[:2] == quotes
    assert pull.comments[2].body.startswith("### ❌ 1 new failure")
    assert issue.state == "open"


@pytest.mark.parametrize("has_run_before", [False, True])
@pytest.mark.parametrize("post", ["comment", "issue"])
def test_it_leaves_a_repository_to_the_app_for_a_week(gh, repo, has_run_before, post):
    if has_run_before:
        one_pass()
    gh.install(repo)
    settle_as_app(gh, "app.db")
    ci(repo, repo.open_pr() if post == "comment" else None, test=RED)
    settle_as_app(gh, "app.db")
    before = counts(repo)
    for _ in range(2):
        assert f"is left to {gh.app.bot}" in one_pass()
    assert counts(repo) == before

    gh.uninstall()
    for each in (*repo.comments.values(), *repo.issues):
        each.created_at = each.updated_at = days_ago(8)
    ci(repo, pull := repo.open_pr(), test=log_of_error(KEY))
    one_pass()
    assert pull.comments[0].author == WORKFLOW


def test_the_app_keeps_the_history_and_takes_over_the_posts(gh, repo):
    ci(repo, test=GREEN), ci(repo, test=log_of_error(KEY))
    ci(repo, pull := repo.open_pr(), test=RED)
    one_pass()
    settle_as_app(gh, "triage.db")
    assert len(run_json("clusters", "--db", "triage.db")["clusters"]) == 2

    downloads = len(gh.blobs.requests)
    repo.issues[0].close("not_planned")
    gh.install(repo)
    settle_as_app(gh, "triage.db")
    assert len(gh.blobs.requests) == downloads
    rerun(list(repo.runs.values())[-1], test=GREEN), ci(repo, test=GREEN)
    ci(repo, test=log_of_error(KEY))
    settle_as_app(gh, "triage.db")
    assert "passed on attempt 2" in comment_on(pull)
    assert [issue.state for issue in repo.issues] == ["closed"]


def test_it_ignores_its_own_workflow(gh, repo):
    ci(repo, workflow="Triage", event="schedule", at=days_ago(3), triage=RED)
    trigger(ci(repo, workflow="Triage", event="schedule", triage=RED))
    repo.start_run(workflow="Triage", event="schedule").add_job("triage")
    assert runs_read(requests_of_pass(gh)) == []
    assert len(requests_of_pass(gh)) == 5


@pytest.mark.parametrize(
    ("name", "has", "line"),
    [
        ("actions", None, "actions: read"),
        ("contents", None, "contents: read"),
        ("issues", "read", "issues: write"),
        ("pull_requests", "read", "pull-requests: write"),
        ("pull_requests", None, "pull-requests: write"),
    ],
)
def test_a_missing_permission_is_named_and_nothing_is_lost(repo, name, has, line):
    os.environ["GITHUB_ACTIONS"] = "true"
    ci(repo, test=log_of_error(KEY)), ci(repo, repo.open_pr(), test=RED)
    grant(repo, **{name: has})
    [error] = [each for each in one_pass(status=2).splitlines() if each.startswith("::error")]
    assert f"Add the line `{line}` under `permissions:`" in error
    grant(repo)
    one_pass()
    assert counts(repo) == ([1], 1, [])


def test_a_workflow_with_the_default_permissions_is_told_all_that_it_needs(gh, repo):
    os.environ["GITHUB_TOKEN"] = gh.workflow_token(repo, contents="read")
    output = one_pass(status=2)
    assert "Add the line `actions: read`" in output
    assert "`issues: write` and `pull-requests: write`" in output


@pytest.mark.parametrize("used", [950, 1000])
def test_a_first_pass_with_no_requests_left_is_no_error(repo, used):
    ci(repo, pull := repo.open_pr(), test=RED)
    repo.workflow_budget.used = used
    assert "Read 0 runs" in one_pass()
    repo.workflow_budget.used = 0
    one_pass()
    assert len(pull.comments) == 1


def test_a_rerun_needs_write_access_to_actions(repo):
    failed = ci(repo, pull := repo.open_pr(), test=RED)
    pull.comment("maintainer", "/triage rerun")
    assert "`actions: write`" in one_pass(status=2)
    grant(repo, actions="write")
    pull.comment("maintainer", "/triage rerun")
    assert f"Re-run the failed jobs of run {failed.id}" in one_pass()
    assert len(failed.attempts) == 2


def test_a_dry_run_prints_the_posts_and_changes_nothing(gh, repo):
    os.environ["GITHUB_ACTIONS"] = "true"
    ci(repo, pull := repo.open_pr(), test=RED)
    assert "1 new failure" in one_pass("--dry-run", "--db", "new.db")
    assert not Path("new.db").exists()
    assert {each.method for each in gh.requests} == {"GET"}
    one_pass()

    pull.comment("maintainer", "/triage flaky")
    before = Path("triage.db").read_bytes()
    first, *middle, last = one_pass("--dry-run").strip().splitlines()
    assert last == f"::{first.removeprefix('::stop-commands::')}::"
    assert any("not caused by this PR" in line for line in middle)
    assert Path("triage.db").read_bytes() == before
    assert "1 new failure" in first_line(pull)
    one_pass()
    assert "not caused by this PR" in first_line(pull)


def test_the_weekly_report_is_posted_once_with_a_link_to_its_file(repo):
    due = datetime.now(UTC) - timedelta(hours=1)
    repo.add_file(".github/triage.yml", f"report: {{day: {due:%A}, hour: {due.hour}}}")
    ci(repo, at=days_ago(2), test=GREEN)
    url = f"{repo.html_url}/actions/runs/1#artifacts"
    one_pass("--report", "first.html", "--report-url", url)
    [issue] = repo.issues
    assert f"]({url})" in issue.body
    assert issue.title in Path("first.html").read_text()
    one_pass("--report", "second.html"), one_pass("--report", "second.html", "--db", "new.db")
    assert (len(repo.issues), Path("second.html").exists()) == (1, False)


def test_it_waits_for_a_short_fault_and_leaves_a_long_one_to_the_next_pass(gh, repo, monkeypatch):
    ci(repo, pull := repo.open_pr(), test=RED)
    fault = gh.faults.fail("GET", "*/actions/runs", 503, times=None)
    assert "Warning: task failed: GitHub answered 503" in one_pass(status=2)
    fault.clear()
    monkeypatch.setattr(single_pass, "MAX_WAIT_SECONDS", 5)
    gh.faults.fail("GET", "*/logs", 503)
    assert "Warning" not in one_pass()
    assert "1 new failure" in first_line(pull)


def test_it_does_not_run_beside_another_pass_or_a_worker(db, gh, repo):
    with open_for_sole_use(db) as database:
        assert "is in use by" in one_pass("--db", db, status=2)
        with database.writing() as connection:
            workers.save_heartbeat(connection, "worker")
    # A worker shows itself by this lock on SQLite, and by its heartbeat on PostgreSQL.
    with Path(f"{db}-lock" if database.is_sqlite else "unused").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "is in use by" in one_pass("--db", db, status=2)
    assert gh.requests == []


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"GITHUB_TOKEN": " "}, "set GITHUB_TOKEN or GH_TOKEN"),
        ({"GITHUB_TOKEN": "ghs_expired"}, "Bad credentials"),
        ({"GITHUB_REPOSITORY": ""}, "--repo"),
        ({"GITHUB_REPOSITORY": "acme/other"}, "there is no repository acme/other"),
        ({"GITHUB_EVENT_NAME": "workflow_run", "GITHUB_EVENT_PATH": "no.json"}, "no.json"),
    ],
)
def test_a_bad_variable_is_named(repo, variables, message):
    one_pass()
    os.environ.update(variables)
    assert message in one_pass(status=2)
