"""Excel workbooks. A sheet is read as the CSV that it would be saved as, titles and all."""

import csv
import io
import warnings
import zipfile
from collections.abc import Collection, Iterable
from contextlib import closing
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from fastnn.data.delimited import read_delimited
from fastnn.data.limits import check_bytes, check_size
from fastnn.data.options import DataOptions
from fastnn.data.table import Table, lacking_extra, tidy
from fastnn.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_TOP_ROWS = 100
_DELIMITER = "\t"


def read_workbook(path: Path, options: DataOptions, wanted: Collection[str]) -> Table:
    """The first visible sheet that has the most `wanted` names. A row's number is its line."""
    try:
        # openpyxl warns of styles and extensions, which hold no values.
        with warnings.catch_warnings(action="ignore"):
            name, text = _as_text(path, wanted, "," if options.decimal == "comma" else ".")
    except ImportError:
        raise lacking_extra(path.name) from None
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InputError(
            f"{path.name} is not a readable workbook ({tidy(str(error))[:200]}); save it again "
            "without a password, as .xlsx or CSV"
        ) from None
    return read_delimited(name, lambda: io.StringIO(text), options, wanted, _DELIMITER)


def _as_text(path: Path, wanted: Collection[str], mark: str) -> tuple[str, str]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        check_bytes(f"{path.name}, unpacked,", sum(item.file_size for item in archive.infolist()))
    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        tops = {s.title: _top(s) for s in book.worksheets if s.sheet_state == "visible"}
        found = {title: {_cell(cell, mark).casefold() for cell in tops[title]} for title in tops}
        filled = [title for title, cells in found.items() if cells - {""}]
        if not filled:
            raise InputError(f"{path.name} is empty")
        sought = {tidy(name).casefold() for name in wanted if not name.isdecimal()}
        title = max(filled, key=lambda title: len(sought & found[title]))
        name = path.name if len(filled) == 1 else f"{path.name} (sheet {title!r})"
        rows = _filled_rows(name, book[title].iter_rows(values_only=True), mark)
    if None in tops[title]:
        with closing(load_workbook(path, read_only=True)) as book:
            _require_results(name, tops[title], _top(book[title]))
    width, text = max(map(len, rows)), io.StringIO()
    writer = csv.writer(text, delimiter=_DELIMITER, lineterminator="\n")
    writer.writerows(row and row + [""] * (width - len(row)) for row in rows)
    return name, text.getvalue()


def _top(sheet: Any) -> list[Any]:
    """The cells of the first rows, end to end."""
    sheet.reset_dimensions()  # the size that a sheet states is often wrong
    return [cell for row in islice(sheet.iter_rows(values_only=True), _TOP_ROWS) for cell in row]


def _filled_rows(name: str, rows: Iterable[Iterable[Any]], mark: str) -> list[list[str]]:
    """Each without its empty end. Too large a sheet is refused as soon as that shows."""
    kept, width = [], 0
    for row in rows:
        cells = [_cell(cell, mark) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        kept.append(cells)
        if cells:
            width = max(width, len(cells))
            check_size(f"{name}, so far,", len(kept) - 1, width)
    return kept


def _cell(value: Any, mark: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", mark)
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else tidy(str(value))


def _require_results(name: str, values: list[Any], formulas: list[Any]) -> None:
    """A program that writes formulas leaves their results out, and they would pass as missing."""
    results = [v for v, f in zip(values, formulas, strict=True) if v != f]
    if results and len(results) == results.count(None):
        raise InputError(
            f"{name} holds formulas without their results; open it in a spreadsheet and save it"
        )
