"""The same kernel functions as PTX, one thread a lane. The only file that imports numba-cuda."""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from numba import cuda, int64
from numba.cuda.extending import overload

from fastnn.lanes import faces
from fastnn.lanes.frames import Format
from fastnn.lanes.llvm.memory import define_opener


@cache
def _register(function: Callable[..., Any]) -> None:
    overload(function, {"forceinline": True}, strict=False, target="cuda")(
        lambda *arguments: function
    )


def ptx(
    body: Callable[[Any], None],
    frame: type,
    form: Format,
    static: tuple[int, ...],
    capability: tuple[int, int],
) -> str:
    """A kernel `(memory, table, count, size)` in which each warp runs one frame."""
    open_frame, warp = define_opener(frame, form, static), form.stride

    def entry(memory: int, table: int, count: int, size: int) -> None:
        thread = cuda.grid(1)
        if thread < count * warp:
            body(open_frame(memory + thread // warp * size, table, thread % warp))

    for function in faces.KERNEL_FUNCTIONS:
        _register(function)
    # numba-cuda asks the current device for each helper's capability, even when it is given.
    device = SimpleNamespace(compute_capability=capability)
    with patch("numba.cuda.dispatcher.get_current_device", lambda: device):
        return cuda.compile_ptx(entry, (int64,) * 4, cc=capability)[0]
