"""Spread long work over the machine's cores, and return the results in order.

Work starts in this process. Short work never pays for a fork, and later workers inherit the
automata that RE2 has built by then, which are slow to build and cannot be sent to a process.
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

ItemT = TypeVar("ItemT")
OutputT = TypeVar("OutputT")
BytesProgress = Callable[[int], None]
"""Called with the number of bytes read since the last call."""

# A worker costs a few tenths of a second of CPU time to start. So time the work in this process
# first, and start workers only if enough of it is expected to remain. The first second
# includes building the automata, so it overestimates the rest.
_TIMING_SECONDS, _MIN_PARALLEL_SECONDS = 1.0, 5.0
_POLL_SECONDS = 0.2
_task: Callable[[int], Any] | None = None
"""In a worker, the function that processes the item at an index. None in the main process."""


def map_in_order(
    work: Callable[[ItemT, BytesProgress], OutputT],
    items: Sequence[ItemT],
    progress: Callable[[ItemT, int], None],
    is_long: Callable[[ItemT], bool] = lambda _: False,
) -> list[OutputT]:
    """Return `work`'s result for each item. Start workers at once on an item that `is_long`.

    `work` may run in a forked process, so its side effects may be lost.
    """
    results: list[OutputT] = []
    started = time.process_time()
    for done, item in enumerate(items[:-1]):
        spent = time.process_time() - started
        is_timed = done > 0 and spent >= _TIMING_SECONDS
        remaining = spent / done * (len(items) - done) if is_timed else 0
        if remaining >= _MIN_PARALLEL_SECONDS or is_long(item):
            results += _in_workers(work, items[done:], progress)
            break
        results.append(work(item, partial(progress, item)))
    # This does the last item, and any that the workers left undone.
    return results + [work(item, partial(progress, item)) for item in items[len(results) :]]


def usable_cores() -> int:
    """Return how many workers may run: one, except on Linux, where forking is safe."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def _in_workers(
    work: Callable[[ItemT, BytesProgress], OutputT],
    items: Sequence[ItemT],
    progress: Callable[[ItemT, int], None],
) -> Iterator[OutputT]:
    """Yield the results in order. Stop early if workers cannot be started, or one is killed."""
    workers = min(usable_cores(), len(items))
    if workers == 1 or _task is not None:
        return
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait

    with suppress(BrokenExecutor, NotImplementedError, OSError):
        context = multiprocessing.get_context("fork")
        bytes_read, reported = context.Value("q", 0), 0

        def count(size: int) -> None:
            with bytes_read.get_lock():
                bytes_read.value += size

        def task(index: int) -> OutputT:
            return work(items[index], count)

        pool = ProcessPoolExecutor(workers, context, _init_worker, (task,))
        try:
            futures = [pool.submit(_run_task, index) for index in range(len(items))]
            for item, future in zip(items, futures, strict=True):
                is_done = False
                while not is_done:
                    is_done = bool(wait([future], _POLL_SECONDS).done)
                    # Read without the lock, which a killed worker may still hold.
                    total = bytes_read.get_obj().value
                    progress(item, total - reported)
                    reported = total
                yield future.result()
        finally:
            pool.shutdown(cancel_futures=True)


def _init_worker(task: Callable[[int], Any]) -> None:
    import threading

    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The thread that draws progress may have held these streams' locks at the fork.
    sys.stdout = sys.stderr = None
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run_task(index: int) -> Any:
    assert _task is not None
    return _task(index)
