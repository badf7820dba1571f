"""From whatever names a problem to a split and scaled `Dataset`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats
from fastnn.data.coverage import with_neutral_held_out_rows
from fastnn.data.dataset import Column, Dataset, Part, Patterns, Scaling, Task
from fastnn.data.encoding import Reader
from fastnn.data.folds import assign_fold_parts
from fastnn.data.options import DEFAULT_OPTIONS, DataOptions
from fastnn.data.problems import generate, is_builtin
from fastnn.data.scaling import fit_scaling
from fastnn.data.sources import read_patterns
from fastnn.data.splits import assign_parts
from fastnn.data.weights import balanced_weights, builtin_weights
from fastnn.errors import InputError
from fastnn.wording import flag

_BUILTIN_INPUT_SCALING = {"iris": "minmax"}
_BUILTIN_OPTIONS = {
    *("task", "scale_inputs", "scale_targets", "drop_missing"),
    *("split", "split_order", "split_seed"),
}


@dataclass(frozen=True)
class Precedent:
    """What a sweep that is being resumed keeps, whatever this release would choose."""

    reader: Reader = "sweep"
    dealt: Dataset | None = None
    """Its split is kept."""


NO_PRECEDENT = Precedent()


def load(
    problem: Any,
    options: DataOptions = DEFAULT_OPTIONS,
    target_range: tuple[float, float] | None = None,
    precedent: Precedent = NO_PRECEDENT,
    folds: int | None = None,
    weight: Any = None,
    balanced: bool = False,
) -> Dataset:
    """Read, split and scale a built-in problem, a file, a data frame or an `(x, y)` pair.

    `target_range` is what a bounded output activation reaches. Regression targets then default
    to `minmax` scaling, and training targets outside the range are refused. With `folds`, there is
    a split for each, and one scaling for all. `weight` and `balanced` are as for `read_samples`.
    """
    builtin = is_builtin(problem)
    if builtin:
        patterns = generate_with(problem, options)
        patterns = _counted(patterns, builtin_weights(problem, len(patterns.x), weight, options))
    else:
        patterns = read_patterns(problem, options, precedent.reader, weight)
    weights = patterns.weights
    if balanced:
        weights = balanced_weights(weights, patterns.y, patterns.task, patterns.targets[0])
    part, fold_parts, notes = _split(patterns, options, builtin, precedent.dealt, folds)
    training = part == Part.TRAIN if part.any() else slice(None)  # a slice copies nothing
    input_kind = options.scale_inputs or (
        _BUILTIN_INPUT_SCALING.get(patterns.name, "none") if builtin else "standard"
    )
    target_kind = _target_scaling_kind(patterns, options, builtin, target_range)
    input_scaling = fit_scaling(input_kind, patterns.x[training], patterns.inputs)
    target_scaling = fit_scaling(target_kind, patterns.y[training], patterns.targets)
    if fold_parts is not None and target_kind == "standard":
        target_scaling = _centred_before_the_folds(target_scaling, patterns.y, fold_parts)
    x = _scaled(patterns.x, input_scaling, patterns.inputs)
    y = _scaled(patterns.y, target_scaling, patterns.targets)
    _require_reachable(y[training], patterns, target_kind, target_range)
    dataset = Dataset(
        name=patterns.name,
        x=x,
        y=y,
        part=part,
        task=patterns.task,
        inputs=patterns.inputs,
        targets=patterns.targets,
        input_scaling=input_scaling,
        target_scaling=target_scaling,
        builtin=builtin,
        dropped_rows=patterns.dropped_rows,
        split_notes=tuple(notes),
        fold_parts=fold_parts,
        weights=weights,
    )
    return with_neutral_held_out_rows(dataset)


def _counted(patterns: Patterns, weights: Floats | None) -> Patterns:
    if weights is None:
        return patterns
    kept = weights > 0
    x, y, dropped = patterns.x[kept], patterns.y[kept], int(np.count_nonzero(~kept))
    return replace(patterns, x=x, y=y, weights=weights[kept], dropped_rows=dropped)


def _split(
    patterns: Patterns, options: DataOptions, builtin: bool, kept: Dataset | None, folds: int | None
) -> tuple[NDArray[np.int8], NDArray[np.int8] | None, Sequence[str]]:
    if kept and len(kept.x) == len(patterns.x):
        return kept.part, kept.fold_parts, kept.split_notes
    if folds:
        return np.zeros(len(patterns.x), np.int8), *assign_fold_parts(
            patterns, options, builtin, folds
        )
    part, notes = assign_parts(patterns, options, builtin)
    _require_every_class(patterns, part == Part.TRAIN)
    return part, None, notes


def _centred_before_the_folds(scaling: Scaling, y: Floats, fold_parts: NDArray[np.int8]) -> Scaling:
    """An untrained network answers with the centre, which must not know where a series goes."""
    untested = ~(fold_parts == Part.TEST).any(axis=0)
    return replace(scaling, offset=y[untested].mean(axis=0)) if untested.any() else scaling


def generate_with(problem: str, options: DataOptions) -> Patterns:
    """A built-in problem. Options that are for files are refused."""
    for field in fields(options):
        if field.name not in _BUILTIN_OPTIONS and getattr(options, field.name) != field.default:
            raise InputError(
                f"{flag(field.name)} is for data files, and {problem} is a built-in "
                f"problem; leave it out, or write ./{problem} for a file of that name"
            )
    patterns = generate(problem)
    if options.task == "classification" and not np.isin(patterns.y, (0, 1)).all():
        raise InputError(f"{problem} has no classes; leave out --task")
    return replace(patterns, task=cast(Task, options.task or patterns.task))


def _unit_names(columns: tuple[Column, ...]) -> list[str]:
    return [name for column in columns for name in column.unit_names]


def _require_every_class(patterns: Patterns, training: np.ndarray) -> None:
    column = patterns.targets[0]
    if column.categories:
        unseen = patterns.y.any(axis=0) & ~patterns.y[training].any(axis=0)
        for unit in np.flatnonzero(unseen):
            raise InputError(
                f"{patterns.name}: class {column.categories[unit]!r} of {column.name!r} is in no "
                "training row, so no network could learn it; check its spelling, or the split"
            )


def _scaled(raw: Floats, scaling: Scaling, columns: tuple[Column, ...]) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = raw if scaling.kind == "none" else scaling.apply(raw)
    if not (is_finite := np.isfinite(scaled)).all():
        unit = is_finite.all(axis=0).argmin()
        raise InputError(
            f"column {_unit_names(columns)[unit]!r} spans more than float64 can scale (up to "
            f"{np.abs(raw[:, unit]).max():g}); correct its largest values"
        )
    return np.ascontiguousarray(scaled, np.float64)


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
    return (y.min(axis=0) < low) | (y.max(axis=0) > high)


def _require_reachable(
    y: Floats, patterns: Patterns, scaling: str, target_range: tuple[float, float] | None
) -> None:
    if target_range is None:
        return
    names = _unit_names(patterns.targets)
    for unit in np.flatnonzero(_unreachable(y, target_range)):
        raise InputError(
            f"target {names[unit]!r} runs from {y[:, unit].min():g} to {y[:, unit].max():g} "
            f"(scaling: {scaling}), but the output activation reaches only {target_range[0]:g} to "
            f"{target_range[1]:g}; use --scale-targets minmax or --output-activation linear"
        )
