"""The map file: dense arrays with axes (y, x), in HDF5 that is also netCDF-4."""

import json
import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from fastnn.engine import NUMERICS_VERSION
from fastnn.errors import InputError
from fastnn.outputs import user_path
from fastnn.store import DamagedFile
from fastnn.store.netcdf import attributes_of, new_file, require_version, write_image
from fastnn.store.workspace import require_no_study
from fastnn.studies.map.axes import MapAxis
from fastnn.studies.map.result import Map
from fastnn.version import __version__

FORMAT_VERSION = 1
_CHUNK_POINTS = 1 << 17
_ATTRIBUTES = {
    "passes": {"long_name": "passes over the training rows, whatever the outcome", "units": "1"},
    "start": {"long_name": "initial weights, but for those that are axes"},
    "weight": {"long_name": "position in the weight vector"},
}


def write_map(found: Map, path: Path) -> None:
    axes = {"y": found.y, "x": found.x}
    described = {
        "settings": found.settings,
        "study": found.study,
        "values": list(found.values),
        "axes": {key: [axis.name, axis.label, axis.logarithmic] for key, axis in axes.items()},
    }
    with new_file() as (file, image):
        file.attrs.update(
            title="fastnn map",
            format_version=FORMAT_VERSION,
            numerics_version=NUMERICS_VERSION,
            fastnn_version=__version__,
            # Of fixed length, since HDF5 keeps other text in a heap that has no checksum.
            map=np.bytes_(json.dumps(described).encode()),
        )
        for key, axis in axes.items():
            _add(file, key, axis.values, key).attrs["long_name"] = axis.label
        _add(file, "weight", np.arange(len(found.start)), "weight")
        _add(file, "start", found.start, "weight")
        for name in found.names:
            _add(file, name, found[name], *axes)
    write_image(image, path)


def _add(file: h5py.File, name: str, values: np.ndarray, *axes: str) -> h5py.Dataset:
    rows = min(max(_CHUNK_POINTS * len(values) // values.size, 1), len(values))
    chunks = (rows, *values.shape[1:])
    dataset = file.create_dataset(name, data=values, chunks=chunks, fletcher32=True)
    dataset.attrs.update(_ATTRIBUTES.get(name) or attributes_of(name))
    if axes == (name,):
        dataset.make_scale(name)
    else:
        for dimension, axis in zip(dataset.dims, axes, strict=True):
            dimension.attach_scale(file[axis])
    return dataset


def open_map(path: str | os.PathLike[str]) -> Map:
    """Read the file that `fastnn map` wrote."""
    path = user_path(path)
    try:
        stream = path.open("rb")
    except OSError as error:
        if isinstance(error, FileNotFoundError):
            require_no_study(path)
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        with stream, h5py.File(stream, "r") as file:
            return _read(file, path)
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError) as error:
        fault = "is damaged or cut short" if h5py.is_hdf5(path) else "is not an HDF5 file"
        raise DamagedFile(
            f"{path} {fault} ({' '.join(str(error).split())}); copy it again, or make the map again"
        ) from None


def _read(file: h5py.File, path: Path) -> Map:
    if "map" not in set(file.attrs):
        kinds = {"experiment": "a sweep", "model": "a model"}
        kind = next((kinds[name] for name in kinds if name in file.attrs), "from another program")
        raise InputError(f"{path} is {kind}, not a map; give the file that `fastnn map` wrote")
    require_version(file, path, FORMAT_VERSION)
    described: dict[str, Any] = json.loads(file.attrs["map"])
    axes = {
        key: MapAxis(name, label, _checked(file[key]), logarithmic)
        for key, (name, label, logarithmic) in described["axes"].items()
    }
    values = {name: _checked(file[name]) for name in described["values"]}
    start = _checked(file["start"])
    return Map(axes["x"], axes["y"], values, start, described["settings"], described.get("study"))


def _checked(dataset: h5py.Dataset) -> np.ndarray:
    """HDF5 checks each chunk but not their index, and reads a chunk that it cannot find as 0."""
    for row in range(0, len(dataset), dataset.chunks[0]):
        corner = (row, *[0] * (dataset.ndim - 1))
        if dataset.id.read_direct_chunk(corner)[0]:
            raise ValueError(f"{dataset.name} has lost its checksum")
    return dataset[...]
