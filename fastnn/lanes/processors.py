"""The processor that kernels are compiled for."""

import os
from functools import cache
from typing import Any, NamedTuple


class Processor(NamedTuple):
    """As LLVM names it."""

    triple: str
    name: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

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
    return Processor(
        llvm.get_process_triple(),
        os.environ.get("NUMBA_CPU_NAME", llvm.get_host_cpu_name()),
        os.environ.get("NUMBA_CPU_FEATURES", llvm.get_host_cpu_features().flatten()),
    )
