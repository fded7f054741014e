"""Reports built directly from their dataclasses, so that a test can put any text in any field."""

from dataclasses import replace
from datetime import timedelta

from tests.past import at
from triage.store.posted import IssueLink
from triage.views.weekly import report as data
from triage.views.weekly.rates import rate

URL = "https://example.test/acme/models"
MARKUP = [
    "<script>window.ran = 1</script>",
    '"><img src=missing.png onerror="window.ran = 1">',
    "' autofocus onfocus='window.ran = 1",
    "</code></table></style><h1>big</h1><!--",
    "@octocat @acme/team #12 acme/models#3",
    "[link](https://evil.test) ![image](https://evil.test/a.png) www.evil.test",
    "`@octocat` ``` **bold** `",
    "a | @octocat \\| @octocat \\\\| @octocat",
    "ends in a backslash @octocat\\",
    "two\n\n# lines\r@octocat",
    "{{ 7 * 7 }} &amp; $x$ :tada:",
]


def example(text="TimeoutError: no answer", url=f"{URL}/actions/runs/1"):
    return data.ExampleError(text, text, url, IssueLink(7, url, True))


def flaky(name, flakes=4, runs=40, **changes):
    days = [data.DayResults(runs, flakes if day == 9 else 0, 0) for day in range(14)]
    rates = rate(flakes, runs), rate(1, 40)
    test = data.FlakyTest(
        name, "steady", 2.0, flakes, 1, *rates, "runs", 0, ["tests"], ["cuda"], [], example(), days
    )
    return replace(test, **changes)


def broken(name, **changes):
    days = [data.DayResults(2, 0, 2 if day > 10 else 0) for day in range(14)]
    commits = "a" * 40, "b" * 40, f"{URL}/compare/a...b"
    test = data.BrokenTest(name, "main", at(11), *commits, 6, 2, ["tests"], [], [], example(), days)
    return replace(test, **changes)


def fixed(name, **changes):
    times = at(8), at(9.5), 36.0
    found = data.FixedBreak([name], "main", *times, "c" * 40, "d" * 40, 2, ["tests"], [], example())
    return replace(found, **changes)


def with_branch(base):
    """Return the report with results on the default branch, and a trend with three empty weeks."""
    now = data.BranchHealth(0.9, 16.8, 4, 3, 2.0, 6.5, at(13.5))
    before = data.BranchHealth(0.75, 42.0, 1, 1, 42.0, 42.0)
    healths = [*[data.BranchHealth()] * 3, *[before] * 4, now]
    trend = [
        data.TrendWeek(at(7 * n - 42), at(7 * n - 35), 7000 * (n > 2), 400 * n, 20.5 * n, health)
        for n, health in enumerate(healths)
    ]
    weeks = replace(base.week, branch=now), replace(base.previous, branch=before)
    return replace(base, week=weeks[0], previous=weeks[1], trend=trend)


def week(start, red):
    verdicts = {"real": red, "unknown": red, "infra": red, "flaky": red}
    errors = rate(red, 4 * red)
    return data.WeekTotals(
        at(start), at(start + 7), 70, 4 * red, verdicts, 3, 1.5, 0, 9, red, 0, errors
    )


def report(**changes):
    verdicts = {"real": 1, "unknown": 0, "infra": 1, "flaky": 2}
    days = [data.DayTotals(at(0).date() + timedelta(n), n >= 7, 10, verdicts) for n in range(14)]
    base = data.WeeklyReport("acme/models", "UTC", week(7, 7), week(0, 3), days, [], [], [], [], [])
    return replace(base, **changes)


def empty():
    return report(week=replace(week(7, 0), jobs=0, prs=0, flaky_hours=0, infra_hours=0))


def everywhere(texts, url=f"{URL}/actions/runs/1"):
    """Return a report with each text in every field that a log, workflow or CODEOWNERS fills."""
    rows = {"flaky": [], "broken": [], "infra": [], "runners": [], "unstarted": [], "fixed": []}
    for text in texts:
        shared = {"jobs": [text], "owners": [text] * 4, "example": example(text, url)}
        rows["flaky"] += [flaky(text, **shared), flaky(None, **shared)]
        commits = {"last_good": text, "first_bad": text, "compare_url": url}
        rows["broken"].append(broken(text, branch=text, **commits, **shared))
        ends = {"branch": text, "first_bad": text, "fixed_by": text, **shared}
        rows["fixed"] += [fixed(text, tests=tests, **ends) for tests in ([text] * 3, [])]
        rows["infra"].append(data.InfraCause("network", 3, 1, 1.5, 1, example(text, url)))
        faults = rate(6, 12), {"driver": 6}, 2.5
        rows["runners"].append(data.RunnerHealth(text, [text], *faults, "peers", rate(0, 13), True))
        rows["unstarted"].append(data.UnstartedJob(text, text, [text], [at(9)], url))
    return with_branch(report(**rows))
