"""A trial is a SIMD lane: the types and operations that kernel code is written in."""

from fastnn.lanes import cache as cache  # reads the source now, while it is what Python loads
from fastnn.lanes.functions import clear, copy, dot, flush, is_finite, sign
from fastnn.lanes.primitives import (
    active,
    any_lane,
    at_least,
    at_most,
    fill,
    fma,
    fold,
    kernel,
    only,
    select,
    sqrt,
)
from fastnn.lanes.structs import EpochScratch, Scratch, Size
from fastnn.lanes.values import TILE, Ints, Lanes, Mask, Vector

__all__ = [
    "TILE",
    "EpochScratch",
    "Ints",
    "Lanes",
    "Mask",
    "Scratch",
    "Size",
    "Vector",
    "active",
    "any_lane",
    "at_least",
    "at_most",
    "clear",
    "copy",
    "dot",
    "fill",
    "flush",
    "fma",
    "fold",
    "is_finite",
    "kernel",
    "only",
    "select",
    "sign",
    "sqrt",
]
