"""The arithmetic of `python -m bench.fitting`. No peer and no real table is needed."""

import numpy as np
import pandas as pd
import pytest

from bench.fitting import contenders, report, results, robustness, running, tables
from bench.fitting.catalogue import CLASSIFICATION, FILES, RDATASETS, REGRESSION, UCI, Table
from bench.fitting.contenders import CONTENDERS, PEERS, Contender
from bench.fitting.figures import collect, mean_ranks, pooled
from bench.fitting.nnbenchmark import outcome
from bench.fitting.peers import inputs
from bench.fitting.scoring import Answers, score
from bench.fitting.synthetic import friedman
from bench.fitting.tables import Split
from bench.fitting.targets import checks


def test_the_halves_share_out_every_table_and_each_task():
    tune, reported = tables.deal().values()
    assert sorted(t.name for t in tune + reported) == sorted({t.name for t in FILES + RDATASETS})
    assert set(UCI) <= set(tune)
    for task in (REGRESSION, CLASSIFICATION):
        assert abs(sum(t.task == task for t in tune) - sum(t.task == task for t in reported)) <= 2


def test_every_fold_has_its_share_of_a_rare_class():
    target = pd.Series(["common"] * 45 + ["rare"] * 5)
    counts = pd.crosstab(tables.folds(target, CLASSIFICATION), target)
    assert counts.to_numpy().tolist() == [[9, 1]] * 5


def test_gaps_are_filled_from_the_training_rows_alone():
    train = pd.DataFrame({"x": [1, np.nan, 3], "kind": ["a", None, "b"], "y": 0.0})
    test = pd.DataFrame({"x": [np.nan, 100], "kind": ["a", None], "y": 0.0})
    _, filled = inputs(Split(train, test, "y", REGRESSION), fill=True)
    assert filled.to_dict("list") == {
        "x": [2, 100],
        "kind": ["a", "(missing)"],
        "x missing": [1, 0],
    }


def test_amounts_are_scored_by_rmse_and_coverage():
    test = pd.DataFrame({"y": [0.0, 0.0]})
    answers = Answers([1.0, 7.0], bounds=([-1, 6], [2, 8]))
    assert score(answers, Split(test, test, "y", REGRESSION)) == {"error": 5, "coverage": 0.5}


def test_classes_are_matched_by_name():
    test = pd.DataFrame({"y": ["a", "b"]})
    answers = Answers(pd.DataFrame({"b": [0.2, 0.4], "a": [0.8, 0.6]}))
    scores = score(answers, Split(test, test, "y", CLASSIFICATION))
    assert scores == pytest.approx({"error": -np.log(0.8 * 0.4) / 2, "accuracy": 0.5})


def test_splits_are_pooled_by_their_rows():
    fits = [{"error": 1, "test_rows": 5, "seconds": 1}, {"error": 3, "test_rows": 3, "seconds": 3}]
    assert pooled(fits, REGRESSION) == {"error": 2, "test_rows": 8, "seconds": 2}
    assert pooled(fits, CLASSIFICATION)["error"] == 1.75


def test_a_failure_ranks_last_and_an_unfinished_table_is_left_out():
    errors = pd.DataFrame({"fit": [1, np.inf, np.nan], "mlp": [1, 2, 1]})
    assert mean_ranks(errors).to_dict() == {"mlp": 1.25, "fit": 1.75}


def test_the_targets_are_judged_on_the_measured_figures():
    listed = [Table(name, 2000, "y", REGRESSION) for name in ("one", "two")]
    peer = {"error": 1.0, "seconds": 10.0, "test_rows": 400}
    fits = {(table.name, name): {0: peer} for table in listed for name in PEERS}
    for name, error in (("one", 0.5), ("two", 1.05)):
        own = {"error": error, "quoted": 0.9 * error, "coverage": 0.9, "seconds": 4.0}
        fits[name, "fit"] = {0: peer | own}
    found = checks(collect(listed, CONTENDERS, fits))
    assert [check.target for check in found if check.is_met] == [
        "Never more than 10% above the best peer",
        "At most half of RealMLP's processor time",
        "90% intervals cover 88 to 93%",
    ]
    assert "1 of 2 above that; worst: two +5.0% | **missed**" in report.markdown(listed, fits)


def test_a_run_repeats_only_what_failed_or_was_forgotten(tmp_path, monkeypatch):
    def broken(split):
        raise ValueError("no answer")

    monkeypatch.setattr(running, "splits", lambda table, folder: [friedman(10)])
    monkeypatch.setattr(contenders, "warm_up", lambda name, task: None)
    monkeypatch.setitem(CONTENDERS, "fit", Contender("", lambda split: Answers(split.test["y"])))
    monkeypatch.setitem(CONTENDERS, "mlp", Contender("", broken))
    path, listed = tmp_path / "results.jsonl", [Table("one", 2000, "y", REGRESSION)]

    def run():
        return [record["contender"] for record in running.run(listed, ["fit", "mlp"], None, path)]

    assert run() == ["fit", "mlp"]
    assert run() == ["mlp"]
    assert "mlp: ValueError: no answer" in report.markdown(listed, results.read(path))
    results.forget(path, ["one"], ["fit"])
    assert run() == ["fit", "mlp"]


def test_a_log_scale_answer_is_scored_in_the_clean_units():
    clean = friedman(50)
    perfect = robustness.log_scale_target(clean).test["y"].to_numpy()
    assert np.allclose(robustness.unstretched(perfect, clean.train["y"]), clean.test["y"])


def test_a_published_error_is_compared_at_its_own_precision():
    outcomes = [outcome(error, 0.0906) for error in (0.0905, 0.09064, 0.09066)]
    assert outcomes == ["beaten", "matched", "**missed**"]
