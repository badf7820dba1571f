"""A model as every format sees it: the user's columns at both ends of a graph."""

from collections.abc import Collection
from dataclasses import dataclass

from fastnn.data.cells import label_key, label_value
from fastnn.data.dataset import Column
from fastnn.data.notation import MISSING_MARKS
from fastnn.data.samples import Input
from fastnn.exports.graph import Graph

# A graph's row holds a code for each category. Codes count from 0, so that they index tables.
UNKNOWN_CODE, MISSING_CODE, FIRST_CODE = 0, 1, 2
_GAPS = sorted({"", "NaN", "Null", *MISSING_MARKS, *map(str.upper, MISSING_MARKS)})


@dataclass(frozen=True, eq=False)
class Portable:
    graph: Graph
    """Its row has a number for each input: an amount, a code, or the days since 1970."""
    answer: str
    """The graph's value that holds the targets, or each class's probability."""
    inputs: tuple[Input, ...]
    targets: tuple[Column, ...]
    description: str

    @property
    def classes(self) -> tuple[str, ...]:
        return self.targets[0].categories

    @property
    def probabilities_name(self) -> str:
        return unused("probabilities", [column.name for column in self.inputs + self.targets])


def codes(column: Column) -> dict[str, int]:
    """The code for each way of writing a category or a gap. Any other text is unknown."""
    own = {category: code for code, category in enumerate(column.categories, FIRST_CODE)}
    others = {twin: code for category, code in own.items() for twin in _twins(category)}
    others = dict.fromkeys(_GAPS, MISSING_CODE) | others
    return own | {spelling: code for spelling, code in others.items() if spelling not in own}


def _twins(category: str) -> tuple[str, ...]:
    """Tools differ on the case of `true`, and on writing 2 as 2.0."""
    key = label_key(category)
    if key in ("True", "False"):
        return key, key.lower(), key.upper()
    is_whole = label_value(key) is not None and key.removeprefix("-").isdecimal()
    return (key, f"{key}.0") if is_whole else ()


def unused(name: str, taken: Collection[str]) -> str:
    """`name`, with as many underscores after it as keep it apart from those `taken`."""
    while name in taken:
        name += "_"
    return name
