"""What a user can say about a sweep. The command line and the TOML keys are made from this."""

from collections.abc import Mapping
from copy import copy
from dataclasses import Field, dataclass, field, fields
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastnn.data import DataOptions
from fastnn.engine.batch import NO_LIMIT
from fastnn.errors import InputError, unknown
from fastnn.experiment.grids import as_typed, is_list, list_text, quoted, whole_number
from fastnn.network import ACTIVATIONS, HIDDEN_ACTIVATIONS, LOSSES
from fastnn.network.repertoire import Part
from fastnn.rules.definition import Rule
from fastnn.rules.registry import RULES
from fastnn.wording import flag

MAX_TRIALS = 10**12
_WORDS = {
    "record_what": ("loss", "weights"),
    "keep": ("all", "best", "outcomes"),
    "dtype": ("float64", "float32"),
}
MODEL_OPTIONS = ("shortcuts", "no_bias", "freeze", "loss")
"""Those that headings name only where they are set."""
_RECORD_WORDS = {"all": NO_LIMIT, "none": 0}
_COUNTS = {
    "max_epochs": (0, 10**15),
    "max_passes": (1, 10**15),
    "patience": (0, 10**15),
    "trials": (1, MAX_TRIALS),
    "seed": (0, 2**63 - 1),
    "record_every": (1, 10**15),
    "folds": (2, 1000),
}


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True, eq=False)
class SweepOptions:
    """`None` and `()` ask for the default that suits the problem.

    `hidden`, `slope` and `record` keep Python's numbers and lists until they are `written`.
    """

    rule: tuple[str, ...] = _option(
        (), "Rule as name:key=value:...; values may be lists (0.1,0.3) or ranges (0.01..1/5log)."
    )
    plugin: tuple[str, ...] = _option((), "Python file with a rule, activation or loss of yours.")
    hidden: object = _option(
        None, "Hidden units: 4; 10x10 is two layers; 2,4,8 and 2..50 are grids; 0 is none."
    )
    activation: str | None = _option(
        None,
        f"Hidden units: {', '.join(HIDDEN_ACTIVATIONS)}. tanh/relu gives each layer its own, and "
        "tanh,relu is a grid.",
    )
    output_activation: str | None = _option(None, "One of the same, or softmax with cross-entropy.")
    slope: object = _option("1", "Slope of logistic, tanh, erf and sine units; a list sweeps it.")
    shortcuts: bool = _option(False, "Also connect the inputs straight to the outputs.")
    no_bias: bool = _option(False, "Hold every bias at 0.")
    freeze: str | None = _option(
        None,
        "Weights that keep their initial values: layer1, layer2, ..., hidden, output, biases, or "
        "a .npy mask in which true is frozen. + joins them, and none,biases is a grid.",
    )
    loss: str | None = _option(
        None,
        "squared, huber:DELTA, absolute, quantile:LEVEL, hinge, cross-entropy or "
        "binary-cross-entropy; a list sweeps them. Default: squared; cross-entropy under softmax.",
    )
    init: tuple[str, ...] = _option(
        (),
        "uniform:R, normal:SD, glorot, nguyen-widrow, a .npy file of (trials, weights), or the "
        "weights of another sweep: FILE.h5, or FILE.h5:config=N:epoch=N.",
    )
    goal: str | None = _option(None, "sse=, mse=, max-error= or loss= a value, or none.")
    max_epochs: int | None = _option(None, "Epoch limit. Default: 10000; 1000 for your own data.")
    max_passes: int | None = _option(None, "Limit on a trial's passes over the training rows.")
    patience: int | None = _option(
        None, "Epochs without a better validation error that end a trial; 0 never ends one."
    )
    trials: int | None = _option(
        None, "Starts for each configuration. Default: 1000; 100 for your own data."
    )
    folds: int | None = _option(
        None,
        "Cross-validate: run every configuration on N splits, so that each row is tested once.",
    )
    seed: int = _option(0, "Seed of the initial weights and the shuffles.")
    record: object = _option("100", "Keep trajectories of the first N trials, all or none.")
    record_what: str = _option("loss", "loss, or weights (with the loss).")
    record_state: str | None = _option(
        None, "Also record these fields of the rules' state, such as damping,velocity."
    )
    record_every: int = _option(1, "Record every Kth epoch, and the last.")
    keep: str = _option(
        "all",
        "Final weights to store: all, the best trial's of each configuration, or none with "
        "outcomes. Any others are replayed when needed.",
    )
    dtype: str = _option("float64", "float64 or float32.")

    def __post_init__(self) -> None:
        self._move_objects()
        self._set(vars(self))

    def changed(self, **changes: Any) -> "SweepOptions":
        """As `dataclasses.replace`, for changes without objects. Only they are checked again."""
        options = copy(self)
        options._set(changes)
        return options

    def _set(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            option = self.__dataclass_fields__[name]
            is_default = value is None or value is option.default
            vars(self)[name] = option.default if is_default else _checked(option, value)

    def _move_objects(self) -> None:
        """A rule, activation or loss stands for its name, and is a plug-in unless built in."""
        for name in ("rule", "activation", "output_activation", "loss"):
            items = _items(getattr(self, name))
            if objects := [item for item in items if isinstance(item, Rule | Part)]:
                built_in = [*RULES.values(), *ACTIVATIONS.values(), *LOSSES.values()]
                own = [each for each in objects if each not in built_in]
                object.__setattr__(self, name, [getattr(item, "name", item) for item in items])
                object.__setattr__(self, "plugin", [*_items(self.plugin), *own])

    @property
    def recorded(self) -> int:
        """Trials numbered below this keep their trajectories."""
        if isinstance(self.record, str) and self.record.strip() in _RECORD_WORDS:
            return _RECORD_WORDS[self.record.strip()]
        count = whole_number(self.record)
        if count < 0:
            given = quoted(list_text(self.record))
            raise InputError(f"--record must be a number of trials, all or none, not {given}")
        return count

    @property
    def state_names(self) -> list[str]:
        return [name.strip() for name in self.record_state.split(",")] if self.record_state else []

    def written(self) -> "SweepOptions":
        """With every grid as the text that the command line takes, and no plug-in objects."""
        files = tuple(plugin for plugin in self.plugin if isinstance(plugin, str))
        record = "all" if self.recorded == NO_LIMIT else str(self.recorded)
        hidden, slope = list_text(self.hidden), list_text(self.slope)
        return self.changed(hidden=hidden, slope=slope, record=record, plugin=files)


def _checked(option: Field[Any], value: Any) -> Any:
    name = option.name
    if isinstance(option.default, tuple):
        return tuple(v if isinstance(v, Rule | Part) else as_typed(v) for v in _items(value))
    if option.type is bool:
        return bool(value)
    if name in _COUNTS:
        return _count(name, value)
    if name == "hidden" and isinstance(value, tuple) and len(value) > 1:
        raise InputError(
            f"hidden={value} is ambiguous: write {list(value)} for a grid of networks, "
            f"or {as_typed(value)!r} for layers"
        )
    if option.type is object:
        return list(value) if is_list(value) else value
    if name == "activation" and isinstance(value, tuple) and len(value) > 1:
        raise InputError(
            f"activation={value} is ambiguous: write {list(value)} for a grid, "
            f"or {'/'.join(map(str, value))!r} for layers"
        )
    text = list_text(value)
    if text not in _WORDS.get(name, [text]):
        raise unknown(flag(name), text, _WORDS[name])
    return text


def _items(value: Any) -> list[Any]:
    return [] if value is None else list(value) if is_list(value) else [value]


@dataclass(frozen=True)
class Setting:
    """One option of `fastnn sweep`, keyword of `fastnn.sweep` and key of an experiment file."""

    kind: type
    """`str`, `int`, `bool`, or `tuple` where several values can be given."""
    default: Any
    help: str


def settings_of(options: type) -> dict[str, Setting]:
    kinds: dict[Any, type] = {object: str, str | None: str, int | None: int, tuple[str, ...]: tuple}
    kinds |= {kind: kind for kind in (str, int, bool)}
    return {
        field.name: Setting(kinds[field.type], field.default, field.metadata["help"])
        for field in fields(options)
    }


SWEEP_SETTINGS = settings_of(SweepOptions)
DATA_SETTINGS = settings_of(DataOptions)
WEIGHT_SETTINGS = {
    "weight": Setting(str, None, "Column that says how much each row counts."),
    "balanced": Setting(bool, False, "Let every class count as much as any other."),
}
EXECUTION_SETTINGS = {
    "threads": Setting(
        int, None, "Threads to run on. Default: NUMBA_NUM_THREADS, or every processor."
    ),
    "device": Setting(str, "cpu", "cpu or cuda."),
    "scheduler": Setting(str, None, "Address of a Dask scheduler to run on."),
}
OUTPUT_SETTINGS = {
    "output": Setting(str, None, "HDF5 file to write. Default: none; only the table is kept."),
    "resume": Setting(bool, False, "Go on with the output's sweep, or add --trials to it."),
    "overwrite": Setting(bool, False, "Replace the output, once the new sweep is whole."),
    "quiet": Setting(bool, False, "Show neither the settings nor the progress."),
}
SETTINGS = SWEEP_SETTINGS | DATA_SETTINGS | WEIGHT_SETTINGS | EXECUTION_SETTINGS | OUTPUT_SETTINGS


def stopping_text(options: Mapping[str, Any], patience: ArrayLike = ()) -> str:
    """When trials end, as every heading and caption says it. `patience` is by configuration."""
    text = f"goal {options['goal']}, at most {options['max_epochs']:,} epochs"
    if options["max_passes"]:
        text += f" and {options['max_passes']:,} passes"
    waits = " or ".join(map(str, np.unique(patience)))
    return f"{text}, patience {waits}" if waits else text


def model_text(options: Mapping[str, Any]) -> str:
    """The rest of a sentence on the network, where any of `MODEL_OPTIONS` is set."""
    texts = (
        "shortcuts",
        "no biases",
        f"frozen {options.get('freeze')}",
        f"loss {options.get('loss')}",
    )
    return "".join(
        f"; {t}" for name, t in zip(MODEL_OPTIONS, texts, strict=True) if options.get(name)
    )


def _count(name: str, value: Any) -> int:
    low, high = _COUNTS[name]
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not whole or isinstance(value, bool) or not low <= value <= high:
        raise InputError(f"{flag(name)} must be a whole number from {low} to {high:,}: {value!r}")
    return int(value)
