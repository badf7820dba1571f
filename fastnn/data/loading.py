"""From whatever names a problem to a split and scaled `Dataset`."""

from typing import Any

import numpy as np

from fastnn.data.dataset import Dataset, Floats, Part
from fastnn.data.options import DEFAULT_OPTIONS, DataOptions
from fastnn.data.patterns import Patterns
from fastnn.data.problems import PROBLEMS, generate, is_builtin
from fastnn.data.scaling import fit_scaling
from fastnn.data.splits import assign_parts
from fastnn.errors import InputError, unknown

_BUILTIN_INPUT_SCALING = {"iris": "minmax"}


def load(
    problem: Any,
    options: DataOptions = DEFAULT_OPTIONS,
    target_range: tuple[float, float] | None = None,
) -> Dataset:
    """Read, split and scale a built-in problem, a file, a data frame or an `(x, y)` pair.

    `target_range` is what a bounded output activation reaches. Regression targets then default
    to `minmax` scaling, and training targets outside the range are refused.
    """
    builtin = is_builtin(problem)
    if not builtin:
        raise unknown("problem", str(problem), PROBLEMS)
    patterns = generate(problem)
    part = assign_parts(patterns, options, builtin)
    training = part == Part.TRAIN
    input_kind = options.scale_inputs or (
        _BUILTIN_INPUT_SCALING.get(patterns.name, "none") if builtin else "standard"
    )
    target_kind = _target_scaling_kind(patterns, options, builtin, target_range)
    input_scaling = fit_scaling(input_kind, patterns.x[training], patterns.inputs)
    target_scaling = fit_scaling(target_kind, patterns.y[training], patterns.targets)
    x, y = input_scaling.apply(patterns.x), target_scaling.apply(patterns.y)
    _require_reachable(y[training], patterns, target_kind, target_range)
    return Dataset(
        name=patterns.name,
        x=np.ascontiguousarray(x),
        y=np.ascontiguousarray(y),
        part=part,
        task=patterns.task,
        inputs=patterns.inputs,
        targets=patterns.targets,
        input_scaling=input_scaling,
        target_scaling=target_scaling,
        builtin=builtin,
        dropped_rows=patterns.dropped_rows,
    )


def _target_scaling_kind(
    patterns: Patterns,
    options: DataOptions,
    builtin: bool,
    target_range: tuple[float, float] | None,
) -> str:
    if patterns.task == "classification":
        return "none"
    if options.scale_targets is not None:
        return options.scale_targets
    if builtin and not _unreachable(patterns.y, target_range).any():
        return "none"
    return "standard" if target_range is None else "minmax"


def _unreachable(y: Floats, target_range: tuple[float, float] | None) -> np.ndarray:
    low, high = target_range or (-np.inf, np.inf)
    return ((y < low) | (y > high)).any(axis=0)


def _require_reachable(
    y: Floats, patterns: Patterns, scaling: str, target_range: tuple[float, float] | None
) -> None:
    if target_range is None:
        return
    names = [name for column in patterns.targets for name in column.unit_names]
    for unit in np.flatnonzero(_unreachable(y, target_range)):
        raise InputError(
            f"target {names[unit]!r} runs from {y[:, unit].min():g} to {y[:, unit].max():g} "
            f"(scaling: {scaling}), but the output activation reaches only {target_range[0]:g} to "
            f"{target_range[1]:g}; use --scale-targets minmax or --output-activation linear"
        )
