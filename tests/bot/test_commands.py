import pytest

from tests.server.runs import (
    GREEN,
    KEY,
    LOAD,
    LOCK,
    NO_NETWORK,
    RACE,
    SAVE,
    SHAPE,
    ci,
    comment_on,
    first_line,
    flake,
    log_of_error,
    log_of_tests,
)
from triage.bot.events import parse_command

pytestmark = pytest.mark.slow

RED = log_of_tests({LOAD: SHAPE})


def reactions(comment):
    return [each.content for each in comment.reactions]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("/triage flaky", ["flaky"]),
        ("  /Triage  REAL `ab12`\r\nIt is the tokenizer.", ["real", "ab12"]),
        ("/triage", ["?"]),
        ("/triage real @everyone", ["real", "?"]),
        ("> /triage flaky", None),
        ("```\n/triage flaky\n```", None),
        ("/triaged", None),
    ],
)
def test_a_command_is_the_first_line(body, words):
    assert parse_command(body) == words


def test_only_a_writer_can_correct(app, gh, repo):
    repo.set_permission("helper", "triage")
    pull = repo.open_pr()
    ci(repo, pull, test=RED)
    app.settle()
    ignored = [pull.comment(user, "/triage flaky") for user in ("author", "helper", "other[bot]")]
    app.settle()
    assert "1 new failure" in first_line(pull)
    assert not any(map(reactions, ignored))

    command = pull.comment("maintainer", "/triage flaky")
    events = gh.take_deliveries()
    app.settle(events)
    assert "1 failure is not caused by this PR" in first_line(pull)
    assert "`maintainer` gave this verdict" in comment_on(pull)
    assert reactions(command) == ["+1"]

    pull.comment("maintainer", "/triage real")
    app.settle()
    app.settle(events)
    assert "1 new failure" in first_line(pull)


def test_with_several_findings_a_bare_command_lists_them(app, gh, repo):
    pull = repo.open_pr()
    ci(repo, pull, test=log_of_tests({LOAD: SHAPE, SAVE: KEY}))
    app.settle()
    pull.comment("maintainer", "/triage infra")
    events = gh.take_deliveries()
    app.settle(events).settle(events)
    _, _, reply = pull.comments
    assert "2 new failures" in first_line(pull)

    [line] = [each for each in reply.body.splitlines() if SAVE in each]
    pull.comment("maintainer", line.split("`")[1])
    app.settle()
    assert "1 new failure" in first_line(pull)
    assert f"New: `{LOAD}`" in comment_on(pull)

    wrong = pull.comment("maintainer", "/triage real 0000ffff")
    app.settle()
    assert reactions(wrong) == ["confused"]
    assert "is not the ID of one finding" in pull.comments[-1].body


def test_a_tests_name_means_its_failure_on_this_pull_request(app, repo):
    pull, other = repo.open_pr(), repo.open_pr()
    ci(repo, pull, test=RED), ci(repo, other, test=log_of_tests({LOAD: LOCK, SAVE: KEY}))
    app.settle()
    commands = [pull.comment("maintainer", f"/triage flaky {name}") for name in (SAVE, "test_load")]
    app.settle()
    assert list(map(reactions, commands)) == [["confused"], ["+1"]]
    assert "1 failure is not caused by this PR" in first_line(pull)
    assert "2 new failures" in first_line(other)


def test_a_correction_on_an_issue(app, repo):
    ci(repo, test=RED)
    app.settle()
    [issue] = repo.issues
    command = issue.comment("maintainer", "/triage infra")
    app.settle()
    assert (reactions(command), issue.state) == (["+1"], "closed")


def test_rerun_happens_once_even_after_a_502(app, gh, repo):
    pull = repo.open_pr()
    run = ci(repo, pull, test=RED)
    app.settle()
    gh.faults.fail("POST", "*/rerun-failed-jobs", after=True)
    command = pull.comment("maintainer", "/triage rerun")
    app.settle()
    app.wait_for(lambda: command.reactions)
    assert (len(run.attempts), reactions(command)) == (2, ["+1"])

    app.settle()
    pull.comment("maintainer", "/triage rerun")
    app.settle()
    assert "only once the run has ended" in pull.comments[-1].body


def outage(app, repo):
    """Return the issue of a network fault, the three PRs that it hit, and their runs."""
    pulls = [repo.open_pr() for _ in range(3)]
    runs = [ci(repo, pull, test=NO_NETWORK) for pull in pulls]
    app.settle()
    [issue] = app.wait_for(lambda: repo.issues)
    return issue, pulls, runs


def test_rerun_on_an_issue_reruns_each_current_pull_request_once(app, gh, repo):
    issue, pulls, runs = outage(app, repo)
    runs.append(ci(repo, repo.open_pr(), test=RED))
    pulls[0].push()
    issue.comment("author", "/triage rerun")
    app.settle()
    assert [len(run.attempts) for run in runs] == [1, 1, 1, 1]

    gh.faults.fail("POST", "*/rerun-failed-jobs", after=True)
    command = issue.comment("maintainer", "/triage rerun")
    app.settle().wait_for(lambda: command.reactions)
    assert ([len(run.attempts) for run in runs], reactions(command)) == ([1, 2, 2, 1], ["+1"])

    app.settle()
    again = issue.comment("maintainer", "/triage rerun")
    app.settle()
    assert reactions(again) == ["confused"]
    assert "Nothing was re-run" in issue.comments[-1].body


def test_rerun_on_an_issue_goes_on_after_a_refusal(app, gh, repo):
    issue, _, runs = outage(app, repo)
    gh.faults.fail("POST", f"*/{runs[0].id}/rerun-failed-jobs", 403)
    issue.comment("maintainer", "/triage rerun")
    app.settle()
    assert [len(run.attempts) for run in runs] == [1, 2, 2]
    assert "Not re-run: 1 of 3 runs" in issue.comments[-1].body


def test_automatic_reruns_are_opt_in_once_and_only_where_they_can_help(app, repo):
    flake(repo), flake(repo)
    mendable = {"test": log_of_tests({RACE: LOCK}), "docs": NO_NETWORK}
    before = ci(repo, repo.open_pr(), **mendable)
    app.settle()
    repo.add_file(".github/triage.yml", "rerun: true")
    app.settle()
    gated = log_of_error(
        "huggingface_hub.errors.GatedRepoError: 401 Client Error. Cannot access gated repo"
    )
    safe = ci(repo, repo.open_pr(), **mendable)
    real = ci(repo, repo.open_pr(), **mendable, other=RED)
    hopeless = ci(repo, repo.open_pr("outsider", fork=True), gpu=gated)
    app.settle()
    assert [len(run.attempts) for run in (before, safe, real, hopeless)] == [1, 2, 1, 1]

    safe.job("test").finish(log=GREEN)
    safe.job("docs").finish("failure", log=NO_NETWORK)
    safe.finish()
    app.settle()
    assert len(safe.attempts) == 2
