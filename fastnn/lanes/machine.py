"""Native kernels: compiled by Numba once, kept as object code, and loaded by llvmlite."""

import ctypes
import os
import threading
from collections.abc import Callable
from typing import Any

from fastnn.lanes import processors
from fastnn.lanes.cache import cached
from fastnn.lanes.structs import Format

ENTRY = "fastnn_kernel"

Kernel = Callable[[int, int, int, int], None]
"""`(memory, table, count, size)`: runs on `count` frames of `size` bytes, without the GIL."""

_lock = threading.Lock()
_loaded: dict[str, tuple[Kernel, Any]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def load(body: Callable[[Any], None], frame: type, form: Format, name: str = "") -> Kernel:
    """The kernel that runs `body` on a frame. `name` tells apart the closures of one function."""
    import llvmlite.binding as llvm

    def build() -> bytes:
        from fastnn.lanes.llvm.compiler import object_code

        return object_code(body, frame, form)

    processor = processors.current()
    identity = repr((body.__module__, body.__qualname__, name, form, processor))
    with _lock:
        if identity not in _loaded:
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), processor.target_machine())
            engine.add_object_file(llvm.ObjectFileRef.from_data(cached(identity, build)))
            engine.finalize_object()
            prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)
            _loaded[identity] = prototype(engine.get_function_address(ENTRY)), engine
        return _loaded[identity][0]
