"""The one form that every reader gives: named columns, and where each row came from."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from fastnn.data.dataset import ValueType
from fastnn.data.notation import Notation
from fastnn.errors import FastnnError, InputError, unknown

_MOST_NAMES_SHOWN = 20
_LONGEST_NAME_SHOWN = 200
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
    part: NDArray[np.int8] | None = None  # each row's `Part`, where the format has a split
    lines: NDArray[np.intp] | None = None  # each row's line, in a text file
    notation: Notation = field(default_factory=Notation)
    value_types: dict[str, ValueType] = field(default_factory=dict)  # where the source has types
    read_as_text: Callable[[list[str]], list[np.ndarray]] | None = None  # from the file, again

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def data_names(self) -> list[str]:
        return [name for name in self.columns if name not in self.ignored]

    @property
    def input_names(self) -> list[str]:
        targets = set(self.targets)
        return [name for name in self.data_names if name not in targets]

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
        has_names = self.named or self.targets
        if span := re.fullmatch(r"(\d{1,9})(?:\.\.(\d{1,9}))?", reference.strip()):
            first, last = int(span[1]), int(span[2] or span[1])
            if 1 <= first <= last <= len(self.columns):
                return list(self.columns)[first - 1 : last]
        elif has_names:
            raise self._unknown_column(reference)
        lack = "no column" if has_names else "no header, and so no column"
        raise InputError(
            f"{self.name} has {lack} {reference!r}; give a number from 1 to {len(self.columns)}"
        )

    def _unknown_column(self, name: str) -> InputError:
        names = list(self.columns)
        if len(names) > _MOST_NAMES_SHOWN:
            names = [*get_close_matches(name, names, _MOST_NAMES_SHOWN, cutoff=0), "..."]
        return InputError(f"{self.name}: {unknown('column', name, names)}")

    def renamed(self, names: dict[str, str]) -> "Table":
        """Only the columns in `names`, each under the name that maps to it."""
        types, read = self.value_types, self.read_as_text
        return replace(
            self,
            columns={new: self.columns[old] for new, old in names.items()},
            value_types={new: types[old] for new, old in names.items() if old in types},
            read_as_text=read and (lambda wanted: read([names[name] for name in wanted])),
        )

    def with_spellings(self, names: Iterable[str]) -> "Table":
        """With these columns as the file spells them, since 1.1 and 1.10 are one number."""
        numeric = [name for name in names if self.columns[name].dtype != object]
        if not (numeric and self.read_as_text):
            return self
        texts = dict(zip(numeric, self.read_as_text(numeric), strict=True))
        return replace(self, columns=self.columns | texts)


def tidy(text: str) -> str:
    """Text without the differences that nobody can see: spacing and Unicode composition."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def quoted(name: str) -> str:
    """A column's name for a message. In a damaged file it can be of any length."""
    return repr(name if len(name) <= _LONGEST_NAME_SHOWN else name[:_LONGEST_NAME_SHOWN] + "...")


def listing(names: Sequence[str]) -> str:
    shown = [name[:40] for name in names[:_MOST_NAMES_SHOWN]]
    return ", ".join(shown) + (", ..." if names[_MOST_NAMES_SHOWN:] else "")


def lacking_extra(name: str) -> FastnnError:
    return FastnnError(
        f"{name} needs the tables extra: pip install 'fastnn[tables]', or save it as CSV"
    )


def require_distinct(source: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"{source} has {count} columns named {quoted(name)}; give each its own name"
            )
