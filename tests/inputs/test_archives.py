import gzip
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.inputs.files import (
    JUNIT,
    LOG,
    artifacts_by_log,
    as_file,
    as_zip,
    content,
    logs,
    refusal,
    warnings,
    zipped,
)
from triage.core.failure import InputError
from triage.inputs import limits, open_source

LONG_LOG = b"".join(b"line %d\n" % number for number in range(30_000))
BOMB_BYTES = limits.RATIO_APPLIES_FROM + 4 * limits.MB


def test_gzip_members_follow_each_other(tmp_path):
    data = gzip.compress(b"a") + gzip.compress(LOG) + bytes(100)
    assert logs(as_file(tmp_path, data)) == [(None, b"a" + LOG)]
    assert warnings(tmp_path / "input") == []


def test_a_cut_off_gzip_gives_its_start_and_one_warning(tmp_path):
    data = gzip.compress(LONG_LOG)
    path = as_file(tmp_path, data[: len(data) // 2])
    [(_, saved)] = logs(path)
    assert LONG_LOG.startswith(saved)
    assert len(saved) > len(LONG_LOG) / 3
    assert warnings(path) == ["input: the gzip file is cut off, so its end is missing"]


def test_text_after_gzip_data_is_reported(tmp_path):
    [warning] = warnings(as_file(tmp_path, gzip.compress(LOG) + b"more"))
    assert "not read" in warning


@pytest.mark.parametrize(
    "data", [b"\x1f\x8b", b"\x1f\x8b" + LOG, gzip.compress(LOG, mtime=0)[:-8] + bytes(8)]
)
def test_a_damaged_gzip(tmp_path, data):
    assert "damaged gzip" in refusal(as_file(tmp_path, data))


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"job.log": data})])
class TestRatio:
    @pytest.mark.slow
    def test_a_bomb_is_refused(self, tmp_path, pack):
        assert "bomb" in refusal(as_file(tmp_path, pack(b"a" * BOMB_BYTES)))

    @pytest.mark.slow
    def test_a_generated_log_is_not_a_bomb(self, tmp_path, pack):
        line = b"tests/test_io.py::test_load PASSED [ 50%]\n"
        data = line * (BOMB_BYTES // len(line))
        path = as_file(tmp_path, pack(data))
        assert len(data) / path.stat().st_size > 300
        assert logs(path) == [(None, data)]


def test_a_bomb_in_many_small_parts(tmp_path):
    parts = {f"{number}.log": b"a" * (BOMB_BYTES // 4) for number in range(4)}
    assert "zip bomb" in refusal(as_zip(tmp_path, parts))


def test_a_bomb_in_layers(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "COMPOUND_RATIO_APPLIES_FROM", limits.MB)
    assert "bomb" in refusal(as_file(tmp_path, gzip.compress(gzip.compress(LOG * 100_000))))


def test_nesting_has_a_limit(tmp_path):
    data = LOG
    for _ in range(limits.MAX_NESTING):
        data = zipped({"inner": data})
    assert logs(as_file(tmp_path, data)) == [(None, LOG)]
    assert "nested too deeply" in refusal(as_file(tmp_path, gzip.compress(data)))


def test_members_are_counted_across_nested_archives(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMBERS", 5)
    inner = zipped({f"{number}.log": LOG for number in range(3)})
    assert "too many files" in refusal(as_zip(tmp_path, {"a.zip": inner, "b.zip": inner}))


def test_temporary_storage_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SPOOLED_BYTES", 1000)
    assert "in all" in refusal(as_file(tmp_path, gzip.compress(LONG_LOG)))


def test_an_empty_zip(tmp_path):
    assert "zip file is empty" in refusal(as_zip(tmp_path, {}))


def test_a_cut_off_zip(tmp_path):
    assert "damaged zip" in refusal(as_file(tmp_path, zipped({"job.log": LOG})[:-30]))


def test_an_encrypted_zip(tmp_path):
    data = bytearray(zipped({"job.log": LOG}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    assert "encrypted" in refusal(as_file(tmp_path, data))


def test_a_method_with_unbounded_output_is_refused(tmp_path):
    assert "deflate" in refusal(as_file(tmp_path, zipped({"job.log": LOG}, zipfile.ZIP_BZIP2)))


def test_a_damaged_artifact_is_a_warning(tmp_path):
    data = zipped({"job.log": LOG, "bad.xml": JUNIT, "good.xml": JUNIT}, zipfile.ZIP_STORED)
    path = as_file(tmp_path, data.replace(b"<failure", b"<skipped", 1))
    assert artifacts_by_log(path) == {"job.log": ["good.xml"]}
    [warning] = warnings(path)
    assert warning.startswith("bad.xml: damaged zip member")


@pytest.mark.slow
def test_a_refused_log_keeps_its_job(tmp_path):
    path = as_zip(tmp_path, {"a.log": b"a" * BOMB_BYTES, "b.log": LOG})
    with open_source(str(path)) as [refused, readable]:
        assert content(readable.log) == LOG
        with pytest.raises(InputError, match=r"a\.log: zip bomb"):
            content(refused.log)


def test_member_names_are_only_labels(tmp_path):
    path = as_zip(tmp_path, {"../../up.log": LOG, "/top/job.log": LOG, "win\\job.log": LOG})
    assert set(artifacts_by_log(path)) == {"up.log", "top/job.log", "win/job.log"}
    assert list(tmp_path.iterdir()) == [path]


def test_large_files_that_are_passed_over_are_not_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SPOOLED_BYTES", 1000)
    files = {
        "job.log": LOG,
        "weights": zipped({"model/data.pkl": LONG_LOG, "model/version": b"3"}, zipfile.ZIP_STORED),
        "trace.gz": gzip.compress(b'{"events": "' + LONG_LOG),
        "core": bytes(limits.MB),
    }
    assert artifacts_by_log(as_zip(tmp_path, files)) == {"job.log": []}
    assert warnings(tmp_path / "input") == []


ARCHIVES = [
    gzip.compress(LOG * 3, mtime=0),
    zipped({"job.log": LOG, "a.zip": zipped({"junit.xml": JUNIT})}, zipfile.ZIP_STORED),
    zipped({"0_job.txt": LOG, "job/1_step.txt": LOG, "junit.gz": gzip.compress(JUNIT, mtime=0)}),
]


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(ARCHIVES), st.data())
def test_damage_gives_documents_or_a_message(tmp_path_factory, archive, data):
    damaged = bytearray(archive)
    places = st.integers(0, len(archive) - 1)
    for place, byte in data.draw(st.dictionaries(places, st.integers(0, 255), max_size=6)).items():
        damaged[place] = byte
    path = as_file(tmp_path_factory.getbasetemp(), damaged, "damaged")
    try:
        with open_source(str(path)) as jobs:
            assert jobs
            for job in jobs:
                assert all(content(file) for file in [job.log, *job.artifacts] if file)
    except InputError as error:
        assert str(error)
