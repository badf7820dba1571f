import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import fastnn
from fastnn.analysis import outcomes
from fastnn.analysis.document import percent
from fastnn.analysis.statistics import epoch_statistics
from fastnn.data import Part
from fastnn.engine.batch import PASS_NAMES
from tests.analysis import support
from tests.analysis.support import invoke
from tests.store.support import PLUGIN, cut_short


def check_against_the_trials(sweep):
    summary = fastnn.summarize(sweep)
    for config, trials in sweep.table().groupby("config"):
        won = trials.status == "converged"
        expected = epoch_statistics(trials.epochs, won)
        expected["capped"] = (trials.status == "capped").sum()
        expected["passes_per_trial"] = trials[list(PASS_NAMES)].sum(axis=1).mean()
        if won.any():
            expected["mean"] = trials.epochs_to_goal.mean()
            expected["passes_per_success"] = expected["passes_per_trial"] / won.mean()
        found = {name: summary[name][config] for name in expected}
        assert found == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("make", [support.xor, support.grid])
def test_columns_are_the_statistics_of_each_configuration(make):
    assert 0 < fastnn.summarize(make())["capped"].sum() < make().done.sum()
    check_against_the_trials(make())


@pytest.mark.parametrize("make", [support.xor, support.grid])
def test_reading_in_small_pieces_changes_nothing(make, monkeypatch):
    whole = list(fastnn.summarize(make()).rows())
    monkeypatch.setattr(outcomes, "_PIECE", 20)
    assert list(fastnn.summarize(make()).rows()) == whole


@pytest.mark.parametrize("values", [3, 150])
def test_an_unfinished_sweep_says_so_and_counts_no_pending_trial(tmp_path, values):
    cut_short(tmp_path / "x.h5", 2, rule=f"bp:eta=1..3/{values}log", trials=30, max_epochs=100)
    sweep = fastnn.open(tmp_path / "x.h5")
    summary, done = fastnn.summarize(sweep), sweep.done.sum()
    assert 0 < done < 30 * values
    assert f"Unfinished: {done} of {30 * values:,} trials" in str(summary)
    assert list(summary["trials"]) == list(30 - summary["pending"]) == list(sweep.done)
    assert list(summary.rows())[-1]["success_rate"] is None
    check_against_the_trials(sweep)


def test_tables_show_shapes_and_defaults():
    text = str(support.xor().summary())
    assert "2-4-1" in text
    assert all(spec in text for spec in support.xor().configs["rule_spec"])


def test_a_large_grid_shows_its_best():
    summary = support.grid().summary()
    assert "The best 20 of 110 configurations by passes per success" in str(summary)
    best = next(fastnn.summarize(support.grid(), top=3).rows())
    assert best["passes_per_success"] == summary["passes_per_success"].min()


def test_formats(tmp_path):
    path = tmp_path / "x.h5"
    sweep = fastnn.sweep("xor", rule="bp:eta=1e-6,2", trials=9, max_epochs=300, output=path)
    text = invoke("summary", path, "--format", "json").stdout
    none, some = json.loads(text, parse_constant=pytest.fail)
    assert (none["label"], none["trials"], none["converged"]) == ("bp:eta=1e-06", 9, 0)
    assert [none[name] for name in ("min", "max", "mean", "variance", "median")] == [None] * 5
    assert some["variance"] == pytest.approx(np.nanvar(sweep.values("epochs_to_goal", 1)))
    frame = pd.read_csv(io.StringIO(invoke("summary", path, "--format", "csv").stdout))
    assert list(frame.columns) == list(some)
    assert list(frame["median"]) == [np.inf, some["median"]]
    assert invoke("summary", path, "--format", "toml").stdout == sweep.to_toml()
    assert invoke("summary", path).stdout == f"{sweep}\n"


def test_a_formula_stays_text_in_csv(tmp_path):
    (tmp_path / "plain.py").write_text(PLUGIN)
    sweep = fastnn.sweep("xor", plugin=tmp_path / "plain.py", rule="plain", trials=2, max_epochs=2)
    sweep.summary().write_csv(stream := io.StringIO())
    assert ",'=1+1," in stream.getvalue()


def test_a_summary_loads_no_heavy_library(tmp_path):
    x = np.random.default_rng(0).normal(size=(40, 2))
    fastnn.sweep(x, x[:, :1] ** 2, trials=2, max_epochs=5, goal="mse=0.1", output=tmp_path / "x.h5")
    heavy = {"scipy", "pandas", "matplotlib", "jinja2", "numba"}
    code = f"import fastnn, sys; str(fastnn.open('x.h5')); print({heavy} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout == "set()\n", run.stderr


@pytest.mark.parametrize("targets", [(support.AWKWARD,), (support.AWKWARD, "size")])
def test_a_fit_is_scored_in_the_users_units(targets):
    sweep, frame = support.fit(*targets), support.table()
    fit = sweep.summary().fit
    errors = sweep.values("validation_sse")
    assert fit.winner == np.unravel_index(errors.argmin(), errors.shape)
    predicted = np.asarray(fastnn.predict(sweep, frame)).reshape(80, -1)
    y, train = frame[list(targets)].to_numpy(), sweep.dataset.part == Part.TRAIN
    design = np.column_stack([np.ones(80), frame.a, frame.b])
    linear = design @ np.linalg.lstsq(design[train], y[train])[0]
    for part in Part:
        rows = sweep.dataset.part == part
        for scores, answers in (fit.scores, predicted), (fit.baseline, linear):
            mse = ((y - answers)[rows] ** 2).mean(axis=0)
            assert scores[part]["rmse"] == pytest.approx(np.sqrt(mse))
            assert scores[part]["r2"] == pytest.approx(1 - mse / y[rows].var(axis=0))


def test_a_fit_leads_with_its_error_and_never_counts_converged_trials():
    sweep = support.fit()
    summary = sweep.summary()
    assert str(summary).startswith(f"{support.AWKWARD}: test RMSE ")
    assert "converged" not in str(summary)
    assert "<script>" not in summary._repr_html_()
    assert "&lt;script&gt;&amp;" in summary._repr_html_()
    scale, rows = sweep.dataset.target_scaling.scale[0], sweep.dataset.count(Part.TEST)
    rmse = scale * np.sqrt(sweep.values("test_sse") / rows)
    assert summary["median_test_rmse"] == pytest.approx(np.median(rmse, axis=1))
    assert summary["test_rmse"] == pytest.approx(rmse[[0, 1], summary["best_trial"]])


def test_a_classifier_leads_with_its_accuracy():
    sweep, frame = support.fit("kind"), support.table()
    right = np.ravel(fastnn.predict(sweep, frame)) == frame.kind
    accuracy = percent(right[sweep.dataset.part == Part.TEST].mean())
    assert str(sweep).startswith(f"kind: test accuracy {accuracy}, log loss ")


def test_a_fit_whose_trials_all_diverge_names_no_winner():
    summary = support.diverging().summary()
    assert str(summary).startswith("Every trial diverged.")
    assert list(summary["best_trial"]) == [-1, -1]


def test_a_diverged_trial_is_a_failure_even_if_it_kept_its_early_weights():
    settings = {"inputs": ["a", "b"], "scale_targets": "none", "trials": 3, "patience": 0}
    sweep = fastnn.sweep(support.table(), target="size", rule="bp:eta=1e-4,100", **settings)
    summary = sweep.summary()
    assert list(summary["diverged"]) == [0, 3]
    assert list(np.isinf(summary["median_test_rmse"])) == [False, True]
    assert summary["best_trial"][1] == -1


def test_a_near_miss_does_not_print_as_all_or_none():
    assert [percent(s) for s in (0, 1e-5, 0.99998, 1)] == ["0.0%", "0.001%", "99.998%", "100.0%"]
