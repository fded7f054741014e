import gzip
import os

import pytest

from tests.inputs.files import (
    JUNIT,
    LOG,
    artifacts_by_log,
    as_file,
    as_folder,
    content,
    either_container,
    logs,
    refusal,
    stamped,
    warnings,
    zipped,
)
from triage.core.failure import InputError
from triage.inputs import limits, open_source

TABLE = b"dev,name,batch_size,accuracy\nxpu,resnet18,4,fail_accuracy\nxpu,vgg16,4,pass\n"


@either_container
def test_one_log_takes_every_artifact(tmp_path, pack):
    files = {
        "logs/job.log": LOG,
        "junit.xml": JUNIT,
        "more/junit.gz": gzip.compress(JUNIT),
        "reports.zip": zipped({"unit/junit.xml": JUNIT}),
    }
    assert artifacts_by_log(pack(tmp_path, files)) == {
        "logs/job.log": ["junit.xml", "more/junit.gz", "reports.zip/unit/junit.xml"]
    }


@either_container
def test_other_uploads_are_passed_over(tmp_path, pack):
    files = {
        "output": LOG,
        "plot.png": b"\x89PNG\r\n\x1a\n",
        "model.safetensors": b'\x10\x27\0\0\0\0\0\0{"error": {}}',
        "dist/tool.whl": zipped({"tool/errors.txt": LOG}),
        "repro.py": b"raise ValueError('failed')\n",
        "run": b"#!/bin/sh\necho failed\n",
        "timings": b'[{"error": null}]',
        "index": b"<!DOCTYPE html><p>3 failed</p>",
        "coverage": b'<?xml version="1.0"?><coverage name="error"/>',
        "packages.txt": b"numpy==2.1.0\nexceptiongroup==1.2\n",
        "README": b"Look here if a job failed.\n",
        "stderr.log": b"",
        ".git/logs/HEAD": LOG,
        "__MACOSX/._job.log": b"\0\5\x16\7",
    }
    path = pack(tmp_path, files)
    assert logs(path) == [(None, LOG)]
    assert warnings(path) == []


@either_container
def test_a_runner_log_is_known_by_its_content(tmp_path, pack):
    assert artifacts_by_log(pack(tmp_path, {"job.json": stamped(b"hello")})) == {"job.json": []}


@either_container
def test_several_logs_are_jobs_named_for_their_files(tmp_path, pack):
    path = pack(tmp_path, {"a.log": LOG, "b.txt": LOG})
    assert logs(path) == [("a.log", LOG), ("b.txt", LOG)]


@either_container
def test_artifacts_go_to_the_job_that_they_belong_to(tmp_path, pack):
    files = dict.fromkeys(
        ["a/job.log", "a/deep/build.log", "b/logs/job.log", "c.log", "d.log"], LOG
    )
    files |= dict.fromkeys(["a/x.xml", "b/out/x.xml", "c/x.xml", "d.xml", "x.xml"], JUNIT)
    assert artifacts_by_log(pack(tmp_path, files)) == {
        "a/job.log": ["a/x.xml"],
        "a/deep/build.log": [],
        "b/logs/job.log": ["b/out/x.xml"],
        "c.log": ["c/x.xml"],
        "d.log": ["d.xml"],
        None: ["x.xml"],
    }


@either_container
def test_result_files_alone_are_one_job(tmp_path, pack):
    path = pack(tmp_path, {"a/x.xml": JUNIT, "b/x.xml": JUNIT})
    assert artifacts_by_log(path) == {None: ["a/x.xml", "b/x.xml"]}


@pytest.mark.parametrize(
    "model_logs",
    [
        ["inductor_log/suite/run.log"],
        ["inductor_suite_training_card0.log"],
        ["resnet18.log", "vgg16/train.log"],
        [f"shard{number}.log" for number in range(20)],
    ],
)
def test_logs_of_single_models_are_not_jobs(tmp_path, model_logs):
    files = {"job.log": LOG, "out/accuracy.csv": TABLE}
    path = as_folder(tmp_path, files | {f"out/{name}": LOG for name in model_logs})
    assert artifacts_by_log(path) == {"job.log": ["out/accuracy.csv"]}
    [warning] = warnings(path)
    assert warning.endswith(f"not read: {len(model_logs)}")


def test_the_job_log_may_sit_beside_a_table(tmp_path):
    path = as_folder(tmp_path, {"job.log": LOG, "vgg16.log": LOG, "accuracy.csv": TABLE})
    assert artifacts_by_log(path) == {"job.log": ["accuracy.csv"]}


@either_container
@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (bytes(99), "binary")])
def test_an_unusable_log_does_not_vanish(tmp_path, pack, data, cause):
    path = pack(tmp_path, {"job.log": data, "junit.xml": JUNIT})
    with open_source(str(path)) as jobs, pytest.raises(InputError, match=cause):
        content(jobs[0].log)
    assert ["junit.xml"] in artifacts_by_log(path).values()


@pytest.mark.parametrize("files", [{}, {"data.json": b"{}"}])
def test_a_folder_with_nothing_to_read(tmp_path, files):
    assert "holds no log or result file" in refusal(as_folder(tmp_path, files))


def test_links_and_pipes_are_left_alone(tmp_path):
    folder = as_folder(tmp_path, {"job.log": LOG})
    (folder / "outside.log").symlink_to(as_file(tmp_path, LOG))
    (folder / "latest.log").symlink_to("job.log")
    (folder / "again").symlink_to(".")
    (folder / "loop").symlink_to("loop")
    os.mkfifo(folder / "pipe.log")
    assert artifacts_by_log(folder) == {"job.log": []}
    [warning] = warnings(folder)
    assert warning.startswith("outside.log: a symbolic link")


def test_a_folder_with_too_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMBERS", 2)
    assert "too many files" in refusal(as_folder(tmp_path, dict.fromkeys("abc", LOG)))
