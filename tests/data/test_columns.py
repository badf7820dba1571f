import numpy as np
import pandas as pd
import pytest

from fastnn.data import Column, decode_outputs
from tests.data.support import fit, names, raw, refusal

ROWS = np.arange(30)


def frame(**columns):
    return pd.DataFrame({"a": ROWS / 7, "b": ROWS**0.5, "y": ROWS / 3} | columns)


@pytest.mark.parametrize(
    ("options", "inputs", "targets"),
    [
        ({"target": "y"}, "a b c", "y"),
        ({"target": "Y"}, "a b c", "y"),
        ({"target": ("y", 1)}, "b c", "y a"),
        ({"target": "y,a"}, "b c", "y a"),
        ({"target": "y", "inputs": ("c", "a")}, "c a", "y"),
        ({"target": "y", "inputs": "1..2"}, "a b", "y"),
        ({"target": "y", "drop": "2"}, "a c", "y"),
    ],
)
def test_columns_go_by_name_or_number(options, inputs, targets):
    table = frame(c=-ROWS / 2)
    dataset = raw(table, **options)
    assert (names(dataset.inputs), names(dataset.targets)) == (inputs.split(), targets.split())
    assert dataset.x.tolist() == table[inputs.split()].to_numpy().tolist()
    assert dataset.y.tolist() == table[targets.split()].to_numpy().tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "with target: a, b, y, yield"),
        ({"target": "yeild"}, "did you mean 'yield'"),
        ({"target": 0}, "a number from 1 to 4"),
        ({"target": "y", "inputs": ("a", "y")}, "both a target and in inputs"),
        ({"target": "y", "drop": ("a", "b", "yield")}, "no column left"),
    ],
)
def test_a_wrong_choice_of_columns_is_named(options, cause):
    assert cause in refusal(frame(**{"yield": ROWS / 9}), **options)


def test_two_classes_get_a_unit_each_and_are_never_scaled():
    dataset = fit(frame(y=["pass", "fail"] * 15), target="y", scale_targets="standard")
    assert (dataset.task, dataset.targets) == ("classification", (Column("y", ("fail", "pass")),))
    assert dataset.y.tolist() == [[0, 1], [1, 0]] * 15


def test_numbers_that_could_be_classes_need_a_task():
    table = frame(y=np.array([10, 2, 1])[ROWS % 3])
    assert 'task="classification" or task="regression"' in refusal(table, target="y")
    assert raw(table, target="y", task="regression").y[:3, 0].tolist() == [10, 2, 1]
    classes = raw(table, target="y", task="classification")
    assert classes.targets[0].categories == ("1", "2", "10")
    assert classes.y[:3].argmax(axis=1).tolist() == [2, 1, 0]


def test_two_values_are_classes_and_many_are_amounts():
    assert raw(frame(y=ROWS % 2), target="y").targets == (Column("y", ("0", "1")),)
    assert raw(frame(y=ROWS), target="y").task == "regression"


def test_one_hot_columns_are_one_class():
    table = frame(hot=ROWS % 2, cold=1 - ROWS % 2)
    dataset = raw(table, target=("hot", "cold"))
    assert dataset.targets == (Column("class", ("hot", "cold")),)
    assert dataset.y.tolist() == table[["hot", "cold"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"y": ["u", "v"] * 15}, {"task": "regression"}, "holds classes"),
        ({"y": ["u", "v"] * 15}, {"target": ("y", "a")}, "one target at a time"),
        ({"y": ["u"] * 30}, {}, "has the one class 'u'"),
        ({}, {"task": "classification"}, 'use task="regression"'),
        ({"y": ["12%", "13%"] * 15}, {}, "'12%' is not a number"),
        ({"c": ["Iron", "iron"] * 15}, {}, "both 'Iron' and 'iron'"),
        ({"c": ["iron", "iron."] * 15}, {}, "both 'iron' and 'iron.'"),
        ({"c": ["low", "high", "2"] * 10}, {"drop_missing": True}, "categorical='c'"),
        ({"c": ["EU", "NA"] * 15}, {}, "row 2, column 'c': the value is missing"),
        ({"c": [None] * 30}, {}, "drop='c'"),
        ({"c": ROWS * 1j}, {}, "'c' is complex"),
    ],
)
def test_doubtful_columns_are_named(columns, options, cause):
    assert cause in refusal(frame(**columns), **{"target": "y"} | options)


@pytest.mark.parametrize(
    "column",
    [
        {"sample": [f"S{row}" for row in ROWS]},
        {"day": pd.date_range("2024-01-01", periods=30)},
        {"id": ROWS},
        {"SampleID": ROWS + 100},
        {"Unnamed: 0": ROWS},
    ],
)
def test_an_id_is_named_and_not_expanded(column):
    (name,) = column
    message = refusal(frame(**column), target="y")
    assert "like an ID" in message and f"drop={name!r}" in message
    assert names(raw(frame(**column), target="y", drop=name).inputs) == ["a", "b"]


def test_a_counter_that_is_no_id_is_an_input():
    assert names(raw(frame(acid=ROWS), target="y").inputs) == ["a", "b", "acid"]


@pytest.mark.parametrize("values", [("EU", "NA"), ("AA", "Aa"), (3, 7), ("2", "3+")])
def test_categorical_settles_a_doubtful_column(values):
    dataset = raw(frame(c=values * 15), target="y", categorical="c")
    assert dataset.inputs[-1].categories == tuple(map(str, values))
    assert dataset.x[:2, 2:].tolist() == [[1, 0], [0, 1]]


def test_a_category_seen_only_in_dropped_rows_gets_no_unit():
    table = frame(c=["rare"] + ["None", "some"] * 14 + ["some"], a=[np.nan, *ROWS[1:]])
    assert raw(table, target="y", drop_missing=True).inputs[-1].categories == ("None", "some")


def test_one_hot_targets_are_not_mistaken_for_a_dropped_column_named_class():
    table = {"x": [n / 7 for n in range(12)], "class": [*"uvw"] * 4, "a": [0, 1] * 6}
    dataset = raw(table | {"b": [1, 0] * 6}, target=("a", "b"), drop="class")
    assert dataset.targets[0].categories == ("a", "b")


@pytest.mark.parametrize("task", [None, "classification"])
@pytest.mark.parametrize("source", ["file", "int64", "Int64", "category"])
def test_classes_too_long_for_a_float_stay_apart(write, source, task):
    codes = [2**60, 2**60 + 1] * 6 + [2**60 if source == "int64" else None]
    table = pd.DataFrame({"a": np.arange(13) / 7, "y": pd.Series(codes, dtype=object)})
    problem = write(table.to_csv(index=False)) if source == "file" else table.astype({"y": source})
    dataset = raw(problem, target="y", task=task, drop_missing=True)
    assert decode_outputs(dataset.y[:12], dataset)["y"].tolist() == codes[:12]
