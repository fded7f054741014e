"""An assertion matches itself however it is printed, and no other assertion of its test."""

import itertools
import subprocess
import sys
from xml.sax.saxutils import escape

import pytest

from tests.support import github_log, step
from triage.analysis.pipeline import Classifier, classify
from triage.fingerprint.match import match


@pytest.fixture
def read(tmp_path):
    numbers, classifier = itertools.count(), Classifier()

    def failures(text):
        is_xml = text.startswith(("<?xml", "<testsuite"))
        path = tmp_path / f"{next(numbers)}.{'xml' if is_xml else 'log'}"
        path.write_text(text if is_xml else github_log(step("make test", text, 1)))
        return classify([str(path)], classifier).jobs[0].failures

    return failures


def junit(name, *texts):
    cases = (
        f'<testcase name="{name}{number or ""}"><failure>{escape(text)}</failure></testcase>'
        for number, text in enumerate(texts)
    )
    return f"<testsuite>{''.join(cases)}</testsuite>"


def java(call, message="", line=7, method="lambda$testVote$0"):
    return (
        f"java.lang.AssertionError{message}\n\tat org.junit.Assert.fail(Assert.java:87)\n"
        f"\tat org.junit.Assert.{call}(Assert.java:42)\n"
        f"\tat acme.VoteTest.{method}(VoteTest.java:{line})\n"
    )


def surefire(trace):
    return f"[ERROR] acme.VoteTest.testVote -- Time elapsed: 1 s <<< FAILURE!\n{trace}[INFO] Done"


def dotnet(method, line):
    return (
        "  Failed Acme.VoteTests.Counts [3 ms]\n  Error Message:\n   Assert.True() Failure\n"
        f"  Stack Trace:\n     at Acme.VoteTests.{method}() in /src/VoteTests.cs:line {line}\n"
        "Failed!  - Failed:     1, Passed:     2"
    )


def jest(source, line):
    return (
        "FAIL a/vote.test.js\n  ● vote › counts\n\n"
        "    expect(received).toBe(expected) // Object.is equality\n\n"
        f"    Expected: 3\n    Received: 2\n\n    > {line} |   {source}\n        |   ^\n\n"
        f"      at Object.toBe (a/vote.test.js:{line}:3)\n\nTests: 1 failed, 1 total"
    )


def go(place, want=3):
    return f"--- FAIL: TestVote (0.00s)\n    {place}: got 2, want {want}\nFAIL\tacme.dev/a\t0.003s"


def rust(place, message):
    return (
        f"test votes ... FAILED\n\nfailures:\n\n---- votes stdout ----\n{panic(place, message)}\n\n"
        "failures:\n    votes\n\ntest result: FAILED. 0 passed; 1 failed"
    )


def panic(place, message):
    return f"thread 'votes' panicked at {place}:5:\n{message}"


def equality(expression, line=4):
    return (
        f"vote_test.cpp:{line}: Failure\nExpected equality of these values:\n"
        f"  {expression}\n    Which is: {line}\n  3\n"
    )


def gtest(error):
    return f"[ RUN      ] Vote.Counts\n{error}\n[  FAILED  ] Vote.Counts (0 ms)"


def swift(line, expression):
    return (
        f"✘ Test votes() recorded an issue at Vote.swift:{line}:5: Expectation failed: {expression}"
        "\n✘ Test run with 1 test failed after 0.1 seconds."
    )


def xctest(place):
    return (
        f"/a/{place}: error: -[A.VoteTests testVote] : XCTAssertTrue failed\n"
        "Test Case '-[A.VoteTests testVote]' failed (0.010 seconds)."
    )


def mocha(message):
    return (
        "  0 passing (5ms)\n  1 failing\n\n  1) votes:\n\n"
        f"      AssertionError [ERR_ASSERTION]: {message}\n      + expected - actual\n\n"
        "      at Context.<anonymous> (vote.js:5:9)\n"
    )


def node(message):
    return (
        f"✖ failing tests:\n\n✖ votes (2.3ms)\n  AssertionError [ERR_ASSERTION]: {message}\n"
        "      at TestContext.<anonymous> (/w/vote.js:8:9)\nℹ fail 1"
    )


def tap(function, line):
    return (
        "not ok 1 - votes\n  ---\n  error: 'no leader'\n  code: 'ERR_ASSERTION'\n  stack: |-\n"
        f"    {function} (/w/vote.js:{line}:9)\n  ...\n1..1\n# fail 1"
    )


def wrapped_in_pytest(name, style="long"):
    error = "E       assert 2 == 1\n"
    report = {
        "long": f"    def test_a():\n>       assert (\n            {name} == 1\n        )\n{error}"
        "\ntest_a.py:4: AssertionError\n",
        "short": f"test_a.py:4: in test_a\n    assert (\n{error}",
    }[style]
    return f"=== FAILURES ===\n___ test_a ___\n\n{report}=== 1 failed in 0.4s ==="


def wrapped_in_jest(name):
    above = f"      1 |   expect(\n      2 |     {name}\n    > 3 |"
    return jest(").toBe(3);", 3).replace("    > 3 |", above)


EQUAL = "Expected values to be strictly equal:\n\n{}\n"
FALSY = "The expression evaluated to a falsy value:\n  \n    assert.ok({})\n  "
DIFF = "Expected values to be strictly deep-equal:\n  + actual - expected\n  \n  +   {}\n  -   {}"
BACKTRACE = (
    "\nstack backtrace:\n   0: __rustc::rust_begin_unwind\n"
    "             at /rustc/59807616/library/std/src/panicking.rs:689:5"
)
JEST_JUNIT = (
    "Error: expect(received).toBe(expected) // Object.is equality\n\nExpected: 3\nReceived: 2\n"
    "    at Object.toBe (/w/a/vote.test.js:2:3)\n"
    "    at run (/w/node_modules/jest-circus/build/run.js:1:1)"
)
LONG = "assertion failed: cluster.servers().iter().all(|server| server.is_{}())"
# A failure, the same one moved or printed otherwise, and another assertion of the same test.
CASES = {
    "JVM kind": (
        surefire(java("assertTrue")),
        junit("testVote", java("assertTrue", line=9, method="lambda$testVote$4")),
        surefire(java("assertNotNull")),
    ),
    "JVM expected value": (
        surefire(java("assertEquals", ": expected:<5> but was:<4>")),
        surefire(java("assertEquals", ": expected:<5> but was:<3>", line=9)),
        surefire(java("assertEquals", ": expected:<6> but was:<4>")),
    ),
    ".NET": (dotnet("CheckLeader", 4), dotnet("CheckLeader", 9), dotnet("CheckTerm", 4)),
    "Jest": (
        jest("expect(votes).toBe(3);", 2),
        junit("counts", JEST_JUNIT),
        jest("expect(terms).toBe(3);", 2),
    ),
    "Go": (
        go("a_test.go:3"),
        junit("TestVote", "a_test.go:8: got 1, want 3"),
        go("a_test.go:3", 4),
    ),
    "Rust expression": (
        rust("tests/a.rs:1", LONG.format("up")),
        junit("votes", panic("tests/a.rs:8", LONG.format("up"))),
        rust("tests/a.rs:1", LONG.format("ok")),
    ),
    "Rust file": (
        rust("tests/a.rs:1", "called `Option::unwrap()` on a `None` value"),
        rust("tests/a.rs:8", "called `Option::unwrap()` on a `None` value"),
        rust("src/vote.rs:1", "called `Option::unwrap()` on a `None` value"),
    ),
    "GoogleTest": (
        gtest(equality("votes[0]")),
        junit("Vote.Counts", equality("votes[0]", line=9)),
        gtest(equality("votes[1]")),
    ),
    "Swift Testing": (
        swift(4, "(votes[0] → 2) == 3"),
        swift(9, "(votes[0] → 1) == 3"),
        swift(4, "(votes[1] → 2) == 3"),
    ),
    "Mocha alone in its step": (mocha("4 == 3"), mocha("5 == 3"), mocha("4 == 0")),
    "Mocha": tuple(mocha(EQUAL.format(each)) for each in ("2 !== 1", "3 !== 1", "2 !== 7")),
    "Mocha expression": tuple(mocha(FALSY.format(e).replace("    a", "  a")) for e in "aab"),
    "Node expression": tuple(node(FALSY.format(each)) for each in ("votes", "votes", "terms")),
    "Node TAP": (tap("checkVotes", 3), tap("checkVotes", 8), tap("checkTerms", 3)),
    "Node diff": (
        node(DIFF.format("votes: 2", "votes: 1")),
        node(DIFF.format("votes: 3", "votes: 1")),
        node(DIFF.format("terms: 2", "terms: 1")),
    ),
    "Wrapped in pytest": (
        wrapped_in_pytest("votes"),
        wrapped_in_pytest("votes", "short"),
        wrapped_in_pytest("terms"),
    ),
    "Wrapped in Jest": (
        wrapped_in_jest("votes"),
        junit("counts", JEST_JUNIT),
        wrapped_in_jest("terms"),
    ),
    "Rust with a backtrace": (
        rust("tests/a.rs:1", LONG.format("up") + BACKTRACE),
        rust("tests/a.rs:8", LONG.format("up")),
        rust("tests/a.rs:1", LONG.format("ok") + BACKTRACE),
    ),
    "Go call": tuple(
        go("a_test.go:3").replace("got", f"{name}() =") for name in ("Len", "Len", "Cap")
    ),
    "Go goes on": (
        go("a_test.go:3"),
        go("a_test.go:4"),
        go("a_test.go:2: got 1, want 9\n    a_test.go:3"),
    ),
    "GoogleTest goes on": (
        gtest(equality("votes")),
        gtest(equality("votes") * 2),
        gtest(equality("votes") + equality("terms", line=5)),
    ),
    "XCTest": (xctest("Vote.swift:4"), xctest("Vote.swift:9"), xctest("Helpers.swift:4")),
}


@pytest.mark.parametrize("texts", CASES.values(), ids=CASES)
def test_an_assertion_is_known_by_where_it_stands(read, texts):
    first, same, other = (read(text)[0].signature for text in texts)
    assert first.test
    assert match(first, same)
    assert not match(first, other)


@pytest.mark.parametrize(("method", "clusters"), [("setUp", 1), ("testVote", 2)])
def test_only_set_up_makes_an_assertion_in_two_tests_one_cause(read, method, clusters):
    trace = java("assertTrue", method=method)
    assert len({each.cluster for each in read(junit("testVote", trace, trace))}) == clusters


@pytest.mark.parametrize(
    ("status", "message", "clusters"),
    [("ERROR", "Server exited.", 1), ("ERROR", "Ser...", 2), ("FAILED", "Server exited.", 2)],
)
def test_a_fixture_that_only_the_summary_names_is_one_cause(read, status, message, clusters):
    lines = [f"{status} test_a.py::test_{name} - RuntimeError: {message}" for name in "ab"]
    failures = read("\n".join([*lines, "=== 2 failed in 1.20s ==="]))
    assert len({each.cluster for each in failures}) == clusters


def test_a_secret_in_a_statement_is_redacted(read):
    token = "ghp_" + "a1B2" * 9
    (failure,) = read(jest(f'expect(login("{token}")).toBe(3);', 2))
    assert "expect(login" in failure.signature.statements[0]
    assert token not in repr(failure)


SUITE = """
import os, pytest

def check(value):
    __tracebackhide__ = True
    assert value == 0

@pytest.fixture
def server():
    assert 1 == 0

def test_plain():
    votes, terms = map(int, os.environ["VALUES"])
    assert votes == 0
    assert terms == 0

def test_helper():
    votes, terms = map(int, os.environ["VALUES"])
    check(votes)
    check(terms)

def test_lookup():
    votes, terms = map(int, os.environ["VALUES"])
    [0][votes]
    [0][terms]

def test_get(server): pass
def test_put(server): pass
"""


@pytest.mark.slow
def test_pytest_in_every_style(read, tmp_path):
    (tmp_path / "test_vote.py").write_text(SUITE)

    def run(values, style):
        command = [sys.executable, "-m", "pytest", f"--tb={style}", "--junitxml=junit.xml"]
        env = {"VALUES": values, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        texts = done.stdout, (tmp_path / "junit.xml").read_text()
        return [{each.failure.test.rpartition(":")[2]: each for each in read(t)} for t in texts]

    first = [found for style in ("long", "short", "native") for found in run("10", style)]
    other, _ = run("01", "auto")
    for test in ("test_plain", "test_helper", "test_lookup"):
        for one, two in itertools.combinations(first, 2):
            assert match(one[test].signature, two[test].signature)
        assert not any(match(each[test].signature, other[test].signature) for each in first)
    for each in first:
        assert each["test_get"].cluster == each["test_put"].cluster != each["test_plain"].cluster
