"""Reads a sweep's options, once, and checks them against its data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastnn.data import DataOptions, Dataset, Part, load
from fastnn.data.loading import NO_PRECEDENT, Precedent
from fastnn.engine import NUMERICS_VERSION
from fastnn.errors import InputError
from fastnn.experiment import defaults
from fastnn.experiment.batching import Conditions
from fastnn.experiment.configurations import Grid
from fastnn.experiment.experiment import Experiment
from fastnn.experiment.grids import ValueList, list_text, quoted, value_list
from fastnn.experiment.options import SweepOptions
from fastnn.experiment.rule_specs import RuleGrid, parse_rule
from fastnn.experiment.starts import checked_starts, initialisers, read_starts, starts_files
from fastnn.network import ACTIVATIONS, Network
from fastnn.rules.registry import RULES, rules_with

MAX_WEIGHTS = 1_000_000


def prepare(
    problem: Any,
    data: DataOptions,
    options: SweepOptions,
    starts: Any = None,
    precedent: Precedent = NO_PRECEDENT,
    rules: Sequence[RuleGrid] = (),
) -> Experiment:
    """Load a problem and build the experiment on it."""
    rules = rules or _rules(options)  # a typing slip should not wait for a large file to be read
    reach = ACTIVATIONS[options.output_activation or "linear"].reach
    bounds = reach if np.isfinite(reach).any() else None
    dataset = load(problem, data, bounds, precedent, options.folds)
    return build(dataset, options, starts, rules)


def build(
    dataset: Dataset, options: SweepOptions, starts: Any = None, rules: Sequence[RuleGrid] = ()
) -> Experiment:
    """`rules` stand in for those that `options` names."""
    files = starts_files(options.init)
    if files and len(options.init) > 1:
        raise InputError(f"--init {files[0]!r} cannot be swept together with other initialisers")
    starts = read_starts(files[0]) if files else starts
    asked_trials, rules = options.trials, rules or _rules(options)
    options = defaults.with_defaults(dataset, options, any(g.rule.least_squares for g in rules))
    networks = defaults.networks(dataset, options)
    if not rules:
        options = replace(options, rule=(defaults.rule_for(networks),))
        rules = [RuleGrid(RULES[options.rule[0]], {})]
    if starts is not None:
        starts = checked_starts(starts, networks, asked_trials)
        options = replace(options, init=("given",), trials=len(starts))
    elif "given" in options.init:
        raise InputError("--init given needs initial weights: name their .npy file instead")
    _check_networks(dataset, networks)
    grid = Grid(networks, _slopes(options.slope), initialisers(options.init), rules)
    conditions = Conditions.of(dataset, options, starts, NUMERICS_VERSION)
    return Experiment(dataset, options.written(), grid, conditions)


def _rules(options: SweepOptions) -> list[RuleGrid]:
    known = rules_with(options.plugin)
    return [parse_rule(spec, known) for spec in options.rule]


def _slopes(given: Any) -> ValueList:
    slopes = value_list(given, "--slope")
    if not (np.isfinite(slopes.ends) & (slopes.ends > 0)).all():
        raise InputError(f"--slope must be in (0, inf), not {quoted(list_text(given))}")
    return slopes


def _check_networks(dataset: Dataset, networks: Sequence[Network]) -> None:
    largest = max(networks, key=lambda network: network.n_weights)
    if largest.n_weights > MAX_WEIGHTS:
        raise InputError(
            f"a {largest} network has {largest.n_weights:,} weights; at most {MAX_WEIGHTS:,} fit"
        )
    low, high = largest.activations[-1].reach
    targets = dataset.rows(Part.TRAIN)[1]
    if targets.min() < low or targets.max() > high:
        raise InputError(
            f"a {largest.output_activation} output cannot reach targets from {targets.min():g} to "
            f"{targets.max():g}; use --scale-targets minmax, or --output-activation linear"
        )
    if needed := largest.loss.refusal(dataset.y):
        raise InputError(
            f"a {largest.output_activation} output needs {needed}; "
            "use --task classification, or another --output-activation"
        )
