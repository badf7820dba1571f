"""Tables as a fit reads them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastnn.data import UNKNOWN, Column, DataOptions, read_new_values, read_samples
from fastnn.errors import InputError

NAN = np.nan
LAB = "dose,metal,w,y\n1.5,Pd,1,0.1\nNA,Pt,2,0.2\n2.5,?,0,0.3\ninf,Pd,1,0.4\n3.5,,4,0.5\n"


def read(problem, weight=None, balanced=False, **options):
    return read_samples(problem, DataOptions(**{"target": "y"} | options), weight, balanced)


def refusal(*arguments, **options):
    with pytest.raises(InputError) as caught:
        read(*arguments, **options)
    return str(caught.value)


def test_missing_inputs_stay_as_gaps(write):
    samples = read(write(LAB), drop="w")
    assert_array_equal(samples.values, [[1.5, 0], [NAN, 1], [2.5, NAN], [NAN, 0], [3.5, NAN]])
    assert samples.inputs[1].categories == ("Pd", "Pt")
    assert samples.row_numbers.tolist() == [2, 3, 4, 5, 6] and samples.weights is None


@pytest.mark.parametrize(
    ("row", "fault"),
    [("1,Pd,1,", "line 7, column 'y': the value is missing"), ("low,Pd,1,0.6", "'low' is not a")],
)
def test_only_a_missing_target_or_a_wrong_cell_needs_dropping(write, row, fault):
    path = write(LAB + row)
    assert fault in refusal(path)
    samples = read(path, drop_missing=True)
    assert (len(samples.y), samples.dropped_rows) == (5, 1)


@pytest.mark.parametrize("empty", [NAN, None, "NA", pd.NaT, pd.Categorical([None] * 3)])
def test_an_empty_column_does_no_harm(empty):
    table = pd.DataFrame({"a": [1.0, 2, 4], "empty": empty, "y": [0.1, 0.2, 0.4]})
    samples = read(table)
    assert_array_equal(samples.values, [[1, NAN], [2, NAN], [4, NAN]])
    assert_array_equal(read_new_values(table, samples.inputs), samples.values)


def test_many_categories_take_one_column():
    codes = np.random.default_rng(0).integers(0, 15_000, 30_000)
    samples = read({"postcode": [f"N{code:05}" for code in codes], "y": codes / 7})
    assert_array_equal(samples.values[:, 0], np.unique(codes, return_inverse=True)[1])


def test_names_and_running_numbers_are_refused_gaps_and_all():
    table = pd.DataFrame({"name": [f"N{n}" for n in range(40)], "id": np.arange(40.0)})
    table.loc[3] = None
    table["a"], table["y"] = np.random.default_rng(0).normal(size=(2, 40))
    assert "column 'name' has 39 different values" in refusal(table)
    assert "column 'id' numbers the rows" in refusal(table, drop="name")


@pytest.mark.parametrize("problem", ["spirals", (np.arange(20.0), np.arange(20)[:, None] % 2)])
def test_a_lone_unit_becomes_two_classes(problem):
    samples = read(problem, target=())
    assert samples.targets == (Column("y1", ("0", "1")),)
    assert samples.targets[0].value_type == "integer"
    assert samples.y.sum(axis=1).tolist() == [1] * len(samples.y)
    assert samples.y[0].tolist() == ([0, 1] if isinstance(problem, str) else [1, 0])


@pytest.mark.parametrize("weight", ["w", 3, [1, 2, 0, 1, 4]])
def test_weights_are_no_input_and_zero_leaves_a_row_out(write, weight):
    samples = read(write(LAB.replace("0.3", "")), weight, drop="w" * isinstance(weight, list) or ())
    assert [column.name for column in samples.inputs] == ["dose", "metal"]
    assert samples.weights.tolist() == [1, 2, 1, 4] and samples.row_numbers.tolist() == [2, 3, 5, 6]


@pytest.mark.parametrize(
    ("weight", "fault"),
    [
        ([1, 1, -2, 1, 1], "row 3, column 'weight': the weight -2 is negative"),
        ([1, 1, np.inf, 1, 1], "inf is not finite"),
        ([0] * 5, "every weight is zero"),
        ([1, 2], "the table has 5 rows"),
        ("dose", "line 3, column 'dose': the value is missing"),
        ("y", "both the weight and a target"),
        ("wt", "unknown column 'wt'"),
    ],
)
def test_wrong_weights_are_named(write, weight, fault):
    assert fault in refusal(write(LAB), weight)


def test_balanced_classes_count_alike():
    table = {"a": [0.5, 1.5, 2.5, 3.5], "y": list("pppq")}
    assert_allclose(read(table, balanced=True).weights, [2 / 3, 2 / 3, 2 / 3, 2])
    assert_allclose(read(table, [1, 2, 3, 2], balanced=True).weights, [2 / 3, 4 / 3, 2, 4])
    assert "is for classes" in refusal(table | {"y": table["a"]}, balanced=True)


@pytest.mark.parametrize(
    "option",
    [{"split": "80/20"}, {"test": "t.csv"}, {"validation": "v.csv"}, {"scale_inputs": "none"}],
)
def test_the_options_of_sweeps_are_refused(write, option):
    assert f"{next(iter(option))} is for sweeps" in refusal(write(LAB), **option)


def test_new_rows_keep_their_gaps_and_mark_unseen_categories(write):
    inputs = read(write(LAB), drop="w").inputs
    new = write("metal,note,dose\nPt,x,?\nAu,x,2\nNA,x,3\n", "new.csv")
    assert_array_equal(read_new_values(new, inputs), [[NAN, 1], [2, UNKNOWN], [3, NAN]])
    for row in {"dose": None, "metal": "Pt"}, [None, "Pt"], pd.Series({"metal": "Pt", "dose": NAN}):
        assert_array_equal(read_new_values(row, inputs), [[NAN, 1]])


def test_a_wrong_cell_in_a_new_row_is_named_or_taken_as_missing(write):
    inputs = read(write(LAB), drop="w").inputs
    row = {"dose": "high", "metal": "Pt"}
    with pytest.raises(InputError, match="'high' is not a number"):
        read_new_values(row, inputs)
    assert_array_equal(read_new_values(row, inputs, DataOptions(drop_missing=True)), [[NAN, 1]])
