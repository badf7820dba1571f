"""Whether the targets are amounts or classes."""

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.categories import as_categories, value_type_of
from fastnn.data.cells import Cells
from fastnn.data.dataset import Column, Task
from fastnn.data.notation import LARGEST_EXACT
from fastnn.data.options import DataOptions
from fastnn.data.roles import Roles
from fastnn.data.running_numbers import is_whole
from fastnn.data.table import Table, listing, quoted
from fastnn.data.units import Encoded, to_units
from fastnn.errors import InputError

# Whole numbers in a target may be classes if they are so few, and have so many rows each.
MOST_CLASS_CODES = 20
ROWS_PER_CLASS_CODE = 5


def may_be_long_codes(cells: Cells, options: DataOptions) -> bool:
    """Classes such as 2**60 and 2**60 + 1 are one float, so only their spelling can count them."""
    if options.task == "regression" or not (np.abs(cells.numbers) >= LARGEST_EXACT).any():
        return False
    return options.task is not None or len(np.unique(cells.numbers)) <= MOST_CLASS_CODES


def may_be_codes(table: Table, target: Column) -> bool:
    """Classes that were read as numbers may differ only in spelling: 1.1 and 1.10, or 02 and 2."""
    is_text = table.value_types.get(target.name) == "text"
    return bool(target.categories) and (is_text or target.value_type == "number")


def encode_targets(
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
        value_type = value_type_of(table, cells[0], ["0", "1"])
        return "classification", [(Column(cells[0].name, (), value_type), cells[0].numbers)]
    column, index = as_categories(table, cells[0], roles)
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
    if not is_whole(numbers):
        return False
    count = len(cells[0].labels()[0] if cells[0].codes.min() >= 0 else np.unique(numbers))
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
