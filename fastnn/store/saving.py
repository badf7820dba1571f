"""Running an experiment into a file: beginning, resuming, extending and overwriting."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fastnn.engine import Execution
from fastnn.engine.results import COMPUTED_VERSIONS
from fastnn.errors import DiskFull, FastnnError, InputError
from fastnn.experiment import Experiment, run
from fastnn.outputs import FULL_DISK, file_identity, inherit_access
from fastnn.store.differences import differences
from fastnn.store.extending import weave
from fastnn.store.hdf5_read import Finished
from fastnn.store.header import Header
from fastnn.store.layout import FileLayout
from fastnn.store.replaying import confirm_plugins
from fastnn.store.shortening import settle, shorten
from fastnn.store.stored import Stored
from fastnn.store.unfinished import (
    EXTENDS,
    OVERWRITES,
    Unfinished,
    begun_header,
    extended_file,
    folder_of,
    has_begun,
)
from fastnn.store.workspace import clear, locked, require_consent
from fastnn.store.writer import Writer, begin

Progress = Callable[[int], None]
"""Told how many trials are finished, in all configurations together."""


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
        with locked(path, output.folder):
            if resume:
                output.resume(experiment, header)
            else:
                output.start(experiment, header, overwrite)
    except OSError as error:
        if error.errno in FULL_DISK:
            raise DiskFull(
                f"cannot write {path}: the disk is full ({error.strerror}); finished trials are "
                "kept, so free some space and run it again with --resume"
            ) from None
        raise FastnnError(f"cannot write {path}: {error.strerror or error}") from error


def resumed_header(path: Path) -> Header | None:
    """That of the sweep which `--resume` would go on with."""
    folder = folder_of(path)
    with suppress(OSError):  # `save` says what is wrong
        if has_begun(folder):
            return begun_header(folder)
        if path.is_file():
            return Finished(path).header
    return None


def require_space(header: Header, path: Path) -> None:
    """What an unfinished sweep holds at `path` counts as free, since a new one clears it."""
    needed, folder = FileLayout(header).least_bytes, folder_of(path)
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
        old = Finished(self.path)
        self._require_same(old, header, least_trials=old.header.trials)
        return old.header.trials == header.trials

    def start(self, experiment: Experiment, header: Header, overwrite: bool) -> None:
        settle(self.folder)
        if not overwrite and (self.path.exists() or has_begun(self.folder)):
            state = "already exists" if self.path.exists() else "was begun and is unfinished"
            raise InputError(
                f"{self.path} {state}; add --resume to go on with it or --overwrite to replace it"
            )
        self._begin(header, {OVERWRITES: file_identity(self.path)} if overwrite else {})
        self._complete(experiment, header)

    def resume(self, experiment: Experiment, header: Header) -> None:
        settle(self.folder)
        if has_begun(self.folder):
            self._finish_begun(experiment, header)
        if not self.path.exists():
            self._begin(header, {})
            self._complete(experiment, header)
            return
        with closing(Finished(self.path)) as old:
            if old.header.trials == header.trials and not differences(old.header, header):
                return
            self._require_same(old, header, least_trials=old.header.trials)
        header = _continuing(old.header, header)
        self._begin(header, {EXTENDS: ""})
        self._complete(experiment, header)

    def _finish_begun(self, experiment: Experiment, header: Header) -> None:
        """Before it is extended, so that there are never more than two places to find a trial."""
        with closing(Unfinished(self.folder)) as sweep:
            begun = sweep.header
            base = extended_file(self.path, self.folder, begun)
            kept = base.header.trials if base else 0
            self._require_same(base or sweep, header, least_trials=kept)
        if base:
            base.close()
        else:
            require_consent(self.path, self.folder)
        if header.trials == kept:
            clear(self.folder)
            return
        if header.trials < begun.trials:
            shorter = _continuing(begun, header)
            shorten(self.folder, begun, shorter)
            begun = shorter
        self._complete(experiment, begun)

    def _require_same(self, stored: Stored, new: Header, least_trials: int) -> None:
        old = stored.header
        if old.numerics_version not in COMPUTED_VERSIONS:
            raise InputError(
                f"cannot resume {self.path}: it has numerics_version {old.numerics_version} and "
                f"this fastnn computes version {new.numerics_version}. Finish it with fastnn "
                f"{old.fastnn_version}, or start afresh with --overwrite or another output"
            )
        found = differences(old, new) or confirm_plugins(stored, new)
        if new.trials < least_trials:
            found.append(
                f"--trials was {least_trials} and is now {new.trials}, which is fewer than the "
                "finished file holds"
            )
        if found:
            raise InputError(
                f"cannot resume {self.path}: {'; '.join(found)}. "
                "Repeat the first settings, or start afresh with --overwrite or another output"
            )

    def _begin(self, header: Header, markers: dict[str, str]) -> None:
        require_space(header, self.path)
        clear(self.folder)
        inherit_access(self.folder, self.path)
        begin(self.folder, header, markers)

    def _complete(self, experiment: Experiment, header: Header) -> None:
        if header.dataset is not experiment.dataset:
            experiment = Experiment(
                header.dataset, header.options, experiment.grid, header.conditions()
            )
        # The files are closed before they are deleted, or NFS would keep them.
        with ExitStack() as files:
            writer = files.enter_context(closing(Writer(self.folder, header)))
            base = extended_file(self.path, self.folder, header)
            if base:
                files.callback(base.close)
            identity = file_identity(self.path)
            try:
                self._write(experiment, writer, base)
            except FastnnError:
                if not writer.done.any():  # a missing device, say, should leave nothing to tidy
                    files.close()
                    clear(self.folder)
                raise
            if not base or file_identity(self.path) != identity:
                require_consent(self.path, self.folder)
            writer.finish(Path(os.path.realpath(self.path)))
        clear(self.folder)

    def _write(self, experiment: Experiment, writer: Writer, base: Finished | None) -> None:
        kept = base.header.trials if base else 0
        first = np.maximum(writer.done, kept)
        finished = int(first.sum())
        self._progress(finished)
        with closing(run(experiment, first, self._execution)) as blocks:
            for block in weave(base, writer.done, blocks) if base else blocks:
                writer.append(block)
                finished += len(block) if block.trial[0] >= kept else 0
                self._progress(finished)


def _continuing(old: Header, new: Header) -> Header:
    """New trials are computed as the old were, on the very same rows."""
    return replace(new, dataset=old.dataset, numerics_version=old.numerics_version)
