"""Finding the trials that a path stands for."""

from contextlib import suppress
from pathlib import Path

from fastnn.errors import InputError
from fastnn.store.hdf5_read import FinishedSweep
from fastnn.store.stored import Stored
from fastnn.store.unfinished import UnfinishedSweep, extended_file
from fastnn.store.workspace import EXTENDS, SUFFIX, folder_of, has_begun, require_no_study


def open_stores(path: Path) -> list[Stored]:
    """The sweep at `path`, then the shorter one that it is extending, if any.

    While a file is being overwritten, its path means the old sweep and its folder the new.
    """
    names_folder = path.suffix == SUFFIX and path.is_dir()
    path = path.with_suffix("") if names_folder else path
    folder = folder_of(path)
    try:
        # The writer may finish, and remove its folder, at any moment in here.
        with suppress(FileNotFoundError):
            if has_begun(folder) and (
                names_folder or not path.exists() or (folder / EXTENDS).exists()
            ):
                sweep = UnfinishedSweep(folder)
                base = extended_file(path, folder, sweep.header)
                return [sweep, base] if base else [sweep]
        if not path.is_file():
            require_no_study(path)
            raise InputError(
                f"{path} is a folder or a device; give a sweep file"
                if path.exists()
                else f"{path} does not exist; give the file that a sweep or a fit wrote"
            )
        return [FinishedSweep(path)]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
