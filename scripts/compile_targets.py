"""Compile the kernels that the engine can choose, for each kind of machine, on any machine.

    python scripts/compile_targets.py [--all] [avx2 avx512 aarch64 macos windows]

LLVM can abort on code that is fine for another target, so a kernel is untested where it has not
been compiled. Nothing is run. Without --all, the extended repertoire gets one precision and width.
macOS and Windows, whose instructions are those of aarch64 and avx2, then get only a few kernels.
"""

import argparse
import importlib
import os
import pkgutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple, get_type_hints
from unittest.mock import patch

import fastnn
from fastnn.data import DataOptions
from fastnn.engine import setup
from fastnn.engine.formats import possible_formats
from fastnn.engine.loop import trial_loop
from fastnn.experiment import SweepOptions, prepare
from fastnn.lanes import primitives, processors
from fastnn.lanes.processors import Processor
from fastnn.lanes.structs import Format
from fastnn.network.repertoire import extended
from fastnn.rules import annealed, holding, resting
from fastnn.rules.registry import RULES
from fastnn.studies.contract import extra_specs, specs

X86 = "x86_64-unknown-linux-gnu"
TARGETS = {
    "avx2": Processor(X86, "haswell", "+avx,+avx2,+fma"),
    "avx512": Processor(X86, "skylake-avx512", "+avx,+avx2,+fma,+avx512f"),
    "aarch64": Processor("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon"),
    "macos": Processor("arm64-apple-darwin23.0.0", "apple-m1", ""),
    # llvmlite's loader reads no COFF, so on Windows it asks for ELF with Windows' conventions.
    "windows": Processor("x86_64-pc-windows-msvc-elf", "haswell", "+avx,+avx2,+fma"),
}
SAMPLED_TARGETS = ("macos", "windows")
SAMPLE = ("_score", "bp", "lm", annealed.RULE.name)
DTYPES = ("float64", "float32")
ELF, MACH_O = b"\x7fELF", b"\xcf\xfa\xed\xfe"


class Kernel(NamedTuple):
    name: str
    body: Any
    struct: type
    form: Format

    def __str__(self) -> str:
        notes = " solo" * self.form.is_solo + " extended" * bool(self.form.variant)
        return f"{self.name} at width {self.form.width}{notes}"


def rule_kernels(problems: list[str], options: SweepOptions) -> Iterator[Kernel]:
    seen = set()
    for problem in problems:
        for batch in prepare(problem, DataOptions(), options).batches:
            for form in possible_formats(batch.update, options.dtype):
                if (key := (setup.kernel_name(batch), form)) not in seen:
                    seen.add(key)
                    loop = trial_loop(batch.update, batch.rule.params)
                    yield Kernel(batch.rule.name, *loop, form._replace(variant=batch.shape.variant))


def plain_kernels(dtype: str) -> Iterator[Kernel]:
    """Each rule, choice and extra, on few rows and on many, which may take different algorithms."""
    yield from small_kernels(dtype)
    yield from fit_kernels(dtype)
    yield from census_kernels(dtype)
    for rule in RULES.values():
        if dtype == "float64" or not rule.needs_float64:
            options = SweepOptions(rule=specs(rule) + extra_specs(rule), dtype=dtype)
            yield from rule_kernels(["xor", "iris"], options)
    yield from rule_kernels(["xor"], SweepOptions(rule="ekf", hidden=50, dtype=dtype))


def extended_kernels(dtype: str) -> Iterator[Kernel]:
    """One kernel holds all the further activations and losses, so one network stands for them."""
    rules = ("bp", "bp:batch=8", "lm", *["cg"] * (dtype == "float64"))
    options = SweepOptions(rule=rules, activation="gelu", loss="huber", dtype=dtype)
    yield from rule_kernels(["iris"], options)
    for kernel in small_kernels(dtype):
        yield kernel._replace(form=kernel.form._replace(variant=extended(())))


def census_kernels(dtype: str) -> Iterator[Kernel]:
    for rule in (resting.RULE, holding.RULE) if dtype == "float64" else ():
        for form in possible_formats(rule.plan, dtype):
            yield Kernel(rule.name, *trial_loop(rule.plan, rule.params), form)


def fit_kernels(dtype: str) -> Iterator[Kernel]:
    update = annealed.RULE.plan
    for form in possible_formats(update, dtype) if dtype == "float32" else ():
        yield Kernel(annealed.RULE.name, *trial_loop(update, annealed.RULE.params), form)


def small_kernels(dtype: str) -> Iterator[Kernel]:
    """Every other entry point: by convention, a kernel function whose one argument is `run`."""
    for module in pkgutil.walk_packages(fastnn.__path__, "fastnn."):
        if module.name.split(".")[1] in ("network", "matrices", "rules", "engine"):
            importlib.import_module(module.name)
    for body in list(primitives.KERNEL_FUNCTIONS):
        struct = get_type_hints(body).get("run") if body.__code__.co_argcount == 1 else None
        if struct and struct.__name__ != "Pass" and struct is not Any:
            for width in (1, processors.current().register_lanes(dtype)):
                yield Kernel(body.__name__, body, struct, Format(dtype, width, width))


def chosen_kernels(target: str, dtype: str, everything: bool) -> list[Kernel]:
    plain, further = list(plain_kernels(dtype)), list(extended_kernels(dtype))
    if everything:
        return plain + further
    width = processors.current().register_lanes(dtype)
    further = [each for each in further if each.form.width == width and dtype == "float64"]
    if target not in SAMPLED_TARGETS:
        return plain + further
    names = SAMPLE if dtype == "float64" else SAMPLE[-1:]
    firsts = {each.name: each for each in reversed(plain) if each.form.width == width}
    return [firsts[name] for name in names if name in firsts] + further[:1]


def compile_all(target: str, dtype: str, everything: bool) -> str:
    import llvmlite.binding as llvm

    from fastnn.lanes.llvm.compiler import object_code

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    with patch.object(processors, "current", lambda: TARGETS[target]):
        kernels = chosen_kernels(target, dtype, everything)
        for kernel in kernels:
            # An abort takes the process with it, so the last line names the kernel.
            print(target, dtype, kernel, flush=True)
            code = object_code(kernel.body, kernel.struct, kernel.form)
            assert code.startswith(MACH_O if target == "macos" else ELF)
    return f"{target} {dtype}: {len(kernels)} kernels"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS))
    parser.add_argument("--all", action="store_true", help="every kernel, for every target")
    asked = parser.parse_args()
    if unknown := set(asked.targets) - set(TARGETS):
        parser.error(f"no target {unknown.pop()}; choose from {', '.join(TARGETS)}")
    jobs = [(target, dtype, asked.all) for target in asked.targets for dtype in DTYPES]
    # Numba remembers what it compiled for one target, so each job has a process of its own.
    workers = min(os.cpu_count() or 1, len(jobs))
    with ProcessPoolExecutor(workers, get_context("spawn"), max_tasks_per_child=1) as pool:
        print(*pool.map(compile_all, *zip(*jobs, strict=True)), sep="\n")
