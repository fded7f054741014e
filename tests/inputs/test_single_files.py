import io
import os
import random
import subprocess
import sys
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.inputs.files import JUNIT, LOG, artifacts_by_log, as_file, logs, refusal, zipped
from triage.core.document import Document
from triage.inputs import limits, open_source

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("name", ["job.log", "job.zip", "job.gz", "job.xml", "job.py"])
def test_a_log_is_a_log_whatever_its_name(tmp_path, name):
    assert logs(as_file(tmp_path, LOG, name)) == [(None, LOG)]


def test_a_lone_result_file_is_a_job_without_a_log(tmp_path):
    assert artifacts_by_log(as_file(tmp_path, JUNIT, "results.log")) == {None: ["results.log"]}


@pytest.mark.slow
def test_two_readers_of_one_document_do_not_disturb_each_other(tmp_path):
    data = b"".join(b"line %d\n" % number for number in range(600_000))
    with open_source(str(as_file(tmp_path, zipped({"job.log": data})))) as [job]:
        pairs = list(zip(job.log.chunks(), job.log.chunks(), strict=True))
    assert b"".join(first for first, _ in pairs) == data
    assert all(first == second and len(first) <= limits.MB for first, second in pairs)


def test_the_head_spans_chunks_and_reads_no_further():
    def chunks():
        yield from (b"ab", b"", b"cd")
        raise AssertionError("read too far")

    assert Document("log", chunks).head(3) == b"abc"


@pytest.mark.parametrize("data", [LOG, zipped({"job.log": LOG})])
def test_standard_input(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert logs("-") == [(None, LOG)]


def test_closed_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    assert "closed" in refusal("-")


def test_a_named_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=pipe.write_bytes, args=[LOG * 10_000], daemon=True)
    writer.start()
    assert logs(pipe) == [(None, LOG * 10_000)]
    writer.join()


def test_endless_binary_input_is_refused():
    assert "binary" in refusal("/dev/zero")


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", WIDE)
def test_wide_encodings_become_utf8(tmp_path, encoding, mark):
    text = "✗ error: naïve 💥 模型\n" * 5000
    assert logs(as_file(tmp_path, (mark + text).encode(encoding))) == [(None, text.encode())]


def test_a_character_cut_in_half_is_dropped(tmp_path):
    assert logs(as_file(tmp_path, "error: ab".encode("utf-16")[:-1])) == [(None, b"error: a")]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text(st.characters(exclude_categories=["C"])), st.sampled_from(WIDE))
def test_any_marked_text_survives(tmp_path_factory, text, encoding):
    path = as_file(tmp_path_factory.mktemp("wide"), f"\ufeffstart {text}".encode(encoding))
    assert logs(path) == [(None, f"start {text}".encode())]


@pytest.mark.parametrize(
    "data",
    [
        b"a\0b\0\0 failed\n",
        LOG + b"\0" * 9 + LOG,
        b"\0" * 9 + LOG,
        b"\xff\xfd bad \x80\n",
        b"\x1b[31mx\b\b\r",
    ],
)
def test_stray_bytes_do_not_make_a_log_binary(tmp_path, data):
    assert logs(as_file(tmp_path, data)) == [(None, data)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b" \r\n\t" * 50_000, "empty", id="blank"),
        pytest.param(b"\xef\xbb\xbf\n", "empty", id="mark"),
        pytest.param(" \n".encode("utf-16"), "empty", id="wide"),
        pytest.param(random.Random(1).randbytes(2000), "binary", id="random"),
        pytest.param(bytes(2000), "binary", id="zeros"),
        pytest.param(bytes(range(256)), "binary", id="every byte"),
        pytest.param(b"\x89PNG\r\n\x1a\n", "PNG", id="image"),
        pytest.param(b"a" * 257 + b"ustar\0", "tar", id="tar"),
    ],
)
def test_empty_and_binary_files_are_refused(tmp_path, data, cause):
    assert cause in refusal(as_file(tmp_path, data))


@pytest.mark.parametrize("path", ["missing.log", "", "a\0b"])
def test_a_missing_file(path):
    assert "no such file" in refusal(path)


def test_an_unreadable_file(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    assert "cannot be read" in refusal(tmp_path / "loop")


def test_a_file_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", limits.MB)
    assert "limit for one file is 1 MB" in refusal(as_file(tmp_path, LOG * 50_000))


@pytest.mark.slow
def test_a_plain_log_loads_no_archive_code(tmp_path):
    program = (
        "import sys; from triage.inputs import open_source\n"
        "before = set(sys.modules)\n"
        "with open_source(sys.argv[1]): print(set(sys.modules) - before)\n"
        "print('triage.inputs.zips' in sys.modules)"
    )
    command = [sys.executable, "-c", program, as_file(tmp_path, LOG)]
    assert subprocess.check_output(command, text=True).split() == ["set()", "False"]
