"""A model says where its answers, scores and curves may not hold."""

import numpy as np
import pandas as pd
import pytest

import fastnn
from fastnn.data.marks import Extrapolation

QUICK = {"target": "y", "effort": "quick", "threads": 1}


def test_a_code_for_a_gap_is_named_and_does_not_widen_the_range():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.uniform(0, 10, 150), "z": random.normal(size=150)})
    frame["y"] = frame.x + 0.1 * random.normal(size=150)
    frame.loc[::15, "x"] = -9999
    model = fastnn.fit(frame, **QUICK)
    new = pd.DataFrame({"x": [5, -999, -9999, np.nan, 5], "z": [0, 0, 0, 0, np.nan]})
    with pytest.warns(Extrapolation):
        assert model.predict(new).extrapolated.tolist() == ["", "x", "", "", "z"]
    assert "In 'x', -9999 lies far" in str(model)


def test_a_daily_cycle_draws_no_seasons():
    hours = np.random.default_rng(0).permutation(600 * 24)[:400]
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    frame = pd.DataFrame({"when": when, "y": 3 * np.sin(2 * np.pi * hours / 24)})
    (response,) = fastnn.fit(frame, **QUICK).explanation.responses
    assert np.ptp(response.answers) < 0.6


def test_rows_in_the_order_of_a_year_are_pointed_out_and_can_be_held_out_by_it():
    years = np.tile(np.repeat(np.arange(2000, 2015), 4), 3)
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"Year": years, "a": random.normal(size=180), "y": random.normal(years, 9)}
    )
    assert "To score a forecast" in str(fastnn.fit(frame, **QUICK))
    part = fastnn.sweep(frame, target="y", split_order="time", trials=1).dataset.part
    assert years[part == 0].max() < years[part == 2].min()
