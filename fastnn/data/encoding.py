"""From tables to patterns: usable rows, and one unit for each amount or category."""

from collections.abc import Sequence

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.cells import Cells, RowMask, label_gist, read_cells, read_labels, type_by_values
from fastnn.data.dataset import Column, Part, Patterns, Task, ValueType, unit_spans
from fastnn.data.limits import check_size
from fastnn.data.notation import is_quantity
from fastnn.data.options import DataOptions
from fastnn.data.roles import Roles
from fastnn.data.running_numbers import is_whole, refuse_running_numbers
from fastnn.data.table import Table, listing, quoted
from fastnn.errors import InputError

MOST_CATEGORIES = 100
# Whole numbers in a target may be classes if they are so few, and have so many rows each.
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
    modelled = dict.fromkeys(roles.inputs + roles.targets)
    # These are read as text: what the user calls categorical, and a column that only names groups.
    labelled = [c for c in roles.used if c in roles.categorical or c not in modelled]
    tables = [table.with_spellings(labelled) for table in tables]
    cells = {c: (read_labels if c in labelled else read_cells)(c, tables) for c in roles.used}
    categorical = {c for c in modelled if c in roles.categorical or _holds_words(cells[c])}
    usable = _usable_rows(cells, modelled.keys() - categorical, roles, options.drop_missing)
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
        if column in categorical
        else (Column(column), cells[column].numbers)
        for column in roles.inputs
    ]
    target_cells = [cells[column] for column in roles.targets]
    task, targets = _targets(tables[0], target_cells, categorical, roles, options)
    target = targets[0][0]
    if target.name in set(roles.targets) - categorical and _may_be_codes(tables[0], target):
        spelt = read_labels(target.name, [table.with_spellings([target.name]) for table in tables])
        targets = [_categories(tables[0], spelt.only(usable), roles)]
    if not options.inputs:
        own_rows = np.count_nonzero(usable[: tables[0].rows])  # a further file may count from 1
        amounts = {c.name: values[:own_rows] for c, values in inputs if not c.categories}
        answers = [values[:own_rows] for _, values in targets]
        refuse_running_numbers(name, amounts, answers, len(inputs), task)
    units = sum(column.n_units for column, _ in inputs + targets)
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
    """A row with the index -1 for its category has all that column's units at 0."""
    rows, spans = len(encoded[0][1]), unit_spans([column for column, _ in encoded])
    units = np.zeros((rows, spans[-1].stop))
    for (column, values), span in zip(encoded, spans, strict=True):
        if column.categories:
            units[np.arange(rows), span.start + np.maximum(values, 0)] = values >= 0
        else:
            units[:, span.start] = values
    return units


def _may_be_codes(table: Table, target: Column) -> bool:
    """Classes that were read as numbers may differ only in spelling: 1.1 and 1.10, or 02 and 2."""
    is_text = table.value_types.get(target.name) == "text"
    return bool(target.categories) and (is_text or target.value_type == "number")


def _holds_words(cells: Cells) -> bool:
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


def _usable_rows(
    cells: dict[str, Cells], amounts: set[str], roles: Roles, drop_missing: bool
) -> RowMask:
    """The rows that have a usable cell in every column. `amounts` name the columns of numbers."""
    unusable = np.zeros(len(cells[roles.inputs[0]].codes), bool)
    first: tuple[int, str] | None = None  # the earliest unusable cell's row and column
    for name, column in cells.items():
        if name in amounts:
            faults = column.unusable_amounts()
        else:
            faults = column.unusable_labels(column.texts if name in roles.categorical else ())
        if faults.all():
            fixes = ["fill it in"]
            if column.texts:
                fixes = ["write plain numbers", f"use --categorical {quoted(name)}"]
            if name in roles.inputs:
                fixes.append(f"use --drop {quoted(name)}")
            raise InputError(
                f"{column.fault(0)}, and no row has a usable one; {', or '.join(fixes)}"
            )
        if faults.any() and (first is None or faults.argmax() < first[0]):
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
    return ~unusable


def _value_type(table: Table, cells: Cells, labels: list[str]) -> ValueType:
    by_values = type_by_values(labels, "text" if cells.texts else "number")
    return table.value_types.get(cells.name, by_values)


def _categories(table: Table, cells: Cells, roles: Roles) -> Encoded:
    source, name = table.name, quoted(cells.name)
    labels, index = cells.labels()
    if cells.name not in roles.categorical:
        count, rows = len(labels), len(index)
        if count > MOST_CATEGORIES or count == rows > 2 or count > max(10, rows / 2):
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
    return Column(cells.name, tuple(labels), _value_type(table, cells, labels)), index


def _targets(
    table: Table, cells: list[Cells], categorical: set[str], roles: Roles, options: DataOptions
) -> tuple[Task, list[Encoded]]:
    classes = [column for column in cells if column.name in categorical]
    if classes and options.task == "regression":
        raise InputError(
            f"{table.name}: target {quoted(classes[0].name)} holds classes, such as "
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
            f"{table.name}: target {quoted(column.name)} has the one class "
            f"{column.categories[0]!r}; classification needs rows of at least two"
        )
    return "classification", [(column, index)]


def _numbers_are_classes(table: Table, cells: list[Cells], options: DataOptions) -> bool:
    if options.task is not None:
        return options.task == "classification"
    numbers = cells[0].numbers
    if len(cells) > 1:
        return len(numbers) >= ROWS_PER_CLASS_CODE * len(cells) and _is_one_hot(cells)
    count = len(np.unique(numbers)) if is_whole(numbers) else 0
    if not 2 <= count <= min(MOST_CLASS_CODES, len(numbers) // ROWS_PER_CLASS_CODE):
        return False
    if count == 2:
        return _is_binary(numbers) or not table.targets_are_units
    raise InputError(
        f"{table.name}: target {quoted(cells[0].name)} holds only the whole numbers "
        f"{listing(cells[0].labels()[0])}, which could be classes or amounts; "
        "say which with --task classification or --task regression"
    )


def _is_binary(numbers: Floats) -> bool:
    return bool(np.all((numbers == 0) | (numbers == 1)))


def _is_one_hot(cells: list[Cells]) -> bool:
    columns = [column.numbers for column in cells]
    return all(map(_is_binary, columns)) and bool(np.all(sum(columns) == 1))
