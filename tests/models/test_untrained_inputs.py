"""Answers keep the user's types, and rest only on what training saw."""

import numpy as np
import pandas as pd
import pytest

import fastnn
from fastnn.data import Part
from fastnn.models.extrapolation import Extrapolation
from fastnn.models.onnx import export

QUICK = {"target": "y", "trials": 4, "max_epochs": 40, "record": 0}


def table(rows=120):
    a = np.random.default_rng(0).uniform(4, 9, rows)
    return pd.DataFrame({"pH": a, "y": np.sin(a)})


@pytest.mark.parametrize("classes", [[3, 10], [False, True], [0, 1], ["1", "02"], [0.5, 2.5]])
def test_classes_come_back_in_the_type_that_came_in(tmp_path, classes):
    frame = table().assign(y=lambda t: np.take(classes, (t.pH > 6.5).astype(int)))
    fastnn.sweep(frame, task="classification", output=tmp_path / "a.h5", **QUICK)
    answers = fastnn.predict(tmp_path / "a.h5", frame).y
    assert answers.dtype == frame.y.dtype and (answers == frame.y).mean() > 0.95


def test_an_input_that_never_varied_has_no_effect():
    frame = table().assign(pressure=1.0)
    model = fastnn.model(fastnn.sweep(frame, **QUICK))
    with pytest.warns(Extrapolation, match="never varied.*'pressure' is 5"):
        moved = model.predict(frame.assign(pressure=5.0))
    assert moved.equals(model.predict(frame))


def test_a_constant_target_is_predicted_exactly():
    frame = table().assign(y=3.25)
    assert (fastnn.predict(fastnn.sweep(frame, task="regression", **QUICK), frame).y == 3.25).all()


@pytest.fixture(scope="module")
def with_a_rare_site():
    """Two common sites, and one whose only row is held out."""
    frame = table().assign(site=["north", "south"] * 60, pressure=1.0)
    frame.loc[119, "site"] = "island"
    frame["y"] = 0.1 * frame.pH + frame.site.map({"north": 1, "south": -1, "island": 0})
    return frame, fastnn.sweep(frame, split_order="time", hidden=0, **QUICK)


def test_a_category_that_training_never_saw_is_an_average_one(with_a_rare_site):
    frame, sweep = with_a_rare_site
    assert sweep.dataset.part[119] == Part.TEST and sweep.summary()["test_rmse"][0] < 1e-6
    new = frame[:4].assign(pH=6.0, site=["north", "south", "island", "moon"])
    with pytest.warns(Extrapolation, match="average category"):
        answers = fastnn.predict(sweep, new)
    np.testing.assert_allclose(answers.y, [1.6, -0.4, 0.6, 0.6], atol=1e-6)
    assert answers.extrapolated.tolist() == ["", "", "site", "site"]


def test_onnx_ignores_the_same_inputs(with_a_rare_site, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    export(with_a_rare_site[1], tmp_path / "m.onnx")
    x = np.array([[6.0, 1, 0, 0, 1], [6, 0, 0, 0, 1], [6, 0, 1, 0, 50]])
    (y,) = runtime.InferenceSession(tmp_path / "m.onnx").run(["y"], {"x": x})
    np.testing.assert_allclose(y[:, 0], [0.6, 0.6, 1.6], atol=1e-6)


def test_rows_outside_the_fitted_range_are_marked():
    model = fastnn.model(fastnn.sweep(table(), **QUICK))
    with pytest.warns(Extrapolation, match="2 of 4 rows.*'pH' is 13.5"):
        answers = model.predict({"pH": [7, 9.2, 13.5, 3]})
    assert answers.extrapolated.tolist() == ["", "", "pH", "pH"]
    assert list(model.predict({"pH": [7]})) == ["y"]
