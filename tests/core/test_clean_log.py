"""However a log was saved or is delivered, it reads the same."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import (
    OOM,
    STAMP,
    diagnose_log,
    github_log,
    pytest_run,
    rules,
    step,
    summary,
    traceback,
)
from triage.analysis.log import read_log
from triage.core.document import Document
from triage.readers.log import scan
from triage.reason.infra_rules import InfraRules

BUG = "ValueError: bad shape (3, 4)"
OUTPUT = "Loading 100%\n" + pytest_run({"tests/test_a.py::test_b": BUG}) + traceback(OOM)
LOG = github_log(step("./probe", "ready"), step("./ci.sh\n./check", OUTPUT, 1)).encode()
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def read(*chunks):
    outcome = read_log(Document("job.log", lambda: iter(chunks)), InfraRules(rules().excuses), None)
    return [(failure.test, failure.line, failure.line_number) for failure in outcome.failures]


SAVED_AS = {
    "CRLF": LOG.replace(b"\n", b"\r\n"),
    "CR": LOG.replace(b"\n", b"\r"),
    "CR CR LF": LOG.replace(b"\n", b"\r\r\n"),
    "BOMs": LOG.replace(STAMP.encode(), b"\xef\xbb\xbf" + STAMP.encode()),
    "colour": LOG.replace(b"Error", b"\x1b[1;31mError\x1b[0m"),
    "spelled colour": LOG.replace(b"Error", b"\x1b[1;31mError\x1b[0m").replace(b"\x1b", b"^["),
    "invalid bytes": LOG.replace(b"Loading", b"Lo\xff\xc3ading"),
    "progress bar": LOG.replace(b"Loading", b"Loading 1%\rLoading 50%\rLoading"),
    "padded": LOG.replace(b"\n", b" \t\n"),
    "no-break spaces": LOG.replace(b" ", b"\xc2\xa0"),
    "no timestamps": LOG.replace(STAMP.encode(), b""),
    "cut off mid-line": LOG[:-20],
}


def test_line_numbers_point_at_the_line():
    lines = LOG.decode().split("\n")
    assert [line for _, line, _ in read(LOG)] == [BUG, OOM]
    assert all(lines[number - 1].endswith(line) for _, line, number in read(LOG))


@pytest.mark.parametrize("name", SAVED_AS)
@pytest.mark.parametrize("size", [1, 7, 38, 100, 1 << 20])
def test_every_form_in_any_pieces_reads_the_same(name, size):
    data = SAVED_AS[name]
    assert read(*(data[at : at + size] for at in range(0, len(data), size))) == read(LOG)


def test_a_log_that_begins_with_a_progress_bar():
    log = b"1%\r2%\r3%\r100%\n" + traceback(OOM).encode()
    assert read(log[:7], log[7:]) == read(log) == [(None, OOM, 7)]


def test_line_numbers_past_the_scan_window(monkeypatch):
    for name, size in [("_WINDOW", 8000), ("_LOOK_AHEAD", 2000), ("_LOOK_BEHIND", 1000)]:
        monkeypatch.setattr(scan, name, size)
    filler = "step 1 loss 0.5\n" * 3000
    log = github_log(step("./ci.sh", filler + OUTPUT.replace("Traceback", filler + "Traceback"), 1))
    lines, data = log.split("\n"), log.encode()
    found = read(*(data[at : at + 500] for at in range(0, len(data), 500)))
    assert [line for _, line, _ in found] == [BUG, OOM]
    assert all(lines[number - 1].endswith(line) for _, line, number in found)


PIECES = sorted(
    {*LOG.replace(STAMP.encode(), b"").split(b"\n"), b"", b"+ exit 1", b"Killed", b"[rank1]: "}
)
logs = st.lists(st.sampled_from(PIECES) | st.binary(max_size=12), max_size=40).map(b"\n".join)


@seeded
@given(logs, st.sampled_from([None, "success", "failure"]))
@pytest.mark.slow
def test_any_input_gets_a_verdict(log, conclusion):
    verdict = summary(diagnose_log(log, conclusion))[0]
    assert verdict in ("real", "infra", "flaky", "unknown", "passed")
    assert not (conclusion == "failure" and verdict == "passed")


@seeded
@given(logs, st.integers(0, 2000))
@pytest.mark.slow
def test_any_input_reads_the_same_in_two_pieces(log, cut):
    assert read(log[:cut], log[cut:]) == read(log)


@seeded
@given(st.integers(1, len(LOG)))
def test_a_real_failure_cut_anywhere_is_not_excused(cut):
    assert diagnose_log(LOG[:cut]).outcome in ("real", "unknown")
