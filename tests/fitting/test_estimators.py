"""`fastnn.sklearn` keeps scikit-learn's contract, and takes tables as they are."""

import pickle

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastnn.sklearn import Classifier, Regressor
from tests.fitting.tables import QUICK, amounts_model, graded, runs

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "A table with repeated rows is dealt into other folds than one with weights, as in any "
        "estimator that cross-validates."
    )
}


@parametrize_with_checks(
    [Regressor(folds=2, **QUICK), Classifier(folds=2, **QUICK)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def parted(frame):
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def test_a_regressor_is_the_model_that_fit_makes():
    x, y = parted(runs())
    estimator = pickle.loads(pickle.dumps(Regressor(**QUICK).fit(x, y)))
    answers = np.column_stack([estimator.predict(x), *estimator.predict_interval(x, 0.8)])
    assert np.array_equal(answers, amounts_model().predict(x, interval=0.8))
    assert estimator.model_.predict(x).equals(amounts_model().predict(x))


def test_text_and_gaps_pass_through_a_pipeline_and_cross_validation():
    scale = make_column_transformer((StandardScaler(), ["heat"]), remainder="passthrough")
    pipeline = make_pipeline(scale, Regressor(**QUICK))
    assert cross_val_score(pipeline, *parted(runs()), cv=2, error_score="raise").min() > 0.8


def test_a_search_sets_the_options():
    search = GridSearchCV(Classifier(**QUICK), {"folds": [3]}, cv=2, scoring="neg_log_loss")
    assert search.fit(*parted(graded())).best_estimator_.model_.basis.folds == 3
    assert search.best_score_ > -np.log(3)


def test_the_command_lines_questions_are_not_asked():
    x, y = parted(runs(60))
    x = x.assign(id=range(60), name=[f"run {n}" for n in range(60)], y1=["a", "A", "3"] * 20)
    stars = pd.qcut(y, 4, labels=False).to_numpy()
    model = Regressor(**QUICK).fit(x, stars).model_
    assert model.task == "regression" and [column.name for column in model.inputs] == list(x)


def test_amounts_stay_amounts_however_they_are_typed():
    x, y = parted(runs(60))
    x = x.assign(heat=["n/a", *x["heat"][1:]], wait=pd.to_timedelta(x["idle"], "h"))
    inputs = Regressor(**QUICK).fit(x, y).model_.inputs
    assert [column.name for column in inputs if column.categories] == ["metal"]


def test_any_label_is_a_class_and_one_without_weight_has_no_chance():
    x, y = parted(graded(("NA", "", "na ")))
    estimator = Classifier(**QUICK).fit(x, y, sample_weight=y != "NA")
    assert list(estimator.classes_) == ["", "NA", "na "]
    assert not estimator.predict_proba(x)[:, 1].any()
    assert estimator.score(x[y != "NA"], y[y != "NA"]) > 0.8


def test_groups_stay_in_one_fold_and_positions_name_categories():
    x, y = np.random.default_rng(0).integers(5, size=(60, 2)), np.arange(60) * 7 % 11 / 2
    groups = np.arange(60) // 4
    model = Regressor(categorical=[1], **QUICK).fit(x, y, groups=groups).model_
    assert (pd.Series(model.held_out.folds).groupby(groups).nunique() == 1).all()
    assert [len(column.categories) for column in model.inputs] == [0, 5]
