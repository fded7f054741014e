"""Reads GitHub's rate-limit headers, and decides how long to wait when a limit is hit."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

# The most writes to send in any such period. GitHub.com allows 80 and 500.
WRITE_LIMITS = {timedelta(minutes=1): 79, timedelta(hours=1): 499}
# GitHub asks for this wait after a secondary limit that names no time.
_DEFAULT_SECONDS = 60
# No limit of GitHub's counts further back than this.
_MAX_BACKOFF_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class RateLimit:
    remaining: int
    limit: int
    reset: datetime


@dataclass(frozen=True, slots=True)
class Pause:
    """A time in which no request may be sent."""

    until: datetime
    seconds: int = 0
    """Its length if it is for a secondary limit. 0 for the primary limit, whose end is known."""

    def after(self, last: Pause | None, now: datetime) -> Pause:
        """Return the pause to keep, given the one before: a secondary limit in a row doubles it."""
        if last and now < last.until:
            # The refused request was sent before that pause began.
            return last if self.until <= last.until else self
        if not (last and self.seconds):
            return self
        if (now - last.until).total_seconds() >= max(last.seconds, _DEFAULT_SECONDS):
            return self
        seconds = max(self.seconds, min(2 * last.seconds, _MAX_BACKOFF_SECONDS))
        return Pause(now + timedelta(seconds=seconds), seconds)


def rate_limit_in(headers: Mapping[str, str]) -> RateLimit | None:
    names = ("remaining", "limit", "reset")
    remaining, limit, reset = (_number(headers, f"x-ratelimit-{name}") for name in names)
    if remaining is None or limit is None or reset is None:
        return None
    return RateLimit(int(remaining), int(limit), datetime.fromtimestamp(reset, UTC))


def pause_asked_for(status: int, headers: Mapping[str, str], message: str) -> Pause | None:
    """Return the pause that an error response calls for, or None if it is not a rate limit."""
    if status not in (403, 429):
        return None
    now, seconds = datetime.now(UTC), _number(headers, "retry-after")
    if seconds is None:
        remaining = _number(headers, "x-ratelimit-remaining")
        reset = _number(headers, "x-ratelimit-reset")
        if remaining is not None and remaining < 1 and reset:
            return Pause(max(datetime.fromtimestamp(reset, UTC), now + timedelta(seconds=1)))
        if status != 429 and "rate limit" not in message.lower():
            return None
        seconds = _DEFAULT_SECONDS
    return Pause(now + timedelta(seconds=seconds), max(1, math.ceil(seconds)))


def _number(headers: Mapping[str, str], name: str) -> float | None:
    """Return a header's count or time, which GitHub sometimes sends with a fraction."""
    try:
        number = float(headers.get(name, ""))
    except ValueError:
        return None
    return number if 0 <= number < 1 << 32 else None
