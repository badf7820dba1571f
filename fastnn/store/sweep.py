"""A sweep's results, read lazily."""

import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats, Integers
from fastnn.data import Dataset
from fastnn.data.coverage import split_of_fold
from fastnn.engine.batch import Batch, StateFields
from fastnn.engine.results import STATUS_NAMES
from fastnn.engine.state import state_named
from fastnn.errors import FastnnError, InputError, unknown
from fastnn.experiment import SweepOptions
from fastnn.experiment.batching import Conditions
from fastnn.network import Network
from fastnn.network.freezing import FREE, weight_states
from fastnn.outputs import user_path
from fastnn.store.layout import runs
from fastnn.store.replaying import batch_of, replayed, replayed_weights
from fastnn.store.stored import Stored
from fastnn.store.trajectories import Trajectory, recorded

if TYPE_CHECKING:
    import pandas as pd

Config = int | np.integer | str
"""A configuration's number or label."""
TrialNumbers = Sequence[int] | NDArray[np.integer]


class SweepData:
    """Finished, running or cut short. Of each configuration, the first `done` trials are in."""

    def __init__(self, stores: list[Stored], path: Path | None = None, plugin: Any = ()) -> None:
        self._stores = stores
        self._plugin = SweepOptions(plugin=plugin).plugin if plugin else ()
        header = self._header = stores[0].header.with_code(self._plugin)
        self._batches: dict[int, Batch] = {}
        self._absolute_path = path and path.absolute()
        self.path = path
        self.dataset = header.dataset
        """The rows that were trained on, scaled and split, as `x`, `y` and `part`."""
        self.options = header.options
        """The sweep's options, with the defaults filled in."""
        self.networks = header.networks
        """The different `Network`s of the grid."""
        self.configurations = header.configurations
        """The typed table behind `configs`."""
        self.n_configs = header.n_configs
        """The number of configurations."""
        self.trials = header.trials
        """The number of trials that each configuration was asked to run."""
        self.recorded = header.recorded
        """The number of each configuration's first trials whose trajectories are stored."""
        self.recorded_state = dict(header.state)
        """The fields of `record_state`, and whether each has a number for every weight."""
        self.starts_from = header.starts_from
        """Where the initial weights came from, which is `"seed"`, `"file"` or `"array"`."""
        self.starts_file = header.starts_file
        """The name of the file that the initial weights came from, or `None`."""
        self.plugin_digests = header.plugin_digests
        self.numerics_version = header.numerics_version
        self.value_names = stores[0].layout.value_names
        """The names that `values` takes, such as `"status"`, `"epochs"` and `"train_sse"`."""
        self._holder = np.argmax([store.done for store in stores], axis=0)
        self.done: NDArray[np.int64] = np.choose(self._holder, [store.done for store in stores])
        """The number of finished trials of each configuration. These are always its first."""
        self.seconds = np.choose(self._holder, [store.seconds for store in stores])
        """Processor time of each configuration's finished trials."""
        self.configs: dict[str, NDArray[Any]] = header.columns | {"cpu_seconds": self.seconds}
        """The settings, as a dict of arrays with an entry for each configuration."""

    @classmethod
    def open(cls, path: str | os.PathLike[str], plugin: Any = ()) -> Self:
        """`plugin` names the files of any plug-ins. Only running a network needs them."""
        from fastnn.store.opening import open_stores

        path = user_path(path)
        return cls(open_stores(path), path, plugin)

    def __copy__(self) -> Self:
        """A copy reads through the same open file, whatever has since happened at its path."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        copy = self.__copy__()
        for name in ("configs", "done", "seconds", "dataset", "networks", "plugin_digests"):
            setattr(copy, name, deepcopy(getattr(self, name), memo))
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        plugin = [os.path.abspath(user_path(p)) for p in self._plugin if isinstance(p, str)]
        if self._absolute_path is None:
            return type(self), (self._stores, None, plugin)
        state = self._header.digest(self.trials), self.trials, self.done, self.seconds
        return type(self)._reopen, (self._absolute_path, plugin, *state)

    @classmethod
    def _reopen(
        cls,
        path: Path,
        plugin: list[str],
        digest: str,
        trials: int,
        done: Integers,
        seconds: Floats,
    ) -> Self:
        """A pickle stores only the path, so check that the file still holds the same trials.

        Those that have been added since are left out.
        """
        sweep = cls.open(path, plugin)
        if sweep._header.digest(trials) != digest or (sweep.done < done).any():
            raise FastnnError(
                f"{path} is no longer the sweep that was pickled; put that file back, or read the "
                "new one with fastnn.open"
            )
        sweep.trials, sweep.options = trials, replace(sweep.options, trials=trials)
        sweep.recorded = min(sweep.options.recorded, trials)
        sweep.done, sweep.seconds, sweep.configs["cpu_seconds"] = done, seconds, seconds
        return sweep

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the file now, and not when the sweep is collected. The file is never locked."""
        if self.path is not None:
            self._stores = []

    def __repr__(self) -> str:
        total = self.n_configs * self.trials
        return (
            f"<Sweep of {self.dataset.name}: {self.n_configs:,} configurations, "
            f"{int(self.done.sum()):,} of {total:,} trials done>"
        )

    @property
    def is_complete(self) -> bool:
        """Whether every trial has finished."""
        return bool((self.done == self.trials).all())

    def find_config(self, config: Config) -> int:
        """Return a configuration's number, given that, its label, or a rule that only it has."""
        if isinstance(config, str) and not config.strip().removeprefix("-").isdecimal():
            return self._find_label(config.strip())
        number = int(config) if isinstance(config, str) else operator.index(config)
        if not 0 <= number < self.n_configs:
            raise InputError(f"no configuration {number}; they run from 0 to {self.n_configs - 1}")
        return number

    def _find_label(self, label: str) -> int:
        for column in ("label", "rule_spec", "rule"):
            matches = np.flatnonzero(self.configs[column] == label)
            if len(matches) == 1:
                return int(matches[0])
            if len(matches):
                listed = ", ".join(f"{c} ({self.configs['label'][c]})" for c in matches[:5])
                raise InputError(
                    f"{label!r} fits {len(matches)} configurations; give a number, such as {listed}"
                )
        more = [f"or a number up to {self.n_configs - 1}"]
        raise unknown("configuration", label, [*self.configs["label"][:12], *more])

    @property
    def n_settings(self) -> int:
        """The number of configurations in one fold. Each later fold repeats them in order."""
        return self.n_configs // (self.dataset.n_folds or 1)

    def twins(self, config: int | None) -> Integers:
        """Return a configuration's numbers in all the folds, or every number for `None`."""
        every = np.arange(self.n_configs)
        return every if config is None else every[config % self.n_settings :: self.n_settings]

    def data_of(self, config: int) -> Dataset:
        """Return the rows, split as they were in the fold of the configuration with this number."""
        return split_of_fold(self.dataset, config // self.n_settings)

    def network_of(self, config: int) -> Network:
        """Return the `Network` of the configuration with this number."""
        return self.networks[self.configurations.network[config]]

    def frozen(self, config: Config = 0, trial: int = 0) -> NDArray[np.bool_]:
        """Return a mask of the weights that `freeze` or `no_bias` held fixed in a trial."""
        number = self.find_config(config)
        network, (trial,) = self.network_of(number), self.finished(number, [trial])
        masks = {name: mask[trial % len(mask)] for name, mask in self._header.masks.items()}
        states = weight_states(network, masks)
        return np.zeros(network.n_weights, bool) if states is None else states[0] != FREE

    def _store(self, config: int) -> Stored:
        if not self._stores:
            raise FastnnError(f"{self.path} has been closed; open it again")
        return self._stores[self._holder[config]]

    def finished(self, config: int, trials: TrialNumbers | None = None) -> NDArray[np.int64]:
        """The numbers of `trials`, or of all that have finished. Any other is refused."""
        done = int(self.done[config])
        numbers = np.arange(done) if trials is None else np.asarray(trials)
        if numbers.size and numbers.dtype.kind not in "iu":
            raise InputError(f"trials go by whole numbers from 0 to {self.trials - 1}: {trials!r}")
        for trial in numbers[(numbers < 0) | (numbers >= done)]:
            if 0 <= trial < self.trials:
                raise InputError(
                    f"trial {trial} of configuration {config} has not finished; {done:,} have"
                )
            raise InputError(f"no trial {trial}; they run from 0 to {self.trials - 1}")
        return numbers.astype(np.int64)

    def values(
        self, name: str, config: Config | None = None, span: slice = slice(None)
    ) -> NDArray[Any]:
        """Return one of `value_names` for a configuration's finished trials, or a `span` of them.

        Without a configuration, the shape is (config, trial). An unfinished trial then has the
        status 0, -1 for a count, and NaN for anything else.
        """
        if name not in self.value_names:
            raise unknown("value", name, self.value_names)
        if config is not None:
            number = self.find_config(config)
            start, stop, step = span.indices(self.done[number])
            if step != 1:
                return self.values(name, number)[span]
            return self._store(number).values(name, number, start, max(start, stop))
        store, shape = self._store(0), (self.n_configs, self.trials)
        if self.is_complete and self.trials == store.header.trials and not self._holder.any():
            return store.results(name, 0, shape[0] * shape[1]).reshape(shape)[:, span]
        dtype = store.results(name, 0, 0).dtype
        grid = np.full(shape, np.nan if dtype.kind == "f" else -(name != "status"), dtype)
        for number in np.flatnonzero(self.done).tolist():
            grid[number, : self.done[number]] = self.values(name, number)
        return grid[:, span]

    def final_weights(
        self, config: Config = 0, trials: int | np.integer | TrialNumbers | None = None
    ) -> NDArray[np.floating]:
        """Return a row of weights for each of `trials`, or a vector if that is one number.

        The default is every finished trial. Trials whose weights `keep` left out are replayed,
        which takes as long as they first did.
        """
        if isinstance(trials, int | np.integer):
            return self.final_weights(config, [int(trials)])[0]
        number = self.find_config(config)
        store, numbers = self._store(number), self.finished(number, trials)
        if not len(numbers):
            return np.empty((0, self.network_of(number).n_weights), self.options.dtype)
        if not self._header.keeps_weights:
            best = store.best_weights(number, int(numbers[0])) if len(numbers) == 1 else None
            if best is not None:
                return best
            try:
                batch = self.replayable(number)
            except InputError as error:
                raise InputError(
                    f"--keep {self.options.keep} left out these weights, so their trials must run "
                    f"again: {error}"
                ) from None
            return replayed_weights(batch, store, numbers)
        parts = [
            store.weights(number, int(numbers[low]), int(numbers[high - 1]) + 1)
            for low, high in runs(np.diff(numbers) != 1)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def trajectory(
        self,
        config: Config,
        trial: int,
        weights: bool = False,
        every: int | None = None,
        state: bool | str | Sequence[str] = False,
    ) -> Trajectory:
        """Return a trial's `Trajectory`, replaying and checking the trial if it was not stored.

        `weights=True` includes the weights. `every=K` keeps every Kth epoch and the last, and
        defaults to the sweep's `record_every`. `state` names fields of the rule's state to include,
        and `True` stands for those of `record_state`.
        """
        (found,) = self.trajectories(config, [trial], weights, every, state)
        return found

    def trajectories(
        self,
        config: Config,
        trials: TrialNumbers,
        weights: bool = False,
        every: int | None = None,
        state: bool | str | Sequence[str] = False,
    ) -> Iterator[Trajectory]:
        """Yield the `trajectory` of each of `trials`, holding only a few in memory at a time."""
        number = self.find_config(config)
        store, numbers = self._store(number), self.finished(number, trials)
        every = self.options.record_every if every is None else every
        if not 1 <= operator.index(every) <= 10**15:
            raise InputError(f"--every must be from 1 to 1e15, not {every}")
        fields = self._state_fields(number, state)
        is_held = partial(self.holds_trajectory, weights=weights, every=every, state=fields)
        for is_stored, group in groupby(numbers.tolist(), is_held):
            chosen = list(group)
            if is_stored:
                for low, high in runs(np.diff(chosen) != 1):
                    span = chosen[low], chosen[high - 1] + 1
                    yield from recorded(store, number, *span, weights, fields, every)
            else:
                batch = self.replayable(number)
                for low, high in store.trial_spans(number, 0, len(chosen)):
                    yield from replayed(batch, store, chosen[low:high], weights, every, fields)

    def _state_fields(self, config: int, state: bool | str | Sequence[str]) -> StateFields:
        stored = dict(self._header.state)
        names = list(stored) * state if isinstance(state, bool) else np.atleast_1d(state).tolist()
        others = [name for name in names if name not in stored]
        found = stored | dict(state_named([self.replayable(config)], others) if others else ())
        return tuple((name, found[name]) for name in dict.fromkeys(names))

    def holds_trajectory(
        self, trial: int, weights: bool, every: int, state: StateFields = ()
    ) -> bool:
        """Whether it was recorded in this form or a fuller one, and so needs no replay."""
        has_weights = self.options.record_what == "weights" or not weights
        has_parts = has_weights and set(state) <= set(self._header.state)
        return trial < self.recorded and every % self.options.record_every == 0 and has_parts

    def histories(self, config: Config) -> Iterator[Trajectory]:
        """Yield the stored trajectories of a configuration, without their weights."""
        number = self.find_config(config)
        count = min(int(self.done[number]), self.recorded)
        return recorded(self._store(number), number, 0, count, weights=False)

    def conditions(self) -> Conditions:
        """What all its trials ran under, which needs no plug-in rule."""
        return self._header.conditions()

    def replayable(self, config: int) -> Batch:
        """A configuration, ready to run. A file never loads a plug-in: `open` must be given it."""
        if config not in self._batches:
            self._batches[config] = batch_of(self._header, config, self._plugin)
        return self._batches[config]

    def table(self, configs: Iterable[Config] | None = None) -> "pd.DataFrame":
        """Return a data frame with a row for each finished trial, and its settings."""
        chosen = range(self.n_configs) if configs is None else map(self.find_config, configs)
        return self.frame([(config, 0, int(self.done[config])) for config in chosen])

    def frame(self, spans: Sequence[tuple[int, int, int]]) -> "pd.DataFrame":
        """The rows of `table` for spans of finished trials, each (config, start, stop)."""
        import pandas as pd

        spans = spans or [(0, 0, 0)]
        config = np.repeat([span[0] for span in spans], [stop - start for _, start, stop in spans])
        columns: dict[str, Any] = {
            "config": config,
            "trial": np.concatenate([np.arange(start, stop) for _, start, stop in spans]),
        }
        results = {
            name: np.concatenate([self.values(name, c, slice(a, b)) for c, a, b in spans])
            for name in self.value_names
        }
        for name, values in self._header.columns.items():
            title = f"setting_{name}" if name in results or name in columns else name
            if values.dtype == object:
                present, position = np.unique(config, return_inverse=True)
                columns[title] = pd.Categorical(values[present]).take(position)
            else:
                columns[title] = values[config]
        results["status"] = pd.Categorical.from_codes(results["status"] - 1, STATUS_NAMES[1:])
        return pd.DataFrame(columns | results, copy=False)

    def to_toml(self) -> str:
        """Return an experiment file that repeats this sweep, or whose remark says why it cannot."""
        from fastnn.experiment.toml import changes_since_0_2_0, experiment_text

        is_old = self._header.has_old_defaults
        remark = changes_since_0_2_0(self.dataset, self.options) if is_old else ""
        return remark + experiment_text(self._header.source, self.options)
