"""The options for data that still apply to new rows."""

from collections.abc import Sequence
from typing import Any

from fastnn.data import DataOptions
from fastnn.errors import unknown

READING = ("drop_missing", "header", "decimal", "encoding")


def reading_options(given: dict[str, Any], others: Sequence[str]) -> DataOptions:
    """`others` are the caller's own keywords, for the message about one that is unknown."""
    for name in given.keys() - set(READING):
        raise unknown("option", name, (*others, *READING))
    return DataOptions(**{name: value for name, value in given.items() if value is not None})
