"""Running an experiment into a file: beginning, resuming, extending and overwriting."""

import os
import shutil
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fastnn.engine import Results
from fastnn.errors import FastnnError, InputError
from fastnn.experiment import Experiment
from fastnn.experiment.running import Runner, remaining
from fastnn.outputs import file_identity
from fastnn.store.best import best_writes
from fastnn.store.copying import shorten, weave
from fastnn.store.differences import differences
from fastnn.store.hdf5_read import FinishedSweep
from fastnn.store.header import Header
from fastnn.store.layout import FileLayout
from fastnn.store.replaying import confirm_plugins
from fastnn.store.stored import Stored
from fastnn.store.unfinished import UnfinishedSweep, begun_header, extended_file
from fastnn.store.workspace import (
    EXTENDS,
    LOG,
    STUDY,
    Workspace,
    folder_of,
    has_begun,
    unfinished_kind,
)
from fastnn.store.writer import Writer, begin
from fastnn.system import system
from fastnn.version import COMPUTED_VERSIONS


def save(
    experiment: Experiment,
    header: Header,
    path: Path,
    runner: Runner,
    resume: bool,
    overwrite: bool,
) -> None:
    """When this returns, `path` holds the whole sweep."""
    workspace = Workspace(path, "sweep")
    saver = Saver(workspace, runner)
    with workspace.reporting():
        if resume and saver.holds(header):
            return
        with workspace.held():
            if resume:
                workspace.require_own_kind(unfinished_kind(workspace.folder))
                saver.resume(experiment, header)
            else:
                saver.start(experiment, header, overwrite)


def resumed_header(path: Path) -> Header | None:
    """The header of the sweep that `--resume` would go on with."""
    folder = folder_of(path)
    with suppress(OSError, InputError):  # whatever reads it next says what is wrong
        if has_begun(folder):
            return begun_header(folder)
        if path.is_file() and not unfinished_kind(folder):
            return FinishedSweep(path).header
    return None


def require_space(header: Header, path: Path) -> None:
    """What an unfinished sweep holds at `path` counts as free, since a new one clears it."""
    needed, folder = FileLayout(header).least_bytes, folder_of(path)
    reclaimed = sum(system.bytes_on_disk(file) for file in folder.glob("*") if file.is_file())
    free = shutil.disk_usage(folder.parent).free + reclaimed
    if needed > free:
        raise InputError(
            f"{path} would take at least {needed / 1e9:,.2f} GB and the disk has "
            f"{free / 1e9:,.2f} GB free; about {header.trials * free // needed:,} --trials "
            f"would fit, or choose another disk{', or add --keep outcomes' * header.keeps_weights}"
        )


class Saver:
    """The caller holds the workspace, except for `holds`."""

    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self._workspace, self.path, self.folder = workspace, workspace.path, workspace.folder
        self._runner = replace(runner, execution=replace(runner.execution, scratch=self.folder))

    def holds(self, header: Header) -> bool:
        """Whether the finished file is this very sweep, with nothing left to tidy."""
        if not self.path.exists() or self.folder.exists():
            return False
        old = FinishedSweep(self.path)
        self._require_same(old, header, least_trials=old.header.trials)
        return old.header.trials == header.trials

    def start(self, experiment: Experiment, header: Header, overwrite: bool) -> None:
        if not overwrite:
            self._workspace.require_vacant()
        require_space(header, self.path)
        self._workspace.renew([self.path] if overwrite else [])
        self._begin(experiment, header)

    def follow(self, experiment: Experiment, header: Header) -> None:
        """Go on from a study, whose log stays until the sweep has begun."""
        require_space(header, self.path)
        self._begin(experiment, header)

    def resume(self, experiment: Experiment, header: Header) -> None:
        if has_begun(self.folder):
            self._finish_begun(experiment, header)
        if not self.path.exists():
            self.start(experiment, header, overwrite=False)
            return
        with closing(FinishedSweep(self.path)) as old:
            if old.header.trials == header.trials and not differences(old.header, header):
                return
            self._require_same(old, header, least_trials=old.header.trials)
        header = _continuing(old.header, header)
        require_space(header, self.path)
        self._workspace.renew()
        self._begin(experiment, header, EXTENDS)

    def _finish_begun(self, experiment: Experiment, header: Header) -> None:
        """Finish it before extending it, so that a trial is in the file or in this folder."""
        with closing(UnfinishedSweep(self.folder)) as sweep:
            begun = sweep.header
            base = extended_file(self.path, self.folder, begun)
            kept = base.header.trials if base else 0
            self._require_same(base or sweep, header, least_trials=kept)
        if base:
            base.close()
        else:
            self._workspace.require_consent(self.path)
        if header.trials == kept:
            self._workspace.clear()
            return
        if header.trials < begun.trials:
            shorter = _continuing(begun, header)
            shorten(self._workspace, begun, shorter)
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
        self._workspace.require_no(found)

    def _begin(self, experiment: Experiment, header: Header, *markers: str) -> None:
        begin(self.folder, header, dict.fromkeys(markers, ""))
        self._complete(experiment, header)

    def _complete(self, experiment: Experiment, header: Header) -> None:
        for name in (STUDY, LOG):  # the header holds all that a study found
            (self.folder / name).unlink(missing_ok=True)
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
                self._write(experiment, header, writer, base)
            except FastnnError:
                # A missing device, say, should leave nothing to tidy.
                if not (writer.done.any() or header.study):
                    files.close()
                    self._workspace.clear()
                raise
            if not base or file_identity(self.path) != identity:
                self._workspace.require_consent(self.path)
            self._workspace.require_held()
            writer.finish(Path(os.path.realpath(self.path)))
        self._workspace.clear()

    def _write(
        self, experiment: Experiment, header: Header, writer: Writer, base: FinishedSweep | None
    ) -> None:
        def keep(block: Results) -> None:
            self._workspace.require_held()
            for part in weave(base, writer.done, block) if base else [block]:
                writer.append(part)

        first = np.maximum(writer.done, base.header.trials if base else 0)
        self._runner.start(int(first.sum()))
        self._runner.drain(remaining(experiment, first), keep, header.keeps_weights)
        if header.options.keep == "best":
            self._workspace.require_held()
            writer.put(best_writes(experiment, writer.written(), self._runner.execution))


def _continuing(old: Header, new: Header) -> Header:
    """New trials are computed as the old were, on the very same rows."""
    return replace(new, dataset=old.dataset, numerics_version=old.numerics_version)
