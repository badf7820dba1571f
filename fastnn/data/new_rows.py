"""New rows into a trained network, and its answers back into the user's terms."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.cells import (
    Cells,
    RowMask,
    label_gist,
    label_key,
    label_value,
    read_cells,
    read_labels,
)
from fastnn.data.dataset import Column, Dataset, class_indices, unit_spans
from fastnn.data.dates import as_days
from fastnn.data.limits import check_size
from fastnn.data.options import DEFAULT_OPTIONS, DataOptions
from fastnn.data.problems import generate, is_builtin
from fastnn.data.roles import match_columns, miscounted
from fastnn.data.samples import Input
from fastnn.data.sources import read_table
from fastnn.data.table import Table, listing
from fastnn.data.units import to_units
from fastnn.errors import InputError

_DOUBTFUL = -2


def encode_inputs(
    data: Any, inputs: tuple[Column, ...], options: DataOptions = DEFAULT_OPTIONS
) -> Floats:
    """The unscaled values of the input units, for each row of a file, a frame or an array.

    Columns are matched by name or, where they have none, by position. With `drop_missing`, an
    unusable row becomes NaN instead of an error, so that answers stay in line with the rows.
    """
    units, unknown = encode_rows(data, inputs, options)
    for column, where, label in unknown[:1]:
        raise InputError(
            f"{where}, column {column.name!r}: the network never saw the category "
            f"{label[:40]!r}; it knows {listing(column.categories)}"
        )
    return units


class Unknown(NamedTuple):
    """The first row in which a column has a category that the fitted table lacks."""

    column: Column
    where: str
    label: str


def encode_rows(
    data: Any, inputs: tuple[Column, ...], options: DataOptions
) -> tuple[Floats, list[Unknown]]:
    """As `encode_inputs`, but an unknown category leaves all its column's units at 0."""
    table = _matched_table(data, inputs, options)
    check_size(table.name, table.rows, sum(column.n_units for column in inputs))
    encoded, unknown = [], []
    unusable = np.zeros(table.rows, bool)
    for column in inputs:
        cells, values, faults = _read_column(table, column, options)
        _refuse_faults(cells, faults, options)
        if column.categories:
            for row in np.flatnonzero(~faults & (values < 0))[:1]:
                unknown.append(Unknown(column, table.where(row), cells.shown(row)))
        encoded.append((column, values))
        unusable |= faults
    units = to_units(encoded)
    units[unusable] = np.nan
    return units, unknown


def read_new_values(
    data: Any, inputs: tuple[Input, ...], options: DataOptions = DEFAULT_OPTIONS
) -> Floats:
    """New rows as `Samples.values`: NaN for a missing cell, and `UNKNOWN` for an unseen category.

    With `drop_missing`, a cell that cannot be read counts as missing instead of being refused.
    """
    table = _matched_table(data, inputs, options)
    rows = np.empty((table.rows, len(inputs)))
    for place, column in enumerate(inputs):
        cells, values, faults = _read_column(table, column, options)
        rows[:, place] = values
        if faults.any():
            _refuse_faults(cells, faults & ~cells.gaps(column.categories), options)
            rows[faults, place] = np.nan
    return rows


def _matched_table(data: Any, inputs: tuple[Column, ...], options: DataOptions) -> Table:
    names = [column.name for column in inputs]
    data = generate(data).x if is_builtin(data) else _as_rows(data, names)
    table = read_table(data, options, names, needs_targets=False)
    # An array's columns are only numbered, so matching them by name would hide a wrong width.
    if not table.named and table.lines is None and len(table.columns) != len(names):
        raise miscounted(table, names)
    table = match_columns(table, names, names)
    return table.with_spellings(column.name for column in inputs if column.categories)


def _read_column(
    table: Table, column: Column, options: DataOptions
) -> tuple[Cells, np.ndarray, RowMask]:
    """The cells, each row's amount or category, and the rows that have neither."""
    if column.categories:
        cells = read_labels(column.name, [table])
        gaps = cells.gaps(column.categories)
        places = _category_indices(table, cells, column, ~gaps, options.drop_missing)
        return cells, places, gaps | (places == _DOUBTFUL)
    cells = read_cells(column.name, [table])
    if isinstance(column, Input) and column.is_date:
        cells, _ = as_days(cells, column.day_first)
    return cells, cells.numbers, cells.unusable_amounts()


def _refuse_faults(cells: Cells, faults: RowMask, options: DataOptions) -> None:
    if faults.any() and not options.drop_missing:
        raise InputError(f"{cells.fault(int(faults.argmax()))}; correct it")


def _as_rows(data: Any, names: list[str]) -> Any:
    """Wrap a single row: a flat list or array, a dict of values, or one row of a frame."""
    if hasattr(data, "to_frame") and set(names) <= set(data.index):
        data = data.to_dict()
    if isinstance(data, Mapping):
        return {name: [value] if np.ndim(value) == 0 else value for name, value in data.items()}
    if isinstance(data, np.ndarray):
        is_flat = data.ndim == 1 and data.dtype.names is None
    else:
        is_flat = isinstance(data, list | tuple) and all(np.ndim(cell) == 0 for cell in data)
    return [data] if is_flat and len(names) > 1 else data


def _category_indices(
    table: Table, cells: Cells, column: Column, usable: RowMask, drop_missing: bool
) -> np.ndarray:
    """-1 for an unknown category. One that may be a known one, spelt otherwise, is unusable."""
    given = table.value_types.get(column.name)
    has_numbers = given in ("integer", "number")
    by_value = has_numbers or column.value_type in ("integer", "number")
    as_floats = "number" in (column.value_type, given)
    exact, alike = _lookups(column.categories, as_floats)
    labels, index = cells.labels()
    places = np.full(len(labels), -1)
    for number in np.unique(index[usable]).tolist():
        label = labels[number]
        near = alike.get(_likeness(label, as_floats), [])
        if by_value and label_value(label) is not None:
            found = near
        else:
            found = [exact[label_key(label)]] if label_key(label) in exact else []
        if len(found) == 1:
            places[number] = found[0]
        elif near and drop_missing:
            places[number] = _DOUBTFUL
        elif near:
            raise InputError(
                f"{cells.where(int(np.argmax(index == number)))}: "
                f"{label[:40]!r} may or may not be the category "
                f"{' or '.join(repr(column.categories[place]) for place in near[:5])}; "
                f"{'give it as text, spelt' if has_numbers else 'spell it'} as in the fitted "
                "table, or pass over it with --drop-missing"
            )
    return places[index]


def _likeness(label: str, as_floats: bool) -> object:
    """Equal for labels that may mean the same."""
    value = label_value(label)
    return label_gist(label) if value is None else float(value) if as_floats else value


@lru_cache(maxsize=256)
def _lookups(
    categories: tuple[str, ...], as_floats: bool
) -> tuple[dict[str, int], dict[object, list[int]]]:
    """Places by key and by likeness. They are kept, or one row would cost as much as thousands."""
    alike = defaultdict(list)
    for place, category in enumerate(categories):
        alike[_likeness(category, as_floats)].append(place)
    return {label_key(category): place for place, category in enumerate(categories)}, alike


def decode_outputs(outputs: Floats, dataset: Dataset) -> dict[str, np.ndarray]:
    """Each target column, in the user's units, or as classes of the type that they came in.

    A row of NaN gives NaN.
    """
    raw = dataset.target_scaling.undo(np.asarray(outputs, np.float64))
    decoded: dict[str, np.ndarray] = {}
    for column, span in zip(dataset.targets, unit_spans(dataset.targets), strict=True):
        units = raw[:, span]
        if dataset.task == "regression":
            decoded[column.name] = units[:, 0]
            continue
        classes = class_values(column)[class_indices(units)]
        unanswered = np.isnan(units).any(axis=1)
        if unanswered.any():
            classes = np.where(unanswered, np.nan, classes.astype(object))
        decoded[column.name] = classes
    return decoded


def class_values(column: Column) -> np.ndarray:
    """A target's classes, in the type that they came in. A lone unit stands for 0 and 1."""
    labels = [label_key(label) for label in column.categories or ("0", "1")]
    if column.value_type == "boolean":
        return np.array([label in ("True", "1") for label in labels])
    if column.value_type == "text" and column.categories:
        return np.array(column.categories)
    values = [label_value(label) for label in labels]
    if None in values:  # a further file brought words among the numbers
        return np.array(column.categories)
    number = float if column.value_type == "number" else int
    return np.array([number(value or 0) for value in values])
