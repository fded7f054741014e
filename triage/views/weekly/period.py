"""The two weeks that a report compares, and their days."""

from __future__ import annotations

from datetime import UTC, datetime, time, timedelta, tzinfo

from triage.core.failure import InputError
from triage.store.schema import EPOCH

THIS_WEEK, WEEK_BEFORE, EARLIER = 0, 1, 2
_WEEK = timedelta(days=7)
# How far back a runner's own past goes, and a flake must be absent to be new.
_PAST = 4 * _WEEK


class Period:
    """A week includes its start and not its end. Days follow the zone's clock changes."""

    def __init__(self, until: datetime, zone: tzinfo) -> None:
        if not 1971 <= until.year <= 9998:
            raise InputError(f"a report cannot end in the year {until.year}")
        self.zone = zone
        self.end = (until if until.tzinfo else until.replace(tzinfo=UTC)).astimezone(zone)
        self.start = self.end - _WEEK
        self.previous_start = self.start - _WEEK
        self.past_start = self.start - _PAST
        dates = (self.previous_start.date() + timedelta(days=n) for n in range(1, 15))
        midnights = (datetime.combine(each, time(), zone) for each in dates)
        starts = set(map(microseconds, (self.previous_start, self.start, *midnights)))
        self.day_starts = sorted(each for each in starts if each < microseconds(self.end))
        self.first_day_of_week = self.day_starts.index(microseconds(self.start))

    def local(self, stamp: int) -> datetime:
        return (EPOCH + timedelta(microseconds=int(stamp))).astimezone(self.zone)


def microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)
