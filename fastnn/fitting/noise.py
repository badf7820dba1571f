"""Fits intervals to the held-out errors: how large they are at each row, and how they spread."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from fastnn.array_types import Floats
from fastnn.fitting.candidates import Contest, Recipe
from fastnn.fitting.ensemble import Ensemble
from fastnn.fitting.intervals import LEVELS, Intervals

DOUBT = 0.7
SIZES = Recipe("ridge", "bins8", (), (0.3, 1.0, 3.0, 10.0, 100.0))
"""For the logarithm of the error's size."""
TRUSTED_ROWS = 60
"""With so many, the errors' own quantiles count as much as a normal distribution's."""

_NORMAL = np.array([NormalDist().inv_cdf(level) for level in LEVELS.clip(2e-4, 1 - 2e-4)])


def fit_intervals(contest: Contest, errors: Floats, spread: Floats) -> Intervals:
    """`errors` and the networks' `spread` are of the judged rows."""
    judged = contest.is_judged
    is_used = contest.weights[judged] > 0
    usual = np.abs(errors[is_used]).mean(axis=0) + 1e-300
    sizes = np.log(contest.on_all_rows(np.abs(errors) + 0.3 * usual))
    sizes[~judged] = sizes[judged][is_used].mean(axis=0)
    second = Contest(replace(contest.samples, y=sizes), contest.folds, 0, lambda _: [])
    second.ignore(contest.weights == 0)
    candidates = second.train([SIZES])
    best = candidates[second.judge().losses(np.array([c.held_out for c in candidates])).argmin()]

    low, high = np.exp(np.quantile(best.held_out, [0, 1], axis=0))
    member = replace(best.member, label="the error's size", is_log=np.ones_like(best.member.is_log))
    standard = (errors / np.hypot(np.exp(best.held_out), DOUBT * spread))[is_used]
    trust = len(standard) / (len(standard) + TRUSTED_ROWS)
    own = np.quantile(standard, LEVELS, axis=0, method="weibull")
    normal = np.outer(_NORMAL, np.sqrt(np.mean(standard**2, axis=0)))
    doubt = np.full(errors.shape[1], DOUBT)
    return Intervals(Ensemble((member,), low, 2 * high), doubt, trust * own + (1 - trust) * normal)
