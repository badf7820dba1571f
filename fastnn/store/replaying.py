"""Running a stored trial again, from the file alone, and checking it against what was stored."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Integers
from fastnn.engine import Execution, Results, run_work
from fastnn.engine.batch import Batch, Recording, StateFields, Work
from fastnn.errors import FastnnError, InputError
from fastnn.experiment import replay
from fastnn.experiment.rule_specs import RuleGrid, with_defaults
from fastnn.network.plugins import digests_of
from fastnn.rules.definition import Rule
from fastnn.rules.plugins import are_alike, title_of
from fastnn.rules.registry import RULES, rules_with
from fastnn.store.header import Header
from fastnn.store.layout import STATE, parts_of, runs
from fastnn.store.stored import Stored, require_memory
from fastnn.store.trajectories import StepReader, Trajectory
from fastnn.version import COMPUTED_VERSIONS, NUMERICS_VERSION


class Mismatch(FastnnError):
    """A replay gave another result than the one stored."""


def batch_of(header: Header, config: int, plugin: Sequence[str]) -> Batch:
    """One configuration, ready to run. It needs no plug-in but its own rule's."""
    if header.numerics_version not in COMPUTED_VERSIONS:
        raise FastnnError(
            f"cannot replay: the sweep has numerics_version {header.numerics_version} and this "
            f"fastnn computes version {NUMERICS_VERSION}; use fastnn {header.fastnn_version}, or "
            "run the sweep again"
        )
    name = header.configurations.rule_name(config)
    digest = header.plugin_digests.get(name)
    rule = _plugin_rule(name, digest, plugin) if digest else RULES[name]
    conditions = header.conditions()
    patience = int(header.columns["patience"][config]) if header.validates else 0
    stored = header.configurations.row(config, rule)
    RuleGrid.of(rule, stored.params)  # refuses a value that the rule no longer takes
    params = with_defaults(
        rule, stored.params, conditions.shape(stored), conditions.stopping.max_epochs
    )
    return replace(conditions, patience=patience).batch(replace(stored, params=params), config)


def _plugin_rule(name: str, digest: str, plugin: Sequence[str]) -> Rule:
    rule = rules_with(plugin).get(name)
    if rule is None:
        raise InputError(
            f"this needs the code of the plug-in rule {name}, which a sweep file does not hold; "
            "give it as --plugin"
        )
    # Where the digests cannot be compared, the check of the replay's result decides.
    if are_alike(rule.plugin_digest, digest) is False:
        raise InputError(
            f"the source of the plug-in rule {name} has changed since the sweep; "
            "give it, as it was, as --plugin"
        )
    return rule


def confirm_plugins(stored: Stored, new: Header) -> list[str]:
    """Where a plug-in's digests cannot be compared, replay a few trials to see if it changed."""
    old, changed = stored.header.with_code(new.options.plugin), []
    for name, digest in old.plugin_digests.items():
        if are_alike(new.plugin_digests[name], digest) is None:
            holders = [name in digests_of(network.plugins) for network in old.networks]
            uses = (old.columns["rule"] == name) | np.array(holders)[old.columns["network"]]
            for config in np.flatnonzero(uses & (stored.done > 0))[:4]:
                batch = batch_of(old, config, new.options.plugin)
                trials = range(min(stored.done[config], 8))
                try:
                    list(replayed(batch, stored, trials, weights=False, every=10**15))
                except Mismatch:
                    changed.append(f"the source of {title_of(name)} has changed")
                    break
    return changed


def replayed(
    batch: Batch,
    store: Stored,
    trials: Sequence[int],
    weights: bool,
    every: int,
    state: StateFields = (),
) -> Iterator[Trajectory]:
    names, config = batch.history_names, int(batch.configs[0])
    per_weight = (batch.network.n_weights,)
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(names, ())
    shapes |= {STATE + name: per_weight * is_long for name, is_long in state}
    shapes |= {"weights": per_weight} if weights else {}
    with closing(replay(batch, trials, weights=weights, every=every, state=state)) as blocks:
        for block in blocks:
            _require_stored_result(store, config, block)
            history = StepReader(block.history)
            for trial, steps in zip(block.trial.tolist(), block.steps.tolist(), strict=True):
                rows = np.concatenate(list(history.take(steps)))
                types = {name: np.float64 if "loss" in name else np.int64 for name in names}
                parts = {
                    name: columns.astype(types.get(name, batch.dtype))
                    for name, columns in parts_of(rows, shapes).items()
                }
                yield Trajectory.of(config, trial, parts)


def replayed_weights(batch: Batch, store: Stored, trials: Integers) -> NDArray[np.floating]:
    """The final weights of trials that were stored without them."""
    require_memory(
        len(trials) * batch.network.n_weights * np.dtype(batch.dtype).itemsize,
        "ask for the weights of fewer trials",
    )
    weights, filled = np.empty((len(trials), batch.network.n_weights), batch.dtype), 0
    starts = np.append(0, np.flatnonzero(np.diff(trials) != 1) + 1)
    counts = np.diff(starts, append=len(trials))
    work = Work(replace(batch, recording=Recording()), 0 * starts, trials[starts], counts)
    with closing(run_work([work], Execution())) as blocks:
        for block in blocks:
            _require_stored_result(store, int(batch.configs[0]), block)
            weights[filled : filled + len(block)] = block.weights
            filled += len(block)
    return weights


def _require_stored_result(store: Stored, config: int, block: Results) -> None:
    found = block.values | {"final_weights": block.weights}
    for low, high in runs(np.diff(block.trial) != 1):
        span = config, int(block.trial[low]), int(block.trial[high - 1]) + 1
        stored = {name: store.values(name, *span) for name in block.values}
        if store.header.keeps_weights:
            stored["final_weights"] = store.weights(*span)
        for name, old in stored.items():
            new = found[name][low:high]
            differs = ((old != new) & ((old == old) | (new == new))).reshape(len(old), -1).any(1)
            if differs.any():
                raise Mismatch(
                    f"the replay of trial {span[1] + differs.argmax()} of configuration {config} "
                    f"does not match its stored {name}; the sweep was made by other code (fastnn "
                    f"{store.header.fastnn_version}), so use that, or run the sweep again"
                )
