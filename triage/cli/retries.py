"""Repeats a command's requests to GitHub after rate limits and temporary errors."""

import math
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from triage.cli.output import print_error
from triage.github.api import GitHubError, RateLimitError

_T = TypeVar("_T")
_MAX_TRIES = 3


def with_retries(step: Callable[[], _T], max_wait_seconds: float = math.inf) -> _T:
    """Call `step`, waiting out rate limits and retrying a few times on temporary errors."""
    failures, pause = 0, None
    while True:
        try:
            return step()
        except RateLimitError as limit:
            pause = limit.pause.after(pause, datetime.now(UTC))
            seconds = max(0, (pause.until - datetime.now(UTC)).total_seconds())
            if seconds > max_wait_seconds:
                raise
            max_wait_seconds -= seconds
            print_error(f"{RateLimitError(pause)}; waiting")
            time.sleep(seconds)
        except GitHubError as error:
            failures += 1
            if not error.is_transient or failures >= _MAX_TRIES:
                raise
            time.sleep(failures)
