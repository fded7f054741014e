"""A wrapper's prefix is inferred and removed, and a program's own words never are."""

from itertools import chain
from pathlib import Path

import pytest

from tests.support import (
    OOM,
    diagnose_log,
    failed_step,
    github_log,
    prefixed,
    pytest_run,
    step,
    summary,
    traceback,
)
from triage.core.clean_log import clean_chunks
from triage.environment.reader import EnvironmentReader
from triage.readers.log.passes import read_passes

BUG = "ValueError: bad shape (3, 4)"
RUN = pytest_run({"tests/test_a.py::test_b": BUG}, passed=["tests/test_a.py::test_c"])
SAMPLES = Path(__file__).parents[1] / "readers/log/formats/samples"
PREFIXES = [
    "Mar 04 09:12:05 ",
    "Mar  4 09:12:05 build-7 job[412]: ",
    "09:12:05  ",
    "[9-Mar-2026 09:12:05] ",
    "Wed, 04 Mar 2026 09:12:05 +0000 ",
    "Wed Mar  4 09:12:05 UTC 2026: ",
    "2026-03-04T09:12:05.123+01:00 ",
    "[  412.003911] ",
    "0: ",
    "[3] ",
    "app-1  | ",
    "db | ",
    'Step #3 - "tests": ',
    "[pod/tests-x7k/main] ",
    "gpu-07: ",
    "| ",
    "│ ",
    "> ",
    "[CI/test]   | ",
    "2026-03-04T09:12:05.123456789+00:00 stdout F ",
    "web:test: ",
    "    ",
    "\t",
    "app-1  | 2026-03-04 09:12:05 0: [rank0]: ",
]


def cleaned(text, size=1 << 20):
    data = text.encode()
    chunks = clean_chunks(data[at : at + size] for at in range(0, len(data), size))
    return b"".join(chunks).decode()


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_prefix_is_removed(prefix):
    assert cleaned(prefixed(prefix, RUN)) == cleaned(RUN)


@pytest.mark.parametrize("prefix", PREFIXES)
def test_some_lines_may_lack_it(prefix):
    assert cleaned(f"+ ./ci\n{prefixed(prefix, RUN)}done\n") == cleaned(f"+ ./ci\n{RUN}done\n")


@pytest.mark.parametrize("prefix", ["Mar 04 09:12:05 ", "0: ", "app-1  | ", "    "])
@pytest.mark.parametrize("name", ["ctest_verbose", "jest", "mocha", "surefire", "gcc", "go_test"])
def test_other_tools_read_the_same(prefix, name):
    output = (SAMPLES / f"{name}.txt").read_text()
    wrapped = "".join(f"{prefix}{line}\n" for line in output.split("\n"))
    log = github_log(step("./ci.sh", "OUTPUT", 1))
    found = [diagnose_log(log.replace("OUTPUT", text)) for text in (wrapped, output)]
    assert summary(found[0]) == summary(found[1])
    tests = [[each.failure.test for each in job.failures] for job in found]
    assert tests[0] == tests[1]


@pytest.mark.parametrize(
    "line",
    [
        "E   {rest}",
        "[ERROR] {rest}",
        "[INFO] {rest}",
        "npm ERR! {rest}",
        "remote: {rest}",
        "file.py:12: {rest}",
        "tests/test_a.py::test_b[{n}] {rest}",
        "test [ui] case_{n} ... ok",
        "| resnet | {n} | {rest} |",
        "resnet-50 | {n} | 0.5",
        "{n}: {rest}",
        "  {n} | {rest}",
        "[{n}/9] {rest}",
        "Updating files: {n:3}%",
        "2026-03-04 09:12:05,123 - app - INFO - {rest}",
    ],
)
def test_content_stays(line):
    rests = [*traceback(BUG).splitlines(), "=" * 70]
    text = "".join("\n" + line.format(n=n, rest=rest) for n, rest in enumerate(rests))
    assert cleaned("start" + text) == "\nstart" + text


def test_the_numbers_of_verbose_ctest_stay():
    output = "    Start 4: io\n4: Test command: ./io\n" + prefixed("4: ", traceback(BUG) * 2000)
    assert cleaned(output) == "\n" + output.rstrip()


def test_each_step_has_its_own_prefix():
    log = github_log(step("./a", prefixed("0: ", RUN)), step("./b", "0: zero\n1: one\n2: two"))
    assert "\n0: " not in cleaned(log).partition("./b")[0]
    assert "\n0: zero\n1: one\n" in cleaned(log)


@pytest.mark.parametrize("size", [1000, 1 << 20])
def test_a_prefix_lasts_for_a_long_step(size):
    output = RUN + "step 1 loss 0.5\n" * 30_000 + BUG
    assert cleaned(prefixed("web:test: ", output), size) == cleaned(output)


@pytest.mark.parametrize("names", [("0: ", "1: "), ("app-1  | ", "app-2  | ")])
@pytest.mark.parametrize(("errors", "verdict"), [((OOM, OOM), "infra"), ((OOM, BUG), "real")])
def test_interleaved_ranks(names, errors, verdict):
    ranks = [prefixed(n, traceback(e)).splitlines() for n, e in zip(names, errors, strict=True)]
    assert failed_step("\n".join(chain(*zip(*ranks, strict=True)))).outcome == verdict


def test_another_service_does_not_end_a_traceback():
    lines = prefixed("app-1  | ", traceback(BUG)).splitlines()
    lines.insert(3, "db-1   | LOG:  checkpoint starting: time")
    assert summary(failed_step("\n".join(lines)))[2] == BUG


def test_passed_tests_and_packages_are_read_under_a_prefix():
    output = cleaned(prefixed("app-1  | ", f"Successfully installed widgets-1.2\n{RUN}")).encode()
    passed, environment = set(), EnvironmentReader()
    read_passes(output, passed)
    environment.feed(output)
    assert passed == {"tests/test_a.py::test_c"}
    assert environment.finish([])["widgets"] == "1.2"


def test_labels_past_the_limit_stay(monkeypatch):
    monkeypatch.setattr("triage.core.prefixes._MAX_SHAPES", 1)
    steps = (step("./ci.sh", prefixed(label, RUN)) for label in ("[web] ", "[db] ", "[web] "))
    log = cleaned(github_log(*steps))
    assert ("[web] " in log, "[db] " in log) == (False, True)
