"""The held-out rows must be as new to a network as the rows that it will be used on."""

import itertools

import numpy as np
import pandas as pd
import pytest

import fastnn
from fastnn.data import Part
from tests.data.support import counts, fit, interleaved, refusal, walks_at_sites


def is_in_time(dataset):
    return bool((np.diff(dataset.part) >= 0).all())


def r2_on_test_rows(*problem, **settings):
    return fastnn.sweep(*problem, trials=8, record=0, **settings).summary()["test_r2"][0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("copies", [2, 6])
def test_equal_inputs_stay_in_one_part(seed, copies):
    random = np.random.default_rng(seed)
    rows = random.permutation(np.repeat(np.arange(80), copies))
    x, y = random.normal(size=(80, 4))[rows], random.normal(size=len(rows))
    dataset = fit((x, y))
    assert pd.Series(dataset.part).groupby(rows).nunique().max() == 1
    assert counts(dataset) == [56 * copies, 12 * copies, 12 * copies]
    assert "repeat an earlier row's inputs" in dataset.split_notes[0]


def test_repeated_noise_does_not_score():
    noise = np.tile(np.random.default_rng(1).normal(size=(60, 7)), (6, 1))
    assert r2_on_test_rows(noise[:, 1:], noise[:, 0]) < 0.3


def test_a_few_settings_measured_often_are_in_every_part():
    dose = np.repeat([1.5, 2.5, 4.0, 8.0], 25)
    dataset = fit((dose, np.random.default_rng(0).normal(dose)))
    assert len(np.unique(dataset.rows(Part.TRAIN)[0])) == 4 and min(counts(dataset)) == 15
    assert "only 4 settings" in dataset.split_notes[0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("rows", "inputs"), [(150, 5), (600, 2), (20_000, 4)])
def test_random_walks_hold_out_their_last_rows(seed, rows, inputs):
    walks = np.random.default_rng(seed).normal(size=(rows, inputs + 1)).cumsum(axis=0)
    problem = walks[:, 1:], walks[:, 0]
    dataset = fit(problem)
    assert is_in_time(dataset) and "last rows are held out" in dataset.split_notes[0]
    assert not is_in_time(fit(problem, split_order="random"))


def test_the_summary_says_that_later_rows_are_held_out():
    walks = np.random.default_rng(7).normal(size=(400, 6)).cumsum(axis=0)
    summary = fastnn.sweep(walks[:, 1:], walks[:, 0], trials=8).summary()
    assert summary["test_r2"][0] < 0.3 and "last rows are held out" in str(summary)


def ordered_tables(seed):
    random = np.random.default_rng(seed)
    x = np.sort(random.uniform(0, 6, 300))
    yield x, np.sin(x) + 0.05 * random.normal(size=300)
    grid = np.array(list(itertools.product(*(np.linspace(0, 1, n) for n in (5, 6, 7)))))
    yield grid, grid @ [3, 2, 1] + 0.05 * random.normal(size=len(grid))
    classes = np.repeat(np.arange(3), 70)
    yield random.normal(2 * classes[:, None], size=(210, 3)), np.array(list("abc"))[classes]
    x = random.normal(size=(300, 3))
    x = x[np.argsort(x.sum(axis=1))]
    yield x, x.sum(axis=1)


@pytest.mark.parametrize("seed", range(4))
def test_sorted_tables_and_grids_are_split_at_random(seed):
    assert [is_in_time(fit(problem)) for problem in ordered_tables(seed)] == [False] * 4


def test_time_order_can_be_asked_for():
    x = np.random.default_rng(0).normal(size=(100, 2))
    dataset = fit((x, x[:, 0]), split_order="time")
    assert is_in_time(dataset) and counts(dataset) == [70, 15, 15]


@pytest.mark.parametrize("seed", [0, 1, 42])
def test_the_split_is_unrelated_to_data_drawn_with_the_same_seed(seed):
    x = np.random.default_rng(seed).uniform(size=500)
    part = fit((x, x**2), split_seed=seed).part
    assert abs(np.corrcoef(x, part)[0, 1]) < 0.15


@pytest.mark.parametrize("name", ["run", "Sample No", "obs", "Probe", "id"])
@pytest.mark.parametrize("first", [1, 1001])
def test_a_running_number_beside_a_sorted_target_is_named(name, first):
    random = np.random.default_rng(first)
    table = pd.DataFrame({name: first + np.arange(90), "a": random.normal(size=90)})
    table["y"] = np.sort(random.normal(size=90))
    assert f"column {name!r} numbers the rows" in refusal(table, target="y")
    assert len(fit(table, target="y", inputs=[name, "a"]).inputs) == 2


def test_a_whole_number_that_the_target_follows_is_an_input():
    day = np.arange(90)
    table = pd.DataFrame({"day": day, "a": np.cos(day**2), "y": np.sqrt(day)})
    assert len(fit(table, target="y").inputs) == 2


def held_out_in_time(table, **options):
    return "last rows" in "".join(fit(table, target="y", **options).split_notes)


@pytest.mark.parametrize("batch", [2, 10, 40])
def test_groups_along_a_walk_are_held_out_in_time(batch):
    table = walks_at_sites(1, 320).drop(columns="site").assign(batch=np.arange(320) // batch)
    dataset = fit(table, target="y", split_by="batch")
    assert is_in_time(dataset) and min(counts(dataset)) >= 40
    assert pd.Series(dataset.part).groupby(table["batch"]).nunique().max() == 1
    assert not held_out_in_time(table, split_by="batch", split_order="random")


def test_a_few_uneven_groups_in_time_fill_every_part():
    table = walks_at_sites(1, 300).drop(columns="site")
    table["batch"] = np.repeat([0, 1, 2], [20, 250, 30])
    assert counts(fit(table, target="y", split_by="batch", split_order="time")) == [20, 250, 30]


@pytest.mark.parametrize("layout", [lambda table: table, interleaved])
def test_whole_series_are_held_out_at_random(layout):
    assert not held_out_in_time(layout(walks_at_sites(10, 50)), split_by="site")


@pytest.mark.parametrize(("sites", "days"), [(2, 100), (3, 200), (40, 25)])
def test_interleaved_series_are_split_as_stacked_ones_are(sites, days):
    stacked = walks_at_sites(sites, days)
    by_day = np.argsort(stacked.index, kind="stable")
    dataset = fit(interleaved(stacked), target="y")
    assert "The last rows of each 'site'" in dataset.split_notes[0]
    assert dataset.part.tolist() == fit(stacked, target="y").part[by_day].tolist()


@pytest.mark.parametrize("seed", range(3))
def test_interleaved_series_are_found_however_they_are_named(seed):
    table = interleaved(walks_at_sites(6, 80, seed))
    ragged = table[np.random.default_rng(seed).random(len(table)) > 0.2]
    assert held_out_in_time(table, drop="site")
    assert held_out_in_time(ragged.assign(site=ragged["site"].str[1:].astype(int)))
    assert held_out_in_time(table.assign(day=table.index), split_by="day")
    assert not held_out_in_time(table.sample(frac=1, random_state=seed))


def tables_with_alike_rows_apart(seed):
    random = np.random.default_rng(seed)
    x, kind = np.sort(random.uniform(0, 6, 300)), random.choice(list("pqr"), 300)
    y, z = random.normal([np.sin(x) + 3 * (kind == "p"), np.cos(x)], 0.05)
    yield pd.DataFrame({"x": x, "z": z, "kind": kind, "y": y})
    a, b, c = np.array(list(itertools.product(range(40), range(3), range(3)))).T
    y, formula = random.normal(np.sin(a / 5) + 0.3 * b + c, 0.05), np.sqrt(1 + a) * np.exp(b / 9)
    yield pd.DataFrame({"a": a, "b": b, "c": c, "formula": formula, "y": y})
    cluster = random.integers(0, 30, 400)
    values = random.normal(3 * random.normal(size=(30, 4))[cluster])
    yield pd.DataFrame(values, columns=list("abcy")).assign(cluster=cluster)
    iris = fit("iris")
    yield pd.DataFrame(iris.x, columns=list("abcy")).assign(species=iris.y.argmax(axis=1))


@pytest.mark.parametrize("seed", range(3))
def test_curves_grids_and_clusters_are_not_taken_for_interleaved_series(seed):
    assert [held_out_in_time(table) for table in tables_with_alike_rows_apart(seed)] == [False] * 4


def test_a_single_setting_is_worded_as_one():
    dataset = fit((np.ones(40), np.random.default_rng(0).normal(size=40)))
    assert dataset.split_notes[0].startswith("Every row has the same inputs")
