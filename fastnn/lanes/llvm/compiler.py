"""From kernel functions to object code. Every compiler option is set here."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba import cfunc, int64, void
from numba.core.errors import NumbaError
from numba.extending import register_jitable

from fastnn.errors import InputError
from fastnn.lanes import machine, primitives, processors
from fastnn.lanes.llvm.memory import define_opener
from fastnn.lanes.llvm.pipeline import CollectingCompiler
from fastnn.lanes.structs import Format

# No fastmath: it would fuse and reorder differently for each width, and delete NaN checks.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "_nrt": False,
    "pipeline_class": CollectingCompiler,
}


# The primitives that a back end supplies. `ptx.py` has the GPU's.
CPU_PRIMITIVES = """
define ptr @fastnn_pointer(i64 %address) alwaysinline {
  %pointer = inttoptr i64 %address to ptr
  ret ptr %pointer
}
define ptr @fastnn_frame(i64 %address) alwaysinline {
  %pointer = call ptr @fastnn_pointer(i64 %address)
  ret ptr %pointer
}
define i64 @fastnn_peek(ptr %flag) alwaysinline {
  %value = load atomic i64, ptr %flag monotonic, align 8
  ret i64 %value
}
declare i64 @llvm.ctpop.i64(i64)
define i64 @fastnn_count(i64 %lanes) alwaysinline {
  %count = call i64 @llvm.ctpop.i64(i64 %lanes)
  ret i64 %count
}
"""

# Another library may have told the processor to flush tiny numbers to zero, or to round otherwise.
_FLOAT_MODES = {
    "x86_64": """
declare void @llvm.x86.sse.stmxcsr(ptr)
declare void @llvm.x86.sse.ldmxcsr(ptr)
define i64 @swap_float_mode(i64 %wanted) alwaysinline {
  %register = alloca i64
  store i64 0, ptr %register
  call void @llvm.x86.sse.stmxcsr(ptr %register)
  %found = load i64, ptr %register
  store i64 %wanted, ptr %register
  call void @llvm.x86.sse.ldmxcsr(ptr %register)
  ret i64 %found
}
@standard_float_mode = constant i64 u0x1F80
""",
    "aarch64": """
declare i64 @llvm.aarch64.get.fpcr()
declare void @llvm.aarch64.set.fpcr(i64)
define i64 @swap_float_mode(i64 %wanted) alwaysinline {
  %found = call i64 @llvm.aarch64.get.fpcr()
  call void @llvm.aarch64.set.fpcr(i64 %wanted)
  ret i64 %found
}
@standard_float_mode = constant i64 0
""",
}
# The body stays a call, so that LLVM cannot move any arithmetic out from between the swaps.
_CPU_ENTRY = f"""
declare ptr @fastnn_body(i64, i64, i64, i64)
define void @{machine.ENTRY}(i64 %memory, i64 %table, i64 %count, i64 %size) {{
  %standard = load i64, ptr @standard_float_mode
  %callers = call i64 @swap_float_mode(i64 %standard)
  call ptr @fastnn_body(i64 %memory, i64 %table, i64 %count, i64 %size) noinline
  call i64 @swap_float_mode(i64 %callers)
  ret void
}}
"""


@cache
def _register(function: Callable[..., Any]) -> None:
    inline = function not in primitives.CALLED_FUNCTIONS
    register_jitable(forceinline=inline, no_cfunc_wrapper=True, **OPTIONS)(function)


def llvm_ir(entry: Callable[..., None], name: str, inline_all: bool) -> str:
    """A function of integers and all that it calls, not yet optimised, under a C name."""
    for function in primitives.KERNEL_FUNCTIONS:
        _register(function)
    try:
        compiled = cfunc(void(*[int64] * entry.__code__.co_argcount), **OPTIONS)(entry)
    except NumbaError as error:
        raise InputError(
            f"the rule does not compile: {innermost_cause(error)}; on lanes, use select() in place "
            "of if, and the functions of fastnn.lanes in place of math and **"
        ) from error
    code = compiled.inspect_llvm().replace(compiled.native_name, name)
    return code.replace("noinline", "alwaysinline") if inline_all else code


def optimised(code: str, back_end: str, target: Any, unroll: bool) -> Any:
    """One module that exports only the kernel."""
    module, extra = llvm.parse_assembly(code), llvm.parse_assembly(back_end)
    for part in (module, extra):
        part.triple, part.data_layout = target.triple, str(target.target_data)
    module.link_in(extra)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != machine.ENTRY:
            value.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = False  # it is vectors already
    tuning.loop_unrolling = unroll
    passes = llvm.create_pass_builder(target, tuning)
    passes.getModulePassManager().run(module, passes)
    _refuse_library_calls(module)
    return module


def object_code(body: Callable[[Any], None], frame: type, form: Format) -> bytes:
    open_frame = define_opener(frame, form)

    def entry(memory: int, table: int, count: int, size: int) -> None:
        for index in range(count):
            body(open_frame(memory + index * size, table, 0))

    processor = processors.current()
    target = processor.target_machine()
    # On AVX-512, LLVM aborts the process when a mask of one lane is passed to a function.
    code = llvm_ir(entry, "fastnn_body", inline_all=form.width == 1)
    back_end = CPU_PRIMITIVES + _FLOAT_MODES[processor.architecture] + _CPU_ENTRY
    # Loops of unknown length are often two or three turns long, so unrolling them only costs.
    module = optimised(code, back_end, target, unroll=False)
    if not processor.has("avx512f"):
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
