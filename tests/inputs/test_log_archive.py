import pytest

from tests.inputs.files import (
    JUNIT,
    RUNNER_VERSION,
    artifacts_by_log,
    as_folder,
    either_container,
    logs,
    stamped,
)
from triage.core.failure import InputError

SET_UP = stamped(RUNNER_VERSION)
RUN = stamped(b"make test")
POST = stamped(b"Cleaning up")
SYSTEM = stamped(b"Waiting for a runner")


@either_container
@pytest.mark.parametrize("top", ["", "logs_42/"])
def test_each_job_is_listed_once(tmp_path, pack, top):
    files = {
        "0_build (3.11).txt": SET_UP + RUN,
        "build (3.11)/1_Set up job.txt": SET_UP,
        "build (3.11)/2_Run.txt": RUN,
        "build (3.11)/system.txt": SYSTEM,
        "1_lint.txt": SET_UP + POST,
        "-2147483648_lint.txt": SYSTEM,
        "lint/system.txt": SYSTEM,
        "docs/1_Set up job.txt": SET_UP,
        "docs/system.txt": SYSTEM,
    }
    path = pack(tmp_path, {top + name: data for name, data in files.items()})
    assert sorted(logs(path)) == [
        ("build (3.11)", SET_UP + RUN),
        ("docs", SET_UP),
        ("lint", SET_UP + POST),
    ]


@either_container
def test_steps_are_joined_by_number(tmp_path, pack):
    files = {"a/10_Post.txt": POST, "a/2_Run.txt": RUN.rstrip(), "a/3_Quiet.txt": b""}
    assert logs(pack(tmp_path, files)) == [("a", RUN + POST)]


def test_the_folder_of_one_job(tmp_path):
    files = {"1_Set up job.txt": SET_UP, "2_Run.txt": RUN, "system.txt": SYSTEM}
    assert logs(as_folder(tmp_path, files)) == [(None, SET_UP + RUN)]


def test_whole_jobs_in_a_subfolder_are_not_steps(tmp_path):
    files = {"run/1_a.txt": SET_UP + RUN, "run/2_b.txt": SET_UP + POST}
    assert [name for name, _ in logs(as_folder(tmp_path, files))] == ["a", "b"]


def test_jobs_that_share_a_name_are_kept_and_duplicates_are_not(tmp_path):
    files = {"0_a.txt": SET_UP + RUN, "1_a.txt": SET_UP + POST, "2_a.txt": SET_UP + RUN}
    assert logs(as_folder(tmp_path, files)) == [("a", SET_UP + RUN), ("a", SET_UP + POST)]


def test_a_cut_name_still_matches_its_folder(tmp_path):
    name = "long " * 20
    files = {f"0_{name[:90]}.txt": SET_UP + RUN, f"{name}/1_Set up job.txt": SET_UP}
    assert [log for _, log in logs(as_folder(tmp_path, files))] == [SET_UP + RUN]


def test_steps_stand_in_for_an_unusable_whole_log(tmp_path):
    files = {"0_a.txt": b"", "a/1_Set up job.txt": SET_UP, "a/2_Run.txt": RUN}
    assert logs(as_folder(tmp_path, files)) == [("a", SET_UP + RUN)]


def test_a_refused_step_refuses_its_job(tmp_path):
    files = {"a/1_Set up job.txt": SET_UP, "a/2_Run.txt": b"\x1f\x8bdamaged"}
    with pytest.raises(InputError, match=r"2_Run\.txt: damaged"):
        logs(as_folder(tmp_path, files))


def test_a_result_file_goes_to_the_job_of_its_folder(tmp_path):
    files = {"0_a.txt": SET_UP, "1_b.txt": SET_UP, "b/junit.xml": JUNIT}
    assert artifacts_by_log(as_folder(tmp_path, files)) == {
        "0_a.txt": [],
        "1_b.txt": ["b/junit.xml"],
    }
