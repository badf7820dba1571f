"""A study's results in the order that they came, so that running it again can skip them.

Each block is a record array with a row for each trial. It is appended with its checksum and a key,
the digest of the work that it answers, and is only ever handed to work with the same key.
"""

import hashlib
import os
import struct
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from fastnn.engine import Results
from fastnn.engine.batch import Work
from fastnn.store.files import Disk

TrialRows = NDArray[np.void]
"""For each trial: its `config`, its `trial`, its values and, if asked for, its `weights`."""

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
        self._disk.write(self._offset, body + _CRC.pack(crc32(body)))
        self._offset += len(body) + _CRC.size

    def _whole_blocks(self) -> Iterator[_Block]:
        offset, end = 0, self._disk.size
        while True:
            block = _Block(*_HEAD.unpack(self._disk.read(offset, _HEAD.size)))
            size = _HEAD.size + block.size
            if offset + size + _CRC.size > end:
                return
            crc = _CRC.pack(crc32(self._disk.read(offset, size)))
            if self._disk.read(offset + size, _CRC.size) != crc:
                return
            yield block
            offset += size + _CRC.size


def row_type(work: Work, weights: bool) -> np.dtype[Any]:
    batch = work.batch
    types = {"config": np.int64, "trial": np.int64} | batch.value_types
    if weights:
        types["weights"] = (batch.dtype, (batch.network.n_weights,))
    return np.dtype(list(types.items())).newbyteorder("<")


def rows_of(block: Results, dtype: np.dtype[Any]) -> TrialRows:
    rows = np.empty(len(block), dtype)
    for name in dtype.names or ():
        rows[name] = block.values[name] if name in block.values else getattr(block, name)
    return rows


def key_of(works: Sequence[Work], weights: bool) -> bytes:
    """Covers all that a study may vary from one run of the engine to the next, its data too."""
    patterns = {id(work.batch.patterns): work.batch.patterns for work in works}
    digests = {number: digest_of(parts) for number, parts in patterns.items()}

    def about(work: Work) -> object:
        batch = work.batch
        named = {"rule": batch.rule.name, "update": None, "patterns": digests[id(batch.patterns)]}
        return _public_fields(batch) | named, work.member, work.first, work.count

    return digest_of([weights, *map(about, works)])


def digest_of(value: object) -> bytes:
    """Of arrays and plain values, nested in any way in tuples, lists, dicts and dataclasses."""
    digest = hashlib.sha256()

    def feed(part: object) -> None:
        if is_dataclass(part):
            part = _public_fields(part)
        if isinstance(part, dict):
            part = list(part.items())
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        elif isinstance(part, tuple | list):
            digest.update(f"[{len(part)}]".encode())
            for item in part:
                feed(item)
        else:
            digest.update(f"{part.item() if isinstance(part, np.generic) else part!r},".encode())

    feed(value)
    return digest.digest()[:16]


def _public_fields(record: Any) -> dict[str, Any]:
    return {f.name: getattr(record, f.name) for f in fields(record) if not f.name.startswith("_")}
