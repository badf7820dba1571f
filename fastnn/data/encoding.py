"""From tables to patterns: usable rows, and one unit for each amount or category."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.cells import Cells, RowMask, label_gist, read_cells, read_labels, type_by_values
from fastnn.data.dataset import Column, Part, Patterns, Task, ValueType, unit_spans
from fastnn.data.dates import as_days, holds_dates
from fastnn.data.limits import check_size
from fastnn.data.notation import is_quantity
from fastnn.data.options import DataOptions
from fastnn.data.roles import Roles
from fastnn.data.running_numbers import is_whole, refuse_running_numbers
from fastnn.data.samples import Input
from fastnn.data.table import Table, listing, quoted
from fastnn.errors import InputError

MOST_CATEGORIES = 100
# A fit takes any number of categories, unless this share of the rows each have their own.
ID_SHARE = 0.9
# Whole numbers in a target may be classes if they are so few, and have so many rows each.
MOST_CLASS_CODES = 20
ROWS_PER_CLASS_CODE = 5

# A column, and each row's amount or the index of its category.
Encoded = tuple[Column, np.ndarray]


@dataclass(frozen=True, eq=False)
class EncodedTable:
    inputs: list[Encoded]
    targets: list[Encoded]
    task: Task
    groups: Integers | None
    kept: RowMask
    """Which of the tables' rows these are."""


def encode_tables(
    tables: Sequence[Table], part: np.ndarray | None, roles: Roles, options: DataOptions
) -> Patterns:
    """Encode `tables`, which hold the same columns, as one run of rows."""
    name = tables[0].name
    encoded = encode_columns(tables, roles, options)
    inputs, targets, kept = encoded.inputs, encoded.targets, encoded.kept
    if part is not None and not np.any(part[kept] == Part.TRAIN):
        raise _no_rows_left(name)
    units = sum(column.n_units for column, _ in inputs + targets)
    check_size(f"{name}, with a column for each category,", int(kept.sum()), units)
    return Patterns(
        name,
        to_units(inputs),
        to_units(targets),
        encoded.task,
        tuple(column for column, _ in inputs),
        tuple(column for column, _ in targets),
        None if part is None else part[kept],
        encoded.groups,
        int(np.count_nonzero(~kept)),
    )


def encode_columns(
    tables: Sequence[Table],
    roles: Roles,
    options: DataOptions,
    as_they_are: bool = False,
    wanted: RowMask | None = None,
) -> EncodedTable:
    """The usable ones among the `wanted` rows.

    Inputs that are taken `as_they_are` may have gaps, dates and any number of categories.
    """
    name, rows = tables[0].name, sum(table.rows for table in tables)
    check_size(name, rows, len(roles.used))
    modelled = dict.fromkeys(roles.inputs + roles.targets)
    # These are read as text: what the user calls categorical, and a column that only names groups.
    labelled = [c for c in roles.used if c in roles.categorical or c not in modelled]
    tables = [table.with_spellings(labelled) for table in tables]
    cells = {c: (read_labels if c in labelled else read_cells)(c, tables) for c in roles.used}
    lenient = set(roles.inputs if as_they_are else ())
    dates = [c for c in roles.inputs if as_they_are and c not in labelled and holds_dates(cells[c])]
    cells |= {column: as_days(cells[column]) for column in dates}
    categorical = {
        c for c in modelled if c in roles.categorical or (c not in dates and _holds_words(cells[c]))
    }
    usable = _usable_rows(
        cells,
        modelled.keys() - categorical,
        lenient - {roles.group},
        np.ones(rows, bool) if wanted is None else wanted,
        roles,
        options.drop_missing,
    )
    if not usable.any():
        raise _no_rows_left(name)
    if not usable.all():
        cells = {column: values.only(usable) for column, values in cells.items()}
    inputs = [
        _categories(tables[0], cells[column], roles, as_they_are)
        if column in categorical
        else _amounts(cells[column], is_date=column in dates)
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
        others = categorical.union(dates)
        amounts = {c.name: values[:own_rows] for c, values in inputs if c.name not in others}
        answers = [values[:own_rows] for _, values in targets]
        refuse_running_numbers(name, amounts, answers, len(inputs), task)
    groups = None if roles.group is None else cells[roles.group].labels()[1]
    return EncodedTable(inputs, targets, task, groups, usable)


def _no_rows_left(name: str) -> InputError:
    return InputError(
        f"{name}: every training row has an unusable cell; leave out the emptiest columns with "
        "--drop"
    )


def _amounts(cells: Cells, is_date: bool) -> Encoded:
    column = Input(cells.name, is_date=True) if is_date else Column(cells.name)
    return column, cells.finite_numbers()


def to_values(encoded: Sequence[Encoded]) -> Floats:
    return np.column_stack([values for _, values in encoded]).astype(np.float64, copy=False)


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
        faults = column.unusable_amounts() if name in amounts else _gaps(column, roles)
        if name in may_have_gaps:
            faults &= ~_gaps(column, roles)
        faults &= wanted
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
    return wanted & ~unusable


def _gaps(cells: Cells, roles: Roles) -> RowMask:
    """In a column that the user calls categorical, a marker such as NA is a category."""
    return cells.gaps(cells.texts if cells.name in roles.categorical else ())


def _value_type(table: Table, cells: Cells, labels: list[str]) -> ValueType:
    by_values = type_by_values(labels, "text" if cells.texts else "number")
    return table.value_types.get(cells.name, by_values)


def _categories(table: Table, cells: Cells, roles: Roles, as_they_are: bool = False) -> Encoded:
    """Taken `as_they_are`, they may be many, and a gap's index is NaN."""
    source, name = table.name, quoted(cells.name)
    present = ~_gaps(cells, roles) if as_they_are else np.ones(len(cells.codes), bool)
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
    column = Column(cells.name, tuple(labels), _value_type(table, cells, labels))
    if present.all():
        return column, index
    places = np.full(len(present), np.nan)
    places[present] = index
    return column, places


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
