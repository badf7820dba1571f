"""Every format gives the answers of the ensemble that it was made from."""

import re
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape

from fastnn import InputError
from fastnn.data import read_new_values
from fastnn.data.dataset import Column
from fastnn.data.samples import Input
from fastnn.exports.formats import Destination
from fastnn.exports.spreadsheet import HEADER_ROW, READY_ROWS
from fastnn.fitting.ensemble import Ensemble, Member
from fastnn.fitting.features import Curve, Lookup
from fastnn.fitting.graph import portable
from fastnn.network import HIDDEN_ACTIVATIONS, Network
from tests.exports import handmade, runners
from tests.exports.handmade import CASES, INPUTS

YIELD = (Column("yield"),)
every_format = pytest.mark.parametrize("ending", runners.RUNNERS)


def exported(path, ensemble, inputs, targets, dtype=None):
    if path.suffix == ".onnx":
        pytest.importorskip("onnx")
    model = portable(ensemble, inputs, targets, "of =lab*/\n.csv")
    Destination.checked(path, None, dtype, False).write(model)
    return model


def linear(features):
    network, one = Network((len(features), 1), "tanh", "linear"), np.ones(1)
    weights = np.linspace(1, 2, network.n_weights)[None]
    member = Member("", features, network, weights, one, 0 * one, one, one < 0, np.array([-1]))
    return Ensemble((member,), -np.inf * one, np.inf * one)


@every_format
@pytest.mark.parametrize("case", CASES)
def test_the_answers_are_the_ensembles(case, ending, tmp_path):
    inputs, targets, is_log = CASES[case]
    shapes = {"shapes": [((2,), "tanh")]} if ending == ".xlsx" else {}
    ensemble, frame = handmade.ensemble(inputs, targets, is_log, **shapes), handmade.rows(inputs)
    model = exported(path := tmp_path / f"model{ending}", ensemble, inputs, targets)
    numbers, labels = runners.run(path, model, frame)
    expected = ensemble.answers(read_new_values(frame, inputs))
    assert len(np.unique(expected[:, 0])) == len(frame)
    np.testing.assert_allclose(numbers, expected, rtol=1e-9)
    if model.classes:
        assert labels == [model.classes[best] for best in expected.argmax(axis=1)]


@every_format
def test_every_activation(ending, tmp_path):
    shapes = [((1,), activation) for activation in HIDDEN_ACTIVATIONS]
    ensemble, frame = handmade.ensemble(INPUTS, YIELD, shapes=shapes), handmade.rows(INPUTS)[:2]
    model = exported(path := tmp_path / f"model{ending}", ensemble, INPUTS, YIELD)
    expected = ensemble.answers(read_new_values(frame, INPUTS))
    np.testing.assert_allclose(runners.run(path, model, frame)[0], expected, rtol=1e-9)


@every_format
def test_categories_are_read_as_predict_reads_them(ending, tmp_path):
    inputs = (Input("batch", ("1", "2"), "integer"), Input("sealed", ("False", "True"), "boolean"))
    inputs += (Input("region", ("EU", "NA")),)
    ensemble = linear(tuple(Lookup(n, np.array([1.0, 2]) * 9**n, 4 * 9**n, 0) for n in range(3)))
    frame = pd.DataFrame(
        {
            "batch": ["1", "2.0", "NA", "7"],
            "sealed": ["TRUE", "false", "N/A", "True"],
            "region": ["NA", "EU", "null", "Mars"],
        }
    )
    model = exported(path := tmp_path / f"model{ending}", ensemble, inputs, YIELD)
    expected = ensemble.answers(read_new_values(frame, inputs))
    np.testing.assert_allclose(runners.run(path, model, frame)[0], expected, rtol=1e-12)


@every_format
def test_a_log_target_that_overflows_stops_at_its_bound(ending, tmp_path):
    (member,) = linear((Curve(0, np.array([0, 1e4]), np.array([0, 1e4]), 0.0),)).members
    ensemble = Ensemble((replace(member, is_log=np.array([True])),), np.zeros(1), np.full(1, 50.0))
    model = exported(path := tmp_path / f"model{ending}", ensemble, INPUTS[:1], YIELD)
    numbers, _ = runners.run(path, model, pd.DataFrame({"temperature": [0.5, 1e9]}))
    np.testing.assert_allclose(numbers[:, 0], [np.exp(2), 50])


def test_float32_loses_no_digits_to_distant_knots(tmp_path):
    ensemble, frame = handmade.ensemble(INPUTS, YIELD), handmade.rows(INPUTS)
    model = exported(path := tmp_path / "model.onnx", ensemble, INPUTS, YIELD, "float32")
    numbers = runners.run(path, model, frame)[0]
    assert numbers.dtype == np.float32
    np.testing.assert_allclose(numbers, ensemble.answers(read_new_values(frame, INPUTS)), 2e-5)


def test_numbers_beyond_float32_are_refused(tmp_path):
    ensemble = linear((Curve(0, np.array([0, 1e60]), np.array([0.0, 1]), 0.0),))
    with pytest.raises(InputError, match="overflow float32"):
        exported(tmp_path / "model.onnx", ensemble, INPUTS, YIELD, "float32")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hours": "long"}, "column 'hours': 'long' is not a finite number"),
        ({"hours": "inf"}, "column 'hours': 'inf' is not a finite number"),
        ({"day": "5/6/2024"}, "column 'day': '5/6/2024' is not a date such as"),
    ],
)
def test_python_names_a_bad_cell(change, message, tmp_path):
    exported(path := tmp_path / "model.py", handmade.ensemble(INPUTS, YIELD), INPUTS, YIELD)
    row = {"temperature": 1, "catalyst": "Pd", "day": "2024-05-06", "hours": 2} | change
    assert f"ValueError: {message}" in runners.call_python(path, [row]).stderr


def test_python_takes_a_frames_own_cells(tmp_path):
    ensemble, frame = handmade.ensemble(INPUTS, YIELD), handmade.rows(INPUTS).convert_dtypes()
    frame["day"] = frame.day.dt.tz_localize("Etc/GMT-9")
    exported(path := tmp_path / "model.py", ensemble, INPUTS, YIELD)
    exec(path.read_text("utf-8"), scope := {})
    answers = [[scope["predict"](row)["yield"]] for _, row in frame.iterrows()]
    np.testing.assert_allclose(answers, ensemble.answers(read_new_values(frame, INPUTS)), 1e-9)


@pytest.mark.parametrize("case", ["two targets", "awkward classes"])
def test_the_examples_at_the_top_of_the_files_run(case, tmp_path, monkeypatch):
    inputs, targets, _ = CASES[case]
    ensemble = handmade.ensemble(inputs, targets)
    frame = pd.DataFrame([[1.0, inputs[1].categories[0], "2024-05-17", 1.0]])
    frame.columns = [column.name for column in inputs]
    expected = ensemble.answers(read_new_values(frame, inputs))[0, 0]

    name = case.replace(" ", "_")
    exported(path := tmp_path / f"{name}.py", ensemble, inputs, targets)
    lines = re.findall(r"^#   (.*)", path.read_text("utf-8"), re.M)
    monkeypatch.syspath_prepend(tmp_path)
    exec("\n".join(lines), scope := {})
    first = lines[-1] if targets[0].categories else lines[-len(targets)]
    assert eval(first, scope) == pytest.approx(expected)

    exported(path := tmp_path / "2 größen.c", ensemble, inputs, targets)
    example = "\n".join(re.findall(r"^ \*     (.*)", path.read_text("ascii"), re.M))
    shown = "label ? probabilities[0] : 0" if targets[0].categories else "answers[0]"
    main = f'#include <stdio.h>\n#include "{path.name}"\n'
    main += f'int main(void) {{\n{example}\nprintf("%.17g", {shown});\n}}\n'
    assert float(runners.run_c(tmp_path, main)) == pytest.approx(expected)


def test_a_workbook_keeps_names_as_text(tmp_path):
    inputs, targets, _ = CASES["awkward classes"]
    exported(path := tmp_path / "model.xlsx", handmade.ensemble(inputs, targets), inputs, targets)
    book = openpyxl.load_workbook(path)
    header = [unescape(cell.value) for cell in book.active[HEADER_ROW][:5]]
    assert header[:2] + header[3:] == [inputs[0].name, "=1+1", "probabilities", "@y"]
    formulas = [c for sheet in book for row in sheet for c in row if c.data_type == "f"]
    assert {(cell.parent, cell.row) for cell in formulas} == {(book.active, n) for n in READY_ROWS}
    assert not any("HYPERLINK" in cell.value for cell in formulas)


def test_formulas_stay_short_however_many_knots_and_inputs(tmp_path):
    knots = np.linspace(0, 1, 300) ** 2
    ramps = [Curve(0, knots[n : n + 2], np.array([0.0, 1]), 0.0) for n in range(299)]
    ensemble = linear((Curve(0, knots, np.sin(9 * knots), 0.0), *ramps))
    exported(path := tmp_path / "model.xlsx", ensemble, INPUTS[:1], YIELD)
    row = openpyxl.load_workbook(path).active[READY_ROWS[0]]
    assert max(len(cell.value or "") for cell in row) < 2000


def test_a_workbook_shows_an_error_for_text_among_amounts_and_nothing_for_an_empty_row(tmp_path):
    inputs = (Input("hours"),)
    ensemble = linear((Curve(0, np.array([0.0, 9]), np.array([0.0, 1]), 0.0),))
    model = exported(path := tmp_path / "model.xlsx", ensemble, inputs, YIELD)
    frame = pd.DataFrame({"hours": ["long", None, 4.5]})
    assert list(map(str, runners.evaluated(path, model, frame)[:, 0])) == ["#VALUE!", "", "2.0"]


def test_a_spreadsheets_own_truth_values_are_categories(tmp_path, monkeypatch):
    inputs = (Input("sealed", ("False", "True"), "boolean"),)
    ensemble = linear((Lookup(0, np.array([1.0, 2]), 4, 0),))
    model = exported(path := tmp_path / "model.xlsx", ensemble, inputs, YIELD)
    monkeypatch.setattr(runners, "cells", lambda frame, model: [[True], [False]])
    found = runners.run(path, model, pd.DataFrame({"sealed": [True, False]}))[0]
    np.testing.assert_allclose(found, ensemble.answers(np.array([[1.0], [0]])))
