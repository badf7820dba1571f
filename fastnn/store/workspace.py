"""The folder `NAME.partial`, which one writer at a time holds until its file is whole."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from fastnn.errors import DiskFull, FastnnError, InputError
from fastnn.outputs import FULL_DISK, file_identity, inherit_access, require_place, sync
from fastnn.store.unfinished import HEADER, OVERWRITES, OWN, STUDY, folder_of, unfinished_kind

LOCK = "lock"
SHORTER = "shorter"
"""A folder inside, where a sweep is copied when it is cut down to fewer trials."""


class Workspace:
    """An output and its folder. `kind` is what is being made: a sweep, a map or a tuning."""

    def __init__(self, path: Path, kind: str) -> None:
        require_place(path)
        self.path, self.folder, self.kind = path, folder_of(path), kind

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn the system's errors into ones that name the output."""
        try:
            yield
        except OSError as error:
            if error.errno in FULL_DISK:
                raise disk_full(self.path, error) from None
            raise FastnnError(f"cannot write {self.path}: {error.strerror or error}") from error

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other writers out. The folder goes at the end, unless it holds unfinished work."""
        path, folder = self.path, self.folder
        if _is_foreign(folder):
            raise InputError(f"{folder} is in the way of {path}; move it, or choose another output")
        folder.mkdir(exist_ok=True)
        lock = filelock.FileLock(folder / LOCK)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise FastnnError(
                f"another {unfinished_kind(folder) or self.kind} is writing {path}; wait for it, "
                "or choose another output"
            ) from None
        # NFS cannot remove a folder while the lock in it is open, and once the lock is released
        # another writer may take it. So the folder is renamed first, and removed afterwards.
        aside = folder.with_name(f".{uuid.uuid4().hex}")
        try:
            self.settle()
            yield
        finally:
            if not (unfinished_kind(folder) or (folder / SHORTER / HEADER).exists()):
                with suppress(OSError):
                    self.clear()
                    if all(name == LOCK or name.startswith(".nfs") for name in os.listdir(folder)):
                        folder.rename(aside)
            lock.release()
            shutil.rmtree(aside, ignore_errors=True)

    def settle(self) -> None:
        """A shorter copy takes the sweep's place once the old header has gone, and not before."""
        copy = self.folder / SHORTER
        if (copy / HEADER).exists() and not (self.folder / HEADER).exists():
            for name in reversed(OWN):
                if (copy / name).exists():
                    (copy / name).replace(self.folder / name)
        shutil.rmtree(copy, ignore_errors=True)

    def clear(self) -> None:
        shutil.rmtree(self.folder / SHORTER, ignore_errors=True)
        for name in OWN:
            (self.folder / name).unlink(missing_ok=True)

    def renew(self, replaceable: Iterable[Path] = ()) -> None:
        """Empty the folder for new work, which may replace these files as they now are."""
        self.clear()
        inherit_access(self.folder, self.path)
        for path in replaceable:
            self.allow(path)

    def allow(self, path: Path) -> None:
        """Note that this file may be replaced, under whatever name it has by then."""
        with (self.folder / OVERWRITES).open("a") as marker:
            marker.write(f"\n{file_identity(path)}")
        sync(self.folder / OVERWRITES)

    def require_consent(self, path: Path) -> None:
        marker = self.folder / OVERWRITES
        allowed = marker.read_text().splitlines() if marker.exists() else []
        if file_identity(path) not in ("", *allowed):
            raise FastnnError(
                f"another file has appeared at {path}; move it away, then run it again with "
                "--resume"
            )

    def require_vacant(self) -> None:
        kind = unfinished_kind(self.folder)
        if kind or self.path.exists():
            state = "already exists" if self.path.exists() else "was begun and is unfinished"
            raise InputError(
                f"{self.path} {state}; add --resume to go on with it or --overwrite to replace it"
            )

    def require_no(self, differences: list[str]) -> None:
        """Refuse to resume work that differs in these ways from what is asked for."""
        if differences:
            raise InputError(
                f"cannot resume {self.path}: {'; '.join(differences)}. "
                "Repeat the first settings, or start afresh with --overwrite or another output"
            )

    def require_own_kind(self, kind: str | None) -> None:
        if kind not in (None, self.kind):
            self.require_no([f"it is a {kind}, not a {self.kind}"])


def disk_full(path: Path, error: OSError) -> DiskFull:
    return DiskFull(
        f"cannot write {path}: the disk is full ({error.strerror}); finished trials are kept, so "
        "free some space and run it again with --resume"
    )


def _is_foreign(folder: Path) -> bool:
    if not folder.is_dir():
        return folder.exists()
    names = set(os.listdir(folder))
    return bool(names) and not names & {LOCK, HEADER, STUDY}
