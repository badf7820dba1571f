import math

import numpy as np
import pytest
from scipy import stats

from fastnn.analysis.paired import paired
from fastnn.errors import InputError

INF = math.inf


def test_a_case_worked_by_hand():
    found = paired([1, 2, 5, INF, INF, 3], [4, 2, INF, 9, math.nan, 48])
    assert (found.wins, found.losses, found.ties, found.both_failed) == (3, 1, 2, 1)
    assert found.advantage == pytest.approx(2 / 6)
    # With one more win and one more loss: shares of 4/8 and 2/8.
    half = 1.959964 * math.sqrt((0.75 - 0.25**2) / 8)
    assert (found.advantage_low, found.advantage_high) == pytest.approx((0.25 - half, 0.25 + half))
    assert found.p_value == pytest.approx(10 / 16)
    assert found.ratio == pytest.approx((1 / 4 * 1 * 1 / 16) ** (1 / 3))


def test_ratio_interval_agrees_with_scipy():
    a, b = np.random.default_rng(0).lognormal(size=(2, 30))
    found = paired(a, b)
    expected = np.exp(stats.ttest_rel(np.log(a), np.log(b)).confidence_interval())
    assert (found.ratio_low, found.ratio_high) == pytest.approx(expected)
    assert found.ratio == pytest.approx(stats.gmean(a / b))


def test_the_advantage_interval_covers_the_truth_95_times_in_100():
    outcomes = np.random.default_rng(1).choice([-1, 0, 1], (1000, 40), p=[0.5, 0.3, 0.2])
    results = [paired(row + 5.0, np.full(40, 5.0)) for row in outcomes]
    assert 930 <= sum(r.advantage_low <= 0.3 <= r.advantage_high for r in results) <= 980


def test_no_successes_and_one_pair():
    none = paired([INF] * 4, [INF] * 4)
    assert (none.ties, none.both_failed, none.advantage, none.p_value) == (4, 4, 0, 1)
    assert math.isnan(none.ratio)
    one = paired([2], [8])
    assert (one.wins, one.advantage, one.ratio) == (1, 1, pytest.approx(0.25))
    assert one.advantage_low < 0
    assert math.isnan(one.ratio_low)


def test_unequal_lists_are_refused():
    with pytest.raises(InputError, match="equally long"):
        paired([1, 2], [1])
