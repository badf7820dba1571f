"""Has Numba turn kernel functions into LLVM's IR, and do nothing more with it.

Numba optimises and assembles every function on its own, with all that it inlines, so nested helpers
are compiled once for each level. Doing both once, for the whole kernel, is four times quicker.
"""

import gc
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba import cfunc, types
from numba.core.codegen import CodeLibrary
from numba.core.compiler import Compiler, compile_result
from numba.core.compiler_lock import global_compiler_lock
from numba.core.funcdesc import FunctionDescriptor
from numba.extending import register_jitable

from fastnn.lanes.fingerprint import is_ours
from fastnn.lanes.llvm.shelf import SHELF, Piece, Typed, key_of
from fastnn.lanes.primitives import KERNEL_FUNCTIONS

# These look for closures, arrays, `raise` and the like, which fastnn's own kernel code does not
# have, or they release variables, of which none owns memory there.
_NEEDLESS_PASSES = {
    *("with_lifting", "inline_closure_likes", "make_function_op_code_to_jit_function"),
    *("inline_inlinables", "inline_overloads", "nopython_rewrites", "literal_unroll"),
    *("find_literally", "LiteralPropagation", "nopython_supported_feature_validation"),
    *("rewrite_semantic_constants", "Rewrite dynamic raises", "ir_legalization", "annotate_types"),
}


class _CollectedLibrary(CodeLibrary):
    """Holds a function's IR."""

    def __init__(self, codegen: Any, is_inlined: bool) -> None:
        super().__init__(codegen, "kernel")
        self.is_inlined, self.piece = is_inlined, Piece([], [])

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, env: None)

    def add_linking_library(self, library: Any) -> None:
        piece = library.piece if isinstance(library, _CollectedLibrary) else _of_numba(library)
        if piece not in self.piece.callees:
            self.piece.callees.append(piece)

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            if not (self.is_inlined or function.is_declaration):
                function.attributes.add("noinline")
        self.piece.modules.append(str(ir_module))

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def get_llvm_str(self) -> str:
        """The IR of this function and of all that it calls."""
        linked = llvm.parse_assembly("")
        for text in dict.fromkeys(text for piece in self.piece.reached() for text in piece.modules):
            linked.link_in(llvm.parse_assembly(text))
        return str(linked)

    def finalize(self) -> None:
        pass

    def get_function(self, name: str) -> Any:
        raise NotImplementedError

    def get_asm_str(self) -> str:
        raise NotImplementedError


@cache
def _of_numba(library: Any) -> Piece:
    return Piece([str(library._get_module_for_linking())], [])


class _CollectingCompiler(Compiler):
    def __init__(
        self, typing: Any, target: Any, _: Any, args: Any, result: Any, flags: Any, *rest: Any
    ) -> None:
        library = _CollectedLibrary(target.codegen(), flags.forceinline)
        super().__init__(typing, target, library, args, result, flags, *rest)

    def compile_extra(self, func: Any) -> Any:
        key, self._is_ours = key_of(func, self.state.args), is_ours(func)
        if typed := SHELF.get(key):
            return self._from_shelf(func, typed)
        result = super().compile_extra(func)
        SHELF.put(
            key, Typed(result.fndesc.mangled_name, result.fndesc.restype, result.library.piece)
        )
        return result

    def define_pipelines(self) -> Any:
        # Numba numbers functions from 1 in each process, and the shelf mixes those of several.
        self.state.func_id.unique_id = secrets.randbits(60)
        pipelines = super().define_pipelines()
        for pipeline in pipelines if self._is_ours else ():
            pipeline.passes = [p for p in pipeline.passes if p[0].name() not in _NEEDLESS_PASSES]
        return pipelines

    def _from_shelf(self, function: Any, typed: Typed) -> Any:
        state, name = self.state, function.__qualname__
        entry = object().__dir__  # Numba wants a built-in function, but only as a key
        state.library.piece = typed.piece
        described = FunctionDescriptor(
            *(True, function.__module__, name, name, "", None, typed.result, None),
            args=[f"argument{place}" for place in range(len(state.args))],
            kws=(),
            mangler=lambda *_, **__: typed.symbol,
            argtypes=tuple(state.args),
            inline=state.flags.forceinline,
        )
        state.targetctx.insert_user_function(entry, described, [state.library])
        return compile_result(
            typing_context=state.typingctx,
            target_context=state.targetctx,
            entry_point=entry,
            library=state.library,
            signature=typed.result(*state.args),
            objectmode=False,
            lifted=(),
            fndesc=described,
            reload_init=[],
        )


# fastmath would fuse and reorder differently for each width, and delete NaN checks. Unless it is
# refused, Numba passes it on from a user's function that is being compiled.
_OPTIONS: dict[str, Any] = {
    "fastmath": False,
    "error_model": "numpy",
    "_nrt": False,
    "pipeline_class": _CollectingCompiler,
}


@cache
def _register(function: Any) -> None:
    register_jitable(forceinline=function.is_inlined, no_cfunc_wrapper=True, **_OPTIONS)(function)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Numba makes millions of objects that it keeps, and looking them over takes a quarter."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_ir(entry: Callable[..., None], name: str, inline_all: bool, shelf: object) -> str:
    """A function of integers and all that it calls, not yet optimised, under a C name.

    Kernels with an equal `shelf` share their helpers' IR on the disk.
    """
    with global_compiler_lock, _without_garbage_collection(), SHELF.opened(shelf):
        for function in KERNEL_FUNCTIONS:
            _register(function)
        signature = types.void(*[types.int64] * entry.__code__.co_argcount)
        compiled = cfunc(signature, forceinline=True, **_OPTIONS)(entry)
        code = compiled.inspect_llvm().replace(compiled.native_name, name)
    if name not in code:
        raise RuntimeError("no IR was collected")
    return code.replace("noinline", "alwaysinline") if inline_all else code
