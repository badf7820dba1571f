"""Importance and response curves, on networks whose answers are known."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from fastnn import FittedModel
from fastnn.data import Input
from fastnn.fitting.ensemble import Member
from fastnn.fitting.explanation import ranking
from tests.fitting import handmade


def explained(outcome, **changes):
    return FittedModel.of(replace(outcome, **changes), {}).explanation


def test_importance_is_the_rise_in_the_error():
    found = explained(handmade.amounts(2000))
    # Shuffling adds twice an input's share of the variance to that of the noise.
    wanted = np.sqrt(0.25 + 2 * np.array([9, 0, 0.25])) - 0.5
    assert (np.abs(found.importance[:, 0] - wanted) <= 3 * found.importance_error[:, 0]).all()
    assert ranking(found.importance) == [r.column for r in found.responses] == [0, 2, 1]


def test_each_row_is_judged_by_the_networks_that_never_saw_it():
    # Each fold has a slope of its own, and they cancel in the blend.
    slopes, outcome = np.array([3.0, -3, 3, -3]), handmade.amounts()
    y = slopes[outcome.folds.number, None] * outcome.samples.values[:, :1]
    outcome, blind = handmade.amounts(y=y), handmade.ensemble(slopes)
    found = explained(outcome, ensemble=blind)
    assert found.is_held_out and found.importance[0, 0] > 2

    saw_all = replace(blind, members=(replace(blind.members[0], folds=np.full(4, -1)),))
    found = explained(outcome, ensemble=saw_all)
    assert not found.is_held_out and found.importance[0, 0] == pytest.approx(0)


def test_a_response_follows_the_blend_and_its_band_the_networks():
    found = explained(handmade.amounts(), ensemble=handmade.ensemble([2.0, 4, 2, 4]))
    dose, soil, idle = found.responses
    assert np.diff(dose.answers[:, 0]) == pytest.approx(3 * np.diff(dose.values))
    assert dose.spread[:, 0] == pytest.approx(np.abs(dose.values))
    assert np.diff(soil.answers[:, 0]) == pytest.approx([1])
    assert np.ptp(idle.answers) == pytest.approx(0)


def test_wild_cells_do_not_stretch_a_response():
    outcome = handmade.amounts()
    outcome.samples.values[:3, 1] = -9999
    idle = next(response for response in explained(outcome).responses if response.column == 1)
    assert np.abs(idle.values).max() < 3


def rows_answered(outcome):
    with mock.patch.object(Member, "answers", autospec=True, side_effect=Member.answers) as spy:
        explained(outcome)
    return sum(len(call.args[1]) for call in spy.call_args_list)


def test_the_work_stops_growing_with_the_rows():
    assert 0 < rows_answered(handmade.amounts(3000)) == rows_answered(handmade.amounts(30_000))


def test_a_wide_table_is_screened_and_its_few_inputs_that_matter_are_found():
    narrow, idle = handmade.amounts(), np.random.default_rng(1).normal(size=(200, 300))
    inputs = (*handmade.INPUTS, *(Input(f"idle {number}") for number in range(300)))
    wide = handmade.amounts(values=np.hstack([narrow.samples.values, idle]), inputs=inputs)
    found = explained(wide)
    assert ranking(found.importance)[:2] == [0, 2]
    assert found.importance_error[0] == pytest.approx(explained(narrow).importance_error[0], 0.5)
    assert rows_answered(wide) < 50 * len(inputs)
