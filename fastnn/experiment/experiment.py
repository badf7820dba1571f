"""A resolved experiment, with its configurations held as columns so that millions are cheap."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.data import Dataset
from fastnn.engine.batch import Batch, Recording, Stopping
from fastnn.experiment import columns
from fastnn.experiment.options import SweepOptions
from fastnn.network import Network
from fastnn.rules.definition import Rule


@dataclass(frozen=True)
class Configuration:
    """One rule, with one set of parameters, on one network with one initialiser."""

    rule: Rule
    params: dict[str, float | str]
    network: Network
    slope: float
    init: str

    @property
    def rule_spec(self) -> str:
        """The rule as `--rule` takes it, with every parameter."""
        return columns.spec(self.rule.name, self.params)


@dataclass(frozen=True, eq=False)
class Experiment:
    dataset: Dataset
    options: SweepOptions
    """With the defaults filled in: `build(dataset, options, starts)` gives this experiment."""
    starts: NDArray[np.floating] | None
    """Initial weights by trial, where the user gave them."""
    networks: list[Network]
    batches: list[Batch]
    """In the order in which they run. Together they hold each configuration once."""
    typed: list[tuple[str, ...]]
    """For each `--rule`, the parameters that the user set."""
    rule_option: NDArray[np.int64]
    """Which `--rule` each configuration came from."""

    @property
    def trials(self) -> int:
        assert self.options.trials
        return self.options.trials

    @property
    def n_configs(self) -> int:
        return len(self.rule_option)

    @property
    def stopping(self) -> Stopping:
        return self.batches[0].stopping

    @property
    def recording(self) -> Recording:
        return self.batches[0].recording

    @property
    def value_types(self) -> dict[str, Any]:
        return self.batches[0].value_types

    @property
    def history_names(self) -> tuple[str, ...]:
        return self.batches[0].history_names

    @property
    def plugin_digests(self) -> dict[str, str]:
        """The hash of each plug-in rule's source, by the rule's name."""
        rules = [batch.rule for batch in self.batches]
        return {rule.name: rule.plugin_digest for rule in rules if rule.plugin_digest}

    @cached_property
    def _places(self) -> NDArray[np.int64]:
        places = np.empty((self.n_configs, 2), np.int64)
        for number, batch in enumerate(self.batches):
            places[batch.configs, 0] = number
            places[batch.configs, 1] = np.arange(len(batch.configs))
        return places

    def place(self, config: int) -> tuple[Batch, int]:
        """The batch that holds a configuration, and which member it is."""
        number, member = self._places[config]
        return self.batches[number], int(member)

    def configuration(self, config: int) -> Configuration:
        batch, member = self.place(config)
        numbers = {name: float(values[member]) for name, values in batch.numbers.items()}
        settings: dict[str, float | str] = {**numbers, **batch.choices}
        params = {name: settings[name] for name in batch.rule.parameters}
        init = columns.init_text(numbers["init"], numbers["init_scale"])
        return Configuration(batch.rule, params, batch.network, numbers["slope"], init)

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        """One array for each thing that describes a configuration. Text has dtype object.

        `network` is the position in `networks`. A parameter that a rule lacks is NaN or "".
        """
        return columns.describe(self.batches, self.networks, self.typed, self.rule_option)
