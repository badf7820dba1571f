"""A trial's result depends on its own settings, seed and number, and on nothing else."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastnn.engine import Execution, cpu, formats, history, job, optional_kernels, sizing
from fastnn.experiment import replay, run
from fastnn.lanes import machine
from tests.support import PAPER, bits, collect, experiment, train

KEPT_ALIVE = {}
MIXED = PAPER | {"rule": ("bp:eta=0.8:momentum=0.8", "cg", "ekf"), "trials": 70, "max_epochs": 300}


@pytest.mark.parametrize(
    "execution",
    [Execution(1, width=1), Execution(2, width=4, block=7), Execution(5, width=16, block=1)],
)
def test_threads_width_and_blocks_change_nothing(execution):
    plain, other = train("xor", **MIXED), train("xor", execution, **MIXED)
    assert bits(plain) == bits(other)
    assert all(map(np.array_equal, plain.histories, other.histories))


@pytest.mark.parametrize("execution", [Execution(1, width=1), Execution(3, block=5)])
def test_refilling_before_a_heavy_step_changes_nothing(execution, monkeypatch):
    options = {"rule": ("lm", "hinf", "cg"), "hidden": 5, "trials": 23, "max_epochs": 40}
    plain = train("iris", **options)
    assert len(set(plain.epochs[:23])) > 3
    monkeypatch.setattr(cpu, "NO_LIMIT", 1)
    other = train("iris", execution, **options)
    assert bits(plain) == bits(other)
    assert all(map(np.array_equal, plain.histories, other.histories))


def test_pausing_after_every_turn_changes_nothing(monkeypatch):
    options = MIXED | {"trials": 11, "max_epochs": 20}
    plain = train("xor", **options)
    monkeypatch.setattr(cpu, "NO_LIMIT", 1)
    assert bits(train("xor", **options)) == bits(plain)


def test_full_logs_and_scratch_files_change_nothing(monkeypatch, tmp_path):
    options = MIXED | {"record_what": "weights", "record": 50}
    plain = train("xor", **options)
    monkeypatch.setattr(job, "LOG_BYTES", 30_000)
    for name in ("MEMORY_BYTES", "PIECE_BYTES", "SPILL_FILE_BYTES"):
        monkeypatch.setattr(history, name, 20_000)
    cramped = train("xor", Execution(2, block=16, scratch=tmp_path), **options)
    assert all(map(np.array_equal, plain.histories, cramped.histories))
    assert plain.steps.tolist() == np.where(plain.trial < 50, plain.epochs + 1, 0).tolist()
    assert not list(tmp_path.iterdir())


def test_recording_every_kth_epoch_keeps_the_last():
    every, sparse = train("xor", **MIXED), train("xor", record_every=7, **MIXED)
    for full, thinned in zip(every.histories, sparse.histories, strict=True):
        kept = sorted({*range(0, len(full), 7), len(full) - 1})
        assert thinned.tolist() == full[kept].tolist()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.data())
def test_any_trial_of_any_grid_is_the_same_alone(data):
    specs = ["bp:eta=0.3,2:decay=0,0.01", "lm:decay=0,0.1", "hinf:process_noise=0,0.1", "scg", "cg"]
    options = {
        "rule": data.draw(st.lists(st.sampled_from(specs), min_size=1, max_size=3)),
        "hidden": data.draw(st.sampled_from(["0", "1", "3", "2x3"])),
        "activation": data.draw(st.sampled_from(["logistic", "tanh", "relu", "softsign"])),
        "slope": "0.5,2",
        "init": ("normal:1", "glorot"),
        "trials": data.draw(st.integers(1, 12)),
        "max_epochs": 25,
        "record": "none",
    }
    problem = data.draw(st.sampled_from(["xor", "parity:3", "encoder:3"]))
    grid = experiment(problem, **options)
    everything = collect(run(grid, execution=Execution(2, block=5)))
    row = data.draw(st.integers(0, len(everything.trial) - 1))
    config, trial = int(everything.config[row]), int(everything.trial[row])
    chosen = grid.configuration(config)
    alone = options | {"rule": chosen.rule_spec, "slope": chosen.slope, "init": chosen.init}
    assert bits(train(problem, **alone), [trial]) == bits(everything, [row])
    (batch,) = experiment(problem, **alone).batches
    assert bits(collect(replay(batch, [trial]))) == bits(everything, [row])


def test_resuming_gives_the_remaining_trials():
    grid = experiment("xor", **MIXED)
    whole, rest = collect(run(grid)), collect(run(grid, np.array([70, 13, 0])))
    assert bits(rest) == bits(whole, slice(83, None))


@pytest.mark.parametrize("rule", ["bp", "lm"])
def test_moving_on_to_a_sized_kernel_changes_nothing(rule, monkeypatch):
    options = PAPER | {"rule": rule, "trials": 40, "max_epochs": 30}
    plain, load, loaded = train("xor", **options), machine.load, []
    monkeypatch.setattr(cpu, "NO_LIMIT", 3)
    monkeypatch.setattr(sizing, "SECONDS_TO_COMPILE", 0)
    monkeypatch.setattr(sizing, "LEAST_SECONDS", 0)
    monkeypatch.setattr(optional_kernels, "_spent", {})
    monkeypatch.setattr(machine, "load", lambda *wanted: loaded.append(wanted) or load(*wanted))
    other = train("xor", **options)
    assert [bool(machine.Wanted(*wanted).static) for wanted in loaded] == [False, True]
    assert bits(plain) == bits(other)
    assert all(map(np.array_equal, plain.histories, other.histories))


def test_the_widest_kernel_changes_nothing():
    options = PAPER | {"rule": ("bp", "lm"), "trials": 75, "max_epochs": 130}
    widest = train("xor", Execution(1, width=formats.WIDEST), **options)
    assert bits(widest) == bits(train("xor", **options))


def test_a_kernel_that_another_process_assembled_gives_the_same_bits(monkeypatch):
    options = {"rule": ("bp", "rprop"), "trials": 5, "max_epochs": 9}
    plain, assemble, sizes = train("xor", **options), machine._assembled_elsewhere, []

    def counted(code):
        sizes.append(len(assembled := assemble(code)))
        return assembled

    monkeypatch.setattr(machine, "_assembled_elsewhere", counted)
    monkeypatch.setattr(machine, "stored", lambda identity: None)
    monkeypatch.setattr(machine, "_loaded", KEPT_ALIVE)
    assert bits(train("xor", Execution(2), **options)) == bits(plain)
    assert len(sizes) == 1 and sizes[0] > 0
