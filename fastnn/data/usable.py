"""Which rows have a usable cell in every column, and what to say of one that has not."""

from collections.abc import Collection

import numpy as np

from fastnn.data.cells import Cells, RowMask
from fastnn.data.roles import Roles
from fastnn.data.table import quoted
from fastnn.errors import InputError


def usable_rows(
    cells: dict[str, Cells],
    amounts: set[str],
    may_have_gaps: Collection[str],
    wanted: RowMask,
    roles: Roles,
    drop_missing: bool,
) -> RowMask:
    """The rows that have a usable cell in every column. `amounts` name the columns of numbers."""
    unusable = np.zeros(len(wanted), bool)
    first: tuple[int, str] | None = None  # the earliest unusable cell's row and column
    for name, column in cells.items():
        faults = column.unusable_amounts() if name in amounts else gaps_in(column, roles)
        if name in may_have_gaps:
            faults &= ~gaps_in(column, roles)
        faults &= wanted
        if not faults.any():
            continue
        if faults.all():
            fixes = ["fill it in"]
            if column.texts:
                fixes = ["write plain numbers"]
            if column.texts and name in roles.inputs:
                fixes.append(f"use --categorical {quoted(name)}")
            if name in roles.inputs:
                fixes.append(f"use --drop {quoted(name)}")
            raise InputError(
                f"{column.fault(0)}, and no row has a usable one; {', or '.join(fixes)}"
            )
        if first is None or faults.argmax() < first[0]:
            first = int(faults.argmax()), name
        unusable |= faults
    if first is not None and not drop_missing:
        row, name = first
        if row == 0 and len(amounts) > 1 and all(cells[n].codes[0] >= 0 for n in amounts):
            raise InputError(
                f"{cells[name].tables[0].where(0)} has no numbers, like a row of units or a "
                "second header; delete it, drop it with --drop-missing, or give the header's line "
                "with --header"
            )
        count = np.count_nonzero(unusable)
        fix = f"drop {'that row' if count == 1 else f'the {count:,} such rows'} with --drop-missing"
        if cells[name].codes[row] >= 0:
            fix += f" (if it is a category, use --categorical {quoted(name)})"
        raise InputError(f"{cells[name].fault(row)}; correct it, or {fix}")
    return wanted & ~unusable


def gaps_in(cells: Cells, roles: Roles) -> RowMask:
    """In a column that the user calls categorical, a marker such as NA is a category."""
    return cells.gaps(cells.texts if cells.name in roles.categorical else ())
