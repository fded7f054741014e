"""The few things to fix first: what fails every time, then bad machines, then costly flakes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from triage.render.report import wording
from triage.render.words import count
from triage.views.weekly.report import BrokenTest, FlakyTest, Issue, Report, Runner

_MOST, _MOST_OF_A_KIND = 5, 2


@dataclass(frozen=True, slots=True)
class Priority:
    kind: Literal["broken", "sick", "flaky"]
    name: str
    """From a log or from GitHub, unlike `why`."""
    why: str
    issue: Issue | None = None


def priorities(report: Report) -> list[Priority]:
    broken = wording.broken_together([test for test in report.broken if test.last_good])
    flaky = [t for t in report.flaky if t.status != "fixed" and (t.rate.count or t.excused)]
    return [
        *map(_broken, broken[:_MOST_OF_A_KIND]),
        *map(_sick, report.sick_runners[:_MOST_OF_A_KIND]),
        *map(_flaky, flaky[:_MOST]),
    ][:_MOST]


def _broken(tests: list[BrokenTest]) -> Priority:
    test = tests[0]
    others = f", with {count(len(tests) - 1, 'other test')}," if len(tests) > 1 else ""
    prs = f", and in {count(test.prs_hit, 'PR')}" if test.prs_hit else ""
    why = f"Has failed{others} on every run since {wording.day(test.since)}{prs}."
    return Priority("broken", test.test, why, test.example.issue)


def _sick(runner: Runner) -> Priority:
    why = (
        f"Infra failed {wording.out_of(runner.rate)} on it, most often "
        f"{next(iter(runner.causes))}, against {wording.comparison(runner)}."
    )
    return Priority("sick", runner.name or "", why)


def _flaky(test: FlakyTest) -> Priority:
    why = f"Flaked in {wording.flakes(test)}."
    costs = [f"cost {wording.hours(test.hours)}"] * bool(test.hours)
    costs += [f"held up {count(test.prs_held_up, 'PR')}"] * bool(test.prs_held_up)
    why += f" It {' and '.join(costs)}." if costs else ""
    return Priority("flaky", test.test or test.jobs[0], why, test.example.issue)
