"""Dates are days since 1970, however they are written."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastnn.data import DataOptions, read_new_values, read_samples
from fastnn.errors import InputError

MOMENTS = pd.to_datetime(["2024-03-04 18:00", None, "2024-03-31 06:00", "1969-12-31 00:00"])
DAYS = np.array([19786.75, np.nan, 19813.25, -1])


def read(cells, **options):
    table = {"when": cells, "y": np.arange(len(cells)) / 7}
    return read_samples(table, DataOptions(target="y", **options))


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%d%b%Y"),
        *("%B %d, %Y", "%a, %d %b %Y", "%A, %B %d, %Y"),
    ],
)
def test_dates_as_text(form):
    samples = read(MOMENTS.strftime(form))
    assert samples.inputs[0].is_date
    assert_array_equal(samples.values[:, 0], np.floor(DAYS))


@pytest.mark.parametrize(
    "cells",
    [
        MOMENTS,
        MOMENTS.to_numpy().astype("datetime64[ns]"),
        MOMENTS.tz_localize("UTC").tz_convert("Asia/Kolkata"),
        MOMENTS.to_pydatetime(),
        MOMENTS.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        MOMENTS.strftime("%m/%d/%Y %I:%M %p"),
        MOMENTS.strftime("%d.%m.%Y, %H:%M"),
    ],
)
def test_timestamps(cells):
    samples = read(cells)
    assert_allclose(samples.values[:, 0], DAYS, rtol=1e-15)
    assert_array_equal(read_new_values({"when": cells}, samples.inputs), samples.values)


def test_a_month_is_its_first_day():
    assert read(["1970-02", "Mar 1970"]).values[:, 0].tolist() == [31, 59]


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        (["01/01/2024", "01/02/2024"], "row 2.*'01/02/2024' could have the day or the month first"),
        (["31/01/24", "01/02/24"], "row 1.*does not say its century"),
        (["31/01/2024", "30/01/2024", "01/31/2024"], "row 3.*'01/31/2024' is not a date"),
        (["2024-01-31", "2024-02-30", "2024-03-01"], "row 2.*'2024-02-30' is not a date"),
        (["2024-01-31", "45000", "2024-03-01"], "row 2.*'45000' is not a date"),
    ],
)
def test_doubtful_dates_are_named(cells, fault):
    with pytest.raises(InputError, match=fault):
        read(cells)


def test_dates_can_be_categories():
    column = read(["01/02/2024", "01/03/2024"] * 2, categorical="when").inputs[0]
    assert not column.is_date and len(column.categories) == 2


def test_one_new_date():
    inputs = read(MOMENTS).inputs
    for when in "1970-01-14", "14/1/1970", datetime.date(1970, 1, 14), np.datetime64("1970-01-14"):
        assert read_new_values({"when": when}, inputs).tolist() == [[13]]
    with pytest.raises(InputError, match="'13' is not a date"):
        read_new_values({"when": 13}, inputs)


@pytest.mark.parametrize(("fitted", "days"), [("31/01/2024", 31), ("01/31/2024", 1)])
def test_a_new_date_is_read_as_the_fitted_table_wrote_its_own(fitted, days):
    inputs = read([fitted, "05/05/2024"]).inputs
    assert read_new_values({"when": "01/02/1970"}, inputs).tolist() == [[days]]
    with pytest.raises(InputError, match="the day or the month first"):
        read_new_values({"when": "01/02/1970"}, read(MOMENTS).inputs)
