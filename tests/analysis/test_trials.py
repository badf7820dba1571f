import json

import numpy as np
import pytest

import fastnn
from fastnn.analysis import inspection
from fastnn.analysis.curves import learning_curves
from fastnn.analysis.outcomes import pick_trial
from fastnn.analysis.settings import swept_settings
from fastnn.errors import InputError
from tests.analysis import support
from tests.analysis.support import invoke
from tests.reference.network import Net
from tests.store.support import cut_short


def test_named_trials():
    sweep = support.xor()
    epochs, sse = sweep.values("epochs_to_goal", 0), sweep.values("train_sse", 0)
    best, median, slowest, worst = (
        pick_trial(sweep, 0, name) for name in ("best", "median", "slowest", "worst")
    )
    assert (epochs[best], epochs[slowest]) == (np.nanmin(epochs), np.nanmax(epochs))
    assert epochs[median] == np.sort(epochs)[31]
    assert np.isnan(epochs[worst])
    assert sse[worst] == sse.max()
    assert (
        pick_trial(support.fit(), 1, "best") == support.fit().values("validation_sse", 1).argmin()
    )


def test_steps_and_cosines_of_an_unrecorded_trial_follow_their_definitions():
    sweep, reference = support.xor(), Net((2, 4, 1), slope=2.5)
    found = fastnn.inspect(sweep, 40)
    rows = sweep.dataset.x, sweep.dataset.y
    for config, walk in enumerate(found.walks):
        assert list(walk.weights[0]) == list(found.walks[0].weights[0])
        assert list(walk.weights[-1]) == list(sweep.final_weights(config, 40))
        assert walk.loss == pytest.approx([reference.loss(w, *rows) for w in walk.weights])
        steps = np.diff(walk.weights, axis=0)
        downhill = np.array([reference.downhill(w, *rows) for w in walk.weights[:-1]])
        lengths = np.linalg.norm(steps, axis=1)
        cosine = (steps * downhill).sum(axis=1) / lengths / np.linalg.norm(downhill, axis=1)
        assert walk.step_length == pytest.approx([np.nan, *lengths], nan_ok=True)
        assert walk.cosine == pytest.approx([np.nan, *cosine], nan_ok=True, abs=1e-7)


def test_a_long_trial_is_thinned_but_its_steps_are_still_single_epochs(monkeypatch):
    whole = inspection.walk_of(support.xor(), 0, 3)
    monkeypatch.setattr(inspection, "_MOST_ROWS", 20)
    thin = inspection.walk_of(support.xor(), 0, 3)
    assert 10 < len(thin.epochs) <= 21
    np.testing.assert_array_equal(thin.step_length, whole.step_length[thin.epochs])
    np.testing.assert_array_equal(thin.cosine, whole.cosine[thin.epochs])


def test_the_plateau_of_xor_is_a_saddle():
    (walk,) = fastnn.inspect(support.xor(), "slowest", "cg").walks
    assert walk.sse[walk.plateau] == pytest.approx(1, abs=0.02)
    assert walk.verdict == "saddle"
    assert walk.spectrum[-1] == pytest.approx(6.3, abs=0.2)


def test_a_trial_at_rest_is_at_a_minimum_and_a_moving_one_on_a_slope():
    settings = {"hidden": 0, "goal": "none", "trials": 1}
    rested = fastnn.sweep("sine", rule="lm", **settings)
    assert fastnn.inspect(rested, 0).walks[0].verdict == "minimum"
    moving = fastnn.sweep("sine", rule="bp", max_epochs=3, **settings)
    assert fastnn.inspect(moving, 0).walks[0].verdict == "slope"


def test_a_section_is_the_search_that_the_trial_made():
    found = fastnn.inspect(support.xor(), 20)
    assert found.searchers == [1]
    walk = found.walks[1]
    for epoch in (1, int(walk.epochs[-2])):
        section = found.section(epoch)
        assert section.step == pytest.approx(walk.step_length[epoch])
        assert section.losses[0] == pytest.approx(walk.sse[epoch - 1])
        assert section.step_loss == pytest.approx(walk.sse[epoch])
        assert section.tried_losses.min() == pytest.approx(walk.sse[epoch])
        on_the_curve = np.interp(section.step, section.distances, section.losses)
        assert on_the_curve == pytest.approx(walk.sse[epoch], rel=0.02)


@pytest.mark.parametrize("recording", [{"record": 10}, {"record": "none"}, {"record_every": 7}])
def test_finished_trials_are_carried_forward(recording):
    sweep = fastnn.sweep("xor", rule="bp", trials=15, max_epochs=300, **recording)
    curves = learning_curves(sweep, trials=15)
    paths = sweep.trajectories(0, range(15), every=1)
    expected = np.array([p.loss[np.minimum(curves.epochs, len(p) - 1)] for p in paths])
    assert np.ptp(curves.lengths) > 20
    np.testing.assert_array_equal(curves.sse, expected)
    np.testing.assert_array_equal(curves.quantile(0.5), np.median(expected, axis=0))


def test_swept_settings_group_what_differs_in_nothing_else():
    rules = ["bp:eta=1,2:momentum=0.5", "bp"]
    sweep = fastnn.sweep("xor", rule=rules, init="uniform:1,2", trials=1, max_epochs=0)
    axes = swept_settings(sweep)
    assert list(axes) == ["eta", "init"]
    assert axes["eta"].series["bp:momentum=0.5 init=uniform:2"] == [3, 4]
    assert axes["init"].series["bp"] == [2, 5]
    assert list(axes["init"].values) == [1, 1, 1, 2, 2, 2]


def test_comparison_counts_pairs_and_failures():
    sweep = support.xor()
    found = fastnn.compare(sweep, "cg", "bp")
    bp, cg = np.nan_to_num(sweep.values("epochs_to_goal")[:2], nan=np.inf)
    assert (found["epochs"].wins, found["epochs"].ties) == (sum(cg < bp), sum(cg == bp))
    assert found["epochs"].advantage_low > 0 > found["passes"].advantage_high
    assert "64 pairs of trials, each from one start" in str(found)
    fits = fastnn.compare(support.fit())
    assert list(fits.measures) == ["validation_sse"]
    assert "different initial weights" in str(fits)


def test_an_unfinished_sweep_compares_the_pairs_that_are_done(tmp_path):
    cut_short(path := tmp_path / "x.h5", 2, rule="bp:eta=1,2,3", trials=30, max_epochs=100)
    found = json.loads(invoke("compare", path, 0, 1, "--format", "json").stdout)
    assert 0 < found["pairs"] == fastnn.open(path).done[1] < 30
    assert sum(found["epochs"][name] for name in ("wins", "losses", "ties")) == found["pairs"]
    assert "no trial of configuration 2 has finished" in invoke("compare", path, 0, 2).stderr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fastnn.inspect(support.xor(), 64), "from 0 to 63"),
        (lambda: fastnn.inspect(support.xor(), "-1"), "from 0 to 63"),
        (lambda: fastnn.inspect(support.xor(), 1.5), "whole number"),
        (lambda: fastnn.inspect(support.xor(), "wurst"), "did you mean 'worst'"),
        (lambda: fastnn.inspect(support.xor(), 0, list(range(9))), "no configuration 3"),
        (lambda: fastnn.inspect(support.xor(), 0).section(500), "ended after"),
        (lambda: fastnn.inspect(support.xor(), 0, "bp").section(1), "no line search"),
        (lambda: fastnn.inspect(support.fit(), 0).surface(), "one network"),
        (lambda: fastnn.inspect(support.diverging(), "slowest"), "no trial .* converged"),
        (lambda: fastnn.compare(support.xor()), "name two of the 3"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(InputError, match=message):
        call()
