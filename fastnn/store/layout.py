"""The arrays that grow as trials finish: their names and shapes, and where a block goes in them.

Each is handled as a run of rows, a row being one trial or one recorded step.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Integers
from fastnn.engine import Results
from fastnn.engine.batch import NO_LIMIT, PASS_NAMES
from fastnn.engine.results import STATUS_NAMES
from fastnn.errors import FastnnError
from fastnn.store.header import Header

FORMAT_VERSION = 2
PAGE_BYTES = 1 << 16
"""A checksum covers as many whole rows as fit in this."""
PIECE_BYTES = 1 << 22
"""How much is read at once where the whole may not fit in memory."""
INDEX_NAMES = ("history_config", "history_trial", "history_start", "history_length")
STATE = "state_"
"""Before the name of a field of a rule's state, it makes that of a part and of its array."""
OWNER_NAMES = ("config", "trial")
"""Stored for each step, so that xarray's `.sel(trial=3)` selects that trial's steps."""

Write = tuple[str, int, NDArray[Any]]
"""An array's name, a first row, and the rows to put there."""


@dataclass(frozen=True)
class ArraySpec:
    dtype: np.dtype[Any]
    axes: dict[str, int]
    """Lengths by dimension. That of `step` is unknown until the end, and 0 here."""

    @property
    def row_shape(self) -> tuple[int, ...]:
        return (self.axes["weight"],) if "weight" in self.axes else ()

    @property
    def row_bytes(self) -> int:
        return self.dtype.itemsize * self.axes.get("weight", 1)

    @property
    def rows(self) -> int:
        return math.prod(self.axes.values()) // self.axes.get("weight", 1)

    @property
    def page_rows(self) -> int:
        return max(PAGE_BYTES // self.row_bytes, 1)

    @property
    def is_ragged(self) -> bool:
        return "step" in self.axes

    def empty(self, rows: int) -> NDArray[Any]:
        return np.empty((rows, *self.row_shape), self.dtype)


class FileLayout:
    def __init__(self, header: Header) -> None:
        self.header = header
        self.value_names = (*header.value_types, "epochs_to_goal")
        self.step_names = {"epoch": "step_epoch", "passes": "step_passes", "loss": "loss_history"}
        """The array of each part of a recorded step, in the engine's order."""
        if "train_mean_loss" in header.value_types:
            self.step_names["mean_loss"] = "mean_loss_history"
        if header.validates:
            self.step_names["validation_loss"] = "validation_loss_history"
        self.step_names |= {STATE + name: STATE + name for name, _ in header.state}
        self._per_weight = {"weights", *(STATE + name for name, is_long in header.state if is_long)}
        if header.options.record_what == "weights":
            self.step_names["weights"] = "weight_history"
        self.arrays: dict[str, ArraySpec] = {}
        grid = {"config": header.n_configs, "trial": header.trials}
        if header.keeps_weights:
            self._add("trial", "int64", trial=header.trials)
            types = header.value_types | {"epochs_to_goal": "float64"}
        else:
            types = header.value_types | _narrow_counts(header)
        for name, dtype in types.items():
            self._add(name, dtype, **grid)
        for number in range(len(header.networks)):
            self._add_network(number)

    def _add(self, name: str, dtype: str, **axes: int) -> None:
        self.arrays[name] = ArraySpec(np.dtype(dtype).newbyteorder("<"), axes)

    def _add_network(self, number: int) -> None:
        header, group = self.header, group_name(number)
        members, weights = len(header.members[number]), header.networks[number].n_weights
        dtype, trials = header.options.dtype, header.trials
        if header.keeps_weights:
            self._add(f"{group}/final_weights", dtype, member=members, trial=trials, weight=weights)
        elif header.options.keep == "best":
            self._add(f"{group}/best_weights", dtype, member=members, weight=weights)
            self._add(f"{group}/best_trial", "int64", member=members)
        if not header.recorded:
            return
        for name in INDEX_NAMES:
            self._add(f"{group}/{name}", "int64", history=members * header.recorded)
        owner = "int32" if header.recorded <= np.iinfo(np.int32).max else "int64"
        for name in OWNER_NAMES:
            self._add(f"{group}/{name}", owner, step=0)
        for part, name in self.step_names.items():
            if part in self._per_weight:
                self._add(f"{group}/{name}", dtype, step=0, weight=weights)
            elif part.startswith(STATE):
                self._add(f"{group}/{name}", dtype, step=0)
            else:
                self._add(f"{group}/{name}", "float64" if "loss" in part else "int64", step=0)

    def group(self, config: int) -> str:
        return group_name(self.header.columns["network"][config])

    def weights_at_once(self, config: int) -> int:
        """How many trials' weights make a piece."""
        size = np.dtype(self.header.options.dtype).itemsize
        return max(PIECE_BYTES // (size * int(self.header.columns["n_weights"][config])), 1)

    def steps_at_once(self, config: int, parts: Iterable[str]) -> int:
        """How many steps of these parts make a piece."""
        weights = int(self.header.columns["n_weights"][config])
        length = sum(weights if part in self._per_weight else 1 for part in parts)
        return max(PIECE_BYTES // (8 * length), 1)

    def histories(self, name: str) -> int:
        """How many trajectories share the ragged array `name`."""
        return self.arrays[f"{name.partition('/')[0]}/history_start"].rows

    @property
    def least_bytes(self) -> int:
        """The size of the finished arrays if every recorded trial ends at its first step."""
        return sum(
            array.row_bytes * (self.histories(name) if array.is_ragged else array.rows)
            for name, array in self.arrays.items()
        )

    def writes(self, block: Results, length: Callable[[str], int]) -> Iterator[Write]:
        """Where a block's numbers go, given the `length` so far of each ragged array."""
        header, config, trial = self.header, block.config, block.trial
        group = self.group(int(config[0]))
        values = {name: self._fitting(name, each) for name, each in block.values.items()}
        edges = config_edges(config)
        configs, firsts = config[edges[:-1]], trial[edges[:-1]]
        if header.keeps_weights:
            values["epochs_to_goal"] = epochs_to_goal(values["status"], values["epochs"])
            if config[0] == header.run_order[0]:
                yield "trial", int(trial[0]), trial[: edges[1]]
        yield from _scatter_runs(configs * header.trials + firsts, edges, values)
        if header.keeps_weights:
            weights = {f"{group}/final_weights": block.weights}
            yield from _scatter_runs(
                header.member[configs] * header.trials + firsts, edges, weights
            )
        if not (firsts < header.recorded).any():
            return
        kept = np.flatnonzero(block.steps)
        if len(kept):
            first, steps = length(f"{group}/loss_history"), block.steps[kept]
            index = (config[kept], trial[kept], first + np.cumsum(steps) - steps, steps)
            yield from _scatter(
                header.turn[config[kept]] * header.recorded + trial[kept],
                {f"{group}/{name}": rows for name, rows in zip(INDEX_NAMES, index, strict=True)},
            )
            yield from self._step_writes(group, index, block.history)

    def _fitting(self, name: str, values: NDArray[Any]) -> NDArray[Any]:
        dtype = self.arrays[name].dtype
        if not np.can_cast(values.dtype, dtype) and values.max() > np.iinfo(dtype).max:
            raise FastnnError(
                f"a trial made {values.max():,} {name}, which --keep {self.header.options.keep} "
                "has no room for; set --max-passes, or leave out --keep"
            )
        return values

    def _step_writes(
        self, group: str, index: tuple[Integers, ...], history: Iterable[NDArray[np.float64]]
    ) -> Iterator[Write]:
        *owners, starts, lengths = index
        first, edges = int(starts[0]), np.append(starts, starts[-1] + lengths[-1])
        for piece in history:
            within = np.diff(edges.clip(first, first + len(piece)))
            for name, owner in zip(OWNER_NAMES, owners, strict=True):
                dtype = self.arrays[f"{group}/{name}"].dtype
                yield f"{group}/{name}", first, owner.astype(dtype).repeat(within)
            names = [f"{group}/{name}" for name in self.step_names.values()]
            for name, rows in parts_of(piece, {n: self.arrays[n].row_shape for n in names}).items():
                yield name, first, rows
            first += len(piece)


def parts_of(steps: NDArray[Any], shapes: dict[str, tuple[int, ...]]) -> dict[str, NDArray[Any]]:
    """The engine's rows, cut into parts that have these shapes in each step."""
    columns = np.split(steps, np.cumsum([math.prod(shape) for shape in shapes.values()]), axis=1)
    pairs = zip(shapes.items(), columns, strict=False)
    return {name: rows if shape else rows[:, 0] for (name, shape), rows in pairs}


def _narrow_counts(header: Header) -> dict[str, str]:
    """Types that the limits leave room in, if no epoch makes over 10,000 passes."""
    epochs, passes = header.options.max_epochs or 0, header.options.max_passes or NO_LIMIT
    most = dict.fromkeys(("epochs", "best_epoch"), epochs)
    most |= dict.fromkeys(PASS_NAMES, min(10_000 * (epochs + 1), passes + 10_000))
    return {
        name: np.min_scalar_type(-1 - limit).name
        for name, limit in most.items()
        if name in header.value_types
    }


def epochs_to_goal(status: NDArray[Any], epochs: NDArray[Any]) -> NDArray[np.float64]:
    return np.where(status == STATUS_NAMES.index("converged"), epochs, np.float64(np.nan))


def config_edges(config: Integers) -> Integers:
    """Where each configuration of a block begins, and where the last ends."""
    if config[0] == config[-1]:
        return np.array([0, len(config)])
    return np.concatenate([[0], np.flatnonzero(config[1:] != config[:-1]) + 1, [len(config)]])


def group_name(network: int) -> str:
    return f"network_{network:03d}"


def numbered_path(name: str, number: int) -> str:
    """Of one of the user's arrays: `data/starts`, `data/starts_2` and so on."""
    return f"data/{name}_{number + 1}" if number else f"data/{name}"


def runs(breaks: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The spans of a sequence that is cut after each item for which `breaks` holds."""
    return list(pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(breaks) + 1]))


def _scatter(rows: Integers, columns: dict[str, NDArray[Any]]) -> Iterator[Write]:
    return _scatter_runs(rows, np.arange(len(rows) + 1), columns)


def _scatter_runs(
    rows: Integers, edges: Integers, columns: dict[str, NDArray[Any]]
) -> Iterator[Write]:
    """The values from each of `edges` to the next go to the rows from each of `rows`."""
    spans = runs(np.diff(rows - edges[:-1]) != 0) if len(rows) > 1 else [(0, 1)]
    for name, values in columns.items():
        for start, stop in spans:
            yield name, int(rows[start]), values[edges[start] : edges[stop]]
