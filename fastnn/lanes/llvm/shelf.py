"""The IR of fastnn's own kernel functions, kept on the disk.

Most of a kernel is the network's passes and the loop's helpers. With those at hand, a new rule, or
an edited one, leaves Numba only its own functions to type.
"""

import pickle
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

from numba import types

from fastnn.lanes import cache, processors
from fastnn.lanes.fingerprint import is_ours
from fastnn.lanes.llvm.types import LanesType, StructType, VectorType

_VALUES = (LanesType, VectorType, types.Number, types.Boolean, types.CPointer, types.NoneType)


@dataclass(eq=False)
class Piece:
    """One function's IR, for one signature."""

    modules: list[str]
    callees: list["Piece"]

    def reached(self) -> list["Piece"]:
        found = [self]
        for piece in found:
            found += [callee for callee in piece.callees if callee not in found]
        return found


class Typed(NamedTuple):
    symbol: str
    result: Any
    piece: Piece


def _named_in(module: Any, path: str) -> Any:
    return reduce(lambda owner, name: getattr(owner, name, None), path.split("."), module)


def _lasting_name(thing: Any) -> str | None:
    """A closure, or a class that is made on the way, is another thing in another process."""
    module = sys.modules.get(thing.__module__)
    is_lasting = is_ours(thing) and _named_in(module, thing.__qualname__) is thing
    return f"{thing.__module__}.{thing.__qualname__}" if is_lasting else None


def _joined(*names: str | None) -> str | None:
    return None if None in names else repr(names)


def _type_name(kind: Any) -> str | None:
    if isinstance(kind, StructType):
        return _joined(_lasting_name(kind.struct), repr(kind.form))
    if isinstance(kind, types.Function):
        return _lasting_name(kind.typing_key)
    if isinstance(kind, types.BaseTuple):
        named = _lasting_name(kind.instance_class) if hasattr(kind, "instance_class") else ""
        return _joined(type(kind).__name__, named, *map(_type_name, kind))
    return str(kind) if isinstance(kind, _VALUES) else None


def key_of(function: Any, arguments: Sequence[Any]) -> str | None:
    """What names this function and signature in every process, if anything does."""
    return _joined(_lasting_name(function), *map(_type_name, arguments))


def _is_value(kind: Any) -> bool:
    return (
        all(map(_is_value, kind))
        if isinstance(kind, types.BaseTuple)
        else isinstance(kind, _VALUES)
    )


class _Shelf:
    def __init__(self) -> None:
        self._files: dict[object, dict[str, Typed]] = {}
        self._open: dict[str, Typed] = {}

    @contextmanager
    def opened(self, name: object) -> Iterator[None]:
        """What is put meanwhile is stored at the end. Of two processes, the later one's stays."""
        identity = name, processors.current()
        if identity not in self._files:
            stored = cache.stored(identity, "shelf")
            self._files[identity] = pickle.loads(zlib.decompress(stored)) if stored else {}
        self._open = self._files[identity]
        count = len(self._open)
        yield
        if len(self._open) > count:
            cache.store(identity, zlib.compress(pickle.dumps(self._open), 1), "shelf")

    def get(self, key: str | None) -> Typed | None:
        return self._open.get(key or "")

    def put(self, key: str | None, typed: Typed) -> None:
        if key and _is_value(typed.result):
            self._open[key] = typed


SHELF = _Shelf()
