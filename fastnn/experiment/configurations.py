"""The table of a sweep's configurations. Batches, labels, axes, the file and replay all read it.

It is held as columns, so that millions of rows are cheap, and as plain data, so that a file can
give it back without any rule's code.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats, Integers
from fastnn.errors import InputError
from fastnn.experiment.grids import ValueList, layers_text, number_text, texts
from fastnn.experiment.rule_specs import ParameterValues, RuleGrid, outline, rule_spec
from fastnn.experiment.starts import init_text, start_names
from fastnn.network import Network, Shape
from fastnn.network.initial import GIVEN, INITIALISERS, NORMAL
from fastnn.rules.definition import Rule

Columns = dict[str, NDArray[Any]]
"""A value for each configuration, by name. Text has dtype object."""
_OF_NETWORKS: dict[str, Callable[[Network], str]] = {
    "activation": lambda network: network.activation,
    "loss": lambda network: network.loss_spec,
    "freeze": lambda network: network.freeze or "none",
}
"""Settings that have a column only where they vary."""


@dataclass(frozen=True)
class Configuration:
    """One rule, with one set of parameters, on one network with one initialiser."""

    rule: Rule
    params: ParameterValues
    network: Network
    slope: float
    initialiser: int
    """Its kind, as `starts.initialisers` gives it."""
    init_scale: float
    fold: int = 0
    start_names: tuple[str, ...] = ()

    @property
    def rule_spec(self) -> str:
        """The rule as `--rule` takes it, with every parameter."""
        return rule_spec(self.rule.name, self.params)

    @property
    def init(self) -> str:
        """The initialiser as `--init` takes it."""
        return init_text(self.initialiser, self.init_scale, self.start_names)


class RuleOption(NamedTuple):
    """One `--rule`: the name of its rule, and the parameters that the user set."""

    rule: str
    named: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Configurations:
    networks: list[Network]
    network: Integers
    """Each configuration's position in `networks`."""
    options: list[RuleOption]
    option: Integers
    """Each configuration's position in `options`."""
    slope: Floats
    initialiser: Integers
    init_scale: Floats
    params: Columns
    """Every rule's parameters, defaults included: NaN or "" where a rule lacks one."""
    fold: Integers | None = None
    """With folds, the grid is repeated for each in turn."""
    start_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.network)

    def row(self, config: int, rule: Rule) -> Configuration:
        """A parameter that `rule` has gained since the table was stored is left out."""
        held = {
            name: values[config] for name, values in self.params.items() if _held(values[config])
        }
        rule = rule.using(held)
        found = {name: held[name] for name in rule.parameters if name in held}
        return Configuration(
            rule=rule,
            params={k: v if isinstance(v, str) else float(v) for k, v in found.items()},
            network=self.networks[self.network[config]],
            slope=float(self.slope[config]),
            initialiser=int(self.initialiser[config]),
            init_scale=float(self.init_scale[config]),
            fold=0 if self.fold is None else int(self.fold[config]),
            start_names=self.start_names,
        )

    def rule_name(self, config: int) -> str:
        return self.options[self.option[config]].rule

    def labelled(self) -> dict[str, NDArray[np.bool_]]:
        """The settings that labels name, in order, and the configurations whose labels do."""
        names = [*self.options[0].named, *self._varied]
        names += [name for option in self.options for name in option.named]
        return {
            name: np.array([name in (*o.named, *self._varied) for o in self.options])[self.option]
            for name in dict.fromkeys(names)
        }

    def labels(self, without: str | None = None) -> NDArray[np.object_]:
        """The rule as the user set it, then whatever else varies in the sweep."""
        options = [
            RuleOption(rule, tuple(name for name in named if name != without))
            for rule, named in self.options
        ]
        labels = self._specs(options, _short)
        for name, values in self._varied.items():
            if name != without:
                labels += f" {name}=" + values
        return labels

    def columns(self, rules: Mapping[str, Rule], patience: Integers | None) -> Columns:
        """The table as the file and the summary show it."""
        networks, whole = self.networks, [_whole(rules, option) for option in self.options]
        rest = self.params | ({} if patience is None else {"patience": patience})
        return {
            "label": self.labels(),
            "rule": np.array([option.rule for option in self.options], object)[self.option],
            "rule_spec": self._specs(whole, number_text),
            "network": self.network,
            "layers": np.array(list(map(str, networks)), object)[self.network],
            "hidden_units": np.array([sum(n.hidden) for n in networks], np.int64)[self.network],
            "n_weights": np.array([n.n_weights for n in networks], np.int64)[self.network],
            **{name: self._varied[name] for name in _OF_NETWORKS if name in self._varied},
            **({} if self.fold is None else {"fold": self.fold}),
            "slope": self.slope,
            "init": self._inits,
            "init_scale": np.where(self.initialiser <= NORMAL, self.init_scale, np.nan),
        } | dict(sorted(rest.items()))

    @classmethod
    def read(
        cls, columns: Columns, networks: list[Network], specs: Sequence[str], inits: Sequence[str]
    ) -> "Configurations":
        """The table behind a file's `columns`, whose sweep had these rules and initialisers."""
        outlines = list(map(outline, specs))
        positions = np.repeat(np.arange(len(outlines)), [count for _, _, count in outlines])
        own, inits = start_names(inits), columns["init"].tolist()
        kinds = {
            init: GIVEN + own.index(init)
            if init in own
            else INITIALISERS.index(init.partition(":")[0])
            for init in set(inits)
        }
        names = list(columns)
        params = [name for name in names[names.index("init_scale") + 1 :] if name != "patience"]
        return cls(
            networks=networks,
            network=columns["network"],
            options=[RuleOption(rule, named) for rule, named, _ in outlines],
            option=np.tile(positions, len(inits) // len(positions)),
            slope=columns["slope"],
            initialiser=np.fromiter(map(kinds.__getitem__, inits), np.int64),
            init_scale=np.nan_to_num(columns["init_scale"], nan=1.0),
            params={name: columns[name] for name in params},
            fold=None if "fold" in params else columns.get("fold"),
            start_names=tuple(own),
        )

    @classmethod
    def of_folds(cls, tables: Sequence["Configurations"]) -> "Configurations":
        """One table for each fold, end to end."""
        first = tables[0]
        alike = ("network", "option", "slope", "initialiser", "init_scale")
        repeated: dict[str, Any] = {n: np.tile(getattr(first, n), len(tables)) for n in alike}
        return replace(
            first,
            params={n: np.concatenate([table.params[n] for table in tables]) for n in first.params},
            fold=np.arange(len(tables)).repeat(len(first)),
            **repeated,
        )

    def _specs(self, options: list[RuleOption], write: Callable[[float], str]) -> NDArray[Any]:
        """Each configuration's rule, with the parameters that its item of `options` names."""
        numbers = {option: number for number, option in enumerate(dict.fromkeys(options))}
        specs = np.empty(len(self), object)
        for rows in groups(np.array([numbers[option] for option in options])[self.option]):
            rule, named = options[self.option[rows[0]]]
            specs[rows] = rule_spec(rule, {name: self.params[name][rows] for name in named}, write)
        return specs

    @cached_property
    def _inits(self) -> NDArray[np.object_]:
        inits = np.empty(len(self), object)
        for rows in groups(self.initialiser):
            inits[rows] = init_text(
                int(self.initialiser[rows[0]]), self.init_scale[rows], self.start_names
            )
        return inits

    @cached_property
    def _varied(self) -> Columns:
        """The texts of the settings, other than the rule's, that differ between configurations."""
        if len(self) == 1:
            return {}
        found = {
            **{
                name: np.array(list(map(text_of, self.networks)), object)[self.network]
                for name, text_of in ({"hidden": _hidden} | _OF_NETWORKS).items()
            },
            "slope": np.atleast_1d(texts(self.slope, _short)),
            "init": self._inits,
        }
        if self.fold is not None:
            found["fold"] = self.fold.astype(str).astype(object)
        return {name: values for name, values in found.items() if (values != values[0]).any()}


@dataclass(frozen=True, eq=False)
class Grid:
    """Every combination of these is a configuration. The networks are outermost."""

    networks: list[Network]
    slopes: ValueList
    inits: list[tuple[int, ValueList]]
    """Each initialiser's kind, and its scales."""
    rules: Sequence[RuleGrid]
    start_names: tuple[str, ...] = ()

    @property
    def lengths(self) -> tuple[int, int, int, int]:
        inits = sum(scales.length for _, scales in self.inits)
        return len(self.networks), self.slopes.length, inits, sum(map(len, self.rules))

    def table(self, n_patterns: int, dtype: str, max_epochs: int) -> Configurations:
        """A rule's defaults may depend on the network, the rows, the precision and the limit."""
        network, slope, init, point = np.indices(self.lengths).reshape(4, -1)
        counts = list(map(len, self.rules))
        shapes = [Shape(each, n_patterns, dtype) for each in self.networks]
        by_network = [
            _joined([grid.columns(shape, max_epochs) for grid in self.rules], counts)
            for shape in shapes
        ]
        kinds = np.concatenate([np.full(scales.length, kind) for kind, scales in self.inits])
        return Configurations(
            networks=self.networks,
            network=network.copy(),
            options=[RuleOption(grid.rule.name, tuple(grid.axes)) for grid in self.rules],
            option=np.repeat(np.arange(len(counts)), counts)[point],
            slope=self.slopes.values()[slope],
            initialiser=kinds[init],
            init_scale=np.concatenate([scales.values() for _, scales in self.inits])[init],
            params={
                name: np.array([params[name] for params in by_network])[network, point]
                for name in by_network[0]
            },
            start_names=self.start_names,
        )


def groups(keys: Integers) -> list[Integers]:
    """The positions of each distinct key, lowest key first."""
    if len(keys) == 1:  # the usual sweep, whose fixed cost would otherwise be a tenth higher
        return [np.zeros(1, np.intp)]
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def _joined(parts: list[Columns], counts: list[int]) -> Columns:
    """Several rules' parameters, end to end."""
    joined: Columns = {}
    for part, stop, count in zip(parts, np.cumsum(counts), counts, strict=True):
        for name, values in part.items():
            if name not in joined:
                joined[name] = np.full(sum(counts), _absent(values), values.dtype)
            if joined[name].dtype != values.dtype:
                raise InputError(
                    f"{name} is a number in one rule and a choice in another; rename the "
                    "plug-in's parameter, or sweep the two rules apart"
                )
            joined[name][stop - count : stop] = values
    return joined


def _absent(values: NDArray[Any]) -> float | str:
    return "" if values.dtype == object else np.nan


def _held(value: Any) -> bool:
    return bool(value) if isinstance(value, str) else not np.isnan(value)


def _whole(rules: Mapping[str, Rule], option: RuleOption) -> RuleOption:
    return RuleOption(option.rule, tuple(rules[option.rule].using(option.named).parameters))


def _hidden(network: Network) -> str:
    return layers_text(network.hidden)


def _short(value: float) -> str:
    return f"{value:.6g}"
