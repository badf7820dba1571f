"""Nested dataclasses in HDF5, stored by their fields.

A record becomes JSON with the same nesting. Each array is a dataset at the path of its field, and
the JSON has that path and the array's checksum in its place. Reading builds only the classes that
the annotations name, so a file cannot make any other code run.
"""

import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints

import h5py
import numpy as np


class Packing(NamedTuple):
    """Another form in which to store the fields of one type: arrays by name."""

    pack: Callable[[Any], dict[str, np.ndarray]]
    unpack: Callable[[dict[str, np.ndarray]], Any]


Packings = Mapping[Any, Packing]
_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def write_record(file: h5py.File, record: Any, packings: Packings) -> Any:
    """Write the arrays, and return what to keep as JSON."""

    def stored(value: Any, path: str, hint: Any = None) -> Any:
        if hint in packings:
            return stored(packings[hint].pack(value), path)
        if isinstance(value, np.ndarray):
            array = _narrowed(value)
            file.create_dataset(path, data=array)
            return {"array": path, "crc32": zlib.crc32(array.tobytes())}
        if is_dataclass(value):
            hints = _hints(type(value))
            return {
                f.name: stored(getattr(value, f.name), f"{path}/{f.name}", hints[f.name])
                for f in fields(value)
            }
        if isinstance(value, dict):
            # A user's text may be no legal name in HDF5.
            return {
                key: stored(item, f"{path}/{key if _is_plain(value) else number}")
                for number, (key, item) in enumerate(value.items())
            }
        if isinstance(value, tuple | list):
            return [stored(item, f"{path}/{number}") for number, item in enumerate(value)]
        value = value.item() if isinstance(value, np.generic) else value
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    return stored(record, "")


def _narrowed(array: np.ndarray) -> np.ndarray:
    """In single precision if that loses nothing, as with weights that were trained in it."""
    with np.errstate(over="ignore"):
        if array.dtype == np.float64 and np.array_equal(array, array.astype(np.float32)):
            array = array.astype(np.float32)
    return np.asarray(array, array.dtype.newbyteorder("<"), order="C")


def _is_plain(value: dict[str, Any]) -> bool:
    """Whether it is what a packing gave."""
    return all(isinstance(item, np.ndarray) for item in value.values())


def read_record(file: h5py.File, described: Any, kind: type, packings: Packings) -> Any:
    """The `kind` that `write_record` described so. A field that is absent takes its default."""

    def built(value: Any, hint: Any) -> Any:
        if value is None or hint is Any:
            return value
        if hint in packings:
            return packings[hint].unpack({name: _array(file, at) for name, at in value.items()})
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if origin in (UnionType, Union):
            return built(value, next(a for a in arguments if a is not NoneType))
        if origin is np.ndarray:
            return _array(file, value)
        if isinstance(hint, type) and is_dataclass(hint):
            return hint(**{name: built(item, _hints(hint)[name]) for name, item in value.items()})
        if origin is dict:
            return {key: built(item, arguments[1]) for key, item in value.items()}
        if origin is tuple:
            hints = arguments[:1] * len(value) if arguments[-1] is ... else arguments
            return tuple(built(*pair) for pair in zip(value, hints, strict=True))
        return float(value) if hint is float else value

    return built(described, kind)


def _array(file: h5py.File, described: dict[str, Any]) -> np.ndarray:
    array = file[described["array"]][...]
    if zlib.crc32(array) != described["crc32"]:
        raise ValueError(f"{described['array']} fails its checksum")
    return array.astype(np.float64) if array.dtype.kind == "f" else array
