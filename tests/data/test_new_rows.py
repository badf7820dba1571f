import numpy as np
import pandas as pd
import pytest

from fastnn.data import Column, DataOptions, decode_outputs, encode_inputs
from fastnn.errors import InputError
from tests.data.support import fit, raw

INPUTS = (Column("dose"), Column("metal", ("iron", "zinc")), Column("rig", ("3", "NA")))
UNITS = [[1.5, 0, 1, 1, 0], [2, 1, 0, 0, 1]]
NUMBERS = (Column("x1"), Column("x2"))


@pytest.mark.parametrize(
    "content",
    [
        "dose,metal,rig\n1.5,zinc,3\n2,iron,NA\n",
        "New rows\nid;rig;yield;Metal;dose\nA;3,0;;zinc ;1,5\nB;NA;;iron;2\n",
        "1.5,zinc,3\n2,iron,NA\n",
    ],
)
def test_a_file_is_matched_by_name_or_else_by_position(write, content):
    assert encode_inputs(write(content), INPUTS).tolist() == UNITS


def test_frames_and_arrays():
    table = pd.DataFrame({"rig": [3, "NA"], "metal": ["zinc", "iron"], "dose": [1.5, 2], "z": 0})
    assert encode_inputs(table, INPUTS).tolist() == UNITS
    assert encode_inputs([[1.5, "zinc", 3], [2, "iron", "NA"]], INPUTS).tolist() == UNITS
    assert encode_inputs(table.iloc[0], INPUTS).tolist() == UNITS[:1]
    assert encode_inputs({"dose": 1.5, "metal": "zinc", "rig": 3}, INPUTS).tolist() == UNITS[:1]
    assert encode_inputs(np.array([1.0, 2.0]), NUMBERS).tolist() == [[1, 2]]
    assert encode_inputs([1, 2], NUMBERS[:1]).tolist() == [[1], [2]]


def test_one_row_and_one_column(write):
    assert encode_inputs(write("rig,metal,dose\n3,zinc,1.5\n"), INPUTS).tolist() == UNITS[:1]
    assert encode_inputs(write("dose\n1.5\n2\n"), INPUTS[:1]).tolist() == [[1.5], [2]]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.train", "2 2 1\n1 2\n0.5\n3 4\n0.25\n", {}),
        ("a.data", "0.5,1,2\n0.25,3,4\n", {"target": 1}),
        ("a.csv", "p,y,q\n1,0.5,2\n3,0.25,4\n", {"target": "y"}),
    ],
)
def test_the_training_file_serves_as_new_rows(write, name, content, options):
    path = write(content, name)
    assert encode_inputs(path, fit(path, **options).inputs).tolist() == [[1, 2], [3, 4]]


def test_an_npz_needs_no_targets(tmp_path):
    np.savez(tmp_path / "new.npz", x=[[1, 2]])
    assert encode_inputs(tmp_path / "new.npz", NUMBERS).tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("dose,rig\n1,3\n", "no column 'metal'"),
        ("dose,metal,rig\n1,iron,3\n1,gold,3\n", "line 3, column 'metal'.*'gold'.*iron, zinc"),
        ("dose,metal,rig\n1,iron,3\n,iron,3\n", "line 3, column 'dose': the value is missing"),
        ("1,iron\n2,iron\n", "2 columns and no names"),
    ],
)
def test_rows_that_do_not_match_are_named(write, content, cause):
    with pytest.raises(InputError, match=cause):
        encode_inputs(write(content), INPUTS)


def test_an_array_of_another_width_is_refused():
    with pytest.raises(InputError, match="3 columns and no names"):
        encode_inputs(np.ones((4, 3)), NUMBERS)


def test_unusable_rows_keep_their_place(write):
    path = write("dose,metal,rig\n1,,3\n1.5,zinc,3\n")
    units = encode_inputs(path, INPUTS, DataOptions(drop_missing=True))
    assert np.isnan(units[0]).all() and units[1].tolist() == UNITS[0]


def test_outputs_come_back_in_the_users_units():
    table = pd.DataFrame(np.random.default_rng(0).normal(500, 90, (30, 3)), columns=list("apq"))
    dataset = fit(table, target=("q", "p"))
    pd.testing.assert_frame_equal(
        pd.DataFrame(decode_outputs(dataset.y, dataset)), table[["q", "p"]]
    )


def test_outputs_come_back_as_class_names():
    outputs = np.array([[0.1, 0.2, 0.7], [0.5, 0.4, 0.1], [np.nan, 0, 0]])
    *names, unanswered = decode_outputs(outputs, fit("iris"))["species"]
    assert names == ["virginica", "setosa"] and np.isnan(unanswered)
    assert decode_outputs(np.array([[0.4], [0.6]]), fit("spirals"))["y1"].tolist() == [0, 1]


def test_a_category_in_another_case_is_named_as_text_or_passed_over():
    inputs, rows = (Column("metal", ("Pd", "Pt")),), {"metal": ["Pt", "pd"]}
    with pytest.raises(InputError, match="the category 'Pd'; spell it as in the fitted table"):
        encode_inputs(rows, inputs)
    units = encode_inputs(rows, inputs, DataOptions(drop_missing=True))
    np.testing.assert_array_equal(units, [[0, 1], [np.nan, np.nan]])


@pytest.mark.parametrize("classes", [["p", "q"], [3, 4], [False, True]])
def test_an_unanswered_row_is_missing_whatever_the_classes(classes):
    dataset = raw({"a": np.arange(10) / 7, "y": classes * 5}, target="y")
    answers = pd.Series(decode_outputs(np.array([[0, 1], [np.nan, np.nan]]), dataset)["y"])
    assert answers[0] == classes[1] and answers.isna().tolist() == [False, True]
