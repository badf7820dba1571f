"""Running an experiment into a file: beginning, resuming, extending and overwriting."""

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import filelock
import numpy as np

from fastnn.engine import Execution
from fastnn.errors import FastnnError, InputError
from fastnn.experiment import Experiment, build, run
from fastnn.store.differences import differences
from fastnn.store.extending import weave
from fastnn.store.files import Disk
from fastnn.store.hdf5_read import Finished, read_header
from fastnn.store.header import Header
from fastnn.store.layout import Layout
from fastnn.store.unfinished import (
    EXTENDS,
    HEADER,
    OVERWRITES,
    OWN,
    extended_file,
    folder_of,
    has_begun,
)
from fastnn.store.writer import Writer, begin

Progress = Callable[[int], None]
"""Told how many trials are finished, in all configurations together."""
_LOCK = "lock"
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def save(
    experiment: Experiment,
    header: Header,
    path: Path,
    execution: Execution,
    progress: Progress,
    *,
    resume: bool,
    overwrite: bool,
) -> None:
    """When this returns, `path` holds the whole sweep."""
    try:
        output = _Output(path, execution, progress)
        if resume and output.holds(header):
            return
        with _locked(path, output.folder):
            if resume:
                output.resume(experiment, header)
            else:
                output.start(experiment, header, overwrite)
    except OSError as error:
        if error.errno in _FULL:
            raise FastnnError(
                f"cannot write {path}: the disk is full ({error.strerror}); finished trials are "
                "kept, so free some space and run the same sweep with --resume"
            ) from None
        raise FastnnError(f"cannot write {path}: {error.strerror or error}") from error


def require_space(header: Header, path: Path) -> None:
    """What an unfinished sweep holds at `path` counts as free, since a new one clears it."""
    needed, folder = Layout(header).least_bytes, folder_of(path)
    reclaimed = sum(file.stat().st_blocks * 512 for file in folder.glob("*"))
    free = shutil.disk_usage(folder.parent).free + reclaimed
    if needed > free:
        raise InputError(
            f"{path} would take at least {needed / 1e9:,.2f} GB and the disk has "
            f"{free / 1e9:,.2f} GB free; about {header.trials * free // needed:,} --trials "
            "would fit, or choose another disk"
        )


class _Output:
    def __init__(self, path: Path, execution: Execution, progress: Progress) -> None:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a device; give a file name for the output")
        self.path, self.folder = path, folder_of(path)
        if not self.folder.parent.is_dir():
            raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
        self._execution = replace(execution, scratch=execution.scratch or self.folder)
        self._progress = progress

    def holds(self, header: Header) -> bool:
        """Whether the finished file is this very sweep, with nothing left to tidy."""
        if not self.path.exists() or self.folder.exists():
            return False
        old = Finished(self.path).header
        self._require_same(old, header)
        return old.trials == header.trials

    def start(self, experiment: Experiment, header: Header, overwrite: bool) -> None:
        if not overwrite and (self.path.exists() or has_begun(self.folder)):
            state = "already exists" if self.path.exists() else "was begun and is unfinished"
            raise InputError(
                f"{self.path} {state}; add --resume to go on with it or --overwrite to replace it"
            )
        self._begin(header, OVERWRITES if overwrite else None)
        self._complete(experiment, header)

    def resume(self, experiment: Experiment, header: Header) -> None:
        if has_begun(self.folder):
            begun = read_header(Disk(self.folder / HEADER))
            self._require_same(begun, header)
            # A sweep is finished as it was begun before it is extended, so that there are never
            # more than two places to look for a trial.
            if begun.trials < header.trials:
                options = replace(experiment.options, trials=begun.trials)
                self._complete(build(experiment.dataset, options, begun.starts), begun)
            else:
                self._complete(experiment, begun)
                return
        if self.path.exists():
            old = Finished(self.path).header
            self._require_same(old, header)
            if old.trials == header.trials:
                return
        self._begin(header, EXTENDS if self.path.exists() else None)
        self._complete(experiment, header)

    def _require_same(self, old: Header, new: Header) -> None:
        if old.numerics_version != new.numerics_version:
            raise InputError(
                f"cannot resume {self.path}: it has numerics_version {old.numerics_version} and "
                f"this fastnn computes version {new.numerics_version}. Finish it with fastnn "
                f"{old.fastnn_version}, or start afresh with --overwrite or another output"
            )
        found = differences(old, new)
        if new.trials < old.trials:
            found.append(f"--trials was {old.trials} and is now {new.trials}, which is fewer")
        if found:
            raise InputError(
                f"cannot resume {self.path}: {'; '.join(found)}. "
                "Repeat the first settings, or start afresh with --overwrite or another output"
            )

    def _begin(self, header: Header, marker: str | None) -> None:
        require_space(header, self.path)
        _clear(self.folder)
        begin(self.folder, header, marker)

    def _complete(self, experiment: Experiment, header: Header) -> None:
        writer = Writer(self.folder, header)
        base = extended_file(self.path, self.folder, header)
        kept = base.header.trials if base else 0
        first = np.maximum(writer.done, kept)
        finished = int(first.sum())
        try:
            self._progress(finished)
            with closing(run(experiment, first, self._execution)) as blocks:
                for block in weave(base, writer.done, blocks) if base else blocks:
                    writer.append(block)
                    finished += len(block) if block.trial[0] >= kept else 0
                    self._progress(finished)
        except FastnnError:
            if not writer.done.any():  # a missing device, say, should leave nothing to tidy
                _clear(self.folder)
            raise
        if self.path.exists() and not base and not (self.folder / OVERWRITES).exists():
            raise FastnnError(
                f"another file has appeared at {self.path}; move it away, then run the same "
                "sweep with --resume"
            )
        writer.finish(Path(os.path.realpath(self.path)))
        _clear(self.folder)


@contextmanager
def _locked(path: Path, folder: Path) -> Iterator[None]:
    if _is_foreign(folder):
        raise InputError(f"{folder} is in the way of {path}; move it, or choose another output")
    folder.mkdir(exist_ok=True)
    lock = filelock.FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise FastnnError(
            f"another sweep is writing {path}; wait for it, or choose another output"
        ) from None
    try:
        yield
    finally:
        if not has_begun(folder):
            with suppress(OSError):
                _clear(folder)
                (folder / _LOCK).unlink()
                folder.rmdir()
        lock.release()


def _is_foreign(folder: Path) -> bool:
    if not folder.is_dir():
        return folder.exists()
    names = set(os.listdir(folder))
    return bool(names) and not names & {_LOCK, HEADER}


def _clear(folder: Path) -> None:
    for name in OWN:
        (folder / name).unlink(missing_ok=True)
