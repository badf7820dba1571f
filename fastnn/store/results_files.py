"""Files that are written and read whole, such as a map's and a census's."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np

from fastnn.errors import InputError
from fastnn.outputs import user_path
from fastnn.store.files import DamagedFile
from fastnn.store.hdf5_read import open_to_read
from fastnn.store.netcdf import new_file, require_version, write_image
from fastnn.store.workspace import require_no_study
from fastnn.version import NUMERICS_VERSION, __version__

Result = TypeVar("Result")

_CHUNK_VALUES = 1 << 17
_KINDS = {"experiment": "a sweep", "model": "a model", "map": "a map", "census": "a census"}


@contextmanager
def writing(path: Path, kind: str, version: int, described: Any) -> Iterator[h5py.File]:
    """Onto a draft. The attribute named `kind` marks the file, and holds `described` as JSON."""
    with new_file() as (file, image):
        file.attrs.update(
            title=f"fastnn {kind}",
            format_version=version,
            numerics_version=NUMERICS_VERSION,
            fastnn_version=__version__,
        )
        # Of fixed length, since HDF5 keeps other text in a heap that has no checksum.
        file.attrs[kind] = np.bytes_(json.dumps(described).encode())
        yield file
    write_image(image, path)


def add_variable(
    group: h5py.Group, name: str, values: np.ndarray, attributes: Mapping[str, Any], *axes: str
) -> None:
    """With checksums. A variable that is its own axis must be added before those along it."""
    storage: dict[str, Any] = {}
    if values.size:
        rows = min(max(_CHUNK_VALUES * len(values) // values.size, 1), len(values))
        storage = {"chunks": (rows, *values.shape[1:]), "fletcher32": True}
    dataset = group.create_dataset(name, data=values, **storage)
    dataset.attrs.update(attributes)
    if axes == (name,):
        dataset.make_scale(name)
    else:
        for dimension, axis in zip(dataset.dims, axes, strict=True):
            dimension.attach_scale(group[axis])


def read_whole(
    path: str | os.PathLike[str], kind: str, newest: int, read: Callable[[h5py.File, Any], Result]
) -> Result:
    """What `read` makes of the file and of its description."""
    path = user_path(path)
    try:
        stream = path.open("rb")
    except OSError as error:
        if isinstance(error, FileNotFoundError):
            require_no_study(path)
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        with stream, open_to_read(stream) as file:
            names = set(file.attrs)
            if kind not in names:
                found = next((_KINDS[n] for n in _KINDS if n in names), "from another program")
                raise InputError(
                    f"{path} is {found}, not a {kind}; give the file that `fastnn {kind}` wrote"
                )
            require_version(file, path, newest)
            return read(file, json.loads(file.attrs[kind]))
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError) as error:
        fault = "is damaged or cut short" if h5py.is_hdf5(path) else "is not an HDF5 file"
        raise DamagedFile(
            f"{path} {fault} ({' '.join(str(error).split())}); "
            f"copy it again, or make the {kind} again"
        ) from None


def checked(dataset: h5py.Dataset) -> np.ndarray:
    """HDF5 checks each chunk but not their index, and reads a chunk that it cannot find as 0."""
    for row in range(0, len(dataset), dataset.chunks[0]) if dataset.size else ():
        corner = (row, *[0] * (dataset.ndim - 1))
        if dataset.id.read_direct_chunk(corner)[0]:
            raise ValueError(f"{dataset.name} has lost its checksum")
    return dataset[...]


def is_kind(path: str | os.PathLike[str], kind: str) -> bool:
    """False for a file that cannot be read, whose fault another reader will name."""
    try:
        with user_path(path).open("rb") as stream, open_to_read(stream) as file:
            return kind in file.attrs
    except (OSError, KeyError, RuntimeError, ValueError):
        return False
