"""Native kernels: compiled by Numba once, kept on disk as object code, and loaded by llvmlite.

Numba's own cache needs Numba imported and its registries built, which takes longer than a small
sweep. Here each kernel is one file, named by a digest of all that went into it.
"""

import contextlib
import ctypes
import hashlib
import os
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from fastnn.lanes.frames import Format

ENTRY = "fastnn_kernel"
KERNEL_PACKAGES = ("lanes", "network", "rules", "engine")

Kernel = Callable[[int, int, int, int], None]
"""`(memory, table, count, size)`: runs on `count` frames of `size` bytes, without the GIL."""

_lock = threading.Lock()
_loaded: dict[str, tuple[Kernel, Any]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@cache
def processor() -> tuple[str, str]:
    """The name and features to compile for. Numba's own variables override them."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return (
        os.environ.get("NUMBA_CPU_NAME", llvm.get_host_cpu_name()),
        os.environ.get("NUMBA_CPU_FEATURES", llvm.get_host_cpu_features().flatten()),
    )


def register_lanes(dtype: str) -> int:
    """Lanes in one of the processor's vector registers."""
    features = processor()[1].split(",")
    bits = 512 if "+avx512f" in features else 256 if "+avx" in features else 128
    return bits // (32 if dtype == "float32" else 64)


def register_count() -> int:
    return 32 if {"+avx512f", "+neon"} & set(processor()[1].split(",")) else 16


def target_machine() -> Any:
    import llvmlite.binding as llvm

    name, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=3, jit=True)


@cache
def source_digest() -> str:
    """Identifies the source of every built-in kernel."""
    root = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for package in KERNEL_PACKAGES:
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.read_text("utf-8").encode())
    return digest.hexdigest()


def cached(identity: object, build: Callable[[], bytes]) -> bytes:
    """What `build` returns, from the disk if an earlier process left it there whole."""
    import llvmlite
    from platformdirs import user_cache_dir

    key = repr((identity, source_digest(), llvmlite.__version__))
    folder = Path(os.environ.get("FASTNN_CACHE_DIR") or user_cache_dir("fastnn"))
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    code = build()
    with contextlib.suppress(OSError):  # without a writable cache, each process compiles
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(hashlib.sha256(code).digest() + code)
        os.replace(file.name, path)
    return code


def load(body: Callable[[Any], None], frame: type, form: Format, name: str = "") -> Kernel:
    """The kernel that runs `body` on a frame. `name` tells apart the closures of one function."""
    import llvmlite.binding as llvm

    def build() -> bytes:
        from fastnn.lanes.llvm.compiler import object_code

        return object_code(body, frame, form)

    identity = repr((body.__module__, body.__qualname__, name, form, processor()))
    with _lock:
        if identity not in _loaded:
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
            engine.add_object_file(llvm.ObjectFileRef.from_data(cached(identity, build)))
            engine.finalize_object()
            prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)
            _loaded[identity] = prototype(engine.get_function_address(ENTRY)), engine
        return _loaded[identity][0]
