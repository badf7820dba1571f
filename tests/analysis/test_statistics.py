import math

import numpy as np
import pytest
from scipy import stats

from fastnn.analysis.statistics import (
    PERCENTILES,
    Tally,
    efficiency_curve,
    epoch_statistics,
    share_converged,
    wilson_interval,
)

INF, NAN = math.inf, math.nan


def check(found, **expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, nan_ok=True)


def test_a_case_worked_by_hand():
    found = epoch_statistics([10, 100, 20, 60, 5], [True, False, True, True, False])
    check(found, trials=5, converged=3, success_rate=0.6, min=10, max=60, mean=30)
    check(found, variance=1400 / 3, normalised_variance=1400 / 3 / 900)
    check(found, q10=10, q25=20, median=60, q75=INF, q90=INF)
    check(found, epochs_per_success=195 / 3, harmonic_mean=5 / (1 / 10 + 1 / 20 + 1 / 60))
    # Limits of 10, 20 and 60 give 1/50, 2/90 and 3/210 successes an epoch.
    check(found, efficiency=2000 / 90, restart_limit=20)


def test_no_successes():
    found = epoch_statistics([50, 50, 7], [False] * 3)
    check(found, converged=0, success_rate=0, success_low=0, min=NAN, max=NAN, mean=NAN)
    check(found, variance=NAN, q10=INF, epochs_per_success=INF, harmonic_mean=INF)
    check(found, efficiency=0, restart_limit=NAN)


def test_all_successes():
    found = epoch_statistics([4, 6], [True, True])
    check(found, success_rate=1, success_high=1, mean=5, variance=1, median=4, q90=6)
    check(found, epochs_per_success=5, efficiency=200, restart_limit=6)


def test_one_trial():
    check(epoch_statistics([8], [True]), min=8, max=8, variance=0, median=8, efficiency=125)


def test_trials_that_start_at_the_goal_or_fail_at_once():
    check(epoch_statistics([0, 0], [True, True]), mean=0, epochs_per_success=0, efficiency=INF)
    check(epoch_statistics([0, 0], [False, False]), epochs_per_success=INF, efficiency=0)


def test_no_trials_give_no_statistics():
    found = epoch_statistics([], [])
    assert found.pop("trials") == found.pop("converged") == 0
    assert np.isnan(list(found.values())).all()


@pytest.mark.parametrize(("k", "n"), [(0, 1), (1, 1), (0, 40), (40, 40), (7, 40), (9998, 10000)])
def test_wilson_interval_agrees_with_scipy(k, n):
    expected = stats.binomtest(k, n).proportion_ci(method="wilson")
    assert wilson_interval(k, n) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_groups_tallied_in_pieces_agree_with_the_definitions(seed):
    random = np.random.default_rng(seed)
    group = random.choice([0, 1, 3, 4], 900)
    cost = random.geometric(0.03, 900)
    success = random.random(900) < np.array([0.95, 0.5, 0, 0.1, 1])[group]
    pieces = np.array_split(np.arange(900), 4)
    tally = Tally.join([Tally.of(cost[p], success[p], group[p], 5) for p in pieces])
    table = tally.statistics()
    assert table["trials"][2] == 0
    for number in (0, 1, 3, 4):
        found = {name: values[number] for name, values in table.items()}
        spent, won = cost[group == number], success[group == number]
        t = np.where(won, spent, INF)
        described = stats.describe(spent[won], ddof=0)
        check(found, mean=described.mean, variance=described.variance)
        assert (found["min"], found["max"]) == described.minmax
        check(found, harmonic_mean=stats.hmean(t), epochs_per_success=spent.sum() / won.sum())
        for name, percent in PERCENTILES.items():
            assert found[name] == np.percentile(t, percent, method="inverted_cdf")
        limits = np.arange(1, 400)[:, None]
        curve = 1000 * (t <= limits).sum(axis=1) / np.minimum(t, limits).sum(axis=1)
        check(found, efficiency=curve.max(), restart_limit=curve.argmax() + 1)
        at, efficiency = efficiency_curve(tally, number)
        assert efficiency == pytest.approx(curve[at - 1])
        at, share = share_converged(tally, number)
        assert share == pytest.approx((t <= at[:, None]).mean(axis=1))
