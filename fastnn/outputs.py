"""Output files that never replace another unasked, and take their names only once whole."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastnn.errors import FastnnError, InputError

HDF5_ENDINGS = (".h5", ".hdf5", ".nc")
_FORMATS = {"HDF5": HDF5_ENDINGS, "CSV": (".csv", ".txt"), "ONNX": (".onnx",)}
_ENDINGS = {
    *(ending for endings in _FORMATS.values() for ending in endings),
    *(".tsv", ".xlsx", ".xls", ".ods", ".json", ".toml", ".parquet", ".npy", ".npz", ".mat"),
    *(".html", ".htm", ".png", ".svg", ".pdf", ".jpg", ".py", ".gz", ".zip"),
}


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. `Path.expanduser` would raise on a name such as `~lab.h5`."""
    return Path(os.path.expanduser(path))


def output_path(path: Any, inputs: Iterable[Any] = (), form: str | None = None) -> Path:
    """Refuse the name of a folder, of one of `inputs`, or of a format other than `form`."""
    if os.fspath(path).endswith(os.sep):
        raise InputError(f"{path} is a folder; give a file name for the output")
    output = user_path(path)
    for source in (user_path(s) for s in inputs if isinstance(s, str | os.PathLike)):
        if os.path.exists(source) and os.path.exists(output) and output.samefile(source):
            raise InputError(f"{output} is an input of this command; choose another output")
    if form and (output == Path("-") or output.suffix.lower() in _ENDINGS - {*_FORMATS[form]}):
        raise InputError(f"the output is {form}, so end its name in {_FORMATS[form][0]}: {output}")
    return output


def checked_output(
    path: Any, overwrite: bool, inputs: Iterable[Any] = (), form: str | None = None
) -> Path:
    """Refuse now what could not be written later. None of `inputs` may be replaced."""
    output = output_path(path, inputs, form)
    if output.exists() and not output.is_file():
        raise InputError(f"{output} is a folder or a device; give a file name for the output")
    if output.exists() and not overwrite:
        raise InputError(f"{output} already exists; add --overwrite to replace it")
    folder = output.resolve().parent
    if not folder.is_dir():
        raise InputError(f"cannot write {output}: the folder {output.parent} does not exist")
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {output}: its folder is read-only; choose another")
    return output


@contextmanager
def whole_file(path: Path, overwrite: bool) -> Iterator[Path]:
    """A draft to write, with the same suffix, which becomes `path` if all goes well."""
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        if target.exists() and not overwrite:
            raise FastnnError(f"another file has appeared at {path}; choose another output")
        draft.replace(target)
    except OSError as error:
        raise FastnnError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        draft.unlink(missing_ok=True)
