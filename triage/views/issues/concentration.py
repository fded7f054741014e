"""Find the matrix leg or the runner on which a flake fails more often than chance explains."""

import math
from collections import Counter
from typing import Literal, NamedTuple

from triage.core.context import is_named_runner
from triage.core.names import JobName
from triage.history.cache import HistoryCache
from triage.store.job_counts import job_counts
from triage.store.occurrences import Occurrence

_MIN_FAILURES, _MIN_SHARE = 3, 0.75
# At most this share of flakes that fail alike everywhere are said to gather somewhere.
_MAX_CHANCE = 0.02


class Concentration(NamedTuple):
    kind: Literal["leg", "runner"]
    name: str
    failures: int
    jobs: int
    failures_elsewhere: int
    jobs_elsewhere: int


def concentrations(history: HistoryCache, occurrences: list[Occurrence]) -> list[Concentration]:
    """Compare the jobs of one matrix that ran from the first of the failures to the last."""
    failed = list({each.job_id: each for each in occurrences}.values())
    matrices = {(each.workflow, JobName.parse(each.name).prefix) for each in failed}
    if len(failed) < _MIN_FAILURES or len(matrices) > 1:
        return []
    [(workflow, prefix)] = matrices
    times, tests = [each.time for each in failed], {each.test for each in occurrences}
    failed_legs = Counter(each.name for each in failed)
    legs: Counter[str] = Counter()
    runners: Counter[str] = Counter()
    between = min(times), max(times)
    for row in job_counts(history.connection, history.repo, workflow, prefix, between):
        if row.name in failed_legs:
            legs[row.name] += row.jobs
            runners[row.runner or ""] += row.jobs
        elif JobName.parse(row.name).prefix == prefix:
            # A leg that does not run the test, such as another shard, says nothing about it.
            ran = history.test_set(row.test_set) if row.test_set else None
            if ran is None or any(test is None or test in ran for test in tests):
                legs[row.name] += row.jobs
    named = {each.runner for each in failed if is_named_runner(each.runner, each.runner_labels)}
    on_leg = _outlier("leg", failed_legs, legs)
    on_runner = _outlier("runner", Counter(each.runner or "" for each in failed), runners)
    found = on_leg, on_runner if on_runner and on_runner.name in named else None
    return [each for each in found if each]


def _outlier(
    kind: Literal["leg", "runner"], failures: Counter[str], jobs: Counter[str]
) -> Concentration | None:
    [(name, most)] = failures.most_common(1)
    failed, total, own = failures.total(), jobs.total(), jobs[name]
    if most < _MIN_SHARE * failed or own < most or total - own < max(1, failed - most):
        return None
    # Fisher's exact test, allowing for each place having had its chance to stand out.
    ways = sum(
        math.comb(own, n) * math.comb(total - own, failed - n) for n in range(most, failed + 1)
    )
    if ways / math.comb(total, failed) * len(jobs) > _MAX_CHANCE:
        return None
    return Concentration(kind, name, most, own, failed - most, total - own)
