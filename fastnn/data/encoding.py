"""From tables to patterns: usable rows, and one unit for each amount or category."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.cells import (
    Cells,
    RowMask,
    describe_fault,
    read_cells,
    read_labels,
    type_by_values,
    unusable_amounts,
    unusable_labels,
)
from fastnn.data.dataset import Column, Part, Task, ValueType, unit_spans
from fastnn.data.limits import check_size
from fastnn.data.notation import is_quantity
from fastnn.data.options import DataOptions
from fastnn.data.patterns import Patterns
from fastnn.data.roles import Roles
from fastnn.data.running_numbers import refuse_running_number
from fastnn.data.table import Table, listing
from fastnn.errors import InputError

MOST_CATEGORIES = 100
MOST_CLASS_CODES = 20
ROWS_PER_CLASS_CODE = 5

# A column, and each row's amount or the index of its category.
Encoded = tuple[Column, np.ndarray]


def encode_tables(
    tables: Sequence[Table], part: np.ndarray | None, roles: Roles, options: DataOptions
) -> Patterns:
    """Encode `tables`, which hold the same columns, as one run of rows."""
    name = tables[0].name
    check_size(name, sum(table.rows for table in tables), len(roles.used))
    modelled = {*roles.inputs, *roles.targets}
    # A group's name is no amount either, unless it is an input too.
    labelled = [c for c in roles.used if c in roles.categorical or c not in modelled]
    tables = [table.spelt(labelled) for table in tables]
    cells = {
        column: (read_labels if column in labelled else read_cells)(column, tables)
        for column in roles.used
    }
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
    inputs = [
        _categories(tables[0], cells[column], roles)
        if column in worded
        else (Column(column), cells[column].numbers)
        for column in roles.inputs
    ]
    task, targets = _targets(tables[0], [cells[t] for t in roles.targets], worded, roles, options)
    for target, _ in targets:
        # Classes that were read as numbers may be codes, such as 1.1 and 1.10, or 02.
        is_text = tables[0].value_types.get(target.name) == "text"
        is_code = target.value_type == "number" or is_text
        if target.categories and is_code and target.name not in worded:
            spelt = read_labels(target.name, [table.spelt([target.name]) for table in tables])
            targets = [_categories(tables[0], spelt.only(usable), roles)]
    own_rows = np.count_nonzero(usable[: tables[0].rows])  # a further file may count from 1 again
    for column, values in () if options.inputs else inputs:
        if not column.categories:
            answers = [answer[:own_rows] for _, answer in targets]
            about = len(inputs) == 1, task == "classification"
            refuse_running_number(name, column.name, values[:own_rows], answers, *about)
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
    for (column, values), span in zip(encoded, unit_spans([c for c, _ in encoded]), strict=True):
        if column.categories:
            units[np.arange(rows), span.start + np.maximum(values, 0)] = values >= 0
        else:
            units[:, span.start] = values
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
) -> RowMask:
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


def gist(label: str) -> str:
    """A category without its case, or any punctuation at its ends."""
    return unicodedata.normalize("NFKC", label).casefold().strip(".,;:'\" ")


def _value_type(table: Table, cells: Cells, labels: list[str]) -> ValueType:
    by_values = type_by_values(labels, "text" if cells.texts else "number")
    return table.value_types.get(cells.name, by_values)


def _categories(table: Table, cells: Cells, roles: Roles) -> Encoded:
    source, (labels, index) = table.name, cells.labels()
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
            if (twin := spelling.setdefault(gist(label), label)) != label:
                raise InputError(
                    f"{source}: column {cells.name!r} holds both {twin!r} and {label!r}; "
                    f"spell them alike, or keep them apart with --categorical {cells.name!r}"
                )
    return Column(cells.name, tuple(labels), _value_type(table, cells, labels)), index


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
        value_type = _value_type(table, cells[0], ["0", "1"])
        return "classification", [(Column(cells[0].name, (), value_type), cells[0].numbers)]
    column, index = _categories(table, cells[0], roles)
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
