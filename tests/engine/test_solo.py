"""A solo kernel, alone or with helpers, gives the bits of a vector of trials."""

import numpy as np
import pytest

from fastnn.engine import Execution, cpu, formats, job, optional_kernels, setup, stragglers, teams
from fastnn.experiment.build import Supplied
from tests.support import AS_GIVEN, bits, experiment, train

LANES, SOLO, TEAM = Execution(1, width=8), Execution(1, width=1), Execution(3, width=1)
REGRESSION = {"activation": "tanh", "output_activation": "linear", "goal": "none"}
# Rows, inputs, hidden layers and outputs. They leave tiles, panels and rows of lanes part full.
SHAPES = [(333, 13, "17", 1), (130, 7, "8x15", 3), (37, 2, "3", 2), (96, 31, "0", 1)]


@pytest.fixture(autouse=True)
def small_jobs_run_solo_and_get_help(monkeypatch):
    monkeypatch.setattr(formats, "HEAVY_PASS", 0)
    monkeypatch.setattr(teams, "LEAST_SHARED_PASS", 0)
    monkeypatch.setattr(teams, "LEAST_CORE_SHARE", 0)


def table(rows, inputs, outputs):
    random = np.random.default_rng(rows)
    x = random.standard_normal((rows, inputs))
    return x, np.tanh(x @ random.standard_normal((inputs, outputs)))


def form_of(problem, n_trials, width=None, **options):
    (batch,) = experiment(problem, **options).batches
    return formats.best_format(batch, setup.lane_bytes(batch), n_trials, width)


def assert_same_in_every_layout(problem, **options):
    options = {"trials": 1, "record_what": "weights"} | options
    assert form_of(problem, 1, 1, **options).is_solo
    lanes = train(problem, LANES, **options)
    assert lanes.epochs.min() > 0
    for execution in (SOLO, TEAM):
        solo = train(problem, execution, **options)
        assert bits(solo) == bits(lanes)
        assert np.vstack(solo.histories).tobytes() == np.vstack(lanes.histories).tobytes()


@pytest.mark.parametrize(("rows", "inputs", "hidden", "outputs"), SHAPES)
@pytest.mark.parametrize("rule", ["bfgs", "lm:decay=0.01", "ekf", "hinf:order=shuffled"])
def test_each_shape_keeps_its_bits(rule, rows, inputs, hidden, outputs):
    data = AS_GIVEN | {"task": "regression", "split": "80/20/0"}
    options = REGRESSION | {"rule": rule, "hidden": hidden, "max_epochs": 4}
    assert_same_in_every_layout(table(rows, inputs, outputs), data=data, **options)


@pytest.mark.parametrize(("rows", "inputs", "hidden", "outputs"), SHAPES)
@pytest.mark.parametrize(
    "rule",
    [
        "adam:batch=19:nesterov=yes:weight_decay=0.1",
        "bp:batch=26:order=given:decay=0.1",
        "adam:mode=online",
    ],
)
def test_mini_batches_and_single_rows_keep_their_bits(rule, rows, inputs, hidden, outputs):
    options = REGRESSION | {"rule": rule, "hidden": hidden, "max_epochs": 4, "freeze": "biases"}
    options |= {"goal": "mse=1e-9", "record_every": 2}
    assert_same_in_every_layout(table(rows, inputs, outputs), **options)


def test_long_mini_batches_of_weighted_rows_keep_their_bits():
    options = {"rule": "adam:batch=70", "hidden": 9, "output_activation": "softmax"}
    weights = Supplied(weight=np.arange(1.0, 151))
    assert_same_in_every_layout("iris", starts=weights, **options, trials=2, max_epochs=5)


def test_classes_keep_their_bits_from_one_trial_to_the_next():
    options = {"rule": "bfgs", "hidden": 9, "output_activation": "softmax", "slope": "0.5,2"}
    assert_same_in_every_layout("iris", **options, trials=2, max_epochs=10)


def test_shortcuts_saved_derivatives_and_another_loss_keep_their_bits():
    options = {"rule": "bfgs", "hidden": "6x5", "activation": "gelu", "loss": "huber:0.5"}
    options |= {"output_activation": "sine", "shortcuts": True, "max_epochs": 4}
    assert_same_in_every_layout(table(205, 9, 2), **options)


@pytest.mark.parametrize("shortcuts", [False, True])
def test_online_bp_keeps_its_bits(shortcuts):
    options = {"rule": "bp:mode=online", "hidden": "17x3", "shortcuts": shortcuts, "max_epochs": 3}
    assert_same_in_every_layout(table(50, 9, 2), **options)


def test_rows_that_pad_a_wide_tile_do_not_turn_an_infinite_loss_into_nan():
    x, y = table(44, 5, 1)
    y[-1] = 1e200
    options = REGRESSION | {"rule": "bfgs", "hidden": 3, "trials": 1}
    assert train((x, y), SOLO, **options).train_sse.tolist() == [np.inf]


def test_helpers_take_part_and_leave_at_the_end_of_each_round(monkeypatch):
    options = REGRESSION | {"rule": "bfgs", "hidden": 10, "trials": 1, "max_epochs": 300}
    problem, made, make = table(2000, 12, 1), [], teams._Team
    monkeypatch.setattr(teams, "_Team", lambda *given: made.append(make(*given)) or made[-1])
    monkeypatch.setattr(cpu, "ROUND_SECONDS", 0.01)
    assert bits(train(problem, TEAM, **options)) == bits(train(problem, SOLO, **options))
    (team,) = made
    assert team._helpers_frames.any(axis=1).sum() in (1, 2)


def test_a_leader_that_lacks_a_core_goes_on_alone(monkeypatch):
    options = REGRESSION | {"rule": "bfgs", "hidden": 10, "trials": 1, "max_epochs": 20}
    rounds, calls = [], teams._Team.calls
    monkeypatch.setattr(teams._Team, "calls", lambda *given: rounds.append(1) or calls(*given))
    monkeypatch.setattr(teams, "LEAST_CORE_SHARE", np.inf)
    monkeypatch.setattr(teams, "CROWDED_SECONDS", np.inf)
    monkeypatch.setattr(cpu, "NO_LIMIT", 1)
    assert train(table(500, 12, 1), TEAM, **options).epochs.tolist() == [20]
    assert len(rounds) == 1


@pytest.mark.parametrize("turns", [1, 5])
@pytest.mark.parametrize("rule", ["bfgs", "lm:decay=0.01", "ekf", "hinf:order=shuffled"])
def test_stragglers_move_to_solo_frames_and_keep_their_bits(rule, turns, monkeypatch):
    """Some are in the middle of a search, and all have steps recorded before they move."""
    options = REGRESSION | {"rule": rule, "hidden": 5, "trials": 19, "max_epochs": 12}
    options |= {"data": AS_GIVEN | {"task": "regression", "split": "80/20/0"}, "patience": 3}
    problem, moved, spread_out = table(130, 7, 2), [], job.Job.spread_out
    plain = train(problem, LANES, **options)

    def noted(self, form):
        moved.append(self.n_stragglers)
        spread_out(self, form)

    monkeypatch.setattr(job.Job, "spread_out", noted)
    monkeypatch.setattr(cpu, "NO_LIMIT", turns)
    monkeypatch.setattr(stragglers, "SECONDS_TO_COMPILE", 0)
    monkeypatch.setattr(optional_kernels, "_spent", {})
    other = train(problem, **options)
    assert len(moved) == 1 and 0 < moved[0] <= formats.MOST_SOLO_TRIALS
    assert bits(other) == bits(plain)
    assert np.vstack(other.histories).tobytes() == np.vstack(plain.histories).tobytes()


def test_few_heavy_trials_run_solo_and_many_share_a_vector(monkeypatch):
    monkeypatch.setattr(formats, "HEAVY_PASS", 15_000)
    problem = table(1000, 30, 1)
    assert form_of(problem, 1, rule="adam:mode=batch", hidden=10).is_solo
    assert form_of(problem, 100, rule="adam:mode=batch", hidden=10).width > 1
    assert not form_of(problem, 1, rule="dg", hidden=10).is_solo
    assert not form_of(problem, 1, rule="bp:batch=7", hidden=10).is_solo
    assert form_of(problem, 100, rule="bfgs", hidden=40).is_solo
    assert form_of("xor", 1, rule="bp").width > 1
