"""Whether two sweeps are the same experiment, apart from their number of trials."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from fastnn.data import Column, Dataset
from fastnn.data.cells import label_key, label_value
from fastnn.data.coverage import with_neutral_held_out_rows
from fastnn.experiment.options import SweepOptions
from fastnn.rules.plugins import are_alike
from fastnn.store.header import Header
from fastnn.wording import flag

_GRID_COLUMNS = {
    "hidden": ["layers"],
    "slope": ["slope"],
    "init": ["init"],
    "rule": ["rule_spec", "label"],
}


def differences(old: Header, new: Header) -> list[str]:
    """Each way in which `new` would give other results than `old`, in the user's terms."""
    found = list(_data_differences(old.dataset, new.dataset))
    found += _option_differences(old, new)
    found += [
        f"the source of the plug-in rule {name} has changed"
        for name, digest in old.plugin_digests.items()
        if are_alike(new.plugin_digests.get(name, digest), digest) is False
    ]
    if old.starts is not None and new.starts is not None:
        shared = min(len(old.starts), len(new.starts))
        if not np.array_equal(old.starts[:shared], new.starts[:shared], equal_nan=True):
            found.append("the initial weights given to --init differ")
    if not found and not _same_columns(old, new, [*old.columns, *new.columns]):
        found.append("the rules' default parameters have changed")
    return found


def _data_differences(old: Dataset, new: Dataset) -> Iterator[str]:
    if old.name != new.name and (old.builtin or new.builtin):
        yield f"the problem was {old.name} and is now {new.name}"
    elif old.task != new.task:
        yield f"--task was {old.task} and is now {new.task}"
    elif not _same_names(old.targets, new.targets):
        yield "the data's --target columns or their classes differ"
    elif not _same_names(old.inputs, new.inputs):
        yield "the data's input columns or their categories differ"
    elif len(old.x) != len(new.x):
        yield f"the data had {len(old.x):,} rows and now have {len(new.x):,}"
    elif not np.array_equal(old.part, new.part):
        yield "the data's split differs (--split, --split-by, --split-order, --split-seed)"
    else:
        # Format 1 kept the held-out rows as they were read.
        if not np.array_equal(old.x, new.x):
            old = with_neutral_held_out_rows(old)
        for side, before, after, same in (
            ("inputs", old.input_scaling, new.input_scaling, np.array_equal(old.x, new.x)),
            ("targets", old.target_scaling, new.target_scaling, np.array_equal(old.y, new.y)),
        ):
            if before.kind != after.kind:
                yield f"--scale-{side} was {before.kind} and is now {after.kind}"
            elif not same or (before.offset != after.offset).any():
                yield f"the values of the data's {side} differ"
            elif (before.scale != after.scale).any():
                yield f"the units of the data's {side} differ"


def _same_names(old: tuple[Column, ...], new: tuple[Column, ...]) -> bool:
    """Categories that were numbers may since be spelt as the table spells them."""

    def names(column: Column, by_value: bool) -> list[object]:
        labels = [(label_key(label), label_value(label)) for label in column.categories]
        return [column.name, *(float(v) if by_value and v is not None else k for k, v in labels)]

    return len(old) == len(new) and all(
        names(a, a.value_type != "text") == names(b, a.value_type != "text")
        for a, b in zip(old, new, strict=True)
    )


def _option_differences(old: Header, new: Header) -> Iterator[str]:
    for option in fields(SweepOptions):
        name = option.name
        before, after = getattr(old.options, name), getattr(new.options, name)
        # A grid may be spelt in several ways; what counts is the configurations it gives.
        same_grid = name in _GRID_COLUMNS and _same_columns(old, new, _GRID_COLUMNS[name])
        if before != after and name not in ("trials", "plugin") and not same_grid:
            yield f"{flag(name)} was {_shown(before)} and is now {_shown(after)}"


def _same_columns(old: Header, new: Header, names: list[str]) -> bool:
    return all(
        name in old.columns
        and name in new.columns
        and np.array_equal(
            old.columns[name], new.columns[name], equal_nan=old.columns[name].dtype.kind == "f"
        )
        for name in names
    )


def _shown(value: Any) -> str:
    text = " ".join(value) if isinstance(value, tuple) else "unset" if value is None else str(value)
    return text if len(text) <= 80 else text[:77] + "..."
