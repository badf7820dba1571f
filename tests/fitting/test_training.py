"""A fit learns what is there, survives what is wrong, and does not flatter itself."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fastnn.data import DataOptions, deal_folds, read_samples
from fastnn.engine import Execution, run_work
from fastnn.errors import InputError
from fastnn.fitting import ridge
from fastnn.fitting.blending import Judge
from fastnn.fitting.encodings import encoded
from fastnn.fitting.features import encode
from fastnn.fitting.options import FitOptions
from fastnn.fitting.training import fold_count, planned_trials, train


def table(rows, seed=0, noise=0.2):
    """The frame, and its target without the noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(-2, 2, (rows, 3)), columns=list("abc"))
    truth = (5 + np.sin(2 * frame.a) + 0.5 * frame.a * frame.b).to_numpy()
    return frame.assign(y=truth + noise * random.normal(size=rows)), truth


NEW, TRUTH = table(2000, seed=1)
NEW_VALUES = NEW[list("abc")].to_numpy()


def fitted(frame, threads=1, data=None, weight=None, **settings):
    reading, options = DataOptions(target="y", **data or {}), FitOptions(**settings)
    samples, counts = read_samples(frame, reading, weight), []
    folds = deal_folds(samples, reading, fold_count(samples, options))

    def run(works):
        counts.extend(map(len, works))
        rows = (row for block in run_work(works, Execution(threads)) for row in block.weights)
        return [np.array([next(rows) for _ in range(len(work))]) for work in works]

    outcome = train(samples, folds, options, run)
    assert sum(counts) == planned_trials(samples, folds, options)
    return outcome


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


def miss(outcome):
    return rmse(outcome.ensemble.answers(NEW_VALUES)[:, 0] - TRUTH)


@pytest.fixture(scope="module")
def clean():
    return fitted(table(400)[0])


def test_it_finds_the_function_and_quotes_the_error_on_new_rows(clean):
    on_new = rmse(clean.ensemble.answers(NEW_VALUES)[:, 0] - NEW.y)
    assert miss(clean) < 0.08 and not clean.notes
    assert rmse(clean.held_out - clean.samples.y) == pytest.approx(on_new, rel=0.1)
    assert rmse(clean.constant - clean.samples.y) == pytest.approx(NEW.y.std(), rel=0.1)


def test_threads_change_nothing(clean):
    assert fitted(table(400)[0], threads=3).held_out.tobytes() == clean.held_out.tobytes()


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_scores_no_better_than_a_constant(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(150, 9)), columns=list("abcdefghy"))
    outcome = fitted(frame.assign(code=random.choice([f"k{n}" for n in range(50)], 150)))
    ratio = rmse(outcome.held_out - outcome.samples.y) / rmse(outcome.constant - outcome.samples.y)
    assert 0.96 < ratio < 1.1


@pytest.mark.parametrize("spoil", [lambda y: y * 10, lambda y: y - 1e6, lambda y: y + 30])
def test_a_twentieth_of_wild_targets_do_no_harm(clean, spoil):
    frame = table(400)[0]
    frame.loc[::20, "y"] = spoil(frame.y[::20])
    outcome = fitted(frame)
    assert miss(outcome) < 1.4 * miss(clean) and "20 of the 400 rows" in outcome.notes[0]
    assert not fitted(frame, effort="quick", wild_targets="keep").notes


def test_a_few_cells_of_minus_9999_count_as_gaps(clean):
    frame = table(400)[0]
    frame.loc[:3, "a"] = frame.loc[9:11, "b"] = -9999
    outcome = fitted(frame)
    gap, code = outcome.ensemble.answers(np.array([[np.nan, 1, 0], [-9999, 1, 0]]))
    assert miss(outcome) < 1.4 * miss(clean) and gap == pytest.approx(code)


def test_skewed_inputs_and_a_log_scale_target_are_learnt(clean):
    frame = table(400)[0]
    outcome = fitted(np.exp(3 * frame))
    answers = outcome.ensemble.answers(np.exp(3 * NEW_VALUES))[:, 0]
    assert answers.min() > 0 and rmse(np.log(answers) / 3 - TRUTH) < 0.25 and not outcome.notes


def test_intervals_cover_and_widen_where_the_data_are_noisy_or_sparse():
    def noisy(rows, seed):
        frame, truth = table(rows, seed)
        return frame.assign(y=truth + (frame.y - truth) * np.where(frame.c > 0, 3, 0.7))

    outcome, new = fitted(noisy(800, 0)), noisy(2000, 1)
    low, high = (end[:, 0] for end in outcome.intervals.bounds(outcome.ensemble, NEW_VALUES, 0.9))
    assert 0.87 < np.mean((low < new.y) & (new.y < high)) < 0.94
    assert (high - low)[new.c > 0.5].mean() > 2 * (high - low)[new.c < -0.5].mean()
    rows = np.array([[1.0, 1, -1], [5, 5, -1]])
    near, far = np.ptp(outcome.intervals.bounds(outcome.ensemble, rows, 0.9), axis=0)
    assert far > 1.5 * near


def test_weights_decide_between_rows_that_disagree():
    frame = table(300)[0].assign(w=[9.0, 1.0] * 150)
    frame.loc[1::2, "y"] += 1
    shift = fitted(frame, weight="w", effort="quick").ensemble.answers(NEW_VALUES)[:, 0] - TRUTH
    assert shift.mean() == pytest.approx(0.1, abs=0.06)


def test_a_noiseless_table_is_fitted_precisely():
    assert miss(fitted(table(400, noise=0)[0])) < 0.005


def test_in_time_each_fold_is_answered_from_earlier_ones_alone():
    frame, in_time = table(200)[0], {"split_order": "time"}
    outcome = fitted(frame, data=in_time, effort="quick")
    assert (outcome.is_judged == (outcome.folds.number > 0)).all()
    later = frame.assign(y=frame.y + 1.0 * (outcome.folds.number >= 3))
    settings = {"hidden": 0, "features": "linear", "decay": 1e-3, "wild_targets": "keep"}
    settings["folds"] = outcome.folds.count
    before, after = (fitted(f, data=in_time, log_target="no", **settings) for f in (frame, later))
    early = (outcome.folds.number > 0) & (outcome.folds.number <= 3)
    np.testing.assert_allclose(before.held_out[early], after.held_out[early], atol=0.02)
    shift = after.ensemble.answers(NEW_VALUES) - before.ensemble.answers(NEW_VALUES)
    assert shift.mean() == pytest.approx(0.4, abs=0.05)  # the shipped networks saw every row


def test_probabilities_are_calibrated():
    frame, truth = table(800)
    chance = 1 / (1 + np.exp(-2 * (truth - 5)))
    outcome = fitted(frame.assign(y=np.random.default_rng(2).random(800) < chance))
    errors = outcome.ensemble.answers(NEW_VALUES)[:, 1] - 1 / (1 + np.exp(-2 * (TRUTH - 5)))
    assert rmse(errors) < 0.09 and abs(errors.mean()) < 0.03


def test_a_portfolio_by_hand_holds_only_what_was_named():
    named = {"hidden": [3, "4x2"], "activation": "softsign", "features": "bins4", "epochs": 9}
    outcome = fitted(table(60)[0], rule=["adam", "lm"], decay=0.01, starts=2, folds=3, **named)
    for member in outcome.ensemble.members:
        assert member.network.sizes in ((12, 3, 1), (12, 4, 2, 1)) and "softsign" in member.label
    assert sum(member.shares.sum() for member in outcome.ensemble.members) == pytest.approx(1)


@pytest.mark.parametrize(
    "wrong",
    [{"effort": "max"}, {"folds": 1}, {"features": "bins1"}, {"decay": -1}, {"hidden": (4, 4)}],
)
def test_a_wrong_option_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        FitOptions(**wrong)


def test_no_rows_features_hold_its_own_folds_targets():
    random = np.random.default_rng(0)
    frame = table(300)[0].assign(code=random.choice([f"k{n}" for n in range(90)], 300))
    samples = read_samples(frame, DataOptions(target="y"))
    folds = deal_folds(samples, DataOptions(), 5)
    own = folds.number == 2
    shuffled = samples.y.copy()
    shuffled[own] = shuffled[own][::-1]
    before, after = (encoded("bins8", samples, folds, y) for y in (samples.y, shuffled))
    np.testing.assert_allclose(before.x[own], after.x[own], atol=1e-12)
    assert not np.allclose(before.x[~own], after.x[~own])
    assert (encode(before.features, samples.values)[:, :-1] == before.x[:, :-1]).all()


def test_a_folds_shares_do_not_depend_on_its_targets():
    random = np.random.default_rng(0)
    y, fold = random.normal(size=(100, 1)), np.arange(100) % 5
    answers = y + random.normal(size=(12, 100, 1))
    judge = Judge(y, np.ones(100), fold, False)
    other = replace(judge, y=np.where((fold == 0)[:, None], answers[3], y))
    before, after = judge.blend(answers)[1], other.blend(answers)[1]
    assert (before == after).all(axis=1).tolist() == (fold == 0).tolist()


@pytest.mark.parametrize("columns", [4, 50])
def test_ridge_solves_its_normal_equations(columns):
    random = np.random.default_rng(0)
    x = random.normal(size=(30, columns))
    y, weights = random.normal(size=(30, 2)), random.random(30)
    design = np.column_stack([np.ones(30), x])
    scaled = design.T * weights / weights.sum()
    expected = np.linalg.solve(scaled @ design + np.diag([0, *[0.3] * columns]), scaled @ y)
    np.testing.assert_allclose(ridge.solve(x, y, weights, np.array([0.3]))[0], expected.T.ravel())


def test_a_category_with_hundreds_of_levels_is_learnt():
    random, (frame, truth) = np.random.default_rng(0), table(3000)
    code, effects = random.integers(200, size=3000), random.normal(size=200)
    outcome = fitted(frame.assign(code=[f"k{n:03}" for n in code], y=frame.y + effects[code]))
    answers = outcome.ensemble.answers(outcome.samples.values)[:, 0]
    assert rmse(answers - truth - effects[code]) < 0.3


def test_a_table_past_the_limits_is_refused():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 2002))).rename(columns=str)
    with pytest.raises(InputError, match="2,001 inputs"):
        fitted(wide.rename(columns={"0": "y"}))


def test_an_offset_in_the_target_does_not_widen_the_intervals():
    frame, settings = table(100)[0], {"effort": "quick", "log_target": "no"}
    outcomes = [fitted(frame.assign(y=frame.y + shift), **settings) for shift in (0, 1e10)]
    near, far = (np.ptp(o.intervals.bounds(o.ensemble, NEW_VALUES, 0.9), axis=0) for o in outcomes)
    assert far.mean() == pytest.approx(near.mean(), rel=0.1)


def test_one_input_is_found_among_hundreds():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(80, 300))).add_prefix("x")
    outcome = fitted(frame.assign(y=frame.x7 + 0.1 * random.normal(size=80)), effort="quick")
    assert rmse(outcome.held_out - outcome.samples.y) < 0.3


@pytest.mark.parametrize("is_chancy", [False, True])
def test_extreme_targets_that_follow_the_inputs_are_not_mistakes(is_chancy):
    frame = table(700)[0]
    corner = (frame.a > 1.2) & ((frame.index % 3 == 0) if is_chancy else (frame.b > 1.2))
    outcome = fitted(frame.assign(y=frame.y + 40 * corner), effort="quick")
    inside, outside = outcome.ensemble.answers(np.array([[1.7, 1.7, 0], [-1.0, 0, 0]]))[:, 0]
    assert not outcome.notes and inside > outside + 8


def test_a_power_law_holds_down_to_its_smallest_values():
    random = np.random.default_rng(0)
    body = np.exp(random.uniform(-5, 9, 60))
    brain = 8 * body**0.75 * np.exp(0.3 * random.normal(size=60))
    outcome = fitted(pd.DataFrame({"body": body, "y": brain}))
    sizes = np.array([[0.02], [1], [1000]])
    np.testing.assert_allclose(outcome.ensemble.answers(sizes), 8 * sizes**0.75, rtol=0.6)


def test_answers_stay_under_a_cap_at_which_targets_pile_up():
    frame = table(200)[0]
    outcome = fitted(frame.assign(y=frame.y.clip(upper=5.5)), effort="quick")
    assert outcome.intervals.bounds(outcome.ensemble, NEW_VALUES, 0.9)[1].max() == 5.5
