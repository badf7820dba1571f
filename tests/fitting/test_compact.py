"""A compact model is as small as its margin allows, and claims no more than it has shown."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fastnn
from fastnn import InputError
from fastnn.data import Input
from fastnn.fitting import compact, made_up
from fastnn.fitting.compaction import MarginMissed, errors_after, loss_of_accuracy, margin_of
from fastnn.fitting.features import Curve
from fastnn.fitting.model import FittedModel
from fastnn.fitting.profile import Profile
from fastnn.network import Network
from tests.fitting import handmade


def table(values):
    soil = np.take(["clay", "sand"], values[:, 2].astype(int))
    return pd.DataFrame({"dose": values[:, 0], "idle": values[:, 1], "soil": soil})


@pytest.fixture(scope="module")
def straight():
    return FittedModel.of(handmade.amounts(), {})


def with_member(model, **changes):
    (member,) = model.ensemble.members
    return replace(model, ensemble=replace(model.ensemble, members=(replace(member, **changes),)))


def with_curve(model, function):
    """Its answer is `3 * function(dose) + (soil is sand)`."""
    knots = np.linspace(-4, 4, 161)
    soil = model.ensemble.members[0].features[1]
    return with_member(model, features=(Curve(0, knots, function(knots), 0.0), soil))


def hidden(model):
    return model.ensemble.members[0].network.hidden


def test_a_straight_model_needs_no_hidden_layer(straight):
    small, new = straight.compact(), table(handmade.amounts(20, seed=1).samples.values)
    assert hidden(small) == () and small.compaction.is_met and small.compaction.loss < 1e-4
    np.testing.assert_allclose(small.predict(new), straight.predict(new), atol=1e-3)
    assert "no hidden layer" in str(small) and "within the margin of 5%" in str(small)
    assert "50 of the table's rows and 50 made up" in str(small)


def test_a_narrower_margin_takes_a_larger_network_and_the_estimate_holds_on_new_rows(straight):
    full = with_curve(straight, np.abs)
    rows = handmade.amounts(2000, seed=1).samples.values
    loose, tight = (full.compact(margin, data=table(rows)) for margin in ("50%", "1%"))
    assert () < hidden(loose) < hidden(tight)

    new = handmade.amounts(20_000, seed=2).samples.values
    noise = np.random.default_rng(3).normal(0, full.scores["rmse"], (len(new), 1))
    actual = full.ensemble.answers(new) + noise
    for small in loose, tight:
        rmse = np.sqrt(np.mean((small.ensemble.answers(new) - actual) ** 2))
        assert small.scores["rmse"] == pytest.approx(rmse, rel=0.03)
        assert small.scores["rmse"] <= full.scores["rmse"] * (1 + small.compaction.margin)


def test_a_margin_that_is_missed_is_said_to_be(straight, monkeypatch, tmp_path):
    monkeypatch.setattr(compact, "LADDER", compact.LADDER[:3])
    with pytest.warns(MarginMissed, match="No network met the margin of 5%"):
        small = with_curve(straight, lambda dose: np.sin(9 * dose)).compact()
    assert not small.compaction.is_met and small.compaction.loss > 1
    small.export(tmp_path / "model.c")
    for text in str(small), (tmp_path / "model.c").read_text():
        assert "No network met the margin" in text and "within" not in text


def test_a_log_target_stays_a_logarithm(straight):
    small = with_member(straight, is_log=np.ones(1, bool), scale=np.full(1, 0.3)).compact()
    assert hidden(small) == () and small.ensemble.members[0].is_log.all()


def test_probabilities_are_learnt_with_their_calibration():
    model = FittedModel.of(handmade.classes(3), {})
    weights = np.random.default_rng(0).normal(0, 2, (1, 9)).repeat(handmade.FOLDS, axis=0)
    softmax = {"offset": np.zeros(3), "scale": np.ones(3), "is_log": np.zeros(3, bool)}
    model = with_member(
        model, network=Network((2, 3), "tanh", "softmax"), weights=weights, **softmax
    )
    full = replace(
        model, ensemble=replace(model.ensemble, low=np.zeros(3), high=np.ones(3), power=0.6)
    )
    small, values = full.compact(), full.rows.values
    assert hidden(small) == () and list(small.scores) == ["log_loss"]
    np.testing.assert_allclose(
        small.ensemble.answers(values), full.ensemble.answers(values), atol=0.01
    )


def test_without_rows_it_says_what_it_used(straight):
    small = straight.as_saved().compact()
    assert small.compaction.real_rows == 0 and small.compaction.is_met
    assert "made-up rows. The table was not at hand" in str(small)


def test_it_is_the_same_on_any_number_of_threads(straight):
    full = with_curve(straight, np.tanh)
    one, two = (full.compact(threads=n).ensemble.members[0].weights for n in (1, 2))
    assert np.array_equal(one, two)


def test_it_is_saved_with_nothing_that_is_the_full_models(straight, tmp_path):
    small, rows = straight.compact(), table(straight.rows.values)
    small.save(tmp_path / "small.h5")
    for again in fastnn.open(tmp_path / "small.h5"), pickle.loads(pickle.dumps(small)):
        assert again.predict(rows).equals(small.predict(rows)) and str(again) == str(small)
        assert list(again.scores) == ["rmse"] and again.stored_explanation is again.rows is None
    with pytest.raises(InputError, match="a compact model has no intervals"):
        small.predict(rows, interval=0.9)
    with pytest.raises(InputError, match="a compact model has no report"):
        fastnn.report(small, tmp_path / "small.html")
    with pytest.raises(InputError, match="a compact model has no figures"):
        fastnn.plot(small)
    with pytest.raises(InputError, match="compact already"):
        small.compact()


def test_no_judge_is_trained_on_or_shapes_a_training_row():
    values = np.arange(40.0)[:, None]
    rows = compact.Rows.of_table(values, [Input("day", is_date=True)])
    assert rows.real_judges == len(np.unique(rows.judging)) == 10
    assert not np.isin(rows.judging, [*rows.training, *rows.choosing]).any()
    with pytest.raises(InputError, match="at least 4 rows, and the table has 3"):
        compact.Rows.of_table(values[:3], [Input("x")])


def test_made_up_rows_keep_to_categories_steps_and_gaps():
    random = np.random.default_rng(0)
    inputs = Input("smooth"), Input("steps"), Input("kind", tuple("abcdefghijklmnop"))
    real = np.column_stack([random.random(200), *random.integers((2, 16), size=(200, 2)).T])
    real[:40, 0] = np.nan
    mixed = made_up.filled_up(real, 4200, inputs, random)[200:]
    for rows in mixed, made_up.from_profiles(list(map(Profile.of, inputs, real.T)), 4000, random):
        assert np.isnan(rows[:, 0]).mean() == pytest.approx(0.2, abs=0.03)
        assert len(np.unique(rows[:, 0])) > 2000
        assert set(rows[:, 1]) == {0, 1} and set(rows[:, 2]) == set(range(16))


def test_made_up_rows_keep_inputs_together_that_go_together():
    random = np.random.default_rng(0)
    real = random.normal(size=(50, 1)) * [1, -3]
    rows = made_up.filled_up(real, 500, [Input("a"), Input("b")], random)
    assert len(np.unique(rows[:, 0])) > 400
    np.testing.assert_allclose(rows[:, 1], -3 * rows[:, 0], atol=1e-12)


def test_the_worst_target_decides_and_an_exact_one_loses_nothing():
    full, errors = np.zeros((5, 3)), np.array([4.0, 10, 0])
    after = errors_after(errors, full, full + np.array([3, 3, 0]), is_classes=False)
    np.testing.assert_allclose(after, [5, np.sqrt(109), 0])
    assert loss_of_accuracy(errors, after) == pytest.approx(0.25)


@pytest.mark.parametrize(("given", "share"), [("5%", 0.05), (0.1, 0.1), (True, 0.05)])
def test_a_margin_is_a_percentage_or_a_share(given, share):
    assert margin_of(given) == share


@pytest.mark.parametrize("given", [5, "0", "-1%", "nan", "100%", "lab.csv", None, False])
def test_any_other_margin_is_refused(given):
    with pytest.raises(InputError, match=r"such as 5% or 0\.05"):
        margin_of(given)
