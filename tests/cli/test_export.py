import io
import os

import numpy as np
import pandas as pd
import pytest

import fastnn
from fastnn.store import export
from tests.cli.test_sweep import invoke
from tests.store.support import GRID, PLUGIN, cut_short


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    return fastnn.sweep("xor", output=tmp_path_factory.mktemp("export") / "x.h5", **GRID)


def exactly(column):
    try:
        return column.map(float)
    except ValueError:
        return column


def read(command):
    result = invoke(command)
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), dtype=str).apply(exactly)


def test_the_table_keeps_every_bit(sweep, monkeypatch):
    monkeypatch.setattr(export, "_CELLS_AT_ONCE", 2000)
    table = read(f"export {sweep.path} --weights")
    for name in set(sweep.value_names) - {"status"}:
        np.testing.assert_array_equal(table[name], sweep.values(name).ravel())
    assert set(table.status) == {"converged", "capped"}
    for config in (0, 7):
        weights = table[table.config == config].filter(regex="^w_").dropna(axis=1)
        np.testing.assert_array_equal(weights, sweep.final_weights(config))


def test_trajectories_are_stored_or_replayed(sweep):
    table = read(f"export {sweep.path} --config 5 --trial 38..41,2 --weights")
    assert table.trial.unique().tolist() == [38, 39, 40, 41, 2]
    for trial, steps in table.groupby("trial"):
        expected = sweep.trajectory(5, int(trial), weights=True)
        np.testing.assert_array_equal(steps.loss, expected.loss)
        np.testing.assert_array_equal(steps.filter(regex="^w_"), expected.weights)
    assert len(read(f"export {sweep.path} --trial recorded").groupby(["config", "trial"])) == 320


def test_an_unfinished_sweep_exports_its_finished_trials(tmp_path):
    cut_short(tmp_path / "x.h5", 0, **GRID)
    for options in ("", "--weights", "--trial recorded"):
        assert read(f"export {tmp_path}/x.h5 {options}").empty
    cut_short(tmp_path / "x.h5", 3, resume=True, **GRID)
    done = fastnn.open(tmp_path / "x.h5").done.sum()
    assert len(read(f"export {tmp_path}/x.h5")) == done
    assert f"{done} of 480" in invoke(f"export {tmp_path}/x.h5").stderr


def test_text_stays_text(tmp_path):
    (tmp_path / "plain.py").write_text(PLUGIN)
    settings = {"rule": "plain", "plugin": tmp_path / "plain.py", "trials": 2, "max_epochs": 2}
    fastnn.sweep("xor", output=tmp_path / "x.h5", **settings)
    row = read(f"export {tmp_path}/x.h5").iloc[0]
    assert (row.mood, row.layers) == ("'=1+1", "2x4x1")
    assert [export.as_text(cell)[0] for cell in ("+a", "-a", "@a", " =a", "\ta")] == ["'"] * 5


def test_no_file_is_replaced_unasked_or_by_a_failed_export(sweep, tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("mine")
    for options, named in (
        (f"-o {output}", "--overwrite"),
        (f"-o {sweep.path} --overwrite", "an input of this command"),
        (f"-o {output} --overwrite --trial 60", "0 to 59"),
        (f"-o {output} --overwrite --trial 1 --every 0", "--every"),
    ):
        result = invoke(f"export {sweep.path} {options}")
        assert result.exit_code == 2 and named in result.stderr
    assert output.read_text() == "mine" and os.listdir(tmp_path) == ["out.csv"]
    assert invoke(f"export {sweep.path} -o {output} --overwrite").exit_code == 0
    assert len(pd.read_csv(output)) == 480
