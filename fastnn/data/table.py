"""The one form that every reader gives: named columns, and where each row came from."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats
from fastnn.data.dataset import ValueType
from fastnn.data.limits import check_size
from fastnn.data.notation import Notation
from fastnn.data.patterns import numbered
from fastnn.errors import InputError, unknown

_MOST_NAMES_SHOWN = 20
_INVISIBLE = str.maketrans("", "", "\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}\N{SOFT HYPHEN}")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of numbers or of objects, in the source's order."""

    name: str
    columns: dict[str, np.ndarray]
    named: bool = True  # False when the names are ours, because the source has none
    targets: tuple[str, ...] = ()  # the outputs, where the format marks them
    targets_are_units: bool = False  # the source fixes the number of output units
    categorical: frozenset[str] = frozenset()
    ignored: frozenset[str] = frozenset()  # margins and row labels: inputs only on request
    part: NDArray[np.int8] | None = None
    lines: NDArray[np.intp] | None = None
    notation: Notation = field(default_factory=Notation)
    value_types: dict[str, ValueType] = field(default_factory=dict)  # where the source has types
    spell: Callable[[list[str]], list[np.ndarray]] | None = None  # reads columns again, as text

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def input_names(self) -> list[str]:
        others = self.ignored.union(self.targets)
        return [name for name in self.columns if name not in others]

    def where(self, row: int) -> str:
        place = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.name}, {place}"

    def find(self, name: str) -> str | None:
        """The column of this name or, failing that, the only one that differs just in case."""
        name = tidy(name)
        if name in self.columns:
            return name
        alike = [column for column in self.columns if column.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else None

    def resolve(self, references: Iterable[str]) -> list[str]:
        """The columns meant by names, numbers from 1, ranges (`2..5`) and comma lists of them."""
        return list(dict.fromkeys(name for each in references for name in self._resolve(each)))

    def _resolve(self, reference: str) -> list[str]:
        if (name := self.find(reference)) is not None:
            return [name]
        if "," in reference:
            return self.resolve(reference.split(","))
        if span := re.fullmatch(r"(\d{1,9})(?:\.\.(\d{1,9}))?", reference.strip()):
            first, last = int(span[1]), int(span[2] or span[1])
            if 1 <= first <= last <= len(self.columns):
                return list(self.columns)[first - 1 : last]
        elif self.named or self.targets:
            raise self.lacks(reference)
        lack = "no column" if self.named or self.targets else "no header, and so no column"
        raise InputError(
            f"{self.name} has {lack} {reference!r}; give a number from 1 to {len(self.columns)}"
        )

    def lacks(self, name: str) -> InputError:
        names = list(self.columns)
        if len(names) > _MOST_NAMES_SHOWN:
            names = [*get_close_matches(name, names, _MOST_NAMES_SHOWN, cutoff=0), "..."]
        return InputError(f"{self.name}: {unknown('column', name, names)}")

    def renamed(self, names: dict[str, str]) -> "Table":
        """Only the columns in `names`, each under the name that maps to it."""
        types, spell = self.value_types, self.spell
        return replace(
            self,
            columns={new: self.columns[old] for new, old in names.items()},
            value_types={new: types[old] for new, old in names.items() if old in types},
            spell=spell and (lambda wanted: spell([names[name] for name in wanted])),
        )

    def spelt(self, names: Iterable[str]) -> "Table":
        """With these columns as the file spells them, since 1.1 and 1.10 are one number."""
        lost = [name for name in names if self.columns[name].dtype != object]
        if not (lost and self.spell):
            return self
        return replace(self, columns=self.columns | dict(zip(lost, self.spell(lost), strict=True)))


def tidy(text: str) -> str:
    """Text without the differences that nobody can see: spacing and Unicode composition."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def listing(names: Sequence[str]) -> str:
    shown = [name[:40] for name in names[:_MOST_NAMES_SHOWN]]
    return ", ".join(shown) + (", ..." if names[_MOST_NAMES_SHOWN:] else "")


def require_distinct(source: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{source} has {count} columns named {name!r}; give each its own name")


def table_of_units(
    name: str,
    values: Floats,
    inputs: int,
    lines: NDArray[np.intp],
    part: NDArray[np.int8] | None = None,
) -> Table:
    """A table whose rows hold a network's inputs and then its outputs."""
    check_size(name, *values.shape)
    targets = numbered("y", values.shape[1] - inputs)
    columns = dict(zip(numbered("x", inputs) + targets, values.T, strict=True))
    return Table(
        name,
        columns,
        named=False,
        targets=tuple(targets),
        targets_are_units=True,
        part=part,
        lines=lines,
    )
