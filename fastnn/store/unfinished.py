"""Work in progress: the folder `NAME.partial` beside the file that it will become.

A sweep has

    header.h5   the experiment; written last when a sweep begins
    arrays      the future file, with each block's bytes already in their final places
    spool       trajectories whose places are unknown until the end
    journal     which rows are written, where, and their checksums

No byte that the journal names is ever rewritten, so a kill at any moment loses no block.
A study, such as a map, has

    study       its settings, as JSON
    log         its results so far
"""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError
from fastnn.store.checked import EXTENT, Checked, Extents
from fastnn.store.differences import differences
from fastnn.store.files import DamagedFile, Disk
from fastnn.store.hdf5_read import Finished, read_header
from fastnn.store.header import Header, StudySettings
from fastnn.store.journal import Entry, read_entries
from fastnn.store.layout import runs

SUFFIX = ".partial"
HEADER, JOURNAL, DRAFT = "header.h5", "journal", "draft"
STUDY, LOG = "study", "log"
DATA_FILES = ("arrays", "spool")
ARRAYS, SPOOL = range(len(DATA_FILES))
EXTENDS, OVERWRITES = "extends", "overwrites"
"""Files that say what the work may do to a finished file at its path.

The second lists the `file_identity` of each file that may be replaced.
"""
OWN = (STUDY, HEADER, *DATA_FILES, JOURNAL, LOG, DRAFT, EXTENDS, OVERWRITES)
"""In the order of removal: without the first two, a folder holds no work."""


def folder_of(path: Path) -> Path:
    """Found through any link, so that two names for one file share one folder and one lock."""
    real = Path(os.path.realpath(path))
    return real.with_name(real.name + SUFFIX)


def has_begun(folder: Path) -> bool:
    return (folder / HEADER).exists() and (folder / DATA_FILES[ARRAYS]).exists()


def begun_header(folder: Path) -> Header:
    with closing(Disk(folder / HEADER)) as disk:
        return read_header(disk)


def study_bytes(settings: StudySettings) -> bytes:
    text = json.dumps(settings).encode()
    return b"%08x %s" % (zlib.crc32(text), text)


def begun_study(folder: Path) -> StudySettings:
    crc, _, text = (folder / STUDY).read_bytes().partition(b" ")
    if crc != b"%08x" % zlib.crc32(text):
        raise DamagedFile(f"{folder} is damaged; start afresh with --overwrite")
    settings: StudySettings = json.loads(text)
    return settings


def unfinished_kind(folder: Path) -> str | None:
    """`sweep`, or the kind of the study that the folder holds, if any."""
    try:
        return "sweep" if has_begun(folder) else str(begun_study(folder)["kind"])
    except DamagedFile:
        return "study"
    except (FileNotFoundError, NotADirectoryError):
        return None


def require_no_study(path: Path) -> None:
    """For a reader who finds no file at `path`. A study has nothing to show until it ends."""
    if (kind := unfinished_kind(folder_of(path))) not in (None, "sweep"):
        raise InputError(f"{path} is an unfinished {kind}; wait for it, or --resume it")


def extended_file(path: Path, folder: Path, header: Header) -> Finished | None:
    """The finished file that the unfinished sweep in `folder` is adding trials to."""
    if not (folder / EXTENDS).exists() or not path.exists():
        return None
    base = Finished(path)
    is_start = base.header.trials <= header.trials and not differences(base.header, header)
    return base if is_start else None


class Unfinished(Checked):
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
        """Where the array would begin, going by each extent."""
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
            if offset + size > disk.size or zlib.crc32(disk.read(offset, size)) != crc:
                return False
        return True
