"""Checks a sweep's options against its data, and lays its configurations out in batches."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastnn.data import DataOptions, Dataset, Part, load
from fastnn.engine import NUMERICS_VERSION
from fastnn.engine.batch import MEASURES, NO_LIMIT, Batch, Parts, Recording, Stopping
from fastnn.engine.setup import lane_bytes
from fastnn.errors import InputError
from fastnn.experiment import defaults
from fastnn.experiment.experiment import Experiment
from fastnn.experiment.grids import number, quoted, refuse_large_grid, value_list
from fastnn.experiment.options import SweepOptions
from fastnn.experiment.rule_specs import RuleGrid, Variant, named_rule, parse_rule
from fastnn.experiment.starts import checked_starts, initialisers, read_starts
from fastnn.network import Network, Shape
from fastnn.network.shape import RANGES
from fastnn.rules.registry import rules_with

MAX_WEIGHTS = 1_000_000
MAX_TRIAL_BYTES = 4 << 30


def prepare(
    problem: Any,
    data: DataOptions,
    options: SweepOptions,
    starts: Any = None,
    stored_part: Any = None,
) -> Experiment:
    """Load a problem and build the experiment on it."""
    rules = rules_with(options.plugin)
    for spec in options.rule:  # a typing slip should not wait for a large file to be read
        named_rule(spec, rules)
    reach = RANGES.get(options.output_activation or "linear")
    bounded = options.output_activation not in (None, "linear")
    return build(load(problem, data, reach if bounded else None, stored_part), options, starts)


def build(
    dataset: Dataset,
    options: SweepOptions,
    starts: Any = None,
    numerics_version: int = NUMERICS_VERSION,
) -> Experiment:
    files = [spec for spec in options.init if spec.lower().endswith(".npy")]
    if files and len(options.init) > 1:
        raise InputError(f"--init {files[0]!r} cannot be swept together with other initialisers")
    starts = read_starts(files[0]) if files else starts
    asked_trials = options.trials
    rules = rules_with(options.plugin)
    named = [parse_rule(spec, rules) for spec in options.rule]
    options = defaults.with_defaults(dataset, options, any(g.rule.least_squares for g in named))
    networks = defaults.networks(dataset, options)
    if starts is not None:
        starts = checked_starts(starts, networks, asked_trials)
        options = replace(options, init=("given",), trials=len(starts))
    elif "given" in options.init:
        raise InputError("--init given needs initial weights: name their .npy file instead")
    options = replace(options, record=_record(options.record))
    _check_networks(dataset, networks)

    grids = named or [parse_rule(spec, rules) for spec in options.rule]
    n_rules = sum(map(len, grids))
    outer = _slopes_and_initialisers(options, len(networks) * n_rules)
    n_outer = len(outer["slope"])
    parts = {part.name.lower(): dataset.rows(part) for part in Part if dataset.count(part)}
    recorded = NO_LIMIT if options.record == "all" else int(options.record)
    common: dict[str, Any] = {
        "patterns": Parts(parts, dataset.task == "classification"),
        "stopping": _stopping(options),
        "recording": Recording(recorded, options.record_what == "weights", options.record_every),
        "seed": options.seed,
        "dtype": options.dtype,
        "starts": starts,
        "numerics_version": numerics_version,
    }

    batches = []
    for position, network in enumerate(networks):
        shape = Shape(network, dataset.count(Part.TRAIN), options.dtype)
        firsts = (position * n_outer + np.arange(n_outer)) * n_rules
        alike: dict[Any, list[Batch]] = {}
        for grid, offset, variant in _variants(grids, shape):
            rule, count = grid.rule, len(variant.points)
            batch = Batch(
                rule=rule,
                update=rule.update(variant.choices, variant.numbers, shape),
                choices=variant.choices,
                network=network,
                configs=np.add.outer(firsts, offset + variant.points).ravel(),
                numbers={name: np.repeat(values, count) for name, values in outer.items()}
                | {name: np.tile(values, n_outer) for name, values in variant.numbers.items()},
                patience=rule.patience if options.patience is None else options.patience,
                **common,
            )
            alike.setdefault((rule.name, batch.update, *batch.choices.values()), []).append(batch)
        batches += [_checked(_merged(group)) for group in alike.values()]
    source = np.repeat(np.arange(len(grids)), list(map(len, grids)))
    typed = [tuple(grid.axes) for grid in grids]
    return Experiment(
        dataset, options, starts, networks, batches, typed, np.tile(source, len(networks) * n_outer)
    )


def _slopes_and_initialisers(options: SweepOptions, others: int) -> dict[str, Any]:
    slopes, inits = value_list(options.slope, "--slope"), initialisers(options.init)
    if not (np.isfinite(slopes.ends) & (slopes.ends > 0)).all():
        raise InputError(f"--slope must be in (0, inf), not {quoted(options.slope)}")
    lengths = [scales.length for _, scales in inits]
    refuse_large_grid(others * slopes.length * sum(lengths), "the grid")
    return {
        "slope": np.repeat(slopes.values(), sum(lengths)),
        "init": np.tile(np.repeat([float(kind) for kind, _ in inits], lengths), slopes.length),
        "init_scale": np.tile(np.concatenate([s.values() for _, s in inits]), slopes.length),
    }


def _variants(grids: Sequence[RuleGrid], shape: Shape) -> Iterator[tuple[RuleGrid, int, Variant]]:
    offset = 0
    for grid in grids:
        for variant in grid.variants(shape):
            yield grid, offset, variant
        offset += len(grid)


def _merged(batches: list[Batch]) -> Batch:
    """One batch from several that share a kernel, so that its lanes never drain between them."""
    configs = np.concatenate([batch.configs for batch in batches])
    order = np.argsort(configs, kind="stable")
    columns = {
        name: np.concatenate([batch.numbers[name] for batch in batches])[order]
        for name in batches[0].numbers
    }
    return replace(batches[0], configs=configs[order], numbers=columns)


def _checked(batch: Batch) -> Batch:
    with np.errstate(over="ignore"):
        for name, values in (batch.numbers | {"goal": np.array([batch.stopping.goal])}).items():
            held = values.astype(batch.dtype)
            lost = values[((held == 0) | np.isinf(held)) & (held != values)]
            if len(lost):
                raise InputError(f"{name}={lost[0]:g} does not fit {batch.dtype}")
    size = lane_bytes(batch)
    if size > MAX_TRIAL_BYTES:
        raise InputError(
            f"{batch.rule.name} on {batch.network.n_weights:,} weights needs {size / 2**30:,.1f} "
            f"GiB a trial, and at most {MAX_TRIAL_BYTES >> 30} GiB fit; use a smaller network"
        )
    return batch


def _check_networks(dataset: Dataset, networks: Sequence[Network]) -> None:
    largest = max(networks, key=lambda network: network.n_weights)
    if largest.n_weights > MAX_WEIGHTS:
        raise InputError(
            f"a {largest} network has {largest.n_weights:,} weights; at most {MAX_WEIGHTS:,} fit"
        )
    low, high = RANGES[largest.output_activation]
    targets = dataset.rows(Part.TRAIN)[1]
    if targets.min() < low or targets.max() > high:
        raise InputError(
            f"a {largest.output_activation} output cannot reach targets from {targets.min():g} to "
            f"{targets.max():g}; use --scale-targets minmax, or --output-activation linear"
        )
    if largest.output_activation == "softmax" and not defaults.is_one_hot(dataset):
        raise InputError(
            "a softmax output needs classes: two or more 0/1 targets with one 1 in each row; "
            "use --task classification, or another --output-activation"
        )


def _stopping(options: SweepOptions) -> Stopping:
    assert options.goal is not None and options.max_epochs is not None
    measure, equals, text = (part.strip() for part in options.goal.partition("="))
    if measure not in MEASURES or bool(equals) == (measure == "none"):
        raise InputError(
            f"--goal {quoted(options.goal)}: write sse=, mse= or max-error= a value, or none"
        )
    goal = number(text, f"--goal {measure}") if equals else 0.0
    if equals and not 0 < goal < math.inf:
        raise InputError(f"--goal {measure} must be in (0, inf), not {goal:g}; or use --goal none")
    return Stopping(measure, goal, options.max_epochs, options.max_passes or NO_LIMIT)


def _record(text: str) -> str:
    if text not in ("all", "none") and not (text.isdecimal() and len(text) < 16):
        raise InputError(f"--record must be a number of trials, all or none, not {quoted(text)}")
    return text if text == "all" else str(0 if text == "none" else int(text))
