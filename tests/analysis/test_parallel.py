"""Work that is spread over cores gives what one process would."""

import os
import signal
import sys

import pytest

from tests.inputs.files import zipped
from tests.support import OOM, github_log, run, step, traceback
from triage.analysis import parallel
from triage.analysis.parallel import map_in_order
from triage.inputs import storage

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")


@pytest.fixture
def always_fork(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 3)
    monkeypatch.setattr(parallel, "_TIMING_SECONDS", 0)
    monkeypatch.setattr(parallel, "_MIN_PARALLEL_SECONDS", 0)


def item_and_pid(item, on_read):
    on_read(item)
    return item, os.getpid()


def ignore(item, size):
    pass


def test_short_work_stays_in_this_process():
    assert map_in_order(item_and_pid, [1, 2, 3], ignore) == [(n, os.getpid()) for n in (1, 2, 3)]


def test_workers_give_results_in_order_and_report_progress(always_fork):
    sizes = []
    items, processes = zip(
        *map_in_order(item_and_pid, range(40), lambda _, size: sizes.append(size)), strict=True
    )
    assert items == tuple(range(40))
    assert os.getpid() not in processes
    assert sum(sizes) == sum(items)


def test_a_long_item_is_shared_at_once(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    results = map_in_order(item_and_pid, [1, 2, 3], ignore, is_long=lambda item: item == 2)
    assert [process == os.getpid() for _, process in results] == [True, False, False]


def test_the_work_of_a_killed_worker_is_done_here(always_fork):
    parent = os.getpid()

    def fragile(item, on_read):
        if item == 5 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return item

    assert map_in_order(fragile, range(10), ignore) == list(range(10))


def test_a_machine_without_semaphores_works_alone(always_fork, monkeypatch):
    def refuse(*_, **__):
        raise OSError("function not implemented")

    monkeypatch.setattr("multiprocessing.synchronize.SemLock.__init__", refuse)
    assert map_in_order(item_and_pid, [1, 2], ignore) == [(1, os.getpid()), (2, os.getpid())]


@pytest.mark.parametrize(
    "paths", [["0.log", "gone", "run.zip", "1.log"], ["run.zip"], ["-", "1.log"]]
)
def test_classify_prints_the_same_on_any_number_of_cores(paths, tmp_path, monkeypatch, request):
    errors = [OOM, *(f"KeyError: '{name}'" for name in "abcdefg")]
    logs = [github_log(step("./ci.sh", traceback(error), 1)).encode() for error in errors]
    files = {f"{number}.log": log for number, log in enumerate(logs)}
    for name, data in (files | {"run.zip": zipped(files | {"empty.log": b""})}).items():
        (tmp_path / name).write_bytes(data)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(storage, "SPOOL_MEMORY_BYTES", 0)
    alone = run("classify", "--json", "--explain", *paths, stdin=logs[2])
    request.getfixturevalue("always_fork")
    shared = run("classify", "--json", "--explain", *paths, stdin=logs[2])
    assert "KeyError: 'a'" in alone.stdout
    assert (shared.exit_code, shared.output) == (alone.exit_code, alone.output)
