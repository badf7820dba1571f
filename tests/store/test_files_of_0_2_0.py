"""Sweeps that 0.2.0 wrote still replay and resume, with the numbers that it would have given."""

import json
import shutil

import numpy as np
import pytest

import fastnn
from fastnn.errors import InputError
from scripts.make_fixtures import FOLDER, flowers, read_out
from tests.rules.test_plugins import EXAMPLE, edited

FIT = {"target": "blooms", "hidden": 2, "rule": "scg", "max_epochs": 12, "record": 2, "seed": 1}
CONTEST = {
    "hidden": 2,
    "rule": ["bp:eta=2", "nesterov"],
    "init": ["nguyen-widrow", "uniform:0.5"],
    "max_epochs": 30,
    "record": 1,
    "record_every": 10,
    "seed": 1,
}


def old(name):
    return FOLDER / f"v1_0.2.0_{name}.h5"


def as_written(name):
    return json.loads(old(name).with_suffix(".json").read_text())


@pytest.mark.parametrize("name", ["sweep", "fit"])
def test_it_opens_whole_and_every_configuration_replays(name):
    sweep = fastnn.open(old(name), EXAMPLE)
    assert read_out(sweep) == as_written(name)
    for config in range(sweep.n_configs):
        stored = sweep.trajectory(config, 0)
        again = sweep.trajectory(config, 0, weights=True)
        np.testing.assert_array_equal(again.loss, stored.loss)
        np.testing.assert_array_equal(again.validation_loss, stored.validation_loss)


def test_a_large_filter_replays_with_its_old_order_of_sums():
    sweep = fastnn.open(old("large_filter"))
    again = sweep.trajectory(0, 1, weights=True).weights[-1]
    assert again.tobytes() == sweep.final_weights(0)[1].tobytes()
    new = fastnn.sweep("xor", hidden=45, rule="ekf", trials=2, max_epochs=6, goal="none", seed=1)
    assert 0 < np.abs(new.final_weights(0)[1] - again).max() < 1e-9


def test_a_built_in_rule_replays_without_the_files_plug_in():
    sweep = fastnn.open(old("sweep"))
    assert sweep.trajectory(0, 4).epoch[-1] == sweep.values("epochs", 0)[4]
    with pytest.raises(InputError, match="plug-in rule nesterov"):
        sweep.trajectory(1, 4)


def test_an_unfinished_fit_keeps_its_split_and_ends_as_it_would_have(tmp_path):
    path = tmp_path / "fit.h5"
    shutil.copytree(f"{old('unfinished')}.partial", f"{path}.partial")
    assert fastnn.open(path).done == [2]
    found = read_out(fastnn.sweep(flowers(), trials=4, output=path, resume=True, **FIT))
    expected = as_written("fit")
    del found["configs"]["cpu_seconds"], expected["configs"]["cpu_seconds"]
    assert found == expected
    assert fastnn.sweep(flowers(), trials=1, **FIT).dataset.part.tolist() != expected["data"][-1]


def test_more_trials_are_added_by_the_old_numerics_and_the_same_plug_in(tmp_path):
    path = shutil.copy(old("sweep"), tmp_path)
    settings = CONTEST | {"trials": 7, "output": path, "resume": True}
    with pytest.raises(InputError, match="nesterov has changed"):
        fastnn.sweep("xor", plugin=edited(tmp_path, ("= rate", "= 2.0 * rate")), **settings)
    sweep = fastnn.sweep("xor", plugin=EXAMPLE, **settings)
    assert sweep.values("train_sse")[:, :5].tolist() == as_written("sweep")["values"]["train_sse"]
    start = sweep.trajectory(0, 6, weights=True).weights[0]
    assert np.hypot(*start[1:3]) == pytest.approx(0.7 * 2**0.5)


def coded_table():
    """0.2.0 took `run` as an input, and 1.1 and 1.10 as one code, in `lot` and in `grade`."""
    random = np.random.default_rng(0)
    lot, grade = random.choice(["1.1", "1.10", "2"], (2, 30))
    return {"run": np.arange(30), "lot": lot, "grade": grade}


CODED = {"target": "grade", "categorical": "lot", "task": "classification", "hidden": 2}
CODED |= {"max_epochs": 5, "record": 0}


def test_a_table_that_is_now_read_otherwise_resumes_as_it_was_read(tmp_path):
    path = shutil.copy(old("codes"), tmp_path)
    for trials in (3, 4):
        sweep = fastnn.sweep(coded_table(), trials=trials, output=path, resume=True, **CODED)
    assert sweep.done == [4] and sweep.dataset.inputs[1].categories == ("1.1", "2")
    assert sweep.final_weights()[:2].tolist() == fastnn.open(old("codes")).final_weights().tolist()
    with pytest.raises(InputError, match="'run' numbers the rows"):
        fastnn.sweep(coded_table(), **CODED)
    with pytest.raises(InputError, match="inputs differ"):
        changed = coded_table() | {"run": np.arange(30) * 2}
        fastnn.sweep(changed, trials=5, output=path, resume=True, **CODED)


@pytest.mark.parametrize(
    ("name", "change"), [("sweep", "nguyen-widrow"), ("fit", "split"), ("codes", "1.10")]
)
def test_its_experiment_file_says_why_it_would_not_repeat(name, change):
    first, *others = fastnn.open(old(name)).to_toml().splitlines()
    assert first.startswith("# This does not repeat the sweep exactly")
    assert any(line.startswith("# - ") and change in line for line in others)


def test_a_new_sweeps_experiment_file_has_no_such_remark():
    assert "#" not in fastnn.sweep("xor", init="nguyen-widrow", rule="bp", trials=1).to_toml()
