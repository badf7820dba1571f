"""Reading a sweep that is still in its workspace, through the journal of its finished blocks."""

import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from fastnn.store.checked import EXTENT, Checked, Extents
from fastnn.store.differences import differences
from fastnn.store.files import Disk
from fastnn.store.hdf5_read import FinishedSweep, read_header
from fastnn.store.header import Header
from fastnn.store.layout import runs
from fastnn.store.stored import PROGRESS
from fastnn.store.workspace import ARRAYS, DATA_FILES, EXTENDS, HEADER, JOURNAL

_COUNTS = struct.Struct("<QQ")
_CRC = struct.Struct("<I")


class Entry(NamedTuple):
    """One block in the append-only journal. The block counts once its entry is whole."""

    progress: NDArray[np.void]
    extents: Extents

    @property
    def size(self) -> int:
        return _COUNTS.size + self.progress.nbytes + self.extents.nbytes + _CRC.size

    def encode(self) -> bytes:
        counts = _COUNTS.pack(len(self.progress), len(self.extents))
        body = counts + self.progress.tobytes() + self.extents.tobytes()
        return body + _CRC.pack(crc32(body))


def read_entries(journal: Disk) -> Iterator[Entry]:
    """The entries before the first one that is torn."""
    left = memoryview(journal.read(0, journal.size))
    while len(left) >= _COUNTS.size:
        configs, extents = _COUNTS.unpack_from(left)
        middle = _COUNTS.size + configs * PROGRESS.itemsize
        end = middle + extents * EXTENT.itemsize
        if left[end : end + _CRC.size] != _CRC.pack(crc32(left[:end])):
            return
        yield Entry(
            np.frombuffer(left[_COUNTS.size : middle], PROGRESS),
            np.frombuffer(left[middle:end], EXTENT),
        )
        left = left[end + _CRC.size :]


def begun_header(folder: Path) -> Header:
    with closing(Disk(folder / HEADER)) as disk:
        return read_header(disk)


def extended_file(path: Path, folder: Path, header: Header) -> FinishedSweep | None:
    """The finished file that the unfinished sweep in `folder` is adding trials to."""
    if not (folder / EXTENDS).exists() or not path.exists():
        return None
    base = FinishedSweep(path)
    is_start = base.header.trials <= header.trials and not differences(base.header, header)
    return base if is_start else None


class UnfinishedSweep(Checked):
    """The blocks that were whole when it was opened."""

    remedy = "run the sweep again with --resume, which recomputes what was lost"

    def __init__(self, folder: Path, header: Header | None = None, flags: int = os.O_RDONLY):
        self.files = [Disk(folder / name, flags) for name in DATA_FILES]
        self.journal = Disk(folder / JOURNAL, flags)
        super().__init__(header or begun_header(folder), folder)
        self.names = list(self.layout.arrays)
        self.load(read_entries(self.journal))

    def close(self) -> None:
        for file in (*self.files, self.journal):
            file.close()

    def load(self, entries: Iterable[Entry]) -> None:
        self.done[:], self.seconds[:] = 0, 0
        pieces = [np.empty(0, EXTENT)]
        for entry in entries:
            self.advance(entry.progress)
            pieces.append(entry.extents)
        extents = np.frombuffer(b"".join(piece.data for piece in pieces), EXTENT)
        extents = extents[np.lexsort((extents["start"], extents["array"]))]
        cuts = np.searchsorted(extents["array"], np.arange(1, len(self.names)))
        self._extents = dict(zip(self.names, np.split(extents, cuts), strict=True))

    def extents(self, name: str) -> Extents:
        return self._extents[name]

    def length(self, name: str) -> int:
        extents = self._extents[name]
        return int(extents["stop"][-1]) if len(extents) else 0

    def fetch(self, name: str, extents: Extents) -> NDArray[Any]:
        first = int(extents["start"][0])
        rows = self.layout.arrays[name].empty(int(extents["stop"][-1]) - first)
        for file, offset, start, stop in self.stretches(name, extents):
            file.read_into(offset, rows[start - first : stop - first])
        return rows

    def stretches(self, name: str, extents: Extents) -> Iterator[tuple[Disk, int, int, int]]:
        """Adjoining extents, merged where their bytes adjoin too: file, offset, and rows."""
        origin = self.origins(name, extents)
        for low, high in runs((np.diff(origin) != 0) | (np.diff(extents["file"]) != 0)):
            start, _, offset, _, _, file = extents[low].tolist()
            yield self.files[file], offset, start, int(extents["stop"][high - 1])

    def origins(self, name: str, extents: Extents) -> NDArray[np.int64]:
        """For each extent, the offset at which the array's row 0 would lie."""
        return extents["offset"] - extents["start"] * self.layout.arrays[name].row_bytes

    def fits(self, offsets: dict[str, int]) -> bool:
        """Whether all that was written in place is where `offsets` would have it."""
        for name, extents in self._extents.items():
            placed = extents[extents["file"] == ARRAYS]
            if (self.origins(name, placed) != offsets.get(name, -1)).any():
                return False
        return True

    def is_intact(self, entry: Entry) -> bool:
        for start, stop, offset, crc, array, file in entry.extents.tolist():
            size = (stop - start) * self.layout.arrays[self.names[array]].row_bytes
            disk = self.files[file]
            if offset + size > disk.size or crc32(disk.read(offset, size)) != crc:
                return False
        return True
