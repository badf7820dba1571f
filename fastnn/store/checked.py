"""Reading rows from a file. Each checksum is verified before its rows are returned."""

from abc import abstractmethod
from bisect import bisect
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from fastnn.store.files import DamagedFile
from fastnn.store.header import Header
from fastnn.store.layout import PAGE_BYTES
from fastnn.store.stored import Stored

EXTENT = np.dtype(
    [
        ("start", "<i8"),
        ("stop", "<i8"),
        ("offset", "<i8"),
        ("crc", "<u4"),
        ("array", "<u4"),
        ("file", "<u8"),
    ]
)
"""Rows that one checksum covers and, while a sweep is unfinished, where their bytes lie."""
Extents = NDArray[np.void]


class Checked(Stored):
    remedy = "restore it from a copy, or make it again with --overwrite"

    def __init__(self, header: Header, path: Path) -> None:
        super().__init__(header)
        self.path = path
        self._recent: dict[str, tuple[int, NDArray[Any]]] = {}

    @abstractmethod
    def extents(self, name: str) -> Extents:
        """An array's extents, by first row."""

    @abstractmethod
    def fetch(self, name: str, extents: Extents) -> NDArray[Any]:
        """The unchecked rows of adjoining extents."""

    def read(self, name: str, start: int, stop: int) -> NDArray[Any]:
        if start == stop:
            return self.layout.arrays[name].empty(0)
        first, rows = self._recent.get(name, (0, np.empty(0)))
        if start < first or stop > first + len(rows):
            extents = self.extents(name)
            low = bisect(extents["stop"], start)
            first, rows = self._verified(name, extents[low : bisect(extents["start"], stop - 1)])
            if rows.nbytes > 4 * PAGE_BYTES:
                return rows[start - first : stop - first]
            # Neighbouring small configurations share a page, and are usually read in turn.
            if len(self._recent) > 64:
                self._recent.clear()
            self._recent[name] = first, rows
        return rows[start - first : stop - first].copy()

    def _verified(self, name: str, extents: Extents) -> tuple[int, NDArray[Any]]:
        rows, first = self.fetch(name, extents), int(extents["start"][0])
        for start, stop, crc in extents[["start", "stop", "crc"]].tolist():
            if crc32(rows[start - first : stop - first].data) != crc:
                raise DamagedFile(
                    f"{self.path} is damaged: /{name} fails its checksum; {self.remedy}"
                )
        return first, rows
