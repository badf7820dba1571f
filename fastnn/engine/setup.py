"""From a batch to the shared fields and the sizes of the trial loop's frame."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fastnn.engine.batch import Batch
from fastnn.engine.lane import SETTINGS
from fastnn.engine.loop import trial_loop
from fastnn.lanes.primitives import TILE, Tiles
from fastnn.lanes.structs import Format, StructLayout, fields, leaves
from fastnn.network import Shape
from fastnn.network.initial import NGUYEN_WIDROW, spans
from fastnn.network.tables import Shared, net_fields, prefixed
from fastnn.rules.definition import Update
from fastnn.rules.parameters import Choice


@dataclass(frozen=True)
class LoopShape(Shape):
    n_carried: int = 0
    n_visits: int = 0
    validates: bool = False


def is_shuffled(batch: Batch) -> bool:
    return batch.update.learn is not None and batch.choices.get("order", "shuffled") == "shuffled"


@lru_cache
def _carried(state: type, shape: Shape) -> int:
    return sum(
        field.length(shape) * (TILE if field.kind is Tiles else 1)
        for field in leaves(state).values()
        if not (field.is_scratch or field.is_derived)
    )


def loop_shape(batch: Batch) -> LoopShape:
    shape = batch.planned_shape
    return LoopShape(
        **vars(shape),
        n_carried=_carried(batch.update.state, shape),
        n_visits=shape.n_patterns if is_shuffled(batch) else 0,
        validates=batch.validates,
    )


_layout = lru_cache(StructLayout)


def layout(batch: Batch, form: Format) -> StructLayout:
    return _layout(trial_loop(batch.update, batch.rule.params)[1], loop_shape(batch), form)


def lane_bytes(batch: Batch) -> int:
    """The memory that one running trial takes."""
    return layout(batch, Format(batch.dtype, 1, 1)).bytes


def kernel_name(batch: Batch) -> str:
    """Tells a kernel from every other with the same source files."""
    return _kernel_name(batch.update, batch.rule.params)


@lru_cache
def _kernel_name(update: Update, params: type) -> str:
    return update.fingerprint() + repr([(n, f.kind.__name__) for n, f in fields(params).items()])


def shared_fields(batch: Batch) -> Shared:
    """Everything but the job's own memory: its pages, its log and its signals."""
    network, stopping, recording = batch.network, batch.stopping, batch.recording
    own = [name for name in fields(batch.rule.params) if name in batch.numbers]
    zeros = np.zeros(len(batch.configs))
    columns = [batch.numbers.get(name, zeros) for name in (*SETTINGS, *own)]
    goal = stopping.goal * (batch.shape.n_rows if stopping.measure == "mse" else 1)
    loop: Shared = {
        "at.n": network.n_weights,
        **prefixed("at.tiles.net", net_fields(network)),
        **prefixed("at.train", batch.patterns.tiled("train", batch.dtype)),
        "goal": np.array([goal], batch.dtype),
        "goal_is_max_error": stopping.measure == "max-error",
        "max_epochs": stopping.max_epochs,
        "max_passes": stopping.max_passes,
        "n_carried": loop_shape(batch).n_carried,
        "shuffled": is_shuffled(batch),
        "record_every": recording.every,
        "record_weights": recording.weights,
        "record_decay": recording.decay,
        "record_validation_sse": batch.numerics_version == 2,
        "settings": np.column_stack(columns).astype(batch.dtype),
        "n_params": len(own),
        "seed": batch.seed,
        "wait": round(25 * batch.turn_cost**2),
    }
    if batch.numerics_version > 2 and (batch.numbers["init"] == NGUYEN_WIDROW).any():
        inputs = batch.patterns.parts["train"][0]
        loop |= {"scaling.is_used": 1, "scaling.spans": spans(network, inputs).astype(batch.dtype)}
    if batch.validates:
        loop |= prefixed("validation", batch.patterns.tiled("validation", batch.dtype))
        loop["patience"] = batch.patience
    if batch.update.learn:
        loop["patterns"] = batch.patterns.side_by_side(batch.dtype)
        loop["n_visits"] = batch.shape.n_patterns
    choices: Shared = {
        name: parameter.words.index(batch.choices[name])
        for name, parameter in batch.rule.parameters.items()
        if isinstance(parameter, Choice)
    }
    return prefixed("loop", loop) | prefixed("p", choices)
