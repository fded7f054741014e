"""The weekly report's flaky tests by themselves, for the week up to the latest job."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from triage.core.context import Repository
from triage.store import installed
from triage.store.database import Connection
from triage.store.job_results import newest_job_time
from triage.views.weekly.report import FlakyTest


@dataclass(frozen=True, slots=True)
class FlakyTests:
    counted_at: datetime
    days: list[date]
    """This week and the week before, as in each test's `days`."""
    tests: list[FlakyTest]
    """The costliest first."""


def count_flaky_tests(connection: Connection, repo: Repository, now: datetime) -> FlakyTests:
    """Return them for the week that ends with the day of the latest job. This can take seconds."""
    # Imported here, because pandas and SciPy are slow to load and no other page needs them.
    from triage.views.weekly.data import ReportData, ReportPeriod
    from triage.views.weekly.flaky import flaky_tests
    from triage.views.weekly.per_test import PerTestResults

    last_day = min(newest_job_time(connection, repo) or now, now).date()
    period = ReportPeriod(datetime.combine(last_day + timedelta(days=1), time(), UTC), UTC)
    data = ReportData(connection, repo, period, installed.codeowners(connection, repo))
    days = [period.local_time(start).date() for start in period.day_starts]
    return FlakyTests(now, days, flaky_tests(data, PerTestResults(data)))
