"""New rows into a trained network, and its answers back into the user's terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastnn.data.cells import (
    Cells,
    Rows,
    describe_fault,
    read_cells,
    unusable_amounts,
    unusable_labels,
)
from fastnn.data.dataset import Column, Dataset, Floats
from fastnn.data.encoding import to_units
from fastnn.data.limits import check_size
from fastnn.data.options import DEFAULT_OPTIONS, DataOptions
from fastnn.data.patterns import class_indices
from fastnn.data.problems import generate, is_builtin
from fastnn.data.roles import match_columns, miscounted
from fastnn.data.sources import read_table
from fastnn.data.table import Table, listing
from fastnn.errors import InputError


def encode_inputs(
    data: Any, inputs: tuple[Column, ...], options: DataOptions = DEFAULT_OPTIONS
) -> Floats:
    """The unscaled values of the input units, for each row of a file, a frame or an array.

    Columns are matched by name or, where they have none, by position. With `drop_missing`, an
    unusable row becomes NaN instead of an error, so that answers stay in line with the rows.
    """
    names = [column.name for column in inputs]
    data = generate(data).x if is_builtin(data) else _as_rows(data, names)
    table = read_table(data, options, names, needs_targets=False)
    # Our names x1, x2, ... say nothing of what an array's columns hold, so its width must fit.
    if not table.named and table.lines is None and len(table.columns) != len(names):
        raise miscounted(table, names)
    table = match_columns(table, names, names)
    check_size(table.name, table.rows, sum(len(column.unit_names) for column in inputs))
    unusable = np.zeros(table.rows, bool)
    encoded = []
    for column in inputs:
        cells = read_cells(column.name, [table])
        if column.categories:
            faults = unusable_labels(cells, column.categories)
            encoded.append((column, _category_indices(table, cells, column, ~faults)))
        else:
            faults = unusable_amounts(cells, [table])
            encoded.append((column, cells.numbers))
        if faults.any() and not options.drop_missing:
            raise InputError(f"{describe_fault(cells, int(faults.argmax()), [table])}; correct it")
        unusable |= faults
    units = to_units(encoded)
    units[unusable] = np.nan
    return units


def _as_rows(data: Any, names: list[str]) -> Any:
    """Wrap a single row: a flat list or array, a dict of values, or one row of a frame."""
    if hasattr(data, "to_frame") and set(names) <= set(data.index):
        data = data.to_dict()
    if isinstance(data, Mapping):
        return {name: [value] if np.isscalar(value) else value for name, value in data.items()}
    if isinstance(data, np.ndarray):
        is_flat = data.ndim == 1 and data.dtype.names is None
    else:
        is_flat = isinstance(data, list | tuple) and all(map(np.isscalar, data))
    return [data] if is_flat and len(names) > 1 else data


def _category_indices(table: Table, cells: Cells, column: Column, usable: Rows) -> np.ndarray:
    known = {category: place for place, category in enumerate(column.categories)}
    labels, index = cells.labels()
    places = np.array([known.get(label, -1) for label in labels])[index]
    for row in np.flatnonzero(usable & (places < 0))[:1]:
        raise InputError(
            f"{table.where(row)}, column {column.name!r}: the network never saw the category "
            f"{cells.shown(row)[:40]!r}; it knows {listing(column.categories)}"
        )
    return np.maximum(places, 0)


def decode_outputs(outputs: Floats, dataset: Dataset) -> dict[str, np.ndarray]:
    """Each target column, in the user's units or class names.

    A single 0/1 class unit gives 0 or 1. A row of NaN gives NaN, or an empty class name.
    """
    raw = dataset.target_scaling.undo(np.asarray(outputs, np.float64))
    decoded: dict[str, np.ndarray] = {}
    start = 0
    for column in dataset.targets:
        units = raw[:, start : start + len(column.unit_names)]
        start += units.shape[1]
        known = ~np.isnan(units).any(axis=1)
        if column.categories:
            classes = np.array(column.categories)[units.argmax(axis=1)]
            decoded[column.name] = np.where(known, classes, "")
        elif dataset.task == "classification":
            decoded[column.name] = np.where(known, class_indices(units), np.nan)
        else:
            decoded[column.name] = units[:, 0]
    return decoded
