"""Rates with their uncertainty."""

from __future__ import annotations

from math import exp, lgamma

from scipy.special import betaincinv

from triage.views.weekly.report import Rate

SIGNIFICANT = 0.05
_TAIL = 0.025


def rate(count: int, total: int) -> Rate:
    """With Clopper and Pearson's exact 95% interval.

    Wilson's is too bold for few runs: it starts higher for 1 in 2 than for 40 in 400.
    """
    count, total = int(count), int(total)
    if not total:
        return Rate(0, 0, None, None, None)
    rest = total - count
    low = float(betaincinv(count, rest + 1, _TAIL)) if count else 0.0
    high = float(betaincinv(count + 1, rest, 1 - _TAIL)) if rest else 1.0
    return Rate(count, total, count / total, round(low, 6), round(high, 6))


def chance_of_excess(one: Rate, other: Rate) -> float:
    """How often `one` would be this far above `other` by luck: Fisher's one-sided test.

    Written out because scipy.stats takes longer to import than most reports take to make.
    """
    counted = one.count + other.count
    every = _log_ways(one.total + other.total, counted)
    return sum(
        exp(_log_ways(one.total, ours) + _log_ways(other.total, counted - ours) - every)
        for ours in range(one.count, min(one.total, counted) + 1)
    )


def _log_ways(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
