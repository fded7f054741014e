"""Time as GitHub reports it: in UTC, to the second."""

from datetime import UTC, datetime, timedelta


class Clock:
    """Follows the wall clock, or stays in the past if given a start."""

    def __init__(self, start=None):
        self._follows_wall = start is None
        self._latest = (start or datetime.now(UTC)).replace(microsecond=0)

    def now(self):
        if self._follows_wall:
            self._latest = max(self._latest, datetime.now(UTC).replace(microsecond=0))
        return self._latest

    def rewind(self):
        """Go back to the wall clock. Use it between tests that share one fake."""
        self._latest = datetime.now(UTC).replace(microsecond=0)

    def tick(self, seconds=1):
        """Advance and return the time, so that changes within one second keep their order."""
        self._latest += timedelta(seconds=seconds)
        return self.now()


def stamp(moment):
    return moment and moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_time(text):
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
