import shutil
import subprocess
import zlib

import h5py
import numpy as np
import pytest
import xarray as xr

import fastnn
from tests.store.support import table_problem

engines = pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])


@engines
def test_mean_epochs_to_the_goal_leave_out_the_failures(whole, engine):
    table = fastnn.open(whole).table()
    converged = table[table.status == "converged"]
    assert 0 < len(converged) < len(table)
    with xr.open_dataset(whole, engine=engine) as root:
        by_mode = root.epochs_to_goal.groupby("mode").mean(...)
        by_rule = root.epochs_to_goal.groupby("rule").mean(...)
        assert root.status.dims == ("config", "trial") and root.epochs.dtype == np.int64
    online = converged[converged["mode"] == "online"]
    assert by_mode.sel(mode="online") == pytest.approx(online.epochs.mean())
    assert by_rule.sel(rule="bp") == pytest.approx(converged.epochs.mean())


@engines
def test_the_best_trial_and_its_weights(whole, engine):
    sweep = fastnn.open(whole)
    with xr.open_datatree(whole, engine=engine) as tree:
        best = int(tree["train_sse"].sel(config=6).idxmin("trial"))
        group = tree["network_001"]
        assert group["member_config"].values.tolist() == [4, 5, 6, 7]
        weights = group["final_weights"].sel(member=2, trial=best).load()
        assert tree["data/x"].dims == ("row", "input")
    assert best == np.argmin(sweep.values("train_sse", 6))
    np.testing.assert_array_equal(weights, sweep.final_weights(6, best))
    assert weights.source.values.tolist() == [0, 1, 2] * 3 + [0, 1, 2, 3]


@engines
def test_one_trials_history(whole, engine):
    expected = fastnn.open(whole).trajectory(6, 3, weights=True)
    with xr.open_dataset(whole, group="network_001", engine=engine) as group:
        selected = group.sel(trial=3).sel(config=6)
        np.testing.assert_array_equal(selected.loss_history, expected.loss)
        np.testing.assert_array_equal(selected.weight_history, expected.weights)
        np.testing.assert_array_equal(selected.step_epoch, expected.epoch)
        (which,) = np.flatnonzero((group.history_config == 6) & (group.history_trial == 3))
        start, length = int(group.history_start[which]), int(group.history_length[which])
        np.testing.assert_array_equal(group.loss_history[start : start + length], expected.loss)
        assert group.history_length.sum() == group.sizes["step"]


@engines
@pytest.mark.parametrize("record", ["none", 2])
def test_a_fit_opens_with_every_axis_named(path, engine, record):
    starts = np.random.default_rng(0).normal(size=(4, 9))
    settings = {"hidden": 2, "rule": "bp", "max_epochs": 5, "init": starts, "record": record}
    fastnn.sweep(*table_problem(), output=path, **settings)
    with xr.open_datatree(path, engine=engine) as tree:
        tree.load()
    assert not [dim for node in tree.subtree for dim in node.dims if "phony" in dim]
    assert "units" in tree["test_sse"].attrs and tree["data/starts"].shape == (4, 9)


def test_the_checksums_are_as_documented(whole):
    with h5py.File(whole) as file:
        history = file["network_000/weight_history"]
        rows, first = 65536 // (9 * 8), history.attrs["first_page"]
        assert zlib.crc32(history[rows : 2 * rows]) == file["integrity/page_crc32"][first + 1]


@engines
def test_a_grid_of_ten_thousand_configurations(path, engine):
    rule = "bp:eta=0.1..9/100:momentum=0..0.9/100"
    sweep = fastnn.sweep("xor", rule=rule, trials=2, max_epochs=3, output=path)
    with xr.open_dataset(path, engine=engine) as root:
        assert root.label[9999] == "bp:eta=9:momentum=0.9"
        np.testing.assert_array_equal(root.train_sse, sweep.values("train_sse"))


@pytest.mark.skipif(not shutil.which("h5dump"), reason="needs the HDF5 tools")
def test_h5dump_reads_everything(whole):
    subprocess.run(["h5dump", whole], stdout=subprocess.DEVNULL, check=True)
    command = ["h5dump", "-A", "0", "-d", "/epochs", "-s", "6,3", "-c", "1,1", whole]
    shown = subprocess.check_output(command, text=True)
    assert f"(6,3): {fastnn.open(whole).values('epochs', 6)[3]}\n" in shown
