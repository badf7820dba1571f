"""One column's cells, sorted into numbers, texts and blanks."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats
from fastnn.data.dataset import ValueType
from fastnn.data.notation import Notation, is_missing, is_plain, is_quantity, number_fault
from fastnn.data.table import Table, quoted, tidy
from fastnn.errors import InputError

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
    tables: Sequence[Table] = ()
    """Where the rows come from, end to end. Once some are left out, that is no longer known."""
    are_dates: bool = False

    def having(self, test: Callable[[str], bool]) -> RowMask:
        """The rows whose text passes `test`."""
        if not self.texts:
            return np.zeros(len(self.codes), bool)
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

    def finite_numbers(self) -> Floats:
        """With the same NaN in every other row, so that equal rows have equal bits."""
        is_finite = np.isfinite(self.numbers)
        return self.numbers if is_finite.all() else np.where(is_finite, self.numbers, np.nan)

    def is_mostly_amounts(self) -> bool:
        amounts = ~np.isnan(self.numbers) | self.having(is_quantity)
        words = (self.codes >= 0) & ~amounts & ~self.having(is_missing)
        return bool(amounts.sum() >= words.sum())

    def unusable_amounts(self) -> RowMask:
        """The rows without a finite number. One that is only spelt oddly is an error instead."""
        is_odd = self.having(lambda text: not self.are_dates and bool(number_fault(text)))
        if is_odd.any():
            row = int(is_odd.argmax())
            text = self.shown(row)
            raise InputError(f"{self.where(row)}: {text!r} {number_fault(text)}")
        return ~np.isfinite(self.numbers)

    def gaps(self, categories: Collection[str] = ()) -> RowMask:
        """The rows that are blank or infinite, or hold a marker such as NA that is no category."""
        blank = (self.codes < 0) & ~np.isfinite(self.numbers)
        markers = set(filter(is_missing, self.texts))
        if markers:  # there may be very many categories, and only one row
            markers.difference_update(categories)
        return blank | self.having(markers.__contains__)

    def where(self, row: int) -> str:
        for table in self.tables:
            if row < table.rows:
                break
            row -= table.rows
        return f"{table.where(row)}, column {quoted(self.name)}"

    def fault(self, row: int) -> str:
        """Where an unusable cell is, and what is wrong with it."""
        shown = self.shown(row)
        if not shown:
            fault = "the value is missing"
        elif is_missing(shown):
            fault = f"the value is missing ({shown!r})"
        elif self.codes[row] < 0:
            fault = f"{shown} is not finite"
        else:
            fault = f"{shown[:40]!r} is not a {'date' if self.are_dates else 'number'}"
        return f"{self.where(row)}: {fault}"


def _label(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def label_key(label: str) -> str:
    """Equal for one category. Tools differ on the case of `true`, and on writing 2 as 2.0."""
    whole = _WHOLE.fullmatch(label)
    return whole[1] if whole else _TRUTHS.get(label.casefold(), label)


def label_gist(label: str) -> str:
    """A category without its case, or any punctuation at its ends."""
    return unicodedata.normalize("NFKC", label).casefold().strip(".,;:'\" ")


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


def read_cells(name: str, tables: Sequence[Table]) -> Cells:
    """The column `name` of each table, end to end. Whatever spells a number is read as one."""
    texts: list[str] = []
    pieces = [_sort_cells(table.columns[name], table.notation, texts) for table in tables]
    numbers, codes = (np.concatenate(piece) for piece in zip(*pieces, strict=True))
    return Cells(name, numbers, codes, texts, tables)


def _sort_cells(
    values: np.ndarray, notation: Notation, texts: list[str]
) -> tuple[Floats, NDArray[np.int32]]:
    """Numbers and codes for `values`. Their texts are appended to `texts`."""
    if values.dtype != object:
        return values.astype(np.float64, copy=False), np.full(len(values), -1, np.int32)
    found, index = _factorize(values)
    found = [tidy(text) for text in found]
    numbers = notation.read(found)
    for place, number in enumerate(numbers):
        if number is not None:
            found[place] = ""
    numbers.append(None)  # for a blank
    return np.array(numbers, np.float64)[index], _add_texts(texts, found)[index]


def read_labels(name: str, tables: Sequence[Table]) -> Cells:
    """The same for a column of categories: every value is text, as it was spelt."""
    texts: list[str] = []
    pieces = []
    for table in tables:
        distinct, index = _factorize(table.columns[name])
        pieces.append(_add_texts(texts, [_spelling(value, table) for value in distinct])[index])
    codes = np.concatenate(pieces)
    return Cells(name, np.full(len(codes), np.nan), codes, texts, tables)


def _factorize(values: np.ndarray) -> tuple[list[Any], NDArray[np.intp]]:
    """The distinct values, and each row's index among them, which is -1 for a blank."""
    import pandas as pd

    if values.dtype == object:  # as text, or True and 1 would count as one value
        values = pd.Series(values, dtype=object).map(str, na_action="ignore")
    index, distinct = pd.factorize(values)
    return distinct.tolist(), index


def _add_texts(texts: list[str], found: list[str]) -> NDArray[np.int32]:
    """Add those that are not empty to `texts`. Returns each one's code, and last a blank's."""
    codes = np.full(len(found) + 1, -1, np.int32)
    for place, text in enumerate(found):
        if text:
            codes[place] = len(texts)
            texts.append(text)
    return codes


def _spelling(value: str | float, table: Table) -> str:
    if isinstance(value, float):
        return _label(value) if math.isfinite(value) else ""
    text = tidy(str(value))
    if table.lines is None:
        return text
    pointed = text.replace(",", ".") if table.notation.mark == "," else text
    return label_key(pointed if is_plain(pointed) else text)
