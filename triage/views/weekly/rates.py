"""Confidence intervals for rates, and a test of whether one rate exceeds another."""

from functools import lru_cache
from math import exp, lgamma

from scipy.special import betaincinv

from triage.views.weekly.report import Rate

SIGNIFICANCE_LEVEL = 0.05
_TAIL_PROBABILITY = 0.025


# Thousands of tests share a few pairs of small counts.
@lru_cache(maxsize=4096)
def rate(count: int, total: int) -> Rate:
    """Return the rate with its exact (Clopper-Pearson) 95% interval.

    The Wilson interval is too narrow for few runs: it starts higher for 1/2 than for 40/400.
    """
    count, total = int(count), int(total)
    if not total:
        return Rate(0, 0, None, None, None)
    rest = total - count
    low = float(betaincinv(count, rest + 1, _TAIL_PROBABILITY)) if count else 0.0
    high = float(betaincinv(count + 1, rest, 1 - _TAIL_PROBABILITY)) if rest else 1.0
    return Rate(count, total, count / total, round(low, 6), round(high, 6))


def p_value_of_excess(one: Rate, other: Rate) -> float:
    """Return the chance that luck puts `one` this far above `other` (one-sided Fisher's test).

    Written out because scipy.stats takes longer to import than most reports take to make.
    """
    events = one.count + other.count
    log_all = _log_binomial(one.total + other.total, events)
    return sum(
        exp(_log_binomial(one.total, n) + _log_binomial(other.total, events - n) - log_all)
        for n in range(one.count, min(one.total, events) + 1)
    )


def _log_binomial(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
