"""One column's cells, sorted into numbers, texts and blanks."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats
from fastnn.data.dataset import ValueType
from fastnn.data.notation import Notation, is_missing, is_plain, is_quantity, misspelling
from fastnn.data.table import Table, tidy
from fastnn.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

RowMask = NDArray[np.bool_]
_TRUTHS = {"true": "True", "false": "False"}
_WHOLE = re.compile(r"(-?\d+)\.0")


@dataclass(frozen=True, eq=False)
class Cells:
    """A row holds a number, or the text `texts[code]`, or neither (NaN and code -1)."""

    name: str
    numbers: Floats
    codes: NDArray[np.int32]
    texts: list[str]

    def having(self, test: Callable[[str], bool]) -> RowMask:
        """The rows whose text passes `test`."""
        return np.array([*map(test, self.texts), False])[self.codes]

    def only(self, rows: RowMask) -> "Cells":
        return Cells(self.name, self.numbers[rows], self.codes[rows], self.texts)

    def shown(self, row: int) -> str:
        if self.codes[row] >= 0:
            return self.texts[self.codes[row]]
        return "" if np.isnan(self.numbers[row]) else _label(self.numbers[row])

    def labels(self) -> tuple[list[str], NDArray[np.intp]]:
        """The distinct values, numbers first and in order, and each row's index among them."""
        is_text = self.codes >= 0
        index = np.empty(len(is_text), np.intp)
        numbers, index[~is_text] = np.unique(self.numbers[~is_text], return_inverse=True)
        used, inverse = np.unique(self.codes[is_text], return_inverse=True)
        keys = [label_key(self.texts[code]) for code in used]
        spelling = {key: self.texts[code] for key, code in zip(keys[::-1], used[::-1], strict=True)}
        ordered = sorted(spelling, key=lambda key: (not is_plain(key), label_value(key) or 0, key))
        position = {key: place for place, key in enumerate(ordered, len(numbers))}
        index[is_text] = np.array([position[key] for key in keys], np.intp)[inverse]
        return [*map(_label, numbers), *map(spelling.__getitem__, ordered)], index

    def is_mostly_amounts(self) -> bool:
        amounts = ~np.isnan(self.numbers) | self.having(is_quantity)
        words = (self.codes >= 0) & ~amounts & ~self.having(is_missing)
        return bool(amounts.sum() >= words.sum())


def _label(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def label_key(label: str) -> str:
    """Equal for one category. Tools differ on the case of `true`, and on writing 2 as 2.0."""
    whole = _WHOLE.fullmatch(label)
    return whole[1] if whole else _TRUTHS.get(label.casefold(), label)


def label_value(label: str) -> Decimal | None:
    """The number that a category spells, to every digit."""
    return Decimal(label) if is_plain(label) else None


def type_by_values(labels: Sequence[str], of_other_numbers: ValueType) -> ValueType:
    """A text file has no types, so there the values decide, as they would in pandas."""
    if all(label_key(label) in _TRUTHS.values() for label in labels):
        return "boolean"
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,99}", label) for label in labels):
        return "integer"
    return of_other_numbers if all(map(is_plain, labels)) else "text"


def read_labels(name: str, tables: Sequence[Table]) -> Cells:
    """A column of categories, end to end: every value is text, as it was spelt."""
    import pandas as pd

    texts: list[str] = []
    pieces = []
    for table in tables:
        values = table.columns[name]
        is_numeric = values.dtype != object
        index, distinct = pd.factorize(values if is_numeric else _as_text(values))
        found = [_spelling(value, table) for value in distinct.tolist()]
        codes = [len(texts) + place if text else -1 for place, text in enumerate(found)]
        pieces.append(np.array([*codes, -1], np.int32)[index])
        texts += found
    codes_by_row = np.concatenate(pieces)
    return Cells(name, np.full(len(codes_by_row), np.nan), codes_by_row, texts)


def _spelling(value: str | float, table: Table) -> str:
    if isinstance(value, float):
        return _label(value) if math.isfinite(value) else ""
    text = tidy(str(value))
    if table.lines is None:
        return text
    pointed = text.replace(",", ".") if table.notation.mark == "," else text
    return label_key(pointed if is_plain(pointed) else text)


def _as_text(values: np.ndarray) -> "pd.Series":
    """Before they are told apart, because True equals 1."""
    import pandas as pd

    return pd.Series(values, dtype=object).map(str, na_action="ignore")


def read_cells(name: str, tables: Sequence[Table]) -> Cells:
    """The column `name` of each table, end to end."""
    texts: list[str] = []
    pieces = [_sort_cells(table.columns[name], table.notation, texts) for table in tables]
    numbers, codes = (np.concatenate(piece) for piece in zip(*pieces, strict=True))
    return Cells(name, numbers, codes, texts)


def _sort_cells(
    values: np.ndarray, notation: Notation, texts: list[str]
) -> tuple[Floats, NDArray[np.int32]]:
    """Numbers and codes for `values`. Their texts are appended to `texts`."""
    if values.dtype != object:
        return values.astype(np.float64, copy=False), np.full(len(values), -1, np.int32)
    import pandas as pd

    # A blank gets the index -1: the slot added at the end.
    index, distinct = pd.factorize(_as_text(values))
    found = [tidy(text) for text in distinct.tolist()]
    numbers = np.full(len(found) + 1, np.nan)
    codes = np.full(len(found) + 1, -1, np.int32)
    for slot, (text, number) in enumerate(zip(found, notation.read(found), strict=True)):
        if number is not None:
            numbers[slot] = number
        elif text:
            codes[slot] = len(texts)
            texts.append(text)
    return numbers[index], codes[index]


def locate(tables: Sequence[Table], row: int) -> str:
    """Where a row of the tables, laid end to end, came from."""
    for table in tables[:-1]:
        if row < table.rows:
            return table.where(row)
        row -= table.rows
    return tables[-1].where(row)


def unusable_amounts(cells: Cells, tables: Sequence[Table]) -> RowMask:
    """The rows without a finite number. A number that is only spelt oddly is never dropped."""
    for row in np.flatnonzero(cells.having(lambda text: bool(misspelling(text))))[:1]:
        shown = cells.shown(row)
        raise InputError(
            f"{locate(tables, row)}, column {cells.name!r}: {shown!r} {misspelling(shown)}"
        )
    return ~np.isfinite(cells.numbers)


def unusable_labels(cells: Cells, categories: Collection[str]) -> RowMask:
    """The rows that are blank, or that hold a marker such as NA that is not in `categories`."""
    blank = (cells.codes < 0) & ~np.isfinite(cells.numbers)
    markers = set(filter(is_missing, cells.texts)).difference(categories)
    return blank | cells.having(markers.__contains__)


def describe_fault(cells: Cells, row: int, tables: Sequence[Table]) -> str:
    shown = cells.shown(row)
    if not shown:
        fault = "the value is missing"
    elif is_missing(shown):
        fault = f"the value is missing ({shown!r})"
    elif cells.codes[row] < 0:
        fault = f"{shown} is not finite"
    else:
        fault = f"{shown[:40]!r} is not a number"
    return f"{locate(tables, row)}, column {cells.name!r}: {fault}"
