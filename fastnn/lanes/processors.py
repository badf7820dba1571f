"""The processor that kernels are compiled for."""

import logging
import os
from functools import cache
from typing import Any, NamedTuple

_MULTIPLY_ADD = """
declare double @llvm.fma.f64(double, double, double)
define double @square_plus(double %a, double %b) {
  %sum = call double @llvm.fma.f64(double %a, double %a, double %b)
  ret double %sum
}
"""


class Processor(NamedTuple):
    """As LLVM names it."""

    triple: str
    name: str
    features: str

    def has(self, feature: str) -> bool:
        return f",+{feature}," in f",{self.features},"

    @property
    def architecture(self) -> str:
        return self.triple.partition("-")[0].replace("arm64", "aarch64")

    def register_lanes(self, dtype: str) -> int:
        """Lanes in one vector register."""
        bits = 512 if self.has("avx512f") else 256 if self.has("avx") else 128
        return bits // (32 if dtype == "float32" else 64)

    @property
    def register_count(self) -> int:
        return 32 if self.has("avx512f") or self.architecture == "aarch64" else 16

    @property
    def has_fma(self) -> bool:
        """A processor's name may imply it where its features are silent, so LLVM is asked."""
        import llvmlite.binding as llvm

        if self.architecture != "x86_64" or (self.has("fma") and self.has("avx")):
            return True
        return "vfmadd" in self.target_machine().emit_assembly(llvm.parse_assembly(_MULTIPLY_ADD))

    def target_machine(self) -> Any:
        import llvmlite.binding as llvm

        target = llvm.Target.from_triple(self.triple)
        return target.create_target_machine(self.name, self.features, opt=3, jit=True)


@cache
def current() -> Processor:
    """This machine's, unless Numba's own variables name another."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name = os.environ.get("NUMBA_CPU_NAME", llvm.get_host_cpu_name())
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if name.lower() == "generic" else _host_features()
    return Processor(llvm.get_process_triple(), name, features)


def _host_features() -> str:
    import llvmlite.binding as llvm

    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot list them on every system, and then goes by the name
        return ""


def slowness() -> str:
    """Why kernels will crawl on this machine, if they will."""
    if current().has_fma:
        return ""
    chosen = [name for name in ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES") if name in os.environ]
    cause = (
        f"Unset {' and '.join(chosen)} to use the real processor"
        if chosen
        else "The usual cause is a virtual machine with a generic CPU model, so ask for the "
        "host's (in QEMU, -cpu host). On an Apple chip, use an arm64 Python"
    )
    return (
        f"the processor ({current().name}) has no fused multiply-add (FMA), so training will be "
        f"many times slower, with the same results. {cause}."
    )


@cache
def warn_if_slow() -> None:
    """Once a process."""
    if reason := slowness():
        logging.getLogger("fastnn").warning(reason)
