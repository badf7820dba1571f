"""Columns of categories, and the text that only looks like them."""

import numpy as np

from fastnn.data.cells import Cells, label_gist, type_by_values
from fastnn.data.dataset import Column, ValueType
from fastnn.data.notation import is_quantity
from fastnn.data.roles import Roles
from fastnn.data.table import Table, quoted
from fastnn.data.units import Encoded
from fastnn.data.usable import gaps_in
from fastnn.errors import InputError

MOST_CATEGORIES = 100
# A fit takes any number of categories, unless this share of the rows each have their own.
ID_SHARE = 0.9


def holds_words(cells: Cells) -> bool:
    if not cells.texts or cells.is_mostly_amounts():
        return False
    if (is_number := ~np.isnan(cells.numbers)).any():
        word = int(cells.having(lambda text: not is_quantity(text)).argmax())
        raise InputError(
            f"{cells.fault(word)}, though the column also holds "
            f"{cells.shown(int(is_number.argmax()))}; correct it, or use "
            f"--categorical {quoted(cells.name)} or --drop {quoted(cells.name)}"
        )
    return True


def value_type_of(table: Table, cells: Cells, labels: list[str]) -> ValueType:
    by_values = type_by_values(labels, "text" if cells.texts else "number")
    return table.value_types.get(cells.name, by_values)


def as_categories(table: Table, cells: Cells, roles: Roles, as_they_are: bool = False) -> Encoded:
    """Taken `as_they_are`, they may be many, and a gap's index is NaN."""
    source, name = table.name, quoted(cells.name)
    present = ~gaps_in(cells, roles) if as_they_are else np.ones(len(cells.codes), bool)
    labels, index = cells.only(present).labels()
    if cells.name not in roles.categorical:
        count, rows = len(labels), len(index)
        most = max(10, ID_SHARE * rows) if as_they_are else np.clip(rows / 2, 10, MOST_CATEGORIES)
        if count > most or (count == rows > 2 and 2 * rows > len(present)):
            fix = "--task regression" if not cells.texts else "another --target"
            raise InputError(
                f"{source}: column {name} has {count:,} different values in {rows:,} rows "
                f"(such as {labels[0][:40]!r}), like an ID rather than categories; use "
                f"{fix if cells.name in roles.targets else f'--drop {name}'}, "
                f"or --categorical {name} to give each value a unit"
            )
        spelling: dict[str, str] = {}
        for label in labels:
            if (twin := spelling.setdefault(label_gist(label), label)) != label:
                raise InputError(
                    f"{source}: column {name} holds both {twin!r} and {label!r}; "
                    f"spell them alike, or keep them apart with --categorical {name}"
                )
    column = Column(cells.name, tuple(labels), value_type_of(table, cells, labels))
    if present.all():
        return column, index
    places = np.full(len(present), np.nan)
    places[present] = index
    return column, places
