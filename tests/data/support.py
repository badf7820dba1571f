import numpy as np
import pandas as pd
import pytest

from fastnn.data import DataOptions, Part, load
from fastnn.errors import InputError


def fit(problem, target_range=None, **options):
    return load(problem, DataOptions(**options), target_range)


def raw(problem, **options):
    """The problem as it was read: not split, not scaled."""
    plain = {"split": "none", "scale_inputs": "none", "scale_targets": "none"}
    return fit(problem, **plain | options)


def refusal(problem, **options):
    with pytest.raises(InputError) as caught:
        fit(problem, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def counts(dataset):
    return [dataset.count(part) for part in Part]


def names(columns):
    return [unit for column in columns for unit in column.unit_names]


def walks_at_sites(sites, days, seed=0):
    """Unrelated random walks, one site below another. The index is the day."""
    walks = np.random.default_rng(seed).normal(size=(sites, days, 4)).cumsum(axis=1)
    frames = [pd.DataFrame(walk, columns=list("abcy")) for walk in walks]
    return pd.concat(frame.assign(site=f"s{site:02}") for site, frame in enumerate(frames))


def interleaved(table):
    return table.sort_index(kind="stable")
