import pytest
from scipy.stats import binomtest, fisher_exact

from triage.views.weekly.rates import p_value_of_excess, rate


@pytest.mark.parametrize(("count", "total"), [(0, 10), (1, 2), (40, 400), (7, 7), (3, 100_000)])
def test_the_interval_is_the_exact_one(count, total):
    found, exact = rate(count, total), binomtest(count, total).proportion_ci()
    assert (found.low, found.high) == pytest.approx((exact.low, exact.high), abs=1e-6)


def test_one_in_two_is_less_sure_than_forty_in_four_hundred():
    assert rate(1, 2).low < rate(40, 400).low


def test_no_runs_give_no_rate():
    assert rate(0, 0).share is None


@pytest.mark.parametrize(
    "table", [(6, 6, 0, 13), (1, 1, 40, 360), (0, 5, 3, 2), (90, 910, 50, 950)]
)
def test_the_p_value_matches_fishers_exact_test(table):
    a, b, c, d = table
    expected = fisher_exact([[a, b], [c, d]], alternative="greater").pvalue
    assert p_value_of_excess(rate(a, a + b), rate(c, c + d)) == pytest.approx(expected)
