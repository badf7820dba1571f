"""From kernel functions to object code. Every compiler option is set here."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba import cfunc
from numba.core.errors import NumbaError
from numba.extending import overload

from fastnn.errors import InputError
from fastnn.lanes import faces, machine
from fastnn.lanes.frames import Format
from fastnn.lanes.llvm.memory import define_opener
from fastnn.lanes.llvm.pipeline import CollectingCompiler

# No fastmath: it would fuse and reorder differently for each width, and delete NaN checks.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "_nrt": False,
    "pipeline_class": CollectingCompiler,
}


def register_pending() -> None:
    for function in faces.KERNEL_FUNCTIONS:
        _register(function)


@cache
def _register(function: Callable[..., Any]) -> None:
    options = OPTIONS | {"forceinline": True, "no_cfunc_wrapper": True}
    overload(function, options, strict=False, target="cpu")(lambda *arguments: function)


def object_code(body: Callable[[Any], None], frame: type, form: Format) -> bytes:
    open_frame = define_opener(frame, form)

    def entry(memory: int, table: int, count: int, size: int) -> None:
        for index in range(count):
            body(open_frame(memory + index * size, table, 0))

    register_pending()
    try:
        compiled = cfunc("void(int64, int64, int64, int64)", **OPTIONS)(entry)
    except NumbaError as error:
        raise InputError(
            f"the rule does not compile: {innermost_cause(error)}; on lanes, use select() in place "
            "of if, and the functions of fastnn.lanes in place of math and **"
        ) from error
    module = llvm.parse_assembly(compiled.inspect_llvm())
    for function in module.functions:
        if function.name == compiled.native_name:
            function.name = machine.ENTRY
        elif not function.is_declaration:
            function.linkage = "internal"
    for variable in module.global_variables:
        if not variable.is_declaration:
            variable.linkage = "internal"
    target = machine.target_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    # The code is vectors already, and its loops are often two or three turns long.
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(target, tuning)
    passes.getModulePassManager().run(module, passes)
    _refuse_library_calls(module)
    if "+avx512f" not in machine.processor()[1]:
        module = llvm.parse_assembly(_without_masked_stores(str(module)))
    return target.emit_object(module)


def _without_masked_stores(text: str) -> str:
    """LLVM turns a load, a select and a store into `vmaskmov`, which AMD runs 20 times slower."""
    selects = set(re.findall(r"(%\S+) = select <", text))
    return re.sub(
        r"store (<\d+ x \w+> (%[^,]+),)",
        lambda store: f"store volatile {store[1]}" if store[2] in selects else store[0],
        text,
    )


def innermost_cause(error: Exception) -> str:
    """Numba's report runs to pages; the first place that it names is where the fault is."""
    lines = [line.strip() for line in str(error).splitlines()]
    place = next((line for line in lines if line.startswith("File ")), "")
    causes = ("Unknown attribute", "Untyped global", "Cannot ", "No implementation", "Invalid use")
    before = lines[: lines.index(place)] if place else lines
    found = [i for i, line in enumerate(before) if any(cause in line for cause in causes)]
    cause = " ".join(before[found[-1] :][:3] if found else before[:3])
    return f"{cause} ({place.rstrip(':')})" if place else cause


def _refuse_library_calls(module: Any) -> None:
    """libm's results differ between machines, and Python's C API needs the GIL."""
    inexact = tuple(f"llvm.{name}" for name in ("exp", "log", "pow", "sin", "cos", "tan"))
    for function in module.functions:
        name = function.name
        if function.is_declaration and (name.startswith(inexact) or not name.startswith("llvm.")):
            raise InputError(
                f"the rule calls {name}: kernel code cannot print, use a library or raise (as "
                "a range with a variable step may); exp and log are in fastnn.lanes.elementary"
            )
