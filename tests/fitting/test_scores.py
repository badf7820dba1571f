"""A model's scores are scikit-learn's, and their intervals hold what they claim."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from fastnn.data import Column, Folds
from fastnn.fitting.model import FittedModel
from fastnn.fitting.scores import score
from tests.fitting import handmade

WEIGHTS = [None, np.random.default_rng(5).uniform(0.1, 3, 300)]
PREDICTORS = {"": "held_out", "linear_": "linear", "constant_": "constant"}


@pytest.mark.parametrize("weights", WEIGHTS, ids=["even", "weighted"])
def test_amounts_are_scored_as_scikit_learn_does(weights):
    outcome = handmade.amounts(300, weights=weights)
    scores = score(outcome)
    measures = {
        "rmse": metrics.root_mean_squared_error,
        "r2": metrics.r2_score,
        "mae": metrics.mean_absolute_error,
    }
    for prefix, table in PREDICTORS.items():
        for name, measure in measures.items():
            wanted = measure(outcome.samples.y, getattr(outcome, table), sample_weight=weights)
            assert scores[prefix + name] == pytest.approx(wanted)
    assert scores["gain"] == pytest.approx(1 - scores["rmse"] / scores["linear_rmse"])
    assert scores["skill"] == pytest.approx(1 - scores["rmse"] / scores["constant_rmse"])


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("weights", WEIGHTS, ids=["even", "weighted"])
def test_classes_are_scored_as_scikit_learn_does(count, weights):
    outcome = handmade.classes(count, weights=weights)
    scores, actual = score(outcome), outcome.samples.y.argmax(axis=1)
    for prefix, table in PREDICTORS.items():
        chances = getattr(outcome, table)
        ranked = chances[:, 1] if count == 2 else chances
        wanted = {
            "log_loss": metrics.log_loss(actual, chances, sample_weight=weights),
            "accuracy": metrics.accuracy_score(actual, chances.argmax(1), sample_weight=weights),
            "auc": metrics.roc_auc_score(actual, ranked, sample_weight=weights, multi_class="ovr"),
        }
        assert {name: scores[prefix + name] for name in wanted} == pytest.approx(wanted)
    predicted = outcome.held_out.argmax(axis=1)
    recall = metrics.recall_score(actual, predicted, average=None, sample_weight=weights)
    assert list(scores.recall.values()) == pytest.approx(recall)
    assert np.array_equal(scores.confusion, metrics.confusion_matrix(actual, predicted))
    assert scores["accuracy_low"] < scores["accuracy"] < scores["accuracy_high"]


def test_calibration_is_scikit_learns_by_quantiles():
    outcome = handmade.classes(2)
    scores = score(outcome)
    y, chances = outcome.samples.y[:, 1], outcome.held_out[:, 1]
    actual, predicted = calibration_curve(y, chances, n_bins=10, strategy="quantile")
    assert scores.calibration["kind"].actual == pytest.approx(actual)
    assert scores.calibration["kind"].predicted == pytest.approx(predicted)
    assert scores["calibration_error"] == pytest.approx(np.abs(actual - predicted).mean())


def test_the_interval_holds_the_true_rmse_about_95_times_in_100():
    found = [score(handmade.amounts(150, seed)) for seed in range(400)]
    assert 0.92 < np.mean([s["rmse_low"] < 0.5 < s["rmse_high"] for s in found]) < 0.98


def test_replicates_in_a_group_do_not_narrow_the_interval():
    once = handmade.amounts(50)
    rows = np.repeat(np.arange(50), 8)
    tables = {name: getattr(once, name)[rows] for name in PREDICTORS.values()}
    repeated = replace(handmade.amounts(400, y=once.samples.y[rows], groups=rows), **tables)
    ungrouped = replace(repeated, samples=replace(repeated.samples, groups=None))
    assert dict(score(repeated)) == pytest.approx(dict(score(once)))
    assert score(ungrouped)["rmse_high"] < score(once)["rmse_high"]


def test_rows_that_were_not_judged_do_not_count():
    outcome = replace(handmade.amounts(), folds=Folds(np.arange(200) // 50, in_time=True))
    outcome.held_out[:50] = np.nan
    scores = score(outcome)
    wanted = metrics.root_mean_squared_error(outcome.samples.y[50:], outcome.held_out[50:])
    assert (scores.rows, scores["rmse"]) == (150, pytest.approx(wanted))


def test_several_targets_are_scored_apart_and_on_average():
    one = handmade.amounts()
    tables = {name: getattr(one, name) * [1, 10] for name in PREDICTORS.values()}
    targets = Column("crop"), Column("straw")
    scores = score(replace(handmade.amounts(y=one.samples.y * [1, 10], targets=targets), **tables))
    assert scores.by_target["straw"]["rmse"] == pytest.approx(10 * score(one)["rmse"])
    assert scores["rmse"] == pytest.approx(5.5 * score(one)["rmse"])


@pytest.mark.filterwarnings("error")
def test_a_constant_target_has_no_r2_and_still_a_summary():
    level = np.full((200, 1), 0.1)
    outcome = replace(handmade.amounts(y=level), held_out=level, linear=level, constant=level)
    model = FittedModel.of(outcome, {})
    assert model.scores["rmse"] == model.scores["rmse_high"] == 0
    assert next(model.summary().rows())["r2"] is None
    assert "no lower than that of guessing" in str(model)


@pytest.mark.parametrize(
    ("own", "linear", "words"),
    [
        ("held_out", "linear", "% below that of a linear model"),
        ("held_out", "held_out", "about that of a linear model"),
        ("linear", "held_out", "% above that of a linear model"),
        ("constant", "linear", "no lower than that of guessing the average"),
    ],
)
def test_the_summary_says_how_the_baselines_compare(own, linear, words):
    outcome = handmade.amounts()
    outcome = replace(outcome, held_out=getattr(outcome, own), linear=getattr(outcome, linear))
    assert words in str(FittedModel.of(outcome, {}))


def test_a_lead_that_rests_on_one_row_is_called_chance():
    outcome = handmade.amounts(30)
    outcome.constant[:] = outcome.held_out
    outcome.constant[0] += 3
    assert "guessing the average, which could be chance" in str(FittedModel.of(outcome, {}))
