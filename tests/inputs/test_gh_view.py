import gzip
import tracemalloc
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.inputs.files import RUNNER_VERSION, STAMP, as_file, content, logs, refusal, stamped
from triage.core.document import Document
from triage.inputs import limits, open_source
from triage.inputs.gh_view import split_jobs
from triage.inputs.storage import Spool

BOM = b"\xef\xbb\xbf"


def as_gh_view(job, text, step=b"UNKNOWN STEP"):
    return b"".join(b"%b\t%b\t%b\n" % (job, step, line) for line in text.split(b"\n")[:-1])


def summary(jobs):
    return [(job.name, job.log.first_line, content(job.log)) for job in jobs]


@pytest.mark.parametrize(
    "save", [bytes, gzip.compress, lambda data: BOM + data, lambda d: d.decode().encode("utf-16")]
)
def test_jobs_are_split_and_know_their_first_line(tmp_path, save):
    set_up, run = BOM + stamped(RUNNER_VERSION, b"a"), stamped(b"ok\tpkg\t0.1s") + b"second line\n"
    data = as_gh_view(b"test (3.11)", set_up, b"Set up job") + as_gh_view(
        b"test (3.11)", run, b"Run"
    )
    with open_source(str(as_file(tmp_path, save(data + as_gh_view(b"lint", run))))) as jobs:
        assert summary(jobs) == [("test (3.11)", 1, set_up + run), ("lint", 5, run)]


def test_the_runner_version_line_separates_jobs_of_one_name(tmp_path):
    first, second = stamped(RUNNER_VERSION, b"a"), BOM + stamped(RUNNER_VERSION, b"b")
    assert logs(as_file(tmp_path, as_gh_view(b"x", first + second))) == [
        ("x", first),
        ("x", second),
    ]


def test_jobs_are_split_at_carriage_returns(tmp_path):
    text = stamped(b"a", b"b")
    data = (as_gh_view(b"x", text) + as_gh_view(b"y", text)).replace(b"\n", b"\r")
    assert logs(as_file(tmp_path, data)) == [("x", text), ("y", text)]


def test_colour_is_no_part_of_a_job_name(tmp_path):
    line = stamped(b"a")
    data = as_gh_view(b"x", line) + as_gh_view(b"\x1b[32mx", line)
    assert logs(as_file(tmp_path, data)) == [("x", line * 2)]


def test_a_quoted_runner_version_line_does_not_start_a_job(tmp_path):
    text = stamped(RUNNER_VERSION, STAMP + RUNNER_VERSION)
    assert logs(as_file(tmp_path, as_gh_view(b"x", text))) == [("x", text)]


def test_lines_without_columns_stay_with_their_job(tmp_path):
    command, stray = b"$ gh run view --log\n", b"FAIL\tpkg\t0.1s\nplain\n"
    line = stamped(b"a")
    data = command + as_gh_view(b"x", line) + stray + as_gh_view(b"x", line)[:-1]
    assert logs(as_file(tmp_path, data)) == [("x", command + line + stray + line[:-1])]


@pytest.mark.parametrize("data", [b"ok\tpkg\t0.1s\n", STAMP + as_gh_view(b"x", stamped(b"a"))])
def test_other_logs_with_tabs_are_left_whole(tmp_path, data):
    assert logs(as_file(tmp_path, data)) == [(None, data)]


def test_too_many_jobs(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JOBS", 2)
    assert "too many jobs" in refusal(
        as_file(tmp_path, as_gh_view(b"x", stamped(RUNNER_VERSION) * 3))
    )


@pytest.mark.parametrize("line_bytes", [100, 40 * limits.MB])
@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(tmp_path, line_bytes):
    line = stamped(b"a" * line_bytes)
    count = 40 * limits.MB // line_bytes
    path = as_file(tmp_path, as_gh_view(b"x", line) * count + as_gh_view(b"y", stamped(b"b")))
    tracemalloc.start()
    try:
        with open_source(str(path)) as [first, second]:
            size = sum(map(len, first.log.chunks()))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (size, second.log.first_line) == (len(line) * count, count + 1)
    assert peak < 20 * limits.MB


texts = st.lists(st.text("ab \t\r\x1bé", max_size=8).map(str.encode), max_size=4)
job_lists = st.lists(
    st.tuples(st.sampled_from(["a", "a b", "é (1)"]), texts), min_size=1, max_size=4
)


@settings(derandomize=True, deadline=None)
@given(job_lists, st.integers(1, 300))
@pytest.mark.slow
def test_the_split_does_not_depend_on_where_chunks_end(jobs, size):
    data, expected = b"", []
    for name, lines in jobs:
        text = BOM + stamped(RUNNER_VERSION, *lines)
        expected.append((name, data.count(b"\n") + 1, text))
        data += as_gh_view(name.encode(), text)
    pieces = [data[start : start + size] for start in range(0, len(data), size)]
    with closing(Spool()) as spool:
        assert summary(split_jobs(Document("log", lambda: iter(pieces)), spool)) == expected
