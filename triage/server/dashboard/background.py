"""Runs work that can take seconds outside the request that needs it, and keeps its result."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from triage.core.context import Repository

_T = TypeVar("_T")
# Long enough for a small repository's page to be up to date, and too short to be noticed.
_SECONDS_TO_WAIT = 0.1


class BackgroundResults(Generic[_T]):
    """The result of `work` for each repository. It is worked out again after `max_age` seconds."""

    def __init__(self, work: Callable[[Repository], _T], max_age: float) -> None:
        self._work, self._max_age = work, max_age
        self._lock, self._one_at_a_time = threading.Lock(), threading.Lock()
        self._futures: dict[Repository, Future[None]] = {}
        self._results: dict[Repository, tuple[float, _T]] = {}

    def get(self, repo: Repository) -> tuple[_T | None, bool]:
        """Return the latest result, if any, and whether a newer one is under way.

        If the work has failed, this raises its error, and the next call tries again.
        """
        with self._lock:
            future, known = self._futures.get(repo), self._results.get(repo)
            if future is None and (not known or time.monotonic() - known[0] >= self._max_age):
                future = self._futures[repo] = Future()
                # Unlike an executor's threads, a daemon does not delay the exit after Ctrl+C.
                threading.Thread(target=self._run, args=(repo, future), daemon=True).start()
        is_running = bool(future and wait([future], _SECONDS_TO_WAIT).not_done)
        if future and not is_running and (error := future.exception()):
            with self._lock:
                self._futures.pop(repo, None)
            raise error
        known = self._results.get(repo)
        return known[1] if known else None, is_running

    def _run(self, repo: Repository, future: Future[None]) -> None:
        try:
            with self._one_at_a_time:
                result = self._work(repo)
        except Exception as error:
            future.set_exception(error)
            return
        with self._lock:
            self._results[repo] = time.monotonic(), result
            self._futures.pop(repo, None)
        future.set_result(None)
