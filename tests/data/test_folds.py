"""Folds guard against the same leaks as splits."""

import numpy as np
import pandas as pd
import pytest

from fastnn.data import DataOptions, deal_folds, read_samples
from fastnn.errors import InputError
from tests.data.support import interleaved, walks_at_sites


def folds_of(problem, count=5, **options):
    if isinstance(problem, pd.DataFrame):
        options["target"] = "y"
    options = DataOptions(**options)
    return deal_folds(read_samples(problem, options), options, count)


def noise(rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 3)), columns=list("aby"))


def days(count):
    return pd.date_range("2021-01-01", periods=count)


def stay_together(folds, labels):
    return pd.Series(folds.number).groupby(np.asarray(labels)).nunique().max() == 1


def test_each_fold_has_its_share_of_every_class():
    table = noise(103).assign(y=["rare"] * 7 + ["common"] * 96).sample(frac=1, random_state=0)
    tally = pd.crosstab(folds_of(table).number, table["y"].to_numpy())
    assert np.ptp(tally, axis=0).tolist() == [1, 1] and np.ptp(tally.sum(axis=1)) == 1


def test_each_fold_spans_the_range_of_the_target():
    table = noise(100)
    by_target = folds_of(table).number[np.argsort(table["y"])].reshape(20, 5)
    assert (np.sort(by_target) == np.arange(5)).all()
    assert len(np.unique(by_target, axis=0)) > 10


def test_the_seed_alone_decides():
    first, again, other = (folds_of(noise(12), 3, split_seed=seed).number for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("groups", [5, 12, 150])
def test_named_groups_stay_whole_in_even_folds(groups):
    table = noise(600).assign(batch=np.random.default_rng(0).integers(0, groups, 600))
    folds = folds_of(table, split_by="batch")
    sizes = np.bincount(folds.number)
    assert stay_together(folds, table["batch"]) and folds.count == 5
    assert np.ptp(sizes) <= table["batch"].value_counts().max()


def test_repeated_inputs_stay_together_gaps_and_all():
    table = noise(40)
    table.loc[::3, "a"] = np.nan
    twice = pd.concat([table, table.assign(y=noise(40, 1)["y"]).fillna(np.inf)])
    folds = folds_of(twice)
    assert stay_together(folds, twice.index) and np.bincount(folds.number).tolist() == [16] * 5
    assert folds.notes == ("40 of 80 rows repeat an earlier row's inputs, and stay in its fold.",)


def test_few_groups_give_few_folds_and_one_gives_none():
    folds = folds_of(noise(30).assign(lab=list("pqr") * 10), split_by="lab")
    assert folds.count == 3 and "fill only 3 of 5 folds" in folds.notes[-1]
    assert folds_of("xor").count == 4
    with pytest.raises(InputError, match="too few groups in 'lab'"):
        folds_of(noise(30).assign(lab="p"), split_by="lab")
    with pytest.raises(InputError, match="must be 2 or more"):
        folds_of(noise(30), count=1)


@pytest.mark.parametrize("layout", [lambda table: table, interleaved])
def test_drifting_rows_fill_the_folds_in_time(layout):
    table = layout(walks_at_sites(3, 100))
    table.iloc[::7, 0] = np.nan
    folds = folds_of(table)
    assert folds.in_time and folds.number.tolist() == (table.index // 20).tolist()
    assert not folds_of(table, split_order="random").in_time


def test_time_can_be_asked_for():
    folds = folds_of(noise(20), 2, split_order="time")
    assert folds.number.tolist() == [0] * 10 + [1] * 10
    assert folds.notes == ("The folds follow each other in time.",)


@pytest.mark.parametrize("step", [1, -1])
def test_a_date_that_orders_the_rows_orders_the_folds(step):
    table = noise(63).assign(day=days(21).repeat(3))[::step]
    folds = folds_of(table)
    assert folds.in_time and "by 'day'" in folds.notes[0] and stay_together(folds, table["day"])
    assert (np.diff(folds.number[::step]) >= 0).all() and folds.count == 5


def test_shuffled_rows_go_by_their_date_only_if_they_drift_with_it():
    walk = walks_at_sites(1, 200).assign(day=days(200)).sample(frac=1, random_state=0)
    assert folds_of(walk).number.tolist() == (walk.index // 40).tolist()
    assert not folds_of(noise(200).assign(day=days(200)).sample(frac=1, random_state=0)).in_time


def test_groups_that_last_throughout_are_not_in_time():
    table = noise(200).assign(day=days(20).repeat(10), patient=list(range(10)) * 20)
    folds = folds_of(table, split_by="patient")
    assert not folds.in_time and stay_together(folds, table["patient"])
