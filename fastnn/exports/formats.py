"""Choosing a format, and writing a model in it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fastnn.errors import FastnnError, InputError, unknown
from fastnn.exports import c, onnx, python
from fastnn.exports.portable import Portable
from fastnn.outputs import checked_output, whole_file

ENDINGS = {"onnx": ".onnx", "python": ".py", "c": ".c", "xlsx": ".xlsx"}
_TITLES = {"onnx": "ONNX", "python": "Python", "c": "C", "xlsx": "a workbook"}


def format_of(path: str | os.PathLike[str]) -> str | None:
    """The format that a file's ending stands for."""
    return {ending: form for form, ending in ENDINGS.items()}.get(Path(path).suffix.lower())


@dataclass(frozen=True)
class Destination:
    """A file that can be written, in a format that is known."""

    path: Path
    form: str
    dtype: str
    overwrite: bool

    @classmethod
    def checked(
        cls, path: str | os.PathLike[str], form: str | None, dtype: str | None, overwrite: bool,
        inputs: Iterable[Any] = (),
    ) -> "Destination":  # fmt: skip
        """None of `inputs` may be replaced."""
        form = form or format_of(path)
        if form is None:
            raise InputError(
                f"cannot tell a format from the name {os.fspath(path)!r}; "
                f"end it in {', '.join(ENDINGS.values())}, or add --format"
            )
        if form not in ENDINGS:
            raise unknown("--format", form, ENDINGS)
        if dtype and form != "onnx":
            raise InputError(f"--dtype is for ONNX; leave it out for {_TITLES[form]}")
        if form == "xlsx" and not find_spec("openpyxl"):
            raise FastnnError("a workbook needs an extra: pip install 'fastnn[tables]'")
        onnx.check_dtype(dtype := dtype or onnx.DTYPES[0])
        return cls(checked_output(path, overwrite, inputs, _TITLES[form]), form, dtype, overwrite)

    def write(self, model: Portable) -> None:
        content = self._content(model)
        with whole_file(self.path, self.overwrite) as draft:
            draft.write_bytes(content)

    def _content(self, model: Portable) -> bytes:
        if self.form == "onnx":
            return onnx.from_columns(model, self.dtype)
        if self.form == "xlsx":
            from fastnn.exports.spreadsheet import workbook

            return workbook(model)
        return (c if self.form == "c" else python).source(model, self.path.stem)
