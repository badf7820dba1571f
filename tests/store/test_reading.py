import pickle
import shutil
import subprocess

import h5py
import numpy as np
import pytest

import fastnn
from fastnn.errors import FastnnError, InputError
from fastnn.experiment import build, run
from scripts.kill_and_resume import contents
from tests.store.support import GRID, PLUGIN, cut_short, everything, table_problem


def test_a_file_holds_what_the_engine_gave(whole):
    sweep = fastnn.open(whole)
    for block in run(build(sweep.dataset, sweep.options)):
        for name, values in block.values.items():
            np.testing.assert_array_equal(sweep.values(name)[block.config, block.trial], values)
        steps = iter(
            np.split(
                np.vstack([np.empty((0, block.weights.shape[1] + 3)), *block.history]),
                np.cumsum(block.steps),
            )
        )
        for config, trial, weights in zip(block.config, block.trial, block.weights, strict=True):
            np.testing.assert_array_equal(sweep.final_weights(config, trial), weights)
            if len(rows := next(steps)):
                path = sweep.trajectory(config, trial, weights=True)
                stored = np.column_stack([path.epoch, path.passes, path.loss, path.weights])
                np.testing.assert_array_equal(stored, rows)


def test_memory_and_file_agree_and_pickle(whole):
    in_memory, on_disk = fastnn.sweep("xor", block=7, **GRID), fastnn.open(whole)
    assert type(in_memory) is type(on_disk) and in_memory.path is None
    for sweep in (in_memory, *pickle.loads(pickle.dumps([in_memory, on_disk]))):
        assert everything(sweep) == everything(on_disk)


@pytest.mark.parametrize("how", [{"block": 7}, {"threads": 1}])
def test_the_file_does_not_depend_on_how_it_was_run(whole, path, how):
    fastnn.sweep("xor", output=path, **GRID, **how)
    assert contents(path) == contents(whole)
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_arrays_of_many_pages_read_in_any_span(path):
    settings = {"rule": "bp:eta=1,2,3", "trials": 7000, "max_epochs": 3, "record": "all"}
    sweep = fastnn.sweep("xor", output=path, block=1999, **settings)
    with h5py.File(path) as file:
        errors, weights = file["train_sse"][:], file["network_000/final_weights"][:]
    np.testing.assert_array_equal(sweep.values("train_sse"), errors)
    for span in (slice(1191, 1193), slice(-5, None), slice(9, 3), slice(None, None, -3)):
        np.testing.assert_array_equal(sweep.values("train_sse", 1, span), errors[1, span])
    chosen = [6999, 0, 1, 2, 481, 482, 0]
    np.testing.assert_array_equal(sweep.final_weights(2, chosen), weights[2, chosen])
    np.testing.assert_array_equal([path.loss[-1] for path in sweep.histories(1)], errors[1])


def test_an_unrecorded_trial_replays_as_it_would_have_been_recorded(whole, path):
    bare = fastnn.sweep("xor", output=path, **GRID | {"record": "none"})
    replayed, stored = (s.trajectory(5, 17, weights=True) for s in (bare, fastnn.open(whole)))
    for part, values in vars(stored).items():
        np.testing.assert_array_equal(getattr(replayed, part), values)
    assert list(bare.histories(5)) == []


def test_sparse_recording_can_be_replayed_in_full():
    sweep = fastnn.sweep("xor", rule="bp", trials=3, max_epochs=25, goal="none", record_every=10)
    assert sweep.trajectory(0, 1).epoch.tolist() == [0, 10, 20, 25]
    assert sweep.trajectory(0, 1, every=1).epoch.tolist() == list(range(26))


def test_a_fit_with_given_starts_replays_from_the_file_alone(path):
    starts = np.random.default_rng(1).normal(size=(6, 9))
    settings = {"hidden": 2, "rule": "bp", "max_epochs": 20, "record": 2, "dtype": "float32"}
    fastnn.sweep(*table_problem(), init=starts, output=path, **settings)
    sweep = fastnn.open(path)
    path_5 = sweep.trajectory(0, 5, weights=True)
    np.testing.assert_array_equal(path_5.weights[0], starts[5].astype("f4"))
    assert len(path_5.validation_loss) == len(path_5)
    assert sweep.final_weights().dtype == np.float32
    assert {"best_epoch", "validation_sse", "test_sse"} <= set(sweep.table())


def test_a_replay_that_differs_is_an_error():
    sweep = fastnn.sweep("xor", rule="bp", trials=4, record="none")
    sweep._stores[0]._arrays["network_000/final_weights"][2, 0] += 1e-12
    with pytest.raises(FastnnError, match=r"trial 2 .* does not match its stored final_weights"):
        sweep.trajectory(0, 2)


@pytest.mark.parametrize("epochs", [0, 24, 26])
def test_fewer_epochs_than_were_stored_need_no_replay(epochs, monkeypatch):
    options = {"rule": "bp", "trials": 3, "max_epochs": epochs, "goal": "none"}
    replayed = fastnn.sweep("xor", record=0, **options).trajectory(0, 1, weights=True, every=6)
    sweep = fastnn.sweep("xor", record_what="weights", record_every=2, **options)
    monkeypatch.delattr("fastnn.store.sweep.replayed")
    np.testing.assert_equal(vars(sweep.trajectory(0, 1, weights=True, every=6)), vars(replayed))


def test_other_numerics_open_whole_but_neither_replay_nor_resume(whole, copy):
    with h5py.File(copy, "r+") as file:
        file.attrs["numerics_version"] = 0
    sweep = fastnn.open(copy)
    assert everything(sweep) == everything(fastnn.open(whole))
    with pytest.raises(FastnnError, match="numerics_version 0"):
        sweep.trajectory(0, 59)
    with pytest.raises(InputError, match="numerics_version 0"):
        fastnn.sweep("xor", output=copy, resume=True, **GRID)


def test_a_file_never_loads_its_plugin(tmp_path, path):
    plugin = tmp_path / "plain.py"
    plugin.write_text(PLUGIN)
    settings = {"rule": "plain", "plugin": plugin, "trials": 4, "record": 1, "max_epochs": 9}
    expected = fastnn.sweep("xor", output=path, **settings).trajectory(0, 3).loss
    np.testing.assert_array_equal(fastnn.open(path, plugin).trajectory(0, 3).loss, expected)
    plugin.write_text(PLUGIN.replace("p.unit *", "p.unit * p.unit *"))
    with pytest.raises(InputError, match="plain has changed"):
        fastnn.open(path, plugin).trajectory(0, 3)
    with pytest.raises(InputError, match="plain has changed"):
        fastnn.sweep("xor", output=path, resume=True, **settings)
    plugin.write_text("raise SystemExit")
    sweep = fastnn.open(path)
    assert (
        len(sweep.trajectory(0, 0)) == 10 and sweep.configs["unit"] == [2] and "plain" in str(sweep)
    )
    with pytest.raises(InputError, match="give it as plugin"):
        sweep.trajectory(0, 3)


def test_a_cut_short_sweep_shows_a_prefix_of_each_configuration(whole, path):
    cut_short(path, 4, **GRID)
    sweep, full = fastnn.open(path), fastnn.open(whole)
    assert 0 < sweep.done.sum() <= 100 and not sweep.is_complete
    finished = np.arange(60) < sweep.done[:, None]
    for name, blank in (("status", 0), ("epochs", -1), ("train_sse", np.nan)):
        expected = np.where(finished, full.values(name), blank)
        np.testing.assert_array_equal(sweep.values(name), expected)
    assert len(sweep.table()) == sweep.done.sum() and "pending" not in set(sweep.table().status)
    np.testing.assert_array_equal(sweep.trajectory(0, 3).loss, full.trajectory(0, 3).loss)
    assert f"{sweep.done.sum()} of 480" in str(sweep)
    with pytest.raises(InputError, match="has not finished"):
        sweep.final_weights(7, [0])
    before = everything(sweep)
    fastnn.sweep("xor", output=path, resume=True, **GRID)
    assert everything(sweep) == before


def test_the_table_has_a_row_for_each_trial(whole):
    sweep = fastnn.open(whole)
    row = sweep.table().set_index(["config", "trial"]).loc[(7, 11)]
    assert (row.label, row.eta, row["mode"]) == ("bp:eta=2:mode=online hidden=3", 2, "online")
    assert row.epochs == sweep.values("epochs", 7)[11]
    assert (row.status == "converged") == (row.train_sse < 0.01)
    assert len(sweep.table([1, 2])) == 120


def test_configurations_and_trials_are_found_or_named(whole):
    sweep = fastnn.open(whole)
    assert sweep.find_config("bp:eta=2:mode=online hidden=3") == sweep.find_config("7") == 7
    for wrong, message in ((8, "0 to 7"), (-1, "0 to 7"), ("bp", "fits 8"), ("cg", "unknown")):
        with pytest.raises(InputError, match=message):
            sweep.find_config(wrong)
    for wrong in (60, -1, 1.5, 10**30):
        with pytest.raises(InputError, match="0 to 59"):
            sweep.trajectory(0, wrong)
    with pytest.raises(InputError, match="did you mean 'epochs'"):
        sweep.values("epoch")


@pytest.mark.skipif(not shutil.which("h5repack"), reason="needs the HDF5 tools")
def test_a_compressed_copy_still_opens(whole, path):
    subprocess.run(["h5repack", "-f", "GZIP=1", whole, path], check=True)
    assert everything(fastnn.open(path)) == everything(fastnn.open(whole))
