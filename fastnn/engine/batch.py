"""What the engine is asked to run."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats, Integers
from fastnn.network import Network, Shape
from fastnn.network.freezing import pieces_of
from fastnn.network.saved_outputs import MOST_SAVED
from fastnn.network.tables import Shared, rows_fields
from fastnn.rules.definition import Rule, Update
from fastnn.version import NUMERICS_VERSION

InputsAndTargets = tuple[Floats, Floats]
StateFields = tuple[tuple[str, bool], ...]
"""Fields of a rule's state by name, and whether each has a number for every weight."""

MEASURES = ("none", "sse", "mse", "max-error", "loss")
PASS_NAMES = ("forward_passes", "gradient_passes", "jacobian_passes")
COUNT_NAMES = ("status", "epochs", *PASS_NAMES, "best_epoch")
NO_LIMIT = 2**62


@dataclass(frozen=True, eq=False)
class Parts:
    """Inputs and targets by part: `train`, and `validation` and `test` where they have rows."""

    parts: dict[str, InputsAndTargets]
    classes: bool = False
    by_row: dict[str, Floats] = field(default_factory=dict)
    """Further numbers for each training row, which go to the rule's parameters of these names."""
    row_weights: dict[str, Floats] = field(default_factory=dict)
    """How much each row counts, by part, with a mean of 1. Empty where all count alike."""
    _arranged: dict[tuple[str, str], Any] = field(default_factory=dict)

    def tiled(self, part: str, dtype: str) -> Shared:
        """A part as kernels read it, arranged once for all batches."""
        if (part, dtype) not in self._arranged:
            self._arranged[part, dtype] = rows_fields(
                *self.parts[part], dtype, self.row_weights.get(part)
            )
        return self._arranged[part, dtype]

    def side_by_side(self, dtype: str) -> NDArray[Any]:
        """The training rows, each with its inputs, its targets and any weight."""
        if ("rows", dtype) not in self._arranged:
            weights = [self.row_weights["train"]] if self.row_weights else []
            rows = np.column_stack([*self.parts["train"], *weights])
            self._arranged["rows", dtype] = rows.astype(dtype, order="C")
        return self._arranged["rows", dtype]

    @cached_property
    def usual_sse(self) -> float:
        """About that of an untrained network, and within float32."""
        targets = self.parts["train"][1]
        return float(min(targets.size + np.square(targets.clip(-1e15, 1e15)).sum(), 1e38))

    def shape(self, network: Network, dtype: str, numerics_version: int) -> Shape:
        rows, is_weighted = len(self.parts["train"][0]), bool(self.row_weights)
        return Shape(
            network, rows, dtype, is_weighted=is_weighted, numerics_version=numerics_version
        )


@dataclass(frozen=True)
class Stopping:
    measure: str
    goal: float
    max_epochs: int
    max_passes: int = NO_LIMIT


@dataclass(frozen=True)
class Recording:
    """Trials numbered below `trials` keep every `every`th epoch, and always their last."""

    trials: int = 0
    weights: bool = False
    every: int = 1
    decay: bool = False
    """Whether to keep the decay too, which a rule may adapt. No file holds it."""
    state: StateFields = ()


@dataclass(frozen=True, eq=False)
class Batch:
    """Configurations that share a kernel, a network and every choice, and differ in numbers."""

    rule: Rule
    update: Update
    choices: dict[str, str]
    network: Network
    configs: Integers
    """Each member's number in the sweep."""
    numbers: dict[str, Floats]
    """For each member: the rule's numeric parameters, `slope`, `init` and `init_scale`."""
    patience: int
    patterns: Parts
    stopping: Stopping
    recording: Recording
    seed: int
    dtype: str
    starts: NDArray[np.floating] | None = None
    """Initial weights by trial, from `first_start`, for members whose `init` is `given`."""
    first_start: int = 0
    frozen: NDArray[np.int8] | None = None
    """The weights' states of `network.freezing`: one row, or one a trial from `first_start`."""
    scores_loss: bool = False
    """Whether the results have a `mean_loss`, as the sweep's other batches may need."""
    numerics_version: int = NUMERICS_VERSION
    """An older one for the trials of a stored sweep."""

    @cached_property
    def shape(self) -> Shape:
        return self.patterns.shape(self.network, self.dtype, self.numerics_version)

    def frozen_of(self, trials: Integers) -> NDArray[np.int8] | None:
        """The rows of `frozen` for these trials, or the one that all share."""
        if self.frozen is None or len(self.frozen) == 1:
            return self.frozen
        return self.frozen[trials - self.first_start]

    @property
    def is_scored(self) -> bool:
        """Whether finished trials need more than the training SSE that they end with."""
        return self.patterns.classes or len(self.patterns.parts) > 1 or self.loss_measure != "sse"

    @property
    def loss_measure(self) -> str:
        return "mean_loss" if self.scores_loss else self.network.loss.measure

    @cached_property
    def planned_shape(self) -> Shape:
        """The shape as the chosen update sees it."""
        return replace(self.shape, gram=self.update.gram, holds_first_layer=self._holds_first_layer)

    @property
    def _holds_first_layer(self) -> bool:
        """A plug-in might measure the loss at other values of the frozen weights."""
        network, is_plugin = self.network, bool(self.rule.plugin_digest)
        is_frozen = network.hidden and {"layer1", "hidden"} & set(pieces_of(network.freeze))
        fits = self.shape.n_patterns * network.sizes[1] <= MOST_SAVED
        return bool(is_frozen and fits and not (is_plugin or self.update.has_own_passes))

    @cached_property
    def turn_cost(self) -> float:
        return self.update.turn_cost(self.planned_shape)

    @property
    def validates(self) -> bool:
        return "validation" in self.patterns.parts

    @cached_property
    def value_types(self) -> dict[str, Any]:
        """Names and types of a trial's results: the same for every batch of a sweep.

        Errors are in the network's units. `sse` is a sum, and any other loss a mean.
        """
        counts = COUNT_NAMES if self.validates else COUNT_NAMES[:-1]
        measures = list(dict.fromkeys(["sse", self.loss_measure]))
        if self.patterns.classes:
            measures.append("accuracy")
        errors = [f"{part}_{measure}" for measure in measures for part in self.patterns.parts]
        return (
            dict.fromkeys(counts, np.int64)
            | {"status": np.int8}
            | dict.fromkeys(errors, np.float64)
        )

    @property
    def history_names(self) -> tuple[str, ...]:
        """The first columns of a recorded step. `loss` is the training SSE."""
        optional = {"mean_loss": self.scores_loss, "validation_loss": self.validates}
        optional["decay"] = self.recording.decay
        return ("epoch", "passes", "loss", *(name for name, kept in optional.items() if kept))

    @property
    def n_recorded_state(self) -> int:
        """The columns after those. The weights come last."""
        return sum(self.network.n_weights if is_long else 1 for _, is_long in self.recording.state)

    @property
    def step_length(self) -> int:
        weights = self.recording.weights * self.network.n_weights
        return len(self.history_names) + self.n_recorded_state + weights


@dataclass(frozen=True, eq=False)
class Work:
    """Trials of a batch to run: `count[i]` of them from `first[i]`, for member `member[i]`."""

    batch: Batch
    member: Integers
    first: Integers
    count: Integers

    @cached_property
    def _ends(self) -> Integers:
        return np.cumsum(self.count)

    def __len__(self) -> int:
        return int(self._ends[-1]) if len(self.count) else 0

    def cut(self, start: int, stop: int) -> "Work":
        """The trials at positions `start` to `stop` of this work."""
        low, high = np.searchsorted(self._ends, [start, stop - 1], side="right")
        spans = slice(low, high + 1)
        ends = self._ends[spans]
        starts = ends - self.count[spans]
        skipped = np.maximum(start - starts, 0)
        count = np.minimum(ends, stop) - starts - skipped
        return Work(self.batch, self.member[spans], self.first[spans] + skipped, count)

    def tickets(self) -> tuple[Integers, Integers]:
        """Each trial's member and number."""
        shift = np.repeat(self.first - (self._ends - self.count), self.count)
        return np.repeat(self.member, self.count), np.arange(len(self)) + shift
