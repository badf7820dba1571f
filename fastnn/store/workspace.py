"""The folder `NAME.partial`, which one writer at a time holds until its file is whole."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from fastnn.errors import FastnnError, InputError
from fastnn.outputs import file_identity
from fastnn.store.unfinished import HEADER, OVERWRITES, OWN, has_begun

LOCK = "lock"
SHORTER = "shorter"
"""A folder inside, where a sweep is copied when it is cut down to fewer trials."""


@contextmanager
def locked(path: Path, folder: Path) -> Iterator[None]:
    if _is_foreign(folder):
        raise InputError(f"{folder} is in the way of {path}; move it, or choose another output")
    folder.mkdir(exist_ok=True)
    lock = filelock.FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise FastnnError(
            f"another sweep is writing {path}; wait for it, or choose another output"
        ) from None
    # NFS keeps a file that is deleted while open, and so its folder. But once the lock is let go
    # another writer may take it, so the folder is first moved out of that writer's way.
    aside = folder.with_name(f".{uuid.uuid4().hex}")
    try:
        yield
    finally:
        if not (has_begun(folder) or (folder / SHORTER / HEADER).exists()):
            with suppress(OSError):
                clear(folder)
                if all(name == LOCK or name.startswith(".nfs") for name in os.listdir(folder)):
                    folder.rename(aside)
        lock.release()
        shutil.rmtree(aside, ignore_errors=True)


def _is_foreign(folder: Path) -> bool:
    if not folder.is_dir():
        return folder.exists()
    names = set(os.listdir(folder))
    return bool(names) and not names & {LOCK, HEADER}


def clear(folder: Path) -> None:
    shutil.rmtree(folder / SHORTER, ignore_errors=True)
    for name in OWN:
        (folder / name).unlink(missing_ok=True)


def require_consent(path: Path, folder: Path) -> None:
    """Refuse to replace any file but the one that was there when `--overwrite` was given."""
    marker = folder / OVERWRITES
    if file_identity(path) not in ("", marker.read_text() if marker.exists() else ""):
        raise FastnnError(
            f"another file has appeared at {path}; move it away, then run the same command with "
            "--resume"
        )
