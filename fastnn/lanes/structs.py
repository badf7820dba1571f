"""Frames: annotated classes whose fields live in a kernel's memory.

    class State:
        damping: Lanes                                      # a number for each trial
        velocity: Annotated[Vector, Size(lambda shape: shape.n_weights)]

A compiled frame is a pointer to lane memory and one to a table with an entry for each field: the
offset of a per-trial field, or the value of a shared one (a number, or an array's address). Sizes
are therefore run-time values, and one kernel serves every network.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError
from fastnn.lanes import primitives

PER_TRIAL = (
    primitives.Ints,
    primitives.IntVector,
    primitives.Lanes,
    primitives.Vector,
    primitives.Tiles,
)
ARRAYS = (primitives.IntArray, primitives.RealArray, primitives.DoubleArray, primitives.SharedTiles)
CACHE_LINE = 64


class Format(NamedTuple):
    """How lanes are held: `width` of them side by side, in memory laid out for `stride`."""

    dtype: str
    width: int
    stride: int


@dataclass(frozen=True)
class Size:
    """The length of a vector field, from the shape of the problem."""

    of: Callable[[Any], int]


@dataclass(frozen=True)
class FromShape:
    """The value of a `Static` field, so that kernels and sizes share one formula."""

    of: Callable[[Any], int]


class Scratch:
    """Marks a field that carries nothing from one call to the next: its stores are not masked."""


class EpochScratch:
    """Marks a field that lasts from one call to the next, but not beyond the epoch.

    Its stores are not masked either, so a lane that is still probing has it written again when its
    neighbours begin an epoch. With a judge, it must therefore follow from values that the probes
    leave alone, such as the weights.
    """


Alias = Annotated[primitives.Vector, Size(lambda shape: 0)]
"""A vector with no room of its own: it runs over the floats declared after it, scratch apart."""


class _Static:
    pass


Static = Annotated[int, _Static]
"""A number that is part of the job's shape. Like the offsets, it can be compiled in."""


class Field(NamedTuple):
    kind: Any
    entry: int
    notes: tuple[Any, ...]

    @property
    def is_frame(self) -> bool:
        return self.kind not in (int, primitives.IntTuple, *PER_TRIAL, *ARRAYS)

    @property
    def is_scratch(self) -> bool:
        return Scratch in self.notes or EpochScratch in self.notes

    @property
    def is_static(self) -> bool:
        return _Static in self.notes or self.kind in (primitives.IntTuple, *PER_TRIAL)

    @property
    def has_size(self) -> bool:
        return any(isinstance(note, Size) for note in self.notes)

    @property
    def is_derived(self) -> bool:
        return any(isinstance(note, FromShape) for note in self.notes)

    def length(self, shape: Any) -> int:
        return next((note.of(shape) for note in self.notes if isinstance(note, Size)), 1)


@cache
def fields(frame: type) -> dict[str, Field]:
    """A frame's own fields, each with its first entry in the table."""
    found = {}
    entry = 0
    try:
        hints = get_type_hints(frame, include_extras=True)
    except Exception as error:  # Python may have put off evaluating them until now
        place = getattr(sys.modules.get(frame.__module__), "__file__", frame.__module__)
        raise InputError(
            f"{place}, class {frame.__name__}: {type(error).__name__}: {error}"
        ) from error
    for name, hint in hints.items():
        kind, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        found[name] = field = Field(kind, entry, tuple(notes))
        entry += len(leaves(kind)) if field.is_frame else 1
    return found


@cache
def leaves(frame: type) -> dict[str, Field]:
    """Every field of a frame and of the frames inside it, by dotted path, in table order."""
    found = {}
    for name, field in fields(frame).items():
        if field.is_frame:
            for path, leaf in leaves(field.kind).items():
                found[f"{name}.{path}"] = leaf._replace(entry=field.entry + leaf.entry)
        else:
            found[name] = field
    return found


class StructLayout:
    """Where a frame's per-trial fields lie. Floats that are not scratch keep their order."""

    def __init__(self, frame: type, shape: Any, form: Format) -> None:
        self.frame, self.form = frame, form
        self.offsets: dict[str, int] = {}
        self._ends: dict[str, int] = {}
        self._derived = {
            path: int(note.of(shape))
            for path, field in leaves(frame).items()
            for note in field.notes
            if isinstance(note, FromShape)
        }
        per_trial = [item for item in leaves(frame).items() if item[1].kind in PER_TRIAL]
        # Integers go first, where they are aligned whatever the precision.
        per_trial.sort(key=lambda item: (not _is_integer(item[1]), item[1].is_scratch))
        end = 0
        for path, field in per_trial:
            self.offsets[path] = end
            item_size = 8 if _is_integer(field) else np.dtype(form.dtype).itemsize
            tile = primitives.TILE if field.kind is primitives.Tiles else 1
            end += field.length(shape) * tile * form.stride * item_size
            self._ends[path] = end
        self.bytes = -(-end // CACHE_LINE) * CACHE_LINE

    def allocate(self, count: int) -> NDArray[np.uint8]:
        """Zeroed, aligned memory for `count` frames, one a row."""
        raw = np.zeros(count * self.bytes + CACHE_LINE, np.uint8)
        start = -raw.ctypes.data % CACHE_LINE
        return raw[start : start + count * self.bytes].reshape(count, self.bytes)

    def view(self, memory: NDArray[np.uint8], path: str) -> NDArray[Any]:
        """A field in that memory, with axes (frame, element, lane)."""
        dtype = np.int64 if _is_integer(leaves(self.frame)[path]) else self.form.dtype
        field = memory[:, self.offsets[path] : self._ends[path]].view(dtype)
        return field.reshape(len(memory), -1, self.form.stride)

    def table(self, shared: Mapping[str, Any]) -> NDArray[np.int64]:
        """The frame's table, given the value of each shared field. Those not given are 0."""
        known = leaves(self.frame)
        table = [0] * len(known)
        for path, value in {**self.offsets, **self._derived, **shared}.items():
            entry = known[path].entry
            if known[path].kind is primitives.IntTuple:
                table[entry] = len(table) - entry
                table += value
            else:
                table[entry] = value
        return np.array(table, np.int64)

    def static_table(self, shared: Mapping[str, Any]) -> tuple[int, ...]:
        """The part of the table that a kernel for one shape holds as constants."""
        static = {path: v for path, v in shared.items() if leaves(self.frame)[path].is_static}
        return tuple(self.table(static).tolist())


def _is_integer(field: Field) -> bool:
    return field.kind in (primitives.Ints, primitives.IntVector)
