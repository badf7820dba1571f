"""A study's results in the order that they came, so that running it again can skip them.

Each block is a record array with a row for each trial. It is appended with its checksum and a key,
the digest of the work that it answers, and is only ever handed to work with the same key.
"""

import hashlib
import os
import struct
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn.engine import Results
from fastnn.engine.batch import Work
from fastnn.store.files import Disk

TrialRows = NDArray[np.void]
"""For each trial: its `config`, its `trial` and its values."""

_HEAD = struct.Struct("<16sQQ")
"""A block's key, rows and bytes. The bytes follow, and then the CRC-32 of it all."""
_CRC = struct.Struct("<I")


class _Block(NamedTuple):
    key: bytes
    rows: int
    size: int


class Log:
    """Goes on from the last block that is whole. The caller holds the lock."""

    def __init__(self, path: Path) -> None:
        self._disk = Disk(path, os.O_RDWR | os.O_CREAT)
        self._unread = deque(self._whole_blocks())
        self._offset = 0
        self.trials = sum(block.rows for block in self._unread)
        """How many it held when it was opened."""

    @property
    def is_empty(self) -> bool:
        return not (self._offset or self._unread)

    def close(self) -> None:
        self._disk.close()

    def replay(self, key: bytes, dtype: np.dtype[Any], count: int) -> Iterator[TrialRows]:
        """The next blocks, while they answer the work with this key, which has `count` trials."""
        while count and self._unread and self._unread[0].key == key:
            _, rows, size = self._unread.popleft()
            found = np.empty(rows, dtype)
            self._disk.read_into(self._offset + _HEAD.size, found.view(np.uint8))
            self._offset += _HEAD.size + size + _CRC.size
            count -= rows
            yield found

    def append(self, key: bytes, rows: TrialRows) -> None:
        """Put a block after the last one replayed. Any beyond that answer other work, and go."""
        if self._disk.size > self._offset:
            self._unread.clear()
            self._disk.truncate(self._offset)
        body = _HEAD.pack(key, len(rows), rows.nbytes) + rows.tobytes()
        self._disk.write(self._offset, body + _CRC.pack(zlib.crc32(body)))
        self._offset += len(body) + _CRC.size

    def _whole_blocks(self) -> Iterator[_Block]:
        offset, end = 0, self._disk.size
        while True:
            block = _Block(*_HEAD.unpack(self._disk.read(offset, _HEAD.size)))
            size = _HEAD.size + block.size
            if offset + size + _CRC.size > end:
                return
            crc = _CRC.pack(zlib.crc32(self._disk.read(offset, size)))
            if self._disk.read(offset + size, _CRC.size) != crc:
                return
            yield block
            offset += size + _CRC.size


def row_type(works: Sequence[Work]) -> np.dtype[Any]:
    types = {"config": np.int64, "trial": np.int64} | works[0].batch.value_types
    return np.dtype(list(types.items())).newbyteorder("<")


def rows_of(block: Results, dtype: np.dtype[Any]) -> TrialRows:
    rows = np.empty(len(block), dtype)
    for name, values in (block.values | {"config": block.config, "trial": block.trial}).items():
        rows[name] = values
    return rows


def key_of(works: Sequence[Work]) -> bytes:
    """Covers all that a study may vary from one run of the engine to the next."""
    digest = hashlib.sha256(str(row_type(works)).encode())
    for work in works:
        batch = work.batch
        about = batch.rule.name, batch.choices, str(batch.network), batch.stopping, batch.seed
        digest.update(repr((about, list(batch.numbers))).encode())
        for array in (work.member, work.first, work.count, batch.configs, *batch.numbers.values()):
            digest.update(np.ascontiguousarray(array).data)
    return digest.digest()[:16]
