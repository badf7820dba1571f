"""A Numba pipeline that only collects LLVM IR.

Numba optimises and assembles every function on its own, with all that it inlines, so nested
helpers are compiled once for each level. Doing both once, for the whole kernel, is four times
quicker.
"""

from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import CodeLibrary
from numba.core.compiler import Compiler

from fastnn.lanes.primitives import CALLED_FUNCTIONS


class Unfinished(CodeLibrary):
    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.modules: list[Any] = []
        self.callees: dict[Any, None] = {}

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, env: None)

    def add_linking_library(self, library: Any) -> None:
        self.callees[library] = None

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            is_called = any(called.__name__ in function.name for called in CALLED_FUNCTIONS)
            if is_called and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        self.modules.append(llvm.parse_assembly(str(ir_module)))

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def get_llvm_str(self) -> str:
        """The IR of this function and of all that it calls."""
        linked = llvm.parse_assembly("")
        libraries: list[Any] = [self]
        for library in libraries:
            if isinstance(library, Unfinished):
                libraries += [callee for callee in library.callees if callee not in libraries]
                modules = library.modules
            else:
                modules = [library._get_module_for_linking()]
            for module in modules:
                linked.link_in(module, preserve=True)
        return str(linked)

    def finalize(self) -> None:
        pass

    def get_function(self, name: str) -> Any:
        raise NotImplementedError

    def get_asm_str(self) -> str:
        raise NotImplementedError


class CollectingCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, Unfinished(target.codegen(), "kernel"), *rest)
