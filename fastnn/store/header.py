"""Everything that a sweep knows before its first trial has run."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Integers
from fastnn.data import Dataset
from fastnn.engine.batch import StateFields
from fastnn.experiment import Experiment, SweepOptions
from fastnn.experiment.batching import Conditions, stopping_of
from fastnn.experiment.configurations import Columns, Configurations, groups
from fastnn.experiment.starts import is_starts_file
from fastnn.network import Network
from fastnn.network.freezing import Masks
from fastnn.rules.plugins import Plugin, parts_with, with_code
from fastnn.version import NUMERICS_VERSION, __version__

StudySettings = dict[str, Any]
"""What fixes the results of a map or a tuning, as it is stored in JSON."""


@dataclass(frozen=True, eq=False)
class Header:
    """An experiment as plain data, so that reading it needs no rule's code."""

    dataset: Dataset
    options: SweepOptions
    starts: tuple[NDArray[np.floating], ...]
    masks: Masks
    configurations: Configurations
    columns: Columns
    """The configurations as the file and the summary show them."""
    run_order: Integers
    """The configurations, in the order in which they run."""
    value_types: dict[str, str]
    plugin_digests: dict[str, str]
    source: dict[str, Any]
    """Where the data and the starts came from, under an experiment file's keys."""
    numerics_version: int = NUMERICS_VERSION
    fastnn_version: str = __version__
    study: StudySettings | None = None
    """For the winners of a tuning: its settings, and what its search `found`."""
    state: StateFields = ()
    """What its trajectories keep of the rules' state."""

    @classmethod
    def of(cls, experiment: Experiment, source: dict[str, Any]) -> "Header":
        conditions, trials = experiment.conditions, experiment.trials
        return cls(
            dataset=experiment.dataset,
            options=experiment.options,
            starts=tuple(each[:trials] for each in conditions.starts),
            masks={name: mask[:trials] for name, mask in conditions.masks.items()},
            configurations=experiment.configurations,
            columns=experiment.columns,
            run_order=np.concatenate([batch.configs for batch in experiment.batches]),
            value_types={name: kind.__name__ for name, kind in experiment.value_types.items()},
            plugin_digests=experiment.plugin_digests,
            source=source,
            state=conditions.recording.state,
            numerics_version=experiment.conditions.numerics_version,
        )

    @property
    def networks(self) -> list[Network]:
        return self.configurations.networks

    @property
    def trials(self) -> int:
        assert self.options.trials
        return self.options.trials

    @property
    def n_configs(self) -> int:
        return len(self.run_order)

    @property
    def recorded(self) -> int:
        """How many of each configuration's first trials keep their trajectories."""
        return min(self.options.recorded, self.trials)

    @property
    def keeps_weights(self) -> bool:
        """Whether every trial's final weights are stored."""
        return self.options.keep == "all"

    @property
    def validates(self) -> bool:
        return "best_epoch" in self.value_types

    @property
    def starts_file(self) -> str | None:
        """The files of the initial weights, as they were typed."""
        return ", ".join(filter(is_starts_file, self.source.get("init", ()))) or None

    @property
    def starts_from(self) -> str:
        return "seed" if not self.starts else "file" if self.starts_file else "array"

    @property
    def has_old_defaults(self) -> bool:
        """Whether 0.2.0, or an earlier release, read its table and dealt its rows."""
        return self.numerics_version < 3

    def with_code(self, plugins: Sequence[Plugin]) -> "Header":
        """With these plug-ins' activations and losses in place of their stand-ins."""
        if not (plugins and any(network.plugins for network in self.networks)):
            return self
        parts = parts_with(plugins)
        networks = [with_code(network, parts) for network in self.networks]
        return replace(self, configurations=replace(self.configurations, networks=networks))

    def conditions(self) -> Conditions:
        """What its trials run under, with the rows that it stores."""
        given = self.starts, self.masks
        found = Conditions.of(self.dataset, self.options, *given, self.numerics_version)
        return replace(found, recording=replace(found.recording, state=self.state))

    def digest(self, trials: int) -> str:
        """Equal for two headers whose first `trials` have the same results, however spelt."""
        data = self.dataset
        options = replace(self.options, trials=trials, plugin=(), rule=(), init=(), goal=None)
        options = replace(options, hidden=None, slope=None)
        grid = [self.columns[name].tolist() for name in ("rule_spec", "layers", "init", "slope")]
        about = options, stopping_of(self.options), self.plugin_digests, self.numerics_version
        digest = hashlib.sha256(repr((about, grid, data.inputs, data.targets)).encode())
        scalings = [(s.offset, s.scale) for s in (data.input_scaling, data.target_scaling)]
        given = [each[:trials] for each in (*self.starts, *self.masks.values())]
        for array in (data.x, data.y, data.part, data.fold_parts, data.weights, *scalings, *given):
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()

    @cached_property
    def members(self) -> list[Integers]:
        """Each network's configurations."""
        return groups(self.configurations.network)

    @cached_property
    def member(self) -> Integers:
        """Each configuration's position among those of its network."""
        return self._positions(np.arange(self.n_configs))

    @cached_property
    def turn(self) -> Integers:
        """Like `member`, but counted in the order of running, as trajectories are stored."""
        return self._positions(self.run_order)

    def _positions(self, order: Integers) -> Integers:
        grouped = order[np.argsort(self.columns["network"][order], kind="stable")]
        positions = np.empty(self.n_configs, np.int64)
        positions[grouped] = np.concatenate([np.arange(len(m)) for m in self.members])
        return positions
