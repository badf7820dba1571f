"""The settings that a sweep varies, and the series of configurations along each."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError, unknown
from fastnn.store import SweepData


@dataclass(frozen=True, eq=False)
class SweptSetting:
    name: str
    values: NDArray[Any]
    """Each configuration's value: numbers, or else words."""
    series: dict[str, list[int]]
    """Configurations that differ in this setting alone, under what is left of their label."""


def swept_settings(sweep: SweepData) -> dict[str, SweptSetting]:
    table, swept = sweep.configurations, {}
    for name, is_set in table.labelled().items():
        values, configs = _values(sweep, name), np.flatnonzero(is_set)
        if (values[configs] == values[configs[0]]).all():
            continue
        series: dict[str, list[int]] = defaultdict(list)
        for config, rest in zip(configs.tolist(), table.labels(without=name)[configs], strict=True):
            series[rest].append(config)
        if any(len(set(values[group])) > 1 for group in series.values()):
            swept[name] = SweptSetting(name, values, dict(series))
    return swept


def _values(sweep: SweepData, name: str) -> NDArray[Any]:
    columns = sweep.configs
    if name == "hidden":
        is_shallow = all(len(network.hidden) <= 1 for network in sweep.networks)
        return columns["hidden_units" if is_shallow else "layers"]
    if name == "init" and len(np.unique(sweep.configurations.initialiser)) == 1:
        return columns["init_scale"] if np.isfinite(columns["init_scale"]).all() else columns[name]
    return columns[name]


def swept_setting(sweep: SweepData, name: str | None = None) -> SweptSetting:
    """The setting so named; by default, the one with the most values."""
    swept = swept_settings(sweep)
    if not swept:
        raise InputError("this sweep varies no setting; sweep a list, such as --hidden 2,4,8")
    if name is None:
        return max(swept.values(), key=lambda setting: max(map(len, setting.series.values())))
    if name not in swept:
        raise unknown("swept setting", name, swept)
    return swept[name]
