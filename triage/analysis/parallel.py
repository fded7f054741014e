"""Spreads long work over the machine's cores, and gives the results in order.

Work starts in this process. Short work never pays for a fork, and later workers inherit the
automata that RE2 has built by then, which are slow to build and cannot be sent to a process.
"""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Tell = Callable[[int], None]
"""Told how many more bytes have been read."""

# In CPU time. Each worker costs a few tenths of a second.
_ALONE_SECONDS, _WORTH_SHARING_SECONDS = 1.0, 2.0
_POLL_SECONDS = 0.2
_task: Callable[[int], Any] | None = None
"""Set in workers only."""


def map_in_order(
    work: Callable[[Item, Tell], Result],
    items: Sequence[Item],
    progress: Callable[[Item, int], None],
    is_long: Callable[[Item], bool] = lambda _: False,
) -> list[Result]:
    """`work` may run in a forked process, so it must change nothing but what it returns."""
    results: list[Result] = []
    started = time.process_time()
    for done, item in enumerate(items[:-1]):
        spent = time.process_time() - started
        to_come = spent / done * (len(items) - done) if done and spent >= _ALONE_SECONDS else 0
        if to_come >= _WORTH_SHARING_SECONDS or is_long(item):
            results += _in_workers(work, items[done:], progress)
            break
        results.append(work(item, partial(progress, item)))
    return results + [work(item, partial(progress, item)) for item in items[len(results) :]]


def usable_cores() -> int:
    """Only Linux forks safely."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def _in_workers(
    work: Callable[[Item, Tell], Result],
    items: Sequence[Item],
    progress: Callable[[Item, int], None],
) -> Iterator[Result]:
    """Stops early where workers cannot be started, or one is killed."""
    workers = min(usable_cores(), len(items))
    if workers == 1 or _task is not None:
        return
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait

    with suppress(BrokenExecutor, NotImplementedError, OSError):
        context = multiprocessing.get_context("fork")
        read, told = context.Value("q", 0), 0

        def count(size: int) -> None:
            with read.get_lock():
                read.value += size

        pool = ProcessPoolExecutor(workers, context, _start, (lambda n: work(items[n], count),))
        try:
            futures = [pool.submit(_run, number) for number in range(len(items))]
            for item, future in zip(items, futures, strict=True):
                is_done = False
                while not is_done:
                    is_done = bool(wait([future], _POLL_SECONDS).done)
                    # Without the lock, which a killed worker may still hold.
                    told, before = read.get_obj().value, told
                    progress(item, told - before)
                yield future.result()
        finally:
            pool.shutdown(cancel_futures=True)


def _start(task: Callable[[int], Any]) -> None:
    import threading

    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The thread that draws progress may have held their locks at the fork.
    sys.stdout = sys.stderr = None
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run(number: int) -> Any:
    assert _task is not None
    return _task(number)
