"""`name:key=value:key=value`, and the grid of settings that it stands for."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError, unknown
from fastnn.experiment.grids import Range, ValueList, quoted, refuse_large_grid, value_list
from fastnn.network import Shape
from fastnn.rules.definition import Rule
from fastnn.rules.parameters import Choice, Depends, Number


@dataclass(frozen=True, eq=False)
class Variant:
    """The points of a grid that share every choice, and so one kernel."""

    points: NDArray[np.int64]
    choices: dict[str, str]
    numbers: dict[str, NDArray[np.float64]]


@dataclass(frozen=True, eq=False)
class RuleGrid:
    rule: Rule
    axes: dict[str, ValueList]
    """The values typed for each parameter, the first outermost. A choice is its position."""

    def __len__(self) -> int:
        return math.prod(values.length for values in self.axes.values())

    @cached_property
    def _columns(self) -> dict[str, NDArray[np.float64]]:
        grids = np.meshgrid(*(values.values() for values in self.axes.values()), indexing="ij")
        return {name: grid.ravel() for name, grid in zip(self.axes, grids, strict=True)}

    def variants(self, shape: Shape) -> Iterator[Variant]:
        parameters = self.rule.parameters
        columns = self._columns
        kinds = np.zeros(len(self), np.int64)
        for name, values in columns.items():
            parameter = parameters[name]
            if isinstance(parameter, Choice):
                kinds = kinds * len(parameter.words) + values.astype(np.int64)
            elif parameter.special is not None:
                kinds = kinds * 2 + (values == parameter.special)
        for kind in np.flatnonzero(np.bincount(kinds)):
            points = np.flatnonzero(kinds == kind)
            choices = {
                name: parameter.words[int(columns[name][points[0]])]
                if name in columns
                else parameter.default
                for name, parameter in parameters.items()
                if isinstance(parameter, Choice)
            }
            values_by_name = {
                name: columns[name][points]
                if name in columns
                else np.full(len(points), _default(parameter, choices, shape))
                for name, parameter in parameters.items()
                if isinstance(parameter, Number)
            }
            yield Variant(points, choices, values_by_name)


def _default(parameter: Number, choices: Mapping[str, Any], shape: Shape) -> float:
    default = parameter.default
    return float(
        f"{default.value(choices, shape):.3g}" if isinstance(default, Depends) else default
    )


def named_rule(spec: str, rules: Mapping[str, Rule]) -> Rule:
    name = spec.partition(":")[0].strip()
    if name.partition(",")[0] in rules and "," in name:
        raise InputError(f"--rule {quoted(name)}: give each rule its own --rule, or list item")
    if name not in rules:
        raise unknown("rule", name, rules)
    return rules[name]


def parse_rule(spec: str, rules: Mapping[str, Rule]) -> RuleGrid:
    rule = named_rule(spec, rules)
    name, *settings = (part.strip() for part in spec.split(":"))
    axes: dict[str, ValueList] = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if key not in rule.parameters:
            raise unknown(f"{name} parameter", key, rule.parameters)
        parameter = rule.parameters[key]
        if not (equals and text):
            raise InputError(f"{name}: write {key}=VALUE, with a value in {parameter.legal}")
        if key in axes:
            raise InputError(f"{name}: {key} is set twice; list its values with commas")
        if "=" in text and text not in getattr(parameter, "words", ()):
            raise InputError(
                f"{name}: separate parameters with colons, not commas: {quoted(setting)}"
            )
        axes[key] = _values(f"{name}:{key}", text, parameter)
    refuse_large_grid(math.prod(values.length for values in axes.values()), f"--rule {name}")
    return RuleGrid(rule, axes)


def _values(what: str, text: str, parameter: Number | Choice) -> ValueList:
    if isinstance(parameter, Choice):
        words = [word.strip() for word in text.split(",")]
        for word in words:
            if word not in parameter.words:
                raise unknown(what, word, parameter.words)
        return ValueList(
            [Range(position, position) for position in map(parameter.words.index, words)]
        )
    values = value_list(text, f"{what} (in {parameter.legal})")
    illegal = values.ends[~parameter.allows(values.ends)]
    if len(illegal):
        raise InputError(f"{what} must be in {parameter.legal}, not {illegal[0]:g}")
    return values
