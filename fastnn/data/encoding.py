"""From tables to patterns: usable rows, and one unit for each amount or category."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from fastnn.data.cells import (
    Cells,
    Rows,
    describe_fault,
    read_cells,
    unusable_amounts,
    unusable_labels,
)
from fastnn.data.dataset import Column, Floats, Part, Task
from fastnn.data.limits import check_size
from fastnn.data.notation import is_quantity
from fastnn.data.options import DataOptions
from fastnn.data.patterns import Patterns
from fastnn.data.roles import Roles
from fastnn.data.table import Table, listing
from fastnn.errors import InputError

MOST_CATEGORIES = 100
MOST_CLASS_CODES = 20
ROWS_PER_CLASS_CODE = 5
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|index|idx|row|row[ _]?(no\.?|num|number)|no\.?|nr\.?|#|unnamed: 0)"
    r"|.*[a-z]I[Dd]"
)

# A column, and each row's amount or the index of its category.
Encoded = tuple[Column, np.ndarray]


def encode_tables(
    tables: Sequence[Table], part: np.ndarray | None, roles: Roles, options: DataOptions
) -> Patterns:
    """Encode `tables`, which hold the same columns, as one run of rows."""
    name = tables[0].name
    check_size(name, sum(table.rows for table in tables), len(roles.used))
    cells = {column: read_cells(column, tables) for column in roles.used}
    worded = {
        column
        for column in roles.inputs + roles.targets
        if column in roles.categorical or _holds_words(cells[column], tables)
    }
    usable = _usable_rows(cells, worded, tables, roles, options)
    dropped = int(np.count_nonzero(~usable))
    if dropped:
        cells = {column: values.only(usable) for column, values in cells.items()}
        part = None if part is None else part[usable]
        if not usable.any() or (part is not None and not np.any(part == Part.TRAIN)):
            raise InputError(
                f"{name}: every training row has an unusable cell; leave out the emptiest "
                "columns with --drop"
            )
    inputs = []
    for column in roles.inputs:
        if column in worded:
            inputs.append(_categories(name, cells[column], roles))
        else:
            if not options.inputs:
                _refuse_numbered_id(name, cells[column])
            inputs.append((Column(column), cells[column].numbers))
    task, targets = _targets(tables[0], [cells[t] for t in roles.targets], worded, roles, options)
    units = sum(len(column.categories) or 1 for column, _ in inputs + targets)
    check_size(f"{name}, with a column for each category,", len(usable) - dropped, units)
    return Patterns(
        name,
        to_units(inputs),
        to_units(targets),
        task,
        tuple(column for column, _ in inputs),
        tuple(column for column, _ in targets),
        part,
        None if roles.group is None else cells[roles.group].labels()[1],
        dropped,
    )


def to_units(encoded: Sequence[Encoded]) -> Floats:
    rows = len(encoded[0][1])
    units = np.zeros((rows, sum(len(column.categories) or 1 for column, _ in encoded)))
    start = 0
    for column, values in encoded:
        if column.categories:
            units[np.arange(rows), start + values] = 1
        else:
            units[:, start] = values
        start += len(column.categories) or 1
    return units


def _holds_words(cells: Cells, tables: Sequence[Table]) -> bool:
    if not cells.texts or cells.is_mostly_amounts():
        return False
    for row in np.flatnonzero(~np.isnan(cells.numbers))[:1]:
        word = np.flatnonzero(cells.having(lambda text: not is_quantity(text)))[0]
        raise InputError(
            f"{describe_fault(cells, word, tables)}, though the column also holds "
            f"{cells.shown(row)}; correct it, or use --categorical {cells.name!r} or "
            f"--drop {cells.name!r}"
        )
    return True


def _usable_rows(
    cells: dict[str, Cells],
    worded: set[str],
    tables: Sequence[Table],
    roles: Roles,
    options: DataOptions,
) -> Rows:
    amounts = {*roles.inputs, *roles.targets} - worded
    unusable = np.zeros(sum(table.rows for table in tables), bool)
    first: tuple[int, str] | None = None
    for name, column in cells.items():
        if name in amounts:
            faults = unusable_amounts(column, tables)
        else:
            faults = unusable_labels(column, column.texts if name in roles.categorical else ())
        if faults.all():
            fixes = ["fill it in"]
            if column.texts:
                fixes = ["write plain numbers", f"use --categorical {name!r}"]
            if name in roles.inputs:
                fixes.append(f"use --drop {name!r}")
            raise InputError(
                f"{describe_fault(column, 0, tables)}, and no row has a usable one; "
                f"{', or '.join(fixes)}"
            )
        if faults.any() and (first is None or faults.argmax() < first[0]):
            first = int(faults.argmax()), name
        unusable |= faults
    if first is not None and not options.drop_missing:
        row, name = first
        if row == 0 and len(amounts) > 1 and all(cells[n].codes[0] >= 0 for n in amounts):
            raise InputError(
                f"{tables[0].where(0)} has no numbers, like a row of units or a second header; "
                "delete it, drop it with --drop-missing, or give the header's line with --header"
            )
        count = np.count_nonzero(unusable)
        fix = f"drop {'that row' if count == 1 else f'the {count:,} such rows'} with --drop-missing"
        if cells[name].codes[row] >= 0:
            fix += f" (if it is a category, use --categorical {name!r})"
        raise InputError(f"{describe_fault(cells[name], row, tables)}; correct it, or {fix}")
    return ~unusable


def _categories(source: str, cells: Cells, roles: Roles) -> Encoded:
    labels, index = cells.labels()
    if cells.name not in roles.categorical:
        count, rows = len(labels), len(index)
        if count > MOST_CATEGORIES or count == rows > 2 or count > max(10, rows / 2):
            fix = "--task regression" if not cells.texts else "another --target"
            raise InputError(
                f"{source}: column {cells.name!r} has {count:,} different values in {rows:,} rows "
                f"(such as {labels[0][:40]!r}), like an ID rather than categories; use "
                f"{fix if cells.name in roles.targets else f'--drop {cells.name!r}'}, "
                f"or --categorical {cells.name!r} to give each value a unit"
            )
        spelling: dict[str, str] = {}
        for label in labels:
            gist = unicodedata.normalize("NFKC", label).casefold().strip(".,;:'\" ")
            if spelling.setdefault(gist, label) != label:
                raise InputError(
                    f"{source}: column {cells.name!r} holds both {spelling[gist]!r} and {label!r}; "
                    f"spell them alike, or keep them apart with --categorical {cells.name!r}"
                )
    return Column(cells.name, tuple(labels)), index


def _refuse_numbered_id(source: str, cells: Cells) -> None:
    """Row numbers give away the target of any table that was sorted by it."""
    numbers = cells.numbers
    if _ID_NAME.fullmatch(cells.name) and _is_whole(numbers) and _count(numbers) == len(numbers):
        raise InputError(
            f"{source}: column {cells.name!r} numbers the rows, like an ID; leave it out with "
            f"--drop {cells.name!r}, or name it in --inputs"
        )


def _is_whole(numbers: Floats) -> bool:
    return bool(np.all(numbers == np.floor(numbers)))


def _count(numbers: Floats) -> int:
    return len(np.unique(numbers))


def _targets(
    table: Table, cells: list[Cells], worded: set[str], roles: Roles, options: DataOptions
) -> tuple[Task, list[Encoded]]:
    classes = [column for column in cells if column.name in worded]
    if classes and options.task == "regression":
        raise InputError(
            f"{table.name}: target {classes[0].name!r} holds classes, such as "
            f"{classes[0].shown(0)[:40]!r}; use --task classification, or a target of numbers"
        )
    amounts: list[Encoded] = [(Column(column.name), column.numbers) for column in cells]
    if not classes and not _numbers_are_classes(table, cells, options):
        return "regression", amounts
    if len(cells) > 1:
        if classes or not _is_one_hot(cells):
            raise InputError(
                f"{table.name}: classification takes one class column, or 0/1 columns with a "
                f"single 1 in each row, and {listing(roles.targets)} are neither; "
                "give one --target at a time"
            )
        return "classification", [
            (Column("class", tuple(roles.targets)), to_units(amounts).argmax(axis=1))
        ]
    if table.targets_are_units and not classes and _is_binary(cells[0].numbers):
        return "classification", amounts
    column, index = _categories(table.name, cells[0], roles)
    if len(column.categories) < 2:
        raise InputError(
            f"{table.name}: target {column.name!r} has the one class {column.categories[0]!r}; "
            "classification needs rows of at least two"
        )
    return "classification", [(column, index)]


def _numbers_are_classes(table: Table, cells: list[Cells], options: DataOptions) -> bool:
    if options.task is not None:
        return options.task == "classification"
    numbers = cells[0].numbers
    if len(cells) > 1:
        return len(numbers) >= ROWS_PER_CLASS_CODE * len(cells) and _is_one_hot(cells)
    count = _count(numbers) if _is_whole(numbers) else 0
    if not 2 <= count <= min(MOST_CLASS_CODES, len(numbers) // ROWS_PER_CLASS_CODE):
        return False
    if count == 2:
        return _is_binary(numbers) or not table.targets_are_units
    raise InputError(
        f"{table.name}: target {cells[0].name!r} holds only the whole numbers "
        f"{listing(cells[0].labels()[0])}, which could be classes or amounts; "
        "say which with --task classification or --task regression"
    )


def _is_binary(numbers: Floats) -> bool:
    return bool(np.all((numbers == 0) | (numbers == 1)))


def _is_one_hot(cells: list[Cells]) -> bool:
    columns = [column.numbers for column in cells]
    return all(map(_is_binary, columns)) and bool(np.all(sum(columns) == 1))
