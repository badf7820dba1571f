"""Runs a small kernel on a stack of weight vectors, each in a lane of its own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn.lanes import Size, Vector, machine, processors
from fastnn.lanes.structs import Format, layout_of
from fastnn.lanes.values import address_of
from fastnn.network.passes import Pass, TiledRows
from fastnn.network.shape import Shape
from fastnn.network.tables import Shared, net_fields, prefixed

CHUNK_BYTES = 16 << 20


class Evaluation:
    w: Annotated[Vector, Size(lambda shape: shape.n_weights)]
    rows: TiledRows
    tiles: Pass


def run_stack(
    body: Callable[[Any], None],
    struct: type,
    shape: Shape,
    shared: Shared,
    inputs: Mapping[str, ArrayLike],
    outputs: Sequence[str],
) -> list[NDArray[Any]]:
    """`inputs` and the results have a row for each lane; an input may be one row for all."""
    width = processors.current().register_lanes(shape.dtype)
    layout = layout_of(struct, shape, Format(shape.dtype, width, width))
    kernel = machine.load(body, layout)
    table = layout.table(shared)
    count = max(len(np.atleast_2d(values)) for values in inputs.values())
    frames = min(max(CHUNK_BYTES // layout.bytes, 1), -(-count // width))
    memory = layout.allocate(frames)
    results = [
        np.empty((count, layout.view(memory, name).shape[1]), shape.dtype) for name in outputs
    ]
    for start in range(0, count, frames * width):
        rows = np.arange(start, min(start + frames * width, count))
        places = divmod(rows - start, width)
        for name, values in inputs.items():
            given = np.atleast_2d(values)
            layout.view(memory, name)[places[0], :, places[1]] = given[rows % len(given)]
        kernel(memory.ctypes.data, address_of(table), int(places[0][-1]) + 1, layout.bytes)
        for name, result in zip(outputs, results, strict=True):
            result[rows] = layout.view(memory, name)[places[0], :, places[1]]
    return results


def pass_fields(shape: Shape, prefix: str = "tiles") -> Shared:
    fields = prefixed("net", net_fields(shape.network)) | {"cancel": np.zeros(1, np.int64)}
    return prefixed(prefix, fields)
