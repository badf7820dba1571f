"""Sweeps with folds, and the score of the best trials' mean."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastnn
from fastnn.data import Part
from fastnn.errors import InputError
from tests.data.support import walks_at_sites
from tests.store.support import everything

QUICK = {"target": "y", "rule": "scg", "hidden": [2, 3], "trials": 4, "max_epochs": 30, "record": 1}


def table(rows=60):
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, rows))
    kind = ["rare", *random.choice(["p", "q"], rows - 1)]
    return pd.DataFrame({"a": a, "b": b, "kind": kind, "y": 50 + 9 * np.tanh(a + b) + noise})


def classes():
    return table().assign(y=lambda t: np.where(t["y"] > 52, "high", "low"))


def root_mean_square(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.fixture(scope="module")
def folded(tmp_path_factory):
    return fastnn.sweep(table(), folds=3, output=tmp_path_factory.mktemp("cv") / "cv.h5", **QUICK)


def test_every_row_is_tested_once(folded):
    parts = folded.dataset.fold_parts
    assert (parts == Part.TEST).sum(axis=0).tolist() == [1] * 60
    assert [np.bincount(part).tolist() for part in parts] == [[34, 6, 20]] * 3
    assert folded.configs["fold"].tolist() == [0, 0, 1, 1, 2, 2]
    assert folded.configs["label"][3] == "scg hidden=3 fold=1"


def test_groups_stay_whole_in_every_part_of_every_fold():
    rows = table().assign(batch=np.arange(60) % 20)
    parts = fastnn.sweep(rows, folds=4, split_by="batch", **QUICK).dataset.fold_parts
    assert pd.DataFrame(parts.T).groupby(rows["batch"]).nunique().max(axis=None) == 1


def test_in_time_a_fold_knows_only_earlier_rows():
    rows = walks_at_sites(1, 200).drop(columns="site")
    sweep = fastnn.sweep(rows, folds=3, **QUICK)
    for fold, part in enumerate(sweep.dataset.fold_parts):
        end = 50 * (fold + 2)
        assert (np.diff(part[:end]) >= 0).all() and (part[end:] == -1).all()
        assert np.flatnonzero(part == Part.TEST).tolist() == list(range(end - 50, end))
    assert sweep.dataset.target_scaling.offset == pytest.approx(rows["y"][:50].mean())
    assert "the first 50 are never tested" in str(sweep)


def test_a_folds_test_rows_have_no_say_in_its_trials():
    options = QUICK | {"folds": 3, "scale_targets": "none", "split_order": "time"}
    changed = table()
    changed.loc[45:, "y"] = 0
    first, second = (fastnn.sweep(rows, **options) for rows in (table(), changed))
    assert_array_equal(first.final_weights(5), second.final_weights(5))
    assert (first.values("test_sse", 5) != second.values("test_sse", 5)).all()


def answers_of_own_fold(sweep, rows, count):
    """Each row's mean answer from `predict`, over the best trials of the fold that tests it."""
    trials, answers = sweep.table().sort_values("validation_sse"), np.empty(len(rows))
    for fold, part in enumerate(sweep.dataset.fold_parts):
        best = trials[trials["fold"] == fold][:count]
        each = [
            fastnn.predict(sweep, rows, config=config, trial=trial)["y"]
            for config, trial in zip(best["config"], best["trial"], strict=True)
        ]
        answers[part == Part.TEST] = np.mean(each, axis=0)[part == Part.TEST]
    return answers


@pytest.mark.parametrize("count", [1, 3])
def test_the_score_is_that_of_predicts_answers_for_unseen_rows(folded, count):
    summary = fastnn.summarize(folded, best=count)
    error = root_mean_square(answers_of_own_fold(folded, table(), count) - table()["y"])
    assert_allclose(summary["ensemble_test_rmse"], error)
    assert f"mean of each fold's best {count} trial" in str(summary)
    if count == 1:
        assert str(summary).startswith(f"y: cross-validated RMSE {error:.4g}")


def test_a_configurations_folds_are_pooled(folded):
    summary = folded.summary()
    for setting in (0, 1):
        pooled = root_mean_square(summary["test_rmse"][setting::2])
        assert_allclose(summary["cv_test_rmse"][setting::2], pooled)
    best = int(summary["cv_validation_rmse"][:2].argmin())
    top = fastnn.summarize(folded, top=1).rows()
    assert [row["config"] for row in top] == [best, best + 2, best + 4]


def test_predict_averages_the_best_of_every_fold(folded):
    winners = [fold.winner for fold in folded.summary().fit.folds]
    each = [fastnn.predict(folded, table(), config=c, trial=t)["y"] for c, t in winners]
    assert_allclose(fastnn.predict(folded, table())["y"], np.mean(each, axis=0))
    assert [group.config for group in fastnn.model(folded, config=1).groups] == [1, 3, 5]
    assert len(fastnn.model(folded, best=2)) == 6


def test_without_folds_the_ensemble_is_scored_as_predict_answers():
    sweep = fastnn.sweep(table(), **QUICK)
    errors = fastnn.predict(sweep, table(), best=5)["y"] - table()["y"]
    summary = fastnn.summarize(sweep, best=5)
    for part in Part:
        expected = root_mean_square(errors[sweep.dataset.part == part])
        assert_allclose(summary[f"ensemble_{part.name.lower()}_rmse"], expected)
    with pytest.raises(InputError, match="only 8 trials"):
        fastnn.summarize(sweep, best=9)


def test_an_ensemble_of_classifiers_is_scored_as_predict_answers():
    sweep = fastnn.sweep(classes(), **QUICK)
    right = fastnn.predict(sweep, classes(), best=3)["y"] == classes()["y"]
    found = fastnn.summarize(sweep, best=3)["ensemble_test_accuracy"]
    assert_allclose(found, right[sweep.dataset.part == Part.TEST].mean())


def test_classes_are_cross_validated_and_reported(tmp_path):
    sweep = fastnn.sweep(classes(), folds=3, **QUICK)
    summary = sweep.summary()
    each = [fold.scores[Part.TEST]["accuracy"] for fold in summary.fit.folds]
    assert_allclose(summary.fit.scores[Part.TEST]["accuracy"], np.mean(each))
    assert np.mean(each) > 0.8 and json.dumps(list(summary.rows()), allow_nan=False)
    fastnn.report(sweep, tmp_path / "cv.html")
    assert "cross-validated accuracy" in (tmp_path / "cv.html").read_text()


def test_every_fold_replays_and_inspects_on_its_own_rows(folded):
    for config in (0, 5):
        (walk,) = fastnn.inspect(folded, 3, config).walks
        assert len(walk.objective.x) == 34
        assert_allclose(walk.loss, walk.sse)
    with pytest.raises(InputError, match="different folds"):
        fastnn.compare(folded, 0, 2)


def test_it_resumes_and_extends_to_the_same_results(folded, tmp_path):
    settings = QUICK | {"folds": 3, "output": tmp_path / "cv.h5", "resume": True}
    fastnn.sweep(table(), **settings | {"trials": 2})
    assert everything(fastnn.sweep(table(), **settings)) == everything(folded)
    with pytest.raises(InputError, match="folds was 3 and is now 4"):
        fastnn.sweep(table(), **settings | {"folds": 4})
    with pytest.raises(InputError, match="split differs"):
        fastnn.sweep(table(), split_seed=1, **settings)


def test_the_file_holds_the_folds(folded):
    with h5py.File(folded.path) as file:
        assert_array_equal(file["data/fold_part"], folded.dataset.fold_parts)
        assert_array_equal(file["fold"], folded.configs["fold"])
    assert "folds = 3" in folded.to_toml()


def test_an_unfinished_sweep_pools_the_folds_that_it_has(folded):
    sweep = fastnn.open(folded.path)
    sweep.done = np.array([4, 4, 1, 0, 0, 0])
    summary = sweep.summary()
    assert summary.fit.pooled.data.count(Part.TEST) == 40 and "Unfinished" in str(summary)
    assert np.isnan(summary["cv_test_rmse"]).all()


def test_the_split_shares_out_the_other_rows():
    parts = fastnn.sweep(table(), folds=2, split="none", **QUICK).dataset.fold_parts
    assert [np.bincount(part).tolist() for part in parts] == [[30, 0, 30]] * 2


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"folds": 1}, "from 2 to"),
        ({"folds": 3, "split": "70/15/15"}, "gives the test rows"),
        ({"folds": 3, "test": table(20)}, "leave out test"),
    ],
)
def test_what_clashes_with_folds_is_refused(options, fault):
    with pytest.raises(InputError, match=fault):
        fastnn.sweep(table(), **QUICK | options)


def test_a_tuning_takes_no_folds():
    with pytest.raises(InputError, match="folds is for"):
        fastnn.tune("iris", folds=3)
