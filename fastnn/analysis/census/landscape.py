"""The loss that some configurations share, and the kernels that a census runs on it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.analysis.objective import Objective
from fastnn.array_types import Floats, Integers
from fastnn.engine import Execution, Results, survey
from fastnn.engine.batch import Batch, Parts, Recording, Stopping, Work
from fastnn.experiment.running import Runner
from fastnn.network import Network, Shape, arrays
from fastnn.network.freezing import FREE
from fastnn.network.initial import GIVEN
from fastnn.network.stacks import pass_fields, run_stack
from fastnn.network.tables import Shared, prefixed, rows_fields
from fastnn.rules import holding, resting
from fastnn.rules.definition import Rule
from fastnn.version import NUMERICS_VERSION

Columns = dict[str, NDArray[Any]]

_OFF_ROWS = 16
_NEWTON_STEPS = 100
_SURVEY_OPERATIONS = 2e8
_OUTPUTS_AT_ONCE = 2**21
_CLOSE = 0.1
_NUMBERS = (
    "loss", "sse", "gradient_norm", "lowest_eigenvalue", "highest_eigenvalue", "index", "flat",
)  # fmt: skip
_BY_UNIT = ("saturated_rows", "sketch_on_rows", "sketch_off_rows")


@dataclass(frozen=True, eq=False)
class Landscape:
    """A network's loss on the training rows, at one slope and decay.

    Its methods take points, one a row, with the trials whose frozen weights they have.
    """

    network: Network
    patterns: Parts
    frozen: NDArray[np.int8] | None
    """As in a `Batch`."""
    slope: float
    decay: float
    execution: Execution

    @cached_property
    def shape(self) -> Shape:
        return self.patterns.shape(self.network, "float64", NUMERICS_VERSION)

    @cached_property
    def objective(self) -> Objective:
        """With no weight frozen."""
        rows, weights = self.patterns.parts["train"], self.patterns.row_weights.get("train")
        return Objective(self.network, *rows, self.slope, self.decay, weights)

    @cached_property
    def spread(self) -> float:
        """The size of a typical target's departure from the mean."""
        return float(np.sqrt(self.objective.y.var(axis=0).mean())) or 1.0

    @property
    def scale(self) -> float:
        """The SSE of always answering the mean."""
        return self.spread**2 * self.shape.n_rows

    @property
    def no_loss(self) -> float:
        """A loss up to this counts as zero. One with a kink there grows faster than a square."""
        return self.scale * (1e-6 / self.spread if self.network.loss.has_kink else 1e-9)

    @property
    def has_kinks(self) -> bool:
        return self.network.loss.has_kink or any(a.has_kink for a in self.network.activations)

    @property
    def default_steps(self) -> int:
        return 20_000 + 100 * self.network.n_weights

    def _states(self, trials: Integers) -> NDArray[np.int8] | None:
        return self.frozen if self.frozen is None or len(self.frozen) == 1 else self.frozen[trials]

    def free(self, trials: Integers) -> NDArray[np.bool_]:
        """A row for each trial, or one for all."""
        states = self._states(trials)
        return np.ones((1, self.network.n_weights), bool) if states is None else states == FREE

    def loss(self, points: Floats, trials: Integers) -> Floats:
        error = replace(self.objective, decay=0.0).loss(points)
        if not self.decay:
            return error
        return error + self.decay * np.square(points * self.free(trials)).sum(axis=1)

    def is_at(self, weights: Floats, points: Floats) -> NDArray[np.bool_]:
        """Row by row: whether the outputs differ from a point's by under a tenth of its errors.

        Weights would not tell, since they can drift far along a flat direction.
        """
        x, y = self.objective.x, self.objective.y
        found, each = np.empty(len(points), bool), 1 + _OUTPUTS_AT_ONCE // y.size
        for rows in (slice(first, first + each) for first in range(0, len(points), each)):
            own, there = (
                arrays.forward(self.network, w[rows], x, self.slope) for w in (weights, points)
            )
            apart, errors = (np.square(there - other).sum(axis=(1, 2)) for other in (own, y))
            found[rows] = apart <= _CLOSE**2 * errors
        return found

    def descend(self, points: Floats, trials: Integers, steps: int) -> tuple[Floats, Integers]:
        """Where `resting` takes the points, and how it ends."""
        numbers = {"no_loss": 0.1 * self.no_loss, "rate": 1 / self.shape.n_patterns}
        return self._run(resting.RULE, numbers | {"steps": steps}, steps, points, trials)

    def hold(self, points: Floats, trials: Integers, steepest: float) -> tuple[Floats, Integers]:
        """The same for `holding`."""
        return self._run(holding.RULE, {"steepest": steepest}, _NEWTON_STEPS, points, trials)

    @cached_property
    def _training_rows(self) -> Parts:
        return replace(self.patterns, parts={"train": self.patterns.parts["train"]}, classes=False)

    def _run(
        self, rule: Rule, own: dict[str, float], epochs: int, points: Floats, trials: Integers
    ) -> tuple[Floats, Integers]:
        numbers = own | {"slope": self.slope, "decay": self.decay, "gradient_tol": 0, "init": GIVEN}
        batch = Batch(
            rule=rule,
            update=rule.update({}, {"gradient_tol": [0.0]}, self.shape),
            choices={},
            network=self.network,
            configs=np.zeros(1, np.int64),
            numbers={name: np.array([value], np.float64) for name, value in numbers.items()},
            patience=0,
            patterns=self._training_rows,
            stopping=Stopping("none", 0.0, epochs),
            recording=Recording(),
            seed=0,
            dtype="float64",
            starts=points,
            frozen=self._states(trials),
        )
        ends, statuses = np.empty(points.shape), np.empty(len(points), np.int64)

        def keep(block: Results) -> None:
            ends[block.trial], statuses[block.trial] = block.weights, block.values["status"]

        Runner(self.execution).drain([Work(batch, *np.array([[0], [0], [len(points)]]))], keep)
        return ends, statuses

    @cached_property
    def input_sketch(self) -> Floats:
        """As `survey` gives it for each unit."""
        return self.objective.x.T @ _sketch_weights(self.shape.n_patterns)

    @cached_property
    def _survey_fields(self) -> Shared:
        x = self.objective.x
        random = np.random.RandomState(1)  # its streams never change
        between = random.dirichlet(np.ones(3), _OFF_ROWS)[:, :, None]
        off_rows = (between * x[random.randint(len(x), size=(_OFF_ROWS, 3))]).sum(axis=1)
        off_rows += 0.25 * x.std(axis=0) * random.standard_normal(off_rows.shape)
        fields = pass_fields(self.shape)
        fields |= prefixed("rows", self._training_rows.tiled("train", "float64"))
        for name, inputs in (("on_rows", x), ("off_rows", off_rows)):
            weights = _sketch_weights(len(inputs))
            fields |= prefixed(name, rows_fields(inputs, weights, "float64"))
        return fields

    def survey(self, points: Floats, trials: Integers) -> Columns:
        """The results of `engine.survey`. A sketch has axes (point, unit, sum)."""
        n, names = self.network.n_weights, _NUMBERS + _BY_UNIT
        given = {
            "tiles.net.slope": self.slope,
            "decay": self.decay,
            "scale": self.scale,
        }
        fields = self._survey_fields

        def measure(rows: slice) -> list[NDArray[Any]]:
            inputs = given | {"w": points[rows], "work.free": self.free(trials[rows])}
            return run_stack(survey.survey, survey.Survey, self.shape, fields, inputs, names)

        # Short calls keep Ctrl-C prompt and a piece's memory in the cache.
        each = 8 * int(np.clip(_SURVEY_OPERATIONS / (n * (self.shape.pass_cost + n * n)), 1, 128))
        pieces = [slice(first, first + each) for first in range(0, len(points), each)]
        with ThreadPoolExecutor(self.execution.thread_count) as pool:
            found = dict(
                zip(
                    names,
                    map(np.concatenate, zip(*pool.map(measure, pieces), strict=True)),
                    strict=True,
                )
            )
        sketches = {n: found[n].reshape(len(points), -1, survey.SKETCH) for n in _BY_UNIT[1:]}
        return found | {name: found[name][:, 0] for name in _NUMBERS} | sketches


def _sketch_weights(rows: int) -> Floats:
    """The first sum is the mean. The rest ignore it, and move about as much as the outputs do."""
    weights = np.random.RandomState(0).standard_normal((rows, survey.SKETCH))
    weights = (weights - weights.mean(axis=0)) / np.sqrt(rows)
    weights[:, 0] = 1 / rows
    return weights


def frozen_apart(free: NDArray[np.bool_], weights: NDArray[np.floating]) -> bool:
    """Whether trials, one a row, differ in which weights are frozen or in the values of those."""
    held = weights[:, ~free[0]]
    held = held[np.isfinite(held).all(axis=1)]
    return bool((free != free[0]).any() or (held != held[:1]).any())
