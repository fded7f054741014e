"""Days 0 to 7 of a `Past` are the week before, and days 7 to 14 the week reported on."""

from tests.past import REPO, TEST, at, green, red
from triage.history.refresh import refresh_verdicts
from triage.views.weekly.build import weekly_report

HOUR = 3600
NETWORK = "socket.gaierror: [Errno -3] Temporary failure in name resolution"
DRIVER = "RuntimeError: Found no NVIDIA driver on your system."


def report(past, **options):
    refresh_verdicts(past, REPO)
    return weekly_report(past, REPO, at(14), **options)


def flakes(past, times, day, tests=(TEST,), **facts):
    """Record commits on which the tests fail, then pass on a rerun. Return the last failed job."""
    failed = red(dict.fromkeys(tests, "TimeoutError: no answer"), passed=["t.py::test_sound"])
    for number in range(times):
        sha, when = f"flake-{day}-{number}", day + number / 100
        first = past.add(failed, sha, when, **facts)
        past.add(green(tests), sha, when, attempt=2, **facts)
    return first


def passes(past, times, day, tests=(TEST,), **facts):
    for number in range(times):
        past.add(green(tests), f"pass-{day}-{number}", day + number / 100, **facts)
