"""An outcome whose answers are known by construction, with no training."""

from dataclasses import replace

import numpy as np

from fastnn.data import Column, Folds, Input, Samples
from fastnn.fitting.ensemble import Ensemble, Member
from fastnn.fitting.features import Curve, Lookup
from fastnn.fitting.outcome import Outcome
from fastnn.network import Network

INPUTS = Input("dose"), Input("idle"), Input("soil", ("clay", "sand"))
FOLDS = 4


def ensemble(slopes=(3.0,) * FOLDS):
    """Network `k` never saw fold `k`, and answers `slopes[k] * dose + (soil is sand)`."""
    line = np.array([-100.0, 100.0])
    features = Curve(0, line, line, 0.0), Lookup(2, np.array([0.0, 1.0]), 0.5, 0.5)
    member = Member(
        label="line",
        features=features,
        network=Network((2, 1), "tanh", "linear"),
        weights=np.array([[0.0, slope, 1.0] for slope in slopes]),
        shares=np.full(FOLDS, 1 / FOLDS),
        offset=np.zeros(1),
        scale=np.ones(1),
        is_log=np.zeros(1, bool),
        folds=np.arange(FOLDS),
    )
    return Ensemble((member,), np.full(1, -np.inf), np.full(1, np.inf))


def amounts(rows=200, seed=0, **changes):
    chance = np.random.default_rng(seed)
    values = np.column_stack([chance.normal(size=(rows, 2)), chance.integers(2, size=rows)])
    truth = 3 * values[:, :1] + values[:, 2:]
    y = truth + chance.normal(0, 0.5, (rows, 1))
    samples = Samples("plots", values, y, "regression", INPUTS, (Column("crop"),), np.arange(rows))
    folds = Folds(np.arange(rows) % FOLDS)
    linear, constant = 3 * values[:, :1], np.full_like(y, y.mean())
    return Outcome(replace(samples, **changes), folds, ensemble(), None, truth, linear, constant)


def classes(count, rows=300, **changes):
    """Only its tables of probabilities mean anything."""
    chance = np.random.default_rng(count)
    own = chance.dirichlet(np.full(count, 0.5), rows)
    y = chance.multinomial(1, own).astype(float)
    target = Column("kind", tuple("abcdefg"[:count]))
    base = amounts(rows, y=y, task="classification", targets=(target,), **changes)
    constant = np.tile(y.mean(axis=0), (rows, 1))
    return replace(base, held_out=own, linear=(own + constant) / 2, constant=constant)
