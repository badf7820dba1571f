"""A resolved experiment, with its configurations held as columns so that millions are cheap."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.data import Dataset
from fastnn.engine.batch import Batch, Recording, Stopping
from fastnn.experiment.grids import number_text
from fastnn.experiment.options import SweepOptions
from fastnn.network import Network
from fastnn.network.initial import INITIALISERS, NORMAL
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
        return _spec(self.rule.name, self.params)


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
    """For each configuration, the parameters that the user set."""

    @property
    def trials(self) -> int:
        assert self.options.trials
        return self.options.trials

    @property
    def n_configs(self) -> int:
        return len(self.typed)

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
        init = INITIALISERS[int(numbers["init"])]
        if numbers["init"] <= NORMAL:
            init += f":{number_text(numbers['init_scale'])}"
        return Configuration(batch.rule, params, batch.network, numbers["slope"], init)

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        """One array for each thing that describes a configuration. Text has dtype object.

        `network` is the position in `networks`. A parameter that a rule lacks is NaN or "".
        """
        configurations = [self.configuration(config) for config in range(self.n_configs)]
        position = {network: number for number, network in enumerate(self.networks)}
        rows: dict[str, list[Any]] = {
            "label": self._labels(configurations),
            "rule": [c.rule.name for c in configurations],
            "rule_spec": [c.rule_spec for c in configurations],
            "network": [position[c.network] for c in configurations],
            "layers": [str(c.network) for c in configurations],
            "hidden_units": [sum(c.network.hidden) for c in configurations],
            "n_weights": [c.network.n_weights for c in configurations],
            "slope": [c.slope for c in configurations],
            "init": [c.init for c in configurations],
            "init_scale": [float(c.init.partition(":")[2] or "nan") for c in configurations],
        }
        if self.batches[0].validates:
            rows["patience"] = [self.place(config)[0].patience for config in range(self.n_configs)]
        for batch in self.batches:
            for name in batch.rule.parameters.keys() - rows.keys():
                absent = "" if name in batch.choices else np.nan
                rows[name] = [c.params.get(name, absent) for c in configurations]
        names = [*list(rows)[:10], *sorted(list(rows)[10:])]
        return {
            name: np.array(rows[name], object if isinstance(rows[name][0], str) else None)
            for name in names
        }

    def _labels(self, configurations: list[Configuration]) -> list[str]:
        """The rule as it was typed, then whatever else varies in the sweep."""
        outer = {
            "hidden": ["x".join(map(str, c.network.hidden)) or "0" for c in configurations],
            "slope": [f"{c.slope:.6g}" for c in configurations],
            "init": [c.init for c in configurations],
        }
        varying = {name: texts for name, texts in outer.items() if len(set(texts)) > 1}
        return [
            _spec(c.rule.name, {name: c.params[name] for name in self.typed[config]}, digits=6)
            + "".join(f" {name}={texts[config]}" for name, texts in varying.items())
            for config, c in enumerate(configurations)
        ]


def _spec(name: str, params: dict[str, float | str], digits: int = 0) -> str:
    def text(value: float | str) -> str:
        if isinstance(value, str):
            return value
        return f"{value:.{digits}g}" if digits else number_text(value)

    return ":".join([name, *(f"{key}={text(value)}" for key, value in params.items())])
