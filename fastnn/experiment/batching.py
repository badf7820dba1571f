"""Configurations as batches for the engine."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats, Integers
from fastnn.data import Dataset, Part
from fastnn.data.coverage import split_of_fold
from fastnn.engine.batch import MEASURES, NO_LIMIT, Batch, Parts, Recording, Stopping
from fastnn.engine.setup import lane_bytes
from fastnn.errors import InputError
from fastnn.experiment.configurations import Configuration, Configurations, groups
from fastnn.experiment.grids import number, quoted
from fastnn.experiment.options import SweepOptions
from fastnn.experiment.rule_specs import variants
from fastnn.network import Shape
from fastnn.network.freezing import FREE, Masks, weight_states
from fastnn.network.initial import GIVEN
from fastnn.rules.definition import Rule, Update
from fastnn.rules.parameters import Number, is_shared

MAX_TRIAL_BYTES = 4 << 30
_OWN_MEASURES = (None, "squared", "cross-entropy")


@dataclass(frozen=True, eq=False)
class Conditions:
    """What all the configurations of a sweep share."""

    patterns: Parts
    stopping: Stopping
    recording: Recording
    patience: int | None
    """`None` leaves each rule its own."""
    seed: int
    dtype: str
    starts: tuple[NDArray[np.floating], ...]
    """Each set of initial weights that the user gave, by trial."""
    masks: Masks
    scores_loss: bool
    """Whether the results have a `mean_loss`."""
    numerics_version: int
    later_folds: tuple[Parts, ...] = ()
    """With folds, `patterns` are those of the first."""

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        options: SweepOptions,
        starts: Any,
        masks: Masks,
        numerics_version: int,
    ) -> "Conditions":
        """`options` has its defaults filled in."""
        first, *later = (_parts(split_of_fold(dataset, f)) for f in range(dataset.n_folds or 1))
        keeps_weights = options.record_what == "weights"
        return cls(
            patterns=first,
            stopping=stopping_of(options),
            recording=Recording(options.recorded, keeps_weights, options.record_every),
            patience=options.patience,
            seed=options.seed,
            dtype=options.dtype,
            starts=starts,
            masks=masks,
            scores_loss=options.loss not in _OWN_MEASURES or dataset.weights is not None,
            numerics_version=numerics_version,
            later_folds=tuple(later),
        )

    @property
    def splits(self) -> tuple[Parts, ...]:
        return self.patterns, *self.later_folds

    def shape(self, configuration: Configuration) -> Shape:
        split = self.splits[configuration.fold]
        return split.shape(configuration.network, self.dtype, self.numerics_version)

    def batches(self, table: Configurations, rules: Mapping[str, Rule]) -> list[Batch]:
        """All that share a kernel and a fold make one batch, so that its lanes never drain."""
        alike: dict[Any, tuple[Configuration, Update, list[Integers]]] = {}
        network = table.network + (0 if table.fold is None else table.fold * len(table.networks))
        # A batch holds one set of the user's own starts, and any number of other initialisers.
        own = np.maximum(table.initialiser - GIVEN, 0) if len(self.starts) > 1 else 0
        for rows in groups(
            (network * len(table.options) + table.option) * (len(self.starts) + 1) + own
        ):
            name, named = table.options[table.option[rows[0]]]
            values = {key: table.params[key][rows] for key in named}
            for variant in variants(rules[name], values, len(rows)):
                first = table.row(rows[variant[0]], rules[name])
                update = self._update(first)
                key = (
                    first.fold,
                    _starts_number(first),
                    first.network,
                    name,
                    update,
                    _sharing(first),
                )
                alike.setdefault(key, (first, update, []))[-1].append(rows[variant])
        batches = []
        for first, update, pieces in alike.values():
            configs = np.sort(np.concatenate(pieces))
            columns = _numbers(table, first.rule)
            numbers = {name: values[configs].astype(np.float64) for name, values in columns.items()}
            batches.append(self._batch(first, update, configs, numbers))
        return batches

    def batch(self, configuration: Configuration, config: int = 0) -> Batch:
        """A batch of one configuration, whose number is `config`."""
        own = _numbers(configuration, configuration.rule)
        numbers = {name: np.array([value], np.float64) for name, value in own.items()}
        return self._batch(configuration, self._update(configuration), np.array([config]), numbers)

    def _update(self, configuration: Configuration) -> Update:
        numbers = {name: [value] for name, value in configuration.params.items()}
        shape = self.shape(configuration)
        return configuration.rule.update(_choices(configuration), numbers, shape)

    def _batch(
        self, first: Configuration, update: Update, configs: Integers, numbers: dict[str, Floats]
    ) -> Batch:
        patience = first.rule.patience if self.patience is None else self.patience
        shared: dict[str, Any] = vars(self) | {"patience": patience}
        shared["patterns"] = self.splits[first.fold]
        shared["starts"] = self.starts[_starts_number(first)] if self.starts else None
        shared["frozen"] = weight_states(first.network, shared.pop("masks"))
        del shared["later_folds"]
        batch = Batch(
            rule=first.rule,
            update=update,
            choices=_choices(first),
            network=first.network,
            configs=configs,
            numbers=numbers,
            **shared,
        )
        _require_fit(batch)
        return batch


def _parts(data: Dataset) -> Parts:
    parts = {"train": (data.x, data.y)}
    if data.count(Part.TRAIN) < len(data.x):
        parts = {part.name.lower(): data.rows(part) for part in Part if data.count(part)}
    weights = {name: data.row_weights(Part[name.upper()]) for name in parts}
    weighted = {name: each for name, each in weights.items() if each is not None}
    return Parts(parts, data.task == "classification", row_weights=weighted)


def _starts_number(configuration: Configuration) -> int:
    return max(configuration.initialiser - GIVEN, 0)


def _choices(configuration: Configuration) -> dict[str, str]:
    return {name: word for name, word in configuration.params.items() if isinstance(word, str)}


def _sharing(configuration: Configuration) -> tuple[Any, ...]:
    """The parameters in use, with the values of those that all lanes share."""
    parameters, params = configuration.rule.parameters, configuration.params
    return tuple((name, is_shared(each) and params[name]) for name, each in parameters.items())


def _numbers(source: Configuration | Configurations, rule: Rule) -> dict[str, Any]:
    """The settings that each lane holds, of one configuration or of a whole table."""
    init = np.minimum(source.initialiser, GIVEN)
    shared = {"slope": source.slope, "init": init, "init_scale": source.init_scale}
    own = [name for name, parameter in rule.parameters.items() if isinstance(parameter, Number)]
    return shared | {name: source.params[name] for name in own}


def _require_fit(batch: Batch) -> None:
    numbers = batch.numbers | {"goal": np.array([batch.stopping.goal])}
    with np.errstate(over="ignore"):
        for name, values in numbers.items() if batch.dtype != "float64" else ():
            held = values.astype(batch.dtype)
            lost = values[((held == 0) | np.isinf(held)) & (held != values)]
            if len(lost):
                raise InputError(f"{name}={lost[0]:g} does not fit {batch.dtype}")
    if batch.frozen is not None and not (batch.frozen == FREE).any():
        raise InputError(
            f"--freeze {batch.network.freeze} leaves no weight of a {batch.network} network to "
            "train; in a mask, true means frozen"
        )
    size = lane_bytes(batch)
    if size > MAX_TRIAL_BYTES:
        raise InputError(
            f"{batch.rule.name} on {batch.network.n_weights:,} weights needs {size / 2**30:,.1f} "
            f"GiB a trial, and at most {MAX_TRIAL_BYTES >> 30} GiB fit; use a smaller network"
        )


def stopping_of(options: SweepOptions) -> Stopping:
    assert options.goal is not None and options.max_epochs is not None
    measure, equals, text = (part.strip() for part in options.goal.partition("="))
    if measure not in MEASURES or bool(equals) == (measure == "none"):
        raise InputError(
            f"--goal {quoted(options.goal)}: write sse=, mse=, max-error= or loss= a value, or none"
        )
    goal = number(text, f"--goal {measure}") if equals else 0.0
    if equals and not 0 < goal < math.inf:
        raise InputError(f"--goal {measure} must be in (0, inf), not {goal:g}; or use --goal none")
    return Stopping(measure, goal, options.max_epochs, options.max_passes or NO_LIMIT)
