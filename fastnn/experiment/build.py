"""Reads a sweep's options, once, and checks them against its data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastnn.data import DataOptions, Dataset, load
from fastnn.data.loading import NO_PRECEDENT, Precedent
from fastnn.engine.state import state_named
from fastnn.errors import InputError
from fastnn.experiment import defaults
from fastnn.experiment.batching import Conditions
from fastnn.experiment.configurations import Grid
from fastnn.experiment.experiment import Experiment
from fastnn.experiment.grids import ValueList, list_text, quoted, value_list
from fastnn.experiment.networks import loss_specs, networks_of, output_reach
from fastnn.experiment.options import SweepOptions
from fastnn.experiment.rule_specs import RuleGrid, parse_rule
from fastnn.experiment.starts import (
    Starts,
    checked_mask,
    checked_starts,
    initialisers,
    read_array,
    rows_available,
    start_names,
)
from fastnn.network import Loss, Network
from fastnn.network.freezing import Masks, is_mask_file, mask_names
from fastnn.rules.plugins import parts_with
from fastnn.rules.registry import RULES, rules_with
from fastnn.version import NUMERICS_VERSION


@dataclass(frozen=True, eq=False)
class Supplied:
    """What the options name and the caller holds, and how much each row counts."""

    starts: Starts = field(default_factory=dict)
    """They are not checked, so that a trial which diverged in another sweep can stay so."""
    masks: Mapping[str, Any] = field(default_factory=dict)
    weight: Any = None
    balanced: bool = False


def prepare(
    problem: Any,
    data: DataOptions,
    options: SweepOptions,
    supplied: Any = None,
    precedent: Precedent = NO_PRECEDENT,
    rules: Sequence[RuleGrid] = (),
) -> Experiment:
    """Load a problem and build the experiment on it. `supplied` is as for `build`."""
    rules = rules or _rules(options)  # a typing slip should not wait for a large file to be read
    reach = output_reach(options, parts_with(options.plugin))
    bounds = reach if np.isfinite(reach).any() else None
    weighting = (supplied.weight, supplied.balanced) if isinstance(supplied, Supplied) else ()
    dataset = load(problem, data, bounds, precedent, options.folds, *weighting)
    return build(dataset, options, supplied, rules)


def build(
    dataset: Dataset, options: SweepOptions, supplied: Any = None, rules: Sequence[RuleGrid] = ()
) -> Experiment:
    """`supplied` may be just the initial weights. `rules` stand in for those in `options`."""
    if supplied is not None and not isinstance(supplied, Supplied):
        options = options.changed(init=("given",))
        supplied = Supplied({"given": checked_starts(supplied, options.trials)})
    asked_trials, rules, supplied = options.trials, rules or _rules(options), supplied or Supplied()
    options, networks = _with_networks(dataset, options, rules)
    rules = rules or [RuleGrid(RULES[defaults.rule_for(networks)], {})]
    if not options.rule:
        options = options.changed(rule=tuple(grid.rule.name for grid in rules))
    starts = _starts(options.init, supplied.starts, asked_trials)
    masks = _masks(networks, supplied.masks, asked_trials)
    if count := rows_available(starts, masks, networks, asked_trials):
        options = options.changed(trials=asked_trials or count)
    if starts and len(options.init) == 1:
        options = options.changed(init=("given",))
    names = tuple(start_names(options.init))
    grid = Grid(networks, _slopes(options.slope), initialisers(options.init), rules, names)
    conditions = Conditions.of(dataset, options, tuple(starts.values()), masks, NUMERICS_VERSION)
    experiment = Experiment(dataset, options.written(), grid, conditions)
    _check_warm_up(experiment)
    if not options.state_names:
        return experiment
    if not options.recorded:
        raise InputError("--record-state adds to recorded trials, so give --record N, and not none")
    recording = replace(
        conditions.recording, state=state_named(experiment.batches, options.state_names)
    )
    return replace(experiment, conditions=replace(conditions, recording=recording))


def _with_networks(
    dataset: Dataset, options: SweepOptions, rules: Sequence[RuleGrid]
) -> tuple[SweepOptions, list[Network]]:
    """The options with their defaults. Losses may differ in their output activation."""
    plugins = parts_with(options.plugin)
    losses: Mapping[str, Loss] = loss_specs(options.loss, plugins)
    squares = bool(losses) or any(g.rule.least_squares or g.rule.name == "lm" for g in rules)
    filled = defaults.with_defaults(dataset, options, squares)
    usual = str(filled.output_activation)
    outputs = {
        spec: options.output_activation or loss.output or usual for spec, loss in losses.items()
    } or {"": usual}
    if options.goal is None and filled.goal != "none" and "hinge" in losses:
        filled = filled.changed(goal=defaults.HINGE_GOAL)
    networks = networks_of(dataset, filled, outputs, plugins)
    first, *others = set(outputs.values())

    def listed(name: str) -> str:
        return ",".join(dict.fromkeys(getattr(network, name) or "none" for network in networks))

    return filled.changed(
        activation=listed("activation"),
        output_activation=None if others else first,
        loss=",".join(losses) or None,
        freeze=None if listed("freeze") == "none" else listed("freeze"),
    ), networks


def _check_warm_up(experiment: Experiment) -> None:
    params = experiment.configurations.params
    longest = np.nanmax(params["warmup"]) if "warmup" in params else 0
    if 0 < (limit := experiment.stopping.max_epochs) < longest:
        raise InputError(
            f"warmup={longest:g} counts epochs, not updates, and would outlast --max-epochs {limit}"
        )


def _starts(specs: Sequence[str], held: Starts, trials: int | None) -> Starts:
    found = {}
    for name in start_names(specs):
        if name not in held and not name.lower().endswith(".npy"):
            raise InputError(f"--init {name} needs initial weights: name their .npy file instead")
        found[name] = (
            held[name] if name in held else checked_starts(read_array("--init", name), trials)
        )
    return found


def _masks(networks: Sequence[Network], held: Mapping[str, Any], trials: int | None) -> Masks:
    found = {}
    for name in dict.fromkeys(name for network in networks for name in mask_names(network.freeze)):
        if name not in held and not is_mask_file(name):
            raise InputError(f"--freeze {name} needs a mask: name its .npy file instead")
        mask = held[name] if name in held else read_array("--freeze", name)
        found[name] = checked_mask(name, mask, trials)
    return found


def _rules(options: SweepOptions) -> list[RuleGrid]:
    """Unless others are named, the plug-ins' rules are the ones to run."""
    known = rules_with(options.plugin)
    specs = options.rule or [name for name in known if name not in RULES]
    return [parse_rule(spec, known) for spec in specs]


def _slopes(given: Any) -> ValueList:
    slopes = value_list(given, "--slope")
    if not (np.isfinite(slopes.ends) & (slopes.ends > 0)).all():
        raise InputError(f"--slope must be in (0, inf), not {quoted(list_text(given))}")
    return slopes
