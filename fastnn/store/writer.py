"""Adding blocks to an unfinished sweep, and turning it into the finished file."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from fastnn.engine import Results
from fastnn.outputs import put_in_place, sync
from fastnn.store.checked import EXTENT
from fastnn.store.files import Disk
from fastnn.store.hdf5_write import header_image, plan_offsets, sweep_image
from fastnn.store.header import Header
from fastnn.store.layout import PAGE_BYTES, PIECE_BYTES, Write
from fastnn.store.stored import PROGRESS, progress_of
from fastnn.store.unfinished import Entry, UnfinishedSweep, read_entries
from fastnn.store.workspace import ARRAYS, DATA_FILES, DRAFT, HEADER, JOURNAL, SPOOL

_CREATE = os.O_RDWR | os.O_CREAT | os.O_TRUNC
_NO_PROGRESS = np.empty(0, PROGRESS)
_MOST_PENDING_WRITES = 12
_BYTES_BETWEEN_SYNCS = 64 << 20


def begin(folder: Path, header: Header, markers: dict[str, str]) -> None:
    for name, text in (dict.fromkeys((*DATA_FILES, JOURNAL), "") | markers).items():
        (folder / name).write_text(text)
    for name in markers:
        sync(folder / name)
    with closing(Disk(folder / DRAFT, _CREATE)) as draft:
        header_image(header).stamp(draft)
    put_in_place(draft.path, folder / HEADER)


@contextmanager
def _writing_behind() -> Iterator[Callable[[Disk, int, NDArray[Any]], None]]:
    """Writes that go on while the next piece is gathered. All have ended when the block is left."""
    pending: deque[Future[None]] = deque()

    def write(disk: Disk, offset: int, rows: NDArray[Any]) -> None:
        pending.append(thread.submit(disk.write, offset, rows))
        if len(pending) > _MOST_PENDING_WRITES:
            pending.popleft().result()

    with ThreadPoolExecutor(1) as thread:
        yield write
        for future in pending:
            future.result()


class _EarlySync:
    """Sends a growing file to the disk while trials run, so that its last sync has little to do."""

    def __init__(self, disk: Disk) -> None:
        self._disk, self._unsynced = disk, 0
        self._thread = ThreadPoolExecutor(1)
        self._running: Future[None] | None = None

    def note(self, written: int) -> None:
        self._unsynced += written
        if self._unsynced > _BYTES_BETWEEN_SYNCS and (not self._running or self._running.done()):
            self.wait()
            self._running, self._unsynced = self._thread.submit(os.fsync, self._disk.descriptor), 0

    def wait(self) -> None:
        """A write error is reported only once, and so must be passed on."""
        if self._running:
            self._running.result()

    def close(self) -> None:
        self._thread.shutdown()


class Writer:
    """Goes on from the last block whose bytes are all intact. The caller holds the lock."""

    def __init__(self, folder: Path, header: Header) -> None:
        sweep = self._sweep = UnfinishedSweep(folder, header, os.O_RDWR)
        # After a power cut, the journal may have reached the disk ahead of the data.
        entries = list(takewhile(sweep.is_intact, read_entries(sweep.journal)))
        sweep.load(entries)
        self._journal_end = sum(entry.size for entry in entries)
        sweep.journal.truncate(self._journal_end)
        self._numbers = {name: number for number, name in enumerate(sweep.names)}
        self._lengths = {name: sweep.length(name) for name in sweep.names}
        self._spool_end = sweep.files[SPOOL].size
        self._offsets = plan_offsets(sweep.layout)
        if not sweep.fits(self._offsets):
            # Another release of HDF5 chose other offsets, so everything is copied at the end.
            self._offsets = {}
        self._pages: dict[tuple[str, int], tuple[int, int]] = {}
        """By array and first row: how far a page that comes in pieces has got, and its CRC."""
        self._early_sync = _EarlySync(sweep.files[ARRAYS])
        self.done = sweep.done

    def append(self, block: Results) -> None:
        self.put(self._sweep.layout.writes(block, self._lengths.__getitem__), progress_of(block))

    def put(self, writes: Iterable[Write], progress: NDArray[np.void] = _NO_PROGRESS) -> None:
        """All of these rows are kept, or after a kill none of them."""
        sweep, extents = self._sweep, []
        with _writing_behind() as write_behind:
            for name, first, rows in writes:
                array = sweep.layout.arrays[name]
                rows = np.ascontiguousarray(rows, array.dtype)
                if name in self._offsets:
                    file, offset = ARRAYS, self._offsets[name] + first * array.row_bytes
                    self._early_sync.note(rows.nbytes)
                else:
                    file, offset = SPOOL, self._spool_end
                    self._spool_end += rows.nbytes
                if rows.nbytes > (PAGE_BYTES if array.is_ragged else PIECE_BYTES):
                    write_behind(sweep.files[file], offset, rows)
                else:
                    sweep.files[file].write(offset, rows)
                self._lengths[name] = first + len(rows)
                for start, stop, crc in self._checksums(name, first, rows):
                    at = offset + (start - first) * array.row_bytes
                    extents.append((start, stop, at, crc, self._numbers[name], file))
        entry = Entry(progress, np.array(extents, EXTENT))
        sweep.journal.write(self._journal_end, entry.encode())
        self._journal_end += entry.size
        sweep.advance(entry.progress)

    def _checksums(
        self, name: str, first: int, rows: NDArray[Any]
    ) -> Iterator[tuple[int, int, int]]:
        """Each page of the finished file gets its checksum now, to save reading it back."""
        size, end = self._sweep.layout.arrays[name].page_rows, first + len(rows)
        for page in range(first - first % size, end, size):
            start, stop = max(page, first), min(page + size, end)
            data = rows[start - first : stop - first].data
            yield start, stop, crc32(data)
            if stop - start < size:
                reached, crc = self._pages.get((name, page), (page, 0))
                if reached == start:
                    self._pages[name, page] = stop, crc32(data, crc)

    def written(self) -> UnfinishedSweep:
        """All the blocks so far, to be read back."""
        self._sweep.load(read_entries(self._sweep.journal))
        return self._sweep

    def finish(self, path: Path) -> None:
        """Put the whole file at `path`. It can be cut short at any point and done again."""
        sweep = self.written()
        assert (sweep.done == sweep.header.trials).all()
        lengths = {name: sweep.length(name) for name in sweep.names}
        crcs = {name: self._page_crcs(name) for name in sweep.names}
        image, offsets = sweep_image(sweep.layout, lengths, crcs, sweep.seconds)
        in_place = sweep.fits(offsets)
        target = sweep.files[ARRAYS] if in_place else Disk(sweep.path / DRAFT, _CREATE)
        for name in sweep.names:
            self._copy(name, target, offsets[name])
        image.stamp(target)
        self._early_sync.wait()
        os.fsync(target.descriptor)  # a late write error is reported to this descriptor
        put_in_place(target.path, path)

    def sync(self) -> None:
        self._early_sync.wait()
        for file in (*self._sweep.files, self._sweep.journal):
            os.fsync(file.descriptor)

    def close(self) -> None:
        self._early_sync.close()
        self._sweep.close()

    def _page_crcs(self, name: str) -> list[int]:
        sweep = self._sweep
        rows, size = sweep.length(name), sweep.layout.arrays[name].page_rows
        extents = sweep.extents(name)
        starts = np.arange(0, rows, size)
        stops = np.minimum(starts + size, rows)
        leading = extents[np.searchsorted(extents["start"], starts)]
        crcs = leading["crc"].tolist()
        for page in np.flatnonzero(leading["stop"] != stops):
            start, stop = int(starts[page]), int(stops[page])
            reached, crc = self._pages.get((name, start), (start, 0))
            crcs[page] = crc32(sweep.read(name, reached, stop).tobytes(), crc)
        return crcs

    def _copy(self, name: str, target: Disk, origin: int) -> None:
        sweep, buffer = self._sweep, np.empty(PIECE_BYTES, np.uint8)
        row_bytes = sweep.layout.arrays[name].row_bytes
        for file, offset, start, stop in sweep.stretches(name, sweep.extents(name)):
            if file is target:
                continue
            size = (stop - start) * row_bytes
            for copied in range(0, size, PIECE_BYTES):
                piece = buffer[: size - copied]
                file.read_into(offset + copied, piece)
                target.write(origin + start * row_bytes + copied, piece)
                self._early_sync.note(len(piece))
