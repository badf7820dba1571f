"""From a batch to the shared fields and the sizes of the trial loop's struct."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fastnn.engine.batch import Batch
from fastnn.engine.lane import Settings
from fastnn.engine.loop import trial_loop
from fastnn.engine.state import state_places
from fastnn.lanes import TILE
from fastnn.lanes.machine import Wanted
from fastnn.lanes.structs import Format, StructLayout, carried, fields, layout_of
from fastnn.network import Shape
from fastnn.network.initial import NGUYEN_WIDROW, span_fields
from fastnn.network.tables import Shared, net_fields, prefixed
from fastnn.rules.definition import Update
from fastnn.rules.parameters import Choice, is_shared

# A loss that has grown so many times over has diverged: at once, or if the trial ends there.
# Saturating units bring some trials back from 1e20.
RUNAWAY = 1e50, 1e6


@dataclass(frozen=True)
class LoopShape(Shape):
    n_carried: int = 0
    n_visits: int = 0
    n_recorded_state: int = 0
    validates: bool = False


def is_shuffled(batch: Batch) -> bool:
    return batch.update.learn is not None and batch.choices.get("order", "shuffled") == "shuffled"


@lru_cache
def _n_carried(state: type, shape: Shape) -> int:
    return sum(field.length(shape) for field in carried(state).values())


def loop_shape(batch: Batch) -> LoopShape:
    shape = batch.planned_shape
    return LoopShape(
        **vars(shape),
        n_carried=_n_carried(batch.update.state, shape),
        n_visits=shape.n_patterns if is_shuffled(batch) else 0,
        n_recorded_state=batch.n_recorded_state,
        validates=batch.validates,
    )


def layout(batch: Batch, form: Format) -> StructLayout:
    return layout_of(trial_loop(batch.update, batch.rule.params)[1], loop_shape(batch), form)


def lane_bytes(batch: Batch) -> int:
    """The memory that one running trial takes."""
    return layout(batch, Format(batch.dtype, 1, 1)).bytes


def kernel_name(batch: Batch) -> str:
    """Tells a kernel from every other with the same source files."""
    return _kernel_name(batch.update, batch.rule.params)


def wanted_kernel(batch: Batch, form: Format) -> Wanted:
    body = trial_loop(batch.update, batch.rule.params)[0]
    return Wanted(body, layout(batch, form), kernel_name(batch))


@lru_cache
def _kernel_name(update: Update, params: type) -> str:
    return update.fingerprint() + repr([(n, f.kind.__name__) for n, f in fields(params).items()])


def _settings(batch: Batch) -> Shared:
    """The fields of `Settings`. A number that the rule does not use is 0."""
    zeros = np.zeros(len(batch.configs))
    own = [batch.numbers.get(name, zeros) for name in batch.rule.lane_numbers(batch.shape)]
    columns = batch.numbers | {"params": np.transpose(own)}
    return {
        name: len(own)
        if field.kind is int
        else np.array(columns.get(name, zeros), batch.dtype, order="C")
        for name, field in fields(Settings).items()
    }


def _runaway(batch: Batch) -> NDArray[np.floating]:
    """A trial that goes back to its best weights has lost nothing by where it ended."""
    at_once, at_the_end = RUNAWAY if batch.numerics_version > 2 else (np.inf, np.inf)
    goes_back = batch.validates and batch.patience > 0
    with np.errstate(over="ignore"):
        return np.array([at_once, at_once if goes_back else at_the_end]).astype(batch.dtype)


def shared_fields(batch: Batch) -> Shared:
    """Everything but the job's own memory: its parcels, its log and its signals."""
    network, stopping, recording = batch.network, batch.stopping, batch.recording
    targets = batch.patterns.parts["train"][1]
    terms = {"mse": targets.size, "loss": network.loss.terms(targets)}
    goal = stopping.goal * terms.get(stopping.measure, 1)
    loop: Shared = {
        "at.n": network.n_weights,
        **prefixed("at.tiles.net", net_fields(network)),
        **prefixed("at.train", batch.patterns.tiled("train", batch.dtype)),
        "at.train.are_held": batch.planned_shape.holds_first_layer,
        "goal": np.array([goal], batch.dtype),
        "goal_is_max_error": stopping.measure == "max-error",
        "goal_is_loss": stopping.measure == "loss",
        "runaway": _runaway(batch),
        "usual_loss": np.array([batch.patterns.usual_sse], batch.dtype),
        "max_epochs": stopping.max_epochs,
        "max_passes": stopping.max_passes,
        "n_carried": loop_shape(batch).n_carried,
        "shuffled": is_shuffled(batch),
        "record_every": recording.every,
        **{f"columns.{name}": column for column, name in enumerate(batch.history_names, 1)},
        "columns.state": 1 + len(batch.history_names),
        "columns.weights": recording.weights * (1 + batch.step_length - network.n_weights),
        "state_places": state_places(batch),
        "loss_terms": terms["loss"],
        "record_validation_sse": batch.numerics_version == 2,
        **prefixed("settings", _settings(batch)),
        "seed": batch.seed,
        "wait": round(25 * batch.turn_cost**2),
    }
    if batch.numerics_version > 2 and (batch.numbers["init"] == NGUYEN_WIDROW).any():
        inputs = batch.patterns.parts["train"][0]
        loop |= prefixed("span_fit", span_fields(network, inputs, batch.dtype))
    if batch.validates:
        loop |= prefixed("validation", batch.patterns.tiled("validation", batch.dtype))
        loop["patience"] = batch.patience
    if batch.update.learn:
        loop["patterns"] = batch.patterns.side_by_side(batch.dtype)
        loop["n_visits"] = batch.shape.n_patterns
    choices: Shared = {
        name: parameter.words.index(batch.choices[name])
        if isinstance(parameter, Choice)
        else int(batch.numbers[name][0])
        for name, parameter in batch.rule.parameters.items()
        if is_shared(parameter)
    }
    by_row: Shared = {
        name: np.pad(values, (0, -len(values) % TILE)).astype(batch.dtype)
        for name, values in batch.patterns.by_row.items()
    }
    return prefixed("loop", loop) | prefixed("p", choices | by_row)
