"""Train small neural networks from millions of starts, and explain the result.

import fastnn

result = fastnn.sweep("xor", rule=["bp", "cg"], trials=10_000, output="xor.h5")
print(result)
fastnn.open("xor.h5").table()
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastnn.errors import FastnnError, InputError
from fastnn.version import __version__

if TYPE_CHECKING:
    from fastnn.api import Sweep as Sweep
    from fastnn.api import open as open
    from fastnn.api import sweep as sweep

# Each name's module is imported on first use, so that `fastnn --help` loads none of them.
_EXPORTS = {
    "sweep": "fastnn.api",
    "open": "fastnn.api",
    "Sweep": "fastnn.api",
    "Trajectory": "fastnn.store",
    "Network": "fastnn.network",
    "summarize": "fastnn.analysis.summary",
}

__all__ = ["FastnnError", "InputError", "__version__"]
__all__ += [name for name in _EXPORTS if name != "open"]  # a star import keeps the built-in


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'fastnn' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_EXPORTS})
