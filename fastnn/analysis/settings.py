"""The settings that a sweep varies, and the series of configurations along each."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError, unknown
from fastnn.store import SweepData

# A label names what the user set or what varies: "bp:eta=0.5 hidden=4 init=uniform:0.1".
_SETTING = re.compile(r" (init)=\S+|[: ](\w+)=[^: ]+")


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    values: NDArray[Any]
    """Each configuration's value: numbers, or else words."""
    series: dict[str, list[int]]
    """Configurations that differ in this setting alone, under what is left of their label."""


def swept_settings(sweep: SweepData) -> dict[str, Axis]:
    groups: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for config, label in enumerate(sweep.configs["label"]):
        for match in _SETTING.finditer(label):
            rest = label[: match.start()] + label[match.end() :]
            groups[match[1] or match[2]][rest].append(config)
    axes = [Axis(name, _values(sweep, name), dict(series)) for name, series in groups.items()]
    return {
        axis.name: axis
        for axis in axes
        if any(len(set(axis.values[configs])) > 1 for configs in axis.series.values())
    }


def _values(sweep: SweepData, name: str) -> NDArray[Any]:
    columns = sweep.configs
    if name == "hidden":
        is_shallow = all(len(network.hidden) <= 1 for network in sweep.networks)
        return columns["hidden_units" if is_shallow else "layers"]
    if name == "init" and len({init.partition(":")[0] for init in columns["init"]}) == 1:
        return columns["init_scale"] if np.isfinite(columns["init_scale"]).all() else columns[name]
    return columns[name]


def swept_setting(sweep: SweepData, name: str | None = None) -> Axis:
    """The setting so named; by default, the one with the most values."""
    axes = swept_settings(sweep)
    if not axes:
        raise InputError("this sweep varies no setting; sweep a list, such as --hidden 2,4,8")
    if name is None:
        return max(axes.values(), key=lambda axis: max(map(len, axis.series.values())))
    if name not in axes:
        raise unknown("swept setting", name, axes)
    return axes[name]
