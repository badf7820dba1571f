"""Opening a text file, with failures in the user's terms."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from fastnn.data.options import DataOptions
from fastnn.errors import InputError


@contextmanager
def open_text(path: Path, options: DataOptions) -> Iterator[TextIO]:
    encoding = options.encoding or "utf-8"
    is_utf8 = encoding.lower().replace("-", "").replace("_", "") == "utf8"
    try:
        with path.open(encoding="utf-8-sig" if is_utf8 else encoding) as file:
            yield file
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {options.encoding or 'UTF-8'} text; save it as CSV in UTF-8, or "
            "name its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
