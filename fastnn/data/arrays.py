"""Tables from arrays, data frames and `.npz` files."""

import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from fastnn.data.dataset import ValueType, numbered
from fastnn.data.limits import check_size
from fastnn.data.notation import LARGEST_EXACT
from fastnn.data.table import Table, listing, require_distinct, tidy
from fastnn.errors import InputError

# By NumPy's letter for a dtype, and by pandas's word for a column of objects.
_TYPES: dict[str, ValueType] = {
    **dict.fromkeys(("b", "boolean"), "boolean"),
    **dict.fromkeys(("i", "u", "integer"), "integer"),
    **dict.fromkeys(("f", "floating", "mixed-integer-float"), "number"),
}


def is_frame(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns")


def table_from_data(name: str, data: Any, prefix: str = "x") -> Table:
    """A frame, a mapping of columns, a series, or an array with one row a pattern."""
    if is_frame(data):
        labels = list(data if isinstance(data, Mapping) else data.columns)
        require_distinct(name, (tidy(str(label)) for label in labels))
        columns, named = {tidy(str(label)): data[label] for label in labels}, True
    elif hasattr(data, "to_frame"):
        named = data.name not in (None, "")
        columns = {tidy(str(data.name)) if named else f"{prefix}1": data}
    else:
        array = _as_array(name, data)
        if array.dtype.names:
            return table_from_data(name, {field: array[field] for field in array.dtype.names})
        _check_shape(name, array.shape)
        array = array.reshape(len(array), -1)
        columns, named = dict(zip(numbered(prefix, array.shape[1]), array.T, strict=True)), False
    shapes = {np.shape(column) for column in columns.values()}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
        raise InputError(f"{name} needs one or more columns, each one value a row and equally long")
    _check_shape(name, (shape[0], len(columns)))
    types = {label: value_type_of(column) for label, column in columns.items()}
    if not (is_frame(data) or hasattr(data, "to_frame")):
        columns = {k: v.astype(float) if v.dtype == bool else v for k, v in columns.items()}
    return Table(
        name,
        {label: column_values(name, label, column) for label, column in columns.items()},
        named,
        categorical=frozenset(
            label
            for label, column in columns.items()
            if not isinstance(column, np.ndarray)
            and str(getattr(column, "dtype", "")) == "category"
        ),
        value_types=types,
    )


def value_type_of(column: Any) -> ValueType:
    values = column if hasattr(column, "dtype") else np.asarray(column)
    dtype = getattr(values.dtype, "categories", values).dtype
    if getattr(dtype, "kind", "O") != "O":
        return _TYPES.get(dtype.kind, "text")
    from pandas.api.types import infer_dtype

    return _TYPES.get(infer_dtype(np.asarray(values), skipna=True), "text")


def table_from_pair(name: str, x: Any, y: Any) -> Table:
    inputs, outputs = table_from_data("x", x), table_from_data("y", y, "y")
    if inputs.rows != outputs.rows:
        raise InputError(
            f"{name}: x has {inputs.rows:,} rows and y has {outputs.rows:,}; "
            "both need one row a pattern (transpose arrays that come from MATLAB)"
        )
    indexed = hasattr(x, "iloc") and hasattr(y, "iloc")
    if indexed and not x.index.equals(y.index) and x.index.isin(y.index).all():
        raise InputError(f"{name}: x and y list their rows in different orders; sort them alike")
    for shared in inputs.columns.keys() & outputs.columns.keys():
        if not shared.isdigit():
            raise InputError(f"{name}: x and y both have a column {shared!r}; drop it from x")
        # Frames made from bare arrays both number their columns from 0.
        outputs = table_from_data("y", np.asarray(y), "y")
    return replace(
        inputs,
        name=name,
        columns=inputs.columns | outputs.columns,
        targets=tuple(outputs.columns),
        targets_are_units=not outputs.named and np.ndim(y) == 2,
        categorical=inputs.categorical | outputs.categorical,
        value_types=inputs.value_types | outputs.value_types,
    )


def read_npz(path: Path, needs_targets: bool) -> Table:
    try:
        with zipfile.ZipFile(path) as archive:
            held = [member.removesuffix(".npy") for member in archive.namelist()]
            wanted = ["x", "y"] if needs_targets else ["x"]
            # scikit-learn's users call the inputs X.
            found = [key if key in held else key.upper() for key in wanted]
            if not set(found) <= set(held):
                raise InputError(
                    f"{path.name} holds {listing(held) or 'nothing'}, but needs "
                    f"{' and '.join(wanted)}; write it with numpy.savez(path, x=x, y=y)"
                )
            arrays = [_read_member(path, archive, key) for key in found]
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path.name} is not a readable .npz of plain arrays ({tidy(str(error))}); "
            "write it with numpy.savez(path, x=x, y=y)"
        ) from None
    if needs_targets:
        return table_from_pair(path.name, *arrays)
    return table_from_data(path.name, arrays[0])


_DAMAGE = (zipfile.BadZipFile, zlib.error, ValueError, EOFError, KeyError, RuntimeError, TokenError)


def _read_member(path: Path, archive: zipfile.ZipFile, key: str) -> np.ndarray:
    """Check the shape first: a small compressed file can unpack to any size."""
    npy = np.lib.format
    with archive.open(f"{key}.npy") as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        _check_shape(f"{key} in {path.name}", shape)
        check_size(path.name, shape[0], math.prod(shape[1:]) * math.ceil(dtype.itemsize / 8))
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def _as_array(name: str, data: Any) -> np.ndarray:
    if np.ma.isMaskedArray(data):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    try:
        return np.asarray(data.toarray() if hasattr(data, "toarray") else data)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths; make them equal") from None


def _check_shape(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) not in (1, 2) or 0 in shape:
        raise InputError(
            f"{name} has shape {shape}; it needs (rows, columns), at least one of each"
        )
    check_size(name, shape[0], math.prod(shape[1:]))


def column_values(source: str, label: str, column: Any) -> np.ndarray:
    """Floats or integers if the column's type is a number's, and otherwise objects."""
    values = np.asarray(column)
    is_rounded = values.dtype.kind == "f" and value_type_of(column) == "integer"
    if is_rounded and (np.abs(values) >= LARGEST_EXACT).any():  # pandas's integers with gaps
        return np.asarray(column.astype(object))
    if values.dtype.kind in "fiu":
        return values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values
    if values.dtype.kind == "c":
        raise InputError(f"{source}: column {label!r} is complex; give its two parts a column each")
    return (values if values.dtype.kind in "Ob" else values.astype(str)).astype(object, copy=False)
