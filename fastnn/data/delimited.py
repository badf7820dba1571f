"""CSV, TSV and other delimited text. `dialect` finds the table in the file; pandas reads it."""

import re
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, TextIO

import numpy as np
from numpy.typing import NDArray

from fastnn.data.arrays import column_values
from fastnn.data.dialect import SPACES, Dialect, find_dialect, unclosed_quote
from fastnn.data.limits import MAX_COLUMNS, check_size
from fastnn.data.notation import Notation, find_notation
from fastnn.data.options import DataOptions
from fastnn.data.table import Table, require_distinct, tidy
from fastnn.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

_SAMPLE_CHARACTERS = 1 << 16
_FEWEST_SAMPLE_LINES = 6
_LONGEST_LINE = 200 * MAX_COLUMNS
_BLANK_OR_COMMENT = re.compile(r"\s*(# |$)")
_SUMMARY_ROW = re.compile(r"((grand )?totals?|sum|mean|average|avg|median|std ?dev):?", re.I)


def read_delimited(
    name: str,
    open_file: Callable[[], AbstractContextManager[TextIO]],
    options: DataOptions,
    wanted: Collection[str],
    delimiter: str | None = None,
) -> Table:
    with open_file() as file:
        sample = _first_lines(name, file)
        file.seek(0)
        line_count = _count_lines(name, file)
    dialect = find_dialect(name, sample, options.header, wanted, delimiter)
    check_size(name, line_count - dialect.lines_above, dialect.most_cells)
    notation = find_notation(name, dialect.cells, dialect.delimiter, options.decimal)

    def read(as_text: Collection[int] = ()) -> Table:
        with open_file() as file:
            frame = _read_frame(name, file, dialect, notation, as_text)
        lines, is_row = _line_numbers(frame, dialect.lines_above + 1), _is_row(frame)
        return _table(name, frame[is_row], lines[is_row], dialect, notation)

    def read_as_text(names: list[str]) -> list[np.ndarray]:
        again = read([labels.index(label) for label in names])
        return [again.columns[label] for label in names]

    table = read()
    labels = list(table.columns)
    return replace(table, read_as_text=read_as_text)


def _first_lines(name: str, file: TextIO) -> list[str]:
    lines: list[str] = []
    size = filled = 0
    while size < _SAMPLE_CHARACTERS or (filled < _FEWEST_SAMPLE_LINES and len(lines) < 1000):
        if not (line := file.readline(_LONGEST_LINE)):
            break
        if len(line) == _LONGEST_LINE:
            raise InputError(
                f"{name}, line {len(lines) + 1} is longer than a row of {MAX_COLUMNS:,} columns, "
                "the limit; put each pattern on its own line"
            )
        lines.append(line)
        size += len(line)
        filled += not line.isspace()
    return lines


def _count_lines(name: str, file: TextIO) -> int:
    """So that a table that is too long is refused before it is parsed."""
    count = 0
    while chunk := file.read(1 << 20):
        if "\0" in chunk:  # pandas would end the cell there, and read 1\x005 as 1
            line = count + chunk.count("\n", 0, chunk.index("\0")) + 1
            raise InputError(
                f"{name}, line {line} holds a NUL byte, so the file is damaged or not plain text; "
                "save it as CSV in UTF-8, or name its encoding, as in --encoding utf-16-le"
            )
        count += chunk.count("\n")
    return count


def _read_frame(
    name: str, file: TextIO, dialect: Dialect, notation: Notation, as_text: Collection[int]
) -> "DataFrame":
    """Every line from the first row on. The columns at the places `as_text` keep their spelling."""
    import pandas as pd

    skipped, width = dialect.lines_above, dialect.most_cells
    for _ in range(skipped):  # pandas's `skiprows` would take a stray quote in a title seriously
        file.readline()
    try:
        return pd.read_csv(
            file,
            sep=r"\s+" if dialect.delimiter == SPACES else dialect.delimiter,
            header=None,
            names=range(width + 1),  # one spare, for rows that end in a delimiter
            decimal=notation.mark or ".",
            dtype=dict.fromkeys(as_text, str),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw", str(error)):
            raise _too_long(name, skipped + int(found[1]), width) from None
        if found := re.search(r"EOF inside string starting at row (\d+)", str(error)):
            raise unclosed_quote(name, skipped + int(found[1]) + 1) from None
        raise InputError(f"{name} is not a readable table: {tidy(str(error))}") from None


def _too_long(name: str, line: int, width: int) -> InputError:
    return InputError(
        f"{name}, line {line} has more cells than the table's {width} columns; name every column, "
        "and put quotes round any cell that holds the delimiter"
    )


def _line_numbers(frame: "DataFrame", first: int) -> NDArray[np.intp]:
    """The line on which each record starts. A quoted cell can hold line breaks."""
    spans = np.ones(len(frame), np.intp)
    for _, column in frame.items():
        if column.dtype.kind == "O":
            spans += [cell.count("\n") if isinstance(cell, str) else 0 for cell in column.tolist()]
    return first + np.cumsum(spans) - spans


def _is_row(frame: "DataFrame") -> NDArray[np.bool_]:
    """False for blank records, and for comments."""
    is_row = frame.iloc[:, 1:].notna().any(axis=1).to_numpy(copy=True)
    alone = frame[0].notna().to_numpy() & ~is_row
    is_row[alone] = [not _BLANK_OR_COMMENT.match(str(cell)) for cell in frame[0][alone].tolist()]
    return is_row


def _table(
    name: str, frame: "DataFrame", lines: NDArray[np.intp], dialect: Dialect, notation: Notation
) -> Table:
    filled, width = frame.notna().to_numpy(), dialect.n_columns
    if (is_too_long := filled[:, width:].any(axis=1)).any():
        raise _too_long(name, lines[is_too_long.argmax()], width)
    header = list(dialect.header or [""] * width)
    # Columns with neither a name nor a value are margins: dropped at the right, else ignored.
    margins = {n for n, label in enumerate(header) if not label and not filled[:, n].any()}
    while len(header) > 1 and len(header) - 1 in margins:
        header.pop()
    labels = [label or f"column{place + 1}" for place, label in enumerate(header)]
    require_distinct(name, labels)
    ignored = {labels[place] for place in margins if place < len(labels)}
    if dialect.header and not header[0] and frame[0].is_unique:
        ignored.add(labels[0])  # the row labels that pandas and R write
    if frame.empty:
        raise InputError(f"{name} has no rows")
    _refuse_summary_row(name, frame, lines)
    return Table(
        name,
        {label: column_values(name, label, frame[place]) for place, label in enumerate(labels)},
        named=dialect.header is not None,
        ignored=frozenset(ignored),
        lines=lines,
        notation=notation,
    )


def _refuse_summary_row(name: str, frame: "DataFrame", lines: NDArray[np.intp]) -> None:
    label = frame[0].iloc[-1]
    if _SUMMARY_ROW.fullmatch(tidy(str(label))) and (frame[0] == label).sum() == 1 < len(frame):
        raise InputError(
            f"{name}, line {lines[-1]} ({label!r}) sums up the other rows; delete it, "
            "or rename it if it is a pattern"
        )
