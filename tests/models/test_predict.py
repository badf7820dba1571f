import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fastnn
from fastnn.analysis import outcomes
from fastnn.cli import main
from fastnn.data import Part
from tests.models.conftest import graded, lab_table


def chosen(model):
    return [(group.config, trial) for group in model.groups for trial in group.trials]


def predict(*words):
    return CliRunner().invoke(main, ["predict", *map(str, words)])


def test_answers_are_in_the_users_units(lab_file, new_rows):
    answers = fastnn.predict(lab_file, new_rows.drop(columns="yield"))
    assert list(answers) == ["yield"]
    np.testing.assert_allclose(answers["yield"], new_rows["yield"], atol=1)


@pytest.mark.parametrize("config", range(4))
def test_a_named_trial_gives_its_stored_error(lab, config):
    table = lab_table(120, 0)[lab.dataset.part == Part.TEST]
    errors = fastnn.predict(lab, table, config=config, trial=5)["yield"] - table["yield"]
    stored = lab.values("test_sse", config)[5] * lab.dataset.target_scaling.scale[0] ** 2
    assert (errors**2).sum(skipna=False) == pytest.approx(stored, rel=1e-6)


def test_columns_match_by_name_and_the_index_is_kept(lab, new_rows):
    shuffled = new_rows[["hours", "yield", "catalyst", "temperature"]].assign(note="a").iloc[::-1]
    expected = fastnn.predict(lab, new_rows).iloc[::-1]
    pd.testing.assert_frame_equal(fastnn.predict(lab, shuffled), expected)


def test_the_summary_leads_with_the_trial_that_predicts(lab):
    summary = lab.summary()
    assert chosen(fastnn.model(lab)) == [summary.fit.winner]
    for config, trial in enumerate(summary["best_trial"]):
        assert chosen(fastnn.model(lab, config=config)) == [(config, trial)]


def test_the_best_have_the_lowest_validation_errors(lab):
    def lowest(name):
        order = np.argsort(lab.values(name), axis=None)[:12]
        return sorted(divmod(int(place), lab.trials) for place in order)

    assert chosen(fastnn.model(lab, best=12)) == lowest("validation_sse") != lowest("test_sse")
    assert chosen(fastnn.model(lab, config=1)) == [(1, lab.values("validation_sse", 1).argmin())]


def test_the_choice_is_the_same_when_read_in_pieces(lab, monkeypatch):
    whole = chosen(fastnn.model(lab, best=7))
    monkeypatch.setattr(outcomes, "_FEW_CONFIGS", 0)
    monkeypatch.setattr(outcomes, "_PIECE", 3 * lab.trials)
    assert chosen(fastnn.model(lab, best=7)) == whole
    monkeypatch.undo()
    monkeypatch.setattr(outcomes, "_FEW_CONFIGS", 1)
    assert chosen(fastnn.model(lab, best=7)) == whole


def test_the_best_few_are_averaged(lab, new_rows):
    model = fastnn.model(lab, best=20)
    assert len(model.groups) > 1
    each = [fastnn.predict(lab, new_rows, config=c, trial=t)["yield"] for c, t in chosen(model)]
    np.testing.assert_allclose(model.predict(new_rows)["yield"], np.mean(each, axis=0), rtol=1e-13)


def test_without_validation_rows_the_training_error_decides():
    sweep = fastnn.sweep("xor", rule="bp", trials=20)
    assert chosen(fastnn.model(sweep)) == [(0, sweep.values("train_sse", 0).argmin())]
    answers = fastnn.predict(sweep, [[0, 0], [0, 1], [1, 0], [1, 1]])
    assert answers.iloc[:, 0].round().tolist() == [0, 1, 1, 0]


def test_a_diverged_trial_is_never_used():
    rules = ["bp:eta=1e6", "bp:eta=1e-9"]
    sweep = fastnn.sweep(
        lab_table(60, 0), target="yield", rule=rules, trials=4, max_epochs=99, patience=0
    )
    assert (sweep.table().query("config == 0").status == "diverged").all()
    assert [config for config, _ in chosen(fastnn.model(sweep, best=4))] == [1] * 4
    with pytest.raises(fastnn.InputError, match="only 4 trials have finished without diverging"):
        fastnn.model(sweep, best=5)
    with pytest.raises(fastnn.InputError, match="trial 2 diverged"):
        fastnn.model(sweep, config=0, trial=2)
    with pytest.raises(fastnn.FastnnError, match="every trial diverged"):
        fastnn.model(sweep, config=0)


def test_classes_come_back_by_name_with_their_scores():
    table, settings = graded(["low", "mid", "high"])
    answers = fastnn.predict(fastnn.sweep(table, **settings), table, best=3, scores=True)
    assert answers["=grade"].tolist() == table["=grade"].tolist()
    np.testing.assert_allclose(answers.iloc[:, 1:].sum(axis=1), 1)
    assert (answers.iloc[:, 1:].idxmax(axis=1) == "score =grade=" + table["=grade"]).all()


def test_an_unusable_row_is_refused_or_left_empty(new_rows):
    sweep = fastnn.sweep(lab_table(60, 0), target="yield", activation="relu", trials=2)
    expected = fastnn.predict(sweep, new_rows)
    new_rows.loc[3, "hours"] = expected.loc[3, "yield"] = np.nan
    with pytest.raises(fastnn.InputError, match="hours"):
        fastnn.predict(sweep, new_rows)
    pd.testing.assert_frame_equal(fastnn.predict(sweep, new_rows, drop_missing=True), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trial": 1}, "say which with config"),
        ({"trial": 8, "config": 0}, "no trial 8"),
        ({"trial": -1, "config": 0}, "no trial -1"),
        ({"trial": 1, "best": 2}, "choose one"),
        ({"best": 0}, "^best must be"),
        ({"scores": True}, "is a regression"),
        ({"bset": 2}, "did you mean 'best'"),
    ],
)
def test_mistakes_are_named(lab, new_rows, options, message):
    with pytest.raises(fastnn.InputError, match=message):
        fastnn.predict(lab, new_rows, **options)


def test_the_command_writes_what_python_returns(lab_file, new_rows, tmp_path):
    new_rows.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    result = predict(lab_file, tmp_path / "new.csv", "--best", 3)
    expected = fastnn.predict(lab_file, new_rows, best=3)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(result.stdout)), expected, rtol=1e-12)
    assert "the mean of 3 trials" in result.stderr


def test_the_command_replaces_no_file_unasked(lab_file, new_rows, tmp_path):
    data, output = tmp_path / "new.csv", tmp_path / "answers.csv"
    new_rows.to_csv(data, index=False)
    output.write_text("mine")
    assert "--overwrite" in predict(lab_file, data, "-o", output).stderr
    assert output.read_text() == "mine"
    for kept in (data, lab_file):
        before = kept.read_bytes()
        assert predict(lab_file, data, "-o", kept, "--overwrite").exit_code == 2
        assert kept.read_bytes() == before
    assert predict(lab_file, data, "-o", output, "--overwrite").exit_code == 0
    assert len(pd.read_csv(output)) == len(new_rows)


@pytest.mark.parametrize(
    ("names", "cells"),
    [(["=A1", "@b", "plain"], ["'=A1", "'@b", "plain"]), ([-1, 0, 1], ["-1", "0", "1"])],
)
def test_text_stays_text_in_a_spreadsheet(names, cells, tmp_path):
    table, settings = graded(names)
    fastnn.sweep(table, output=tmp_path / "fit.h5", **settings)
    (tmp_path / "new.csv").write_text("size\n1\n5\n9\n")
    assert predict(tmp_path / "fit.h5", tmp_path / "new.csv").stdout.split() == ["'=grade", *cells]
