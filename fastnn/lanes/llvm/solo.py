"""The views and shuffles of `fastnn.lanes.solo`."""

from typing import Any

from llvmlite import ir
from llvmlite.ir import IRBuilder as Builder
from llvmlite.ir import Value
from numba import types

from fastnn.lanes import solo
from fastnn.lanes.llvm.arithmetic import convert, parts
from fastnn.lanes.llvm.memory import joined, store
from fastnn.lanes.llvm.types import I32, I64, LanesType, VectorType, define, pack
from fastnn.lanes.solo import ACROSS
from fastnn.lanes.values import TILE


@define(solo.for_layout)
def _for_layout(like: VectorType, usual: Any, alone: Any) -> Any:
    return alone if like.is_solo else usual, lambda builder, _, *values: values[like.is_solo]


def _define_view(function: Any, width: int, stride: int, tile: int = 1) -> None:
    @define(function)
    def _view(vector: VectorType) -> Any:
        view = VectorType(LanesType(vector.lanes.element, width, tile), stride)

        def emit(builder: Builder, value: Value) -> Value:
            mask = convert(builder, builder.extract_value(value, 1), vector.mask, view.mask)
            return pack(builder, view.llvm, builder.extract_value(value, 0), mask)

        return view, emit


_define_view(solo.across, ACROSS, 1)
_define_view(solo.in_wide_tiles, 1, 1, solo.WIDE_TILE)
_define_view(solo.in_rows, ACROSS, ACROSS)
_define_view(solo.spread, ACROSS, 0)
_define_view(solo.across_panel, TILE, 1)
_define_view(solo.spread_over_panel, TILE, 0)


@define(solo.unstack_first)
def _unstack_first(out: VectorType, index: Any, tile: LanesType, count: Any) -> Any:
    def emit(builder: Builder, vector: Value, start: Value, item: Value, wanted: Value) -> None:
        for t, part in enumerate(parts(builder, item, tile.pattern)):
            with builder.if_then(builder.icmp_signed("<", I64(t), wanted), likely=True):
                at = builder.add(start, I64(t * tile.width))
                store(builder, out, vector, at, part)

    return types.none, emit


def _picked(builder: Builder, a: Value, b: Value, picks: list[int]) -> Value:
    return builder.shuffle_vector(a, b, ir.VectorType(I32, len(picks))(picks))


def _dealt(builder: Builder, rows: list[Value]) -> list[Value]:
    """The numbers at even places of these rows, end to end, and then those at odd places."""
    return [
        _picked(builder, a, b, list(range(parity, 2 * a.type.count, 2)))
        for parity in range(2)
        for a, b in zip(rows[::2], rows[1::2], strict=True)
    ]


def _riffled(builder: Builder, rows: list[Value]) -> list[Value]:
    """The reverse."""
    half = len(rows) // 2
    return [
        _picked(builder, a, b, [first + i // 2 + i % 2 * ACROSS for i in range(ACROSS)])
        for a, b in zip(rows[:half], rows[half:], strict=True)
        for first in (0, ACROSS // 2)
    ]


def _define_shuffle(function: Any, stage: Any) -> None:
    @define(function)
    def _shuffle(tile: LanesType) -> Any:
        def emit(builder: Builder, value: Value) -> Value:
            rows = parts(builder, value, tile.pattern)
            return joined(builder, stage(builder, stage(builder, rows)))

        return tile, emit


_define_shuffle(solo.by_row, _dealt)
_define_shuffle(solo.by_column, _riffled)


def _swap_blocks(builder: Builder, rows: list[Value], size: int) -> list[Value]:
    """One stage of a transposition, in shuffles that need no table of indices."""
    swapped = rows.copy()
    run, span = (1, 2) if size == 1 else (2, ACROSS)
    for i in (i for i in range(ACROSS) if not i & size):
        for parity in range(2):
            picks = [
                side + first + k
                for start in range(0, ACROSS, span)
                for side in (0, ACROSS)
                for first in range(start + parity * run, start + span, 2 * run)
                for k in range(run)
            ]
            swapped[i + parity * size] = _picked(builder, rows[i], rows[i + size], picks)
    return swapped


@define(solo.transpose_square)
def _transpose_square(source: VectorType, apart: Any, out: VectorType, out_apart: Any) -> Any:
    row = LanesType(source.lanes.element, ACROSS)

    def places(builder: Builder, vector: Value, step: Value) -> list[Value]:
        first = builder.extract_value(vector, 0)
        starts = [builder.gep(first, [builder.mul(I64(i), step)]) for i in range(ACROSS)]
        return [builder.bitcast(start, row.llvm.as_pointer()) for start in starts]

    def emit(builder: Builder, square: Value, step: Value, target: Value, out_step: Value) -> None:
        rows = [builder.load(at, align=row.item_size) for at in places(builder, square, step)]
        for size in (1, 2, 4):
            rows = _swap_blocks(builder, rows, size)
        for column, at in zip(rows, places(builder, target, out_step), strict=True):
            builder.store(column, at, align=row.item_size)

    return types.none, emit
