"""The append-only list of finished blocks. A block counts once its entry is whole."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn.store.checked import EXTENT, Extents
from fastnn.store.files import Disk
from fastnn.store.stored import PROGRESS

_COUNTS = struct.Struct("<QQ")
_CRC = struct.Struct("<I")


class Entry(NamedTuple):
    progress: NDArray[np.void]
    extents: Extents

    @property
    def size(self) -> int:
        return _COUNTS.size + self.progress.nbytes + self.extents.nbytes + _CRC.size

    def encode(self) -> bytes:
        counts = _COUNTS.pack(len(self.progress), len(self.extents))
        body = counts + self.progress.tobytes() + self.extents.tobytes()
        return body + _CRC.pack(zlib.crc32(body))


def read_entries(journal: Disk) -> Iterator[Entry]:
    """The entries before the first one that is torn."""
    left = memoryview(journal.read(0, journal.size))
    while len(left) >= _COUNTS.size:
        configs, extents = _COUNTS.unpack_from(left)
        middle = _COUNTS.size + configs * PROGRESS.itemsize
        end = middle + extents * EXTENT.itemsize
        if left[end : end + _CRC.size] != _CRC.pack(zlib.crc32(left[:end])):
            return
        yield Entry(
            np.frombuffer(left[_COUNTS.size : middle], PROGRESS),
            np.frombuffer(left[middle:end], EXTENT),
        )
        left = left[end + _CRC.size :]
