"""Cutting an unfinished sweep down to fewer trials. A kill at any moment loses none of those."""

from contextlib import closing

import numpy as np

from fastnn.store.extending import stored_blocks
from fastnn.store.header import Header
from fastnn.store.unfinished import EXTENDS, HEADER, OVERWRITES
from fastnn.store.workspace import SHORTER, Workspace
from fastnn.store.writer import Writer, begin


def shorten(workspace: Workspace, begun: Header, shorter: Header) -> None:
    """The sweep's trials are copied, since their places in the file hang on their number."""
    folder, copy = workspace.folder, workspace.folder / SHORTER
    copy.mkdir()
    markers = [folder / name for name in (EXTENDS, OVERWRITES)]
    begin(copy, shorter, {marker.name: marker.read_text() for marker in markers if marker.exists()})
    with closing(Writer(folder, begun)) as old, closing(Writer(copy, shorter)) as new:
        source = old.written()
        for config in begun.run_order[np.flatnonzero(source.done[begun.run_order])].tolist():
            for block in stored_blocks(source, config, 0, min(source.done[config], shorter.trials)):
                new.append(block)
        new.sync()
    (folder / HEADER).unlink()
    workspace.settle()
