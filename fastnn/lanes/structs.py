"""Structs: annotated classes whose fields lie in a kernel's memory.

    class State:
        damping: Lanes                                      # a number for each trial
        velocity: Annotated[Vector, Size(lambda shape: shape.n_weights)]

A *frame* is the memory of one vector of trials. A compiled struct points to a frame, and to a table
with an entry for each field: the offset of a per-trial field, or the value of a shared one (a
number, or an array's address). Sizes are therefore run-time values, and one kernel serves every
network.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError
from fastnn.lanes import values
from fastnn.lanes.primitives import is_kernel

NUMBERS = (values.Ints, values.Lanes)
PER_TRIAL = (*NUMBERS, values.IntVector, values.Vector, values.Tiles)
ARRAYS = (values.IntArray, values.RealArray, values.DoubleArray, values.SharedTiles)
CACHE_LINE = 64
SOLO_OVERRUN = 512
"""The bytes that a solo kernel may read beyond a field."""


class Format(NamedTuple):
    """How lanes are held: `width` of them side by side, in memory laid out for `stride`."""

    dtype: str
    width: int
    stride: int
    is_solo: bool = False
    """Whether a frame holds one trial, whose own numbers lie across the lanes."""
    element: int = 1
    """The numbers that make an element of a `Vector` field."""
    variant: Any = None
    """The shape's, for `CompiledIn` fields. Its `repr` must name its code."""


@dataclass(frozen=True)
class Size:
    """The length of a vector field, from the shape of the problem."""

    of: Callable[[Any], int]
    is_padded: bool = False
    """Whether zeros follow, up to a whole number of tiles, for `stack` to read."""


def padded(count: int) -> int:
    """`count`, rounded up to whole tiles."""
    return -(-count // values.TILE) * values.TILE


@dataclass(frozen=True)
class FromShape:
    """The value of a `Static` field, so that kernels and sizes share one formula."""

    of: Callable[[Any], int]


@dataclass(frozen=True)
class CompiledIn:
    """Marks a truth value or a kernel function that is a constant of the kernel.

    It is the attribute of that name of the shape's `variant`, or of `usual` if that is `None`.
    """

    usual: Any


class Scratch:
    """Marks a field that carries nothing from one call to the next: its stores are not masked."""


class EpochScratch:
    """Marks a field that lasts from one call to the next, but not beyond the epoch.

    Its stores are not masked either, so a lane that is still probing has it written again when its
    neighbours begin an epoch. With a judge, it must therefore follow from values that the probes
    leave alone, such as the weights.
    """


class SoloOnly:
    """Marks room that only a solo kernel needs. In any other frame it is empty."""


@dataclass(frozen=True)
class SoloOrder:
    """Marks a field whose numbers a solo kernel keeps in another order."""

    of: Callable[[Any], NDArray[np.intp]]
    """From the shape: the usual place of each."""


class Aligned:
    """Marks a field that begins on a cache line. Of those that are carried, only the first may."""


class _Static:
    pass


Static = Annotated[int, _Static]
"""A number that is part of the job's shape. Like the offsets, it can be compiled in."""


class Field(NamedTuple):
    kind: Any
    entry: int
    notes: tuple[Any, ...]

    @property
    def is_struct(self) -> bool:
        return self.kind not in (int, Any, values.IntTuple, *PER_TRIAL, *ARRAYS)

    @property
    def is_compiled_in(self) -> bool:
        return self.kind is Any

    def compiled_in(self, name: str, form: Format) -> Any:
        return getattr(form.variant or self.notes[0].usual, name)

    @property
    def is_scratch(self) -> bool:
        return Scratch in self.notes or EpochScratch in self.notes

    @property
    def is_static(self) -> bool:
        return _Static in self.notes or self.kind in (values.IntTuple, *PER_TRIAL)

    @property
    def _size(self) -> Size | None:
        return next((note for note in self.notes if isinstance(note, Size)), None)

    @property
    def has_size(self) -> bool:
        return self._size is not None

    @property
    def is_derived(self) -> bool:
        return any(isinstance(note, FromShape) for note in self.notes)

    @property
    def is_integer(self) -> bool:
        return self.kind in (values.Ints, values.IntVector)

    def padding(self, shape: Any) -> int:
        size = self._size
        return -size.of(shape) % values.TILE if size and size.is_padded else 0

    def length(self, shape: Any) -> int:
        """The numbers that each lane holds here."""
        elements = self._size.of(shape) + self.padding(shape) if self._size else 1
        return elements * (values.TILE if self.kind is values.Tiles else 1)


@cache
def fields(struct: type) -> dict[str, Field]:
    """A struct's own fields, each with its first entry in the table."""
    found = {}
    entry = 0
    try:
        hints = get_type_hints(struct, include_extras=True)
    except Exception as error:  # Python may have put off evaluating them until now
        place = getattr(sys.modules.get(struct.__module__), "__file__", struct.__module__)
        raise InputError(
            f"{place}, class {struct.__name__}: {type(error).__name__}: {error}"
        ) from error
    for name, hint in hints.items():
        kind, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        found[name] = field = Field(kind, entry, tuple(notes))
        entry += len(leaves(kind)) if field.is_struct else 1
    return found


@cache
def leaves(struct: type) -> dict[str, Field]:
    """Every field of a struct and of the structs inside it, by dotted path, in table order."""
    found = {}
    for name, field in fields(struct).items():
        if field.is_struct:
            for path, leaf in leaves(field.kind).items():
                found[f"{name}.{path}"] = leaf._replace(entry=field.entry + leaf.entry)
        else:
            found[name] = field
    return found


def method_of(struct: type, name: str) -> Any:
    """A kernel function that the class holds, so that one source serves several kinds of struct."""
    found = getattr(struct, name, None)
    return found if is_kernel(found) else None


@cache
def carried(struct: type) -> dict[str, Field]:
    """The floats of each trial that are not scratch. A layout puts them end to end."""
    return {
        path: field
        for path, field in leaves(struct).items()
        if field.kind in PER_TRIAL and not (field.is_integer or field.is_scratch)
    }


class StructLayout:
    """Where a struct's per-trial fields lie in a frame: integers, then floats, then scratch."""

    def __init__(self, struct: type, shape: Any, form: Format) -> None:
        form = form._replace(variant=getattr(shape, "variant", None))
        self.struct, self.shape, self.form = struct, shape, form
        self.offsets: dict[str, int] = {}
        self._ends: dict[str, int] = {}
        derived = {
            path: int(note.of(shape))
            for path, field in leaves(struct).items()
            for note in field.notes
            if isinstance(note, FromShape)
        }
        per_trial = [item for item in leaves(struct).items() if item[1].kind in PER_TRIAL]
        # Integers go first, where they are aligned whatever the precision.
        per_trial.sort(key=lambda item: (not item[1].is_integer, item[1].is_scratch))
        end = 0
        for path, field in per_trial:
            if Aligned in field.notes or (form.is_solo and SoloOnly in field.notes):
                end += -end % CACHE_LINE
            self.offsets[path] = end
            item_size = 8 if field.is_integer else np.dtype(form.dtype).itemsize
            if form.is_solo or SoloOnly not in field.notes:
                end += field.length(shape) * form.stride * item_size
            self._ends[path] = end
        end += SOLO_OVERRUN * form.is_solo
        self.bytes = -(-end // CACHE_LINE) * CACHE_LINE
        own = self.offsets | derived
        self._own_entries = [own.get(path, 0) for path in leaves(struct)]

    def allocate(self, count: int) -> NDArray[np.uint8]:
        """Zeroed, aligned memory for `count` frames, one a row."""
        raw = np.zeros(count * self.bytes + CACHE_LINE, np.uint8)
        start = -raw.ctypes.data % CACHE_LINE
        return raw[start : start + count * self.bytes].reshape(count, self.bytes)

    def view(self, memory: NDArray[np.uint8], path: str, last: str = "") -> NDArray[Any]:
        """A field in that memory, or those from it to `last`, with axes (frame, element, lane)."""
        dtype = np.int64 if leaves(self.struct)[path].is_integer else self.form.dtype
        field = memory[:, self.offsets[path] : self._ends[last or path]].view(dtype)
        return field.reshape(len(memory), -1, self.form.stride)

    def table(self, shared: Mapping[str, Any]) -> NDArray[np.int64]:
        """The struct's table, given the value of each shared field. Those not given are 0."""
        known, table = leaves(self.struct), self._own_entries.copy()
        for path, value in shared.items():
            entry = known[path].entry
            if known[path].kind is values.IntTuple:
                table[entry] = len(table) - entry
                table += value
            else:
                table[entry] = values.address_of(value) if isinstance(value, np.ndarray) else value
        return np.array(table, np.int64)

    def static_table(self, shared: Mapping[str, Any]) -> tuple[int, ...]:
        """The part of the table that a kernel for one shape holds as constants."""
        static = {path: v for path, v in shared.items() if leaves(self.struct)[path].is_static}
        return tuple(self.table(static).tolist())


def copy_lanes(
    layout: StructLayout, memory: NDArray[np.uint8], places: NDArray[np.intp],
    solo: StructLayout, solo_memory: NDArray[np.uint8],
) -> None:  # fmt: skip
    """Each solo frame takes the lane that its row of `places` names, by frame and lane."""
    for path, field in leaves(layout.struct).items():
        if field.kind in PER_TRIAL and SoloOnly not in field.notes:
            numbers = layout.view(memory, path)[places[:, 0], :, places[:, 1]]
            for order in (note for note in field.notes if isinstance(note, SoloOrder)):
                numbers = numbers[:, order.of(layout.shape)]
            solo.view(solo_memory, path)[..., 0] = numbers


layout_of = lru_cache(StructLayout)
"""For a shape that can be hashed."""
