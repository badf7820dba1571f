"""What a user can say about a data set. The command line and TOML keys are made from this."""

import codecs
from dataclasses import dataclass, field
from typing import Any, get_args

from fastnn.data.dataset import Task
from fastnn.errors import InputError, unknown

SCALINGS = ("none", "minmax", "standard")
SPLIT_OPTIONS = ("split", "split_by", "split_order", "split_seed")
_CHOICES = {
    "task": get_args(Task),
    "split_order": ("random", "time"),
    "scale_inputs": SCALINGS,
    "scale_targets": SCALINGS,
    "decimal": ("point", "comma"),
}


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class DataOptions:
    """How to read, split and scale a problem. Columns go by name, or by number from 1."""

    target: tuple[str, ...] = _option((), "Column to predict, by name or by number from 1.")
    inputs: tuple[str, ...] = _option((), "Column to use as an input. Default: all the others.")
    drop: tuple[str, ...] = _option((), "Column to leave out of the inputs.")
    categorical: tuple[str, ...] = _option((), "Column whose values are categories, not amounts.")
    task: str | None = _option(
        None, "regression or classification, for a target whose numbers could be classes."
    )
    split: str | None = _option(
        None,
        "Training/validation/test shares, or none. Default: 70/15/15; none for built-in problems.",
    )
    split_by: str | None = _option(
        None, "Column whose equal values stay in one part of the split, such as replicates."
    )
    split_order: str | None = _option(
        None, "random, or time to hold out the last rows. Default: time if the rows drift."
    )
    split_seed: int = _option(0, "Seed of the split, which is the same for every trial.")
    validation: str | None = _option(None, "File that holds the validation rows.")
    test: str | None = _option(None, "File that holds the test rows.")
    scale_inputs: str | None = _option(
        None, "none, minmax (to [0, 1]) or standard. Default: standard for your own data."
    )
    scale_targets: str | None = _option(
        None, "none, minmax or standard. Default: standard; minmax under a bounded output."
    )
    drop_missing: bool = _option(False, "Drop, and count, rows with a missing or unusable cell.")
    header: int | None = _option(
        None, "Line that holds the column names, or 0 for none. Default: found from the file."
    )
    decimal: str | None = _option(None, "point or comma. Default: found from the file.")
    encoding: str | None = _option(None, "The file's encoding, such as cp1252. Default: UTF-8.")

    def __post_init__(self) -> None:
        for name in ("target", "inputs", "drop", "categorical"):
            given = getattr(self, name)
            listed = [given] if isinstance(given, str | int) else () if given is None else given
            object.__setattr__(self, name, tuple(str(column) for column in listed))
        for name, legal in _CHOICES.items():
            if getattr(self, name) not in (None, *legal):
                raise unknown(f"--{name.replace('_', '-')}", str(getattr(self, name)), legal)
        _require_count("--split-seed", self.split_seed)
        if self.header is not None:
            _require_count("--header", self.header)
        if self.encoding is not None:
            try:
                codecs.encode("", self.encoding).decode(self.encoding)
            except (LookupError, TypeError, AttributeError):
                raise unknown("--encoding", self.encoding, ("utf-8", "utf-16", "cp1252")) from None


def _require_count(option: str, value: object) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < 0:
        raise InputError(f"{option} must be a whole number from 0 up, not {value!r}")


DEFAULT_OPTIONS = DataOptions()
