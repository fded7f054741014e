"""`status`, `search`, `log` and `show`."""

import json

import pytest

from tests.past import ERROR, TEST, died, green, red
from tests.support import OOM, github_log, run, run_json, step, traceback

OTHER = "tests/test_io.py::test_save"
SHAPE = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (2x3 and 4x5)"


def test_status(past, db):
    past.add(green(), "aaaaaaa", 1)
    cluster = past.cluster(past.add(red(), "bbbbbbb", 2))
    text = run("status", "--db", db).stdout
    assert text.startswith("main of acme/models is red since 2026-03-03 00:01 UTC (bbbbbbb)")
    assert "last passed at aaaaaaa" in text
    [found] = run_json("status", "refs/heads/main", "--db", db)["breaks"]
    assert (found["first_failure"], found["failures"][0]["cluster"]) == ("bbbbbbb", cluster)
    assert "No job is recorded for mian" in run("status", "mian", "--db", db).stdout


def test_search_by_words_and_by_a_pasted_trace(past, db):
    shape = past.cluster(past.add(died(SHAPE), "a", 1))
    past.add(died(SHAPE), "b", 5)
    past.add(red(), "c", 6)
    past.add(died("RuntimeError: shapes of the mask differ"), "d", 7)
    for text in (
        SHAPE.replace("2x3", "8x9"),
        "SHAPES cannot be multipleid",
        "multplied",
        "multiplyed",
    ):
        [match] = run_json("search", text, "--db", db)["matches"]["items"]
        seen = match["first_seen"][:10], match["last_seen"][:10]
        assert (match["cluster"], match["count"], seen) == (shape, 2, ("2026-03-02", "2026-03-06"))
    pasted = run("search", "-", "--json", "--db", db, stdin=traceback(SHAPE)).stdout
    best = json.loads(pasted)["matches"]["items"][0]
    assert (best["cluster"], best["score"]) == (shape, 100)
    assert "--offset 1 shows the next" in run("search", "shapes", "--limit", 1, "--db", db).stdout
    for text in ("segmentation fault", "%", "' OR 1=1 --"):
        assert "No stored error is like this" in run("search", "--db", db, "--", text).stdout


def test_search_finds_the_headline_of_a_crash_and_a_tests_whole_name(past, db):
    crash = "Fatal Python error: Segmentation fault"
    stack = 'Current thread 0x00007f01 (most recent call first):\n  File "a.py", line 3 in run'
    crashed = past.add(github_log(step("python a.py", f"{crash}\n\n{stack}", 139)), "a", 1)
    failed = past.add(red({"tests/unit/io/test_files.py::test_load": ERROR}), "b", 2)
    for text, job in ((crash, crashed), ("tests/unit/io/test_files.py", failed)):
        [match] = run_json("search", text, "--db", db)["matches"]["items"]
        assert match["cluster"] == past.cluster(job)


def test_search_keeps_to_the_repository_that_is_named(past, db):
    past.add(red(), "a", 1)
    past.add(died(SHAPE), "a", 1, repo="acme/private")
    assert "acme/private" in run("search", SHAPE, "--db", db).stdout
    assert run_json("search", SHAPE, "--repo", "acme/models", "--db", db)["matches"]["items"] == []


def test_log_shows_the_lines_around_the_reason(past, db):
    past.add(red(), "a", 1)
    past.add(red({TEST: "KeyError: 'rope'"}), "b", 2)
    log = run_json("log", "test_load", "--context", 1, "--db", db)
    before, reason, _ = log["lines"]["items"]
    assert (before["text"], reason["text"]) == ("    step()", "E   KeyError: 'rope'")
    assert (reason["is_reason"], reason["number"]) == (True, log["line_number"])
    assert f"| E   {ERROR}" in run("log", TEST, "--offset", 1, "--db", db).stdout
    assert "no failure that far back" in run("log", TEST, "--offset", 2, "--db", db).stderr

    run("prune", "--db", db)
    pruned = run("log", TEST, "--db", db).stdout
    assert ("pruned" in pruned, "KeyError: 'rope'" in pruned) == (True, True)


def test_a_log_is_shown_without_secrets_escapes_and_workflow_commands(past, db):
    token = "ghp_" + "a1B2" * 9
    noise = f"using {token}\n\x1b]0;title\x07\x1b[2J\n::error::forged\n##[error]forged\n"
    cluster = past.cluster(past.add(github_log(step("run", noise + traceback(OOM), 1)), "a", 1))
    text = run("log", cluster, "--db", db).stdout
    assert "using " in text
    assert [bad for bad in (token, "\x1b", "\x07", "##[error]") if bad in text] == []
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())


def test_show_keeps_branches_apart_and_unknown_from_not_run(past, db):
    past.add(green([TEST]), "a", 1)
    past.add(green([OTHER]), "b", 2)
    past.add(died(), "c", 3)
    past.add(red(), "d", 4, pr=7, author="dev")
    past.add(green([TEST]), "e", 5, pr=7, author="dev")
    shown = run_json("show", TEST, "--db", db)
    [leg] = shown["legs"]["items"]
    assert [each["result"] for each in leg["default_branch"]] == ["passed", "not-run", "unknown"]
    assert [each["result"] for each in leg["pulls"]] == ["failed", "passed"]
    assert (shown["on_default_branch"], shown["on_pulls"]) == (0, 1)
    text = run("show", TEST, "--db", db).stdout
    assert ("on main       .-?" in text, "on PRs        X." in text) == (True, True)


def test_show_lists_the_pull_requests_of_a_cluster(past, db):
    jobs = [past.add(died(), f"c{day}", day, pr=pr) for day, pr in enumerate((1, 2, 3, 1))]
    pulls = run_json("show", past.cluster(jobs[0]), "--limit", 2, "--db", db)["pulls"]
    assert [(each["number"], each["jobs"]) for each in pulls["items"]] == [(1, 2), (3, 1)]
    assert (pulls["total"], pulls["has_more"]) == (3, True)


def test_a_tests_name_stands_for_its_only_cluster(past, db):
    job = past.add(red({"tests/test_io.py::test_load[cuda]": ERROR}), "a", 1)
    assert "there is no cluster load" in run("label", "load", "flaky", "--db", db).stderr
    assert run("label", "test_load[cuda]", "flaky", "--db", db).exit_code == 0
    assert past.verdict(job) == ("flaky", "correction")
    assert run("label", "test_load", "real", "--db", db).exit_code == 0
    assert past.verdict(job) == ("real", "correction")


@pytest.mark.parametrize(
    "arguments",
    [
        ["label", "test_load", "flaky"],
        ["merge", "test_save", "test_load"],
        ["merge", "test_load", "test_save"],
        ["split", "test_load", "--test", "test_load"],
        ["rerun", "test_load", "--yes"],
    ],
)
def test_with_several_clusters_a_write_lists_them_and_changes_nothing(past, db, arguments):
    jobs = [past.add(red(), "a", 1), past.add(red({TEST: SHAPE}), "b", 2)]
    past.add(red({OTHER: "KeyError: 'rope'"}), "c", 3)
    before = run_json("clusters", "--db", db)
    result = run(*arguments, "--db", db)
    assert result.exit_code == 2
    assert all(text in result.stderr for text in (*map(past.cluster, jobs), ERROR))
    assert run_json("clusters", "--db", db) == before
