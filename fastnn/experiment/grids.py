"""Lists and ranges of values, from text or from Python's own numbers and lists."""

import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError

MAX_CONFIGURATIONS = 5_000_000
MAX_NETWORKS = 1000
MAX_LAYERS = 100
COUNTS = r"(\d{1,18}) ?\.\. ?(\d{1,18})"


def quoted(text: str) -> str:
    """A user's text for a message: on one line, and short."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


def texts(values: Any, write: Callable[[float], str] = number_text) -> Any:
    """Numbers or words as an array of text, or as one string if they are all the same."""
    values = np.asarray(values, object if isinstance(values, str) else None).ravel()
    are_words = values.dtype == object
    if len(values) == 1 or (values == values[0]).all():
        return values[0] if are_words else write(values[0].item())
    if are_words:
        return values
    distinct, inverse = np.unique(values, return_inverse=True)
    return np.array([write(value) for value in distinct.tolist()], object)[inverse]


def layers_text(hidden: Sequence[Any]) -> str:
    return "x".join(map(str, hidden)) or "0"


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range | np.ndarray)


def as_typed(value: Any) -> str:
    """One of Python's values as it would be typed on the command line."""
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, type | np.dtype):
        return np.dtype(value).name
    return "x".join(map(str, value)) if is_list(value) else str(value).strip()


def list_text(given: Any) -> str:
    return ",".join(map(as_typed, given)) if is_list(given) else as_typed(given)


def _items(given: Any) -> Iterator[Any]:
    """Python's numbers and inner lists as they are, and the rest as text, cut at its commas.

    So a float32 counts as the number that it prints as.
    """
    for item in (list(given) or [""]) if is_list(given) else [given]:
        if is_list(item) or (isinstance(item, int | float) and not isinstance(item, bool)):
            yield item
        else:
            yield from map(str.strip, str(item).split(","))


def number(item: Any, what: str) -> float:
    try:
        value = math.nan if is_list(item) else float(item)
    except (ValueError, OverflowError):
        value = math.nan
    if math.isnan(value):
        raise InputError(f"{what}: {quoted(as_typed(item))} is not a number")
    return value


def refuse_large_grid(count: int, what: str) -> None:
    if count > MAX_CONFIGURATIONS:
        raise InputError(
            f"{what} makes {count:,} configurations; at most {MAX_CONFIGURATIONS:,} fit a sweep"
        )


class Range(NamedTuple):
    first: float
    last: float
    length: int = 1
    logarithmic: bool = False

    def values(self) -> list[float]:
        """Rounded to 12 digits, which gives 0.3 for 0.1..0.5/5 and hides libm's last bits."""
        if self.length == 1:
            return [self.first]
        inner = (np.geomspace if self.logarithmic else np.linspace)(*self[:3])[1:-1]
        return [self.first, *(float(f"{value:.12g}") for value in inner.tolist()), self.last]


class ValueList:
    """Values that can be counted and checked before they are all worked out."""

    def __init__(self, ranges: list[Range]) -> None:
        self._ranges = ranges
        self.ends = np.array([end for item in ranges for end in item[:2]], np.float64)
        self.length = sum(item.length for item in ranges)

    def values(self) -> NDArray[np.float64]:
        return np.array([value for item in self._ranges for value in item.values()], np.float64)


def value_list(given: Any, what: str) -> ValueList:
    """A number, `0.1,0.3`, `0..1/11` (evenly spaced), `0.001..10/25log`, or a list of these."""
    found = ValueList([_range(item, what) for item in _items(given)])
    refuse_large_grid(found.length, what)
    return found


def _range(item: Any, what: str) -> Range:
    if not isinstance(item, str) or ".." not in item:
        return Range(number(item, what), number(item, what))
    ends, _, spacing = item.partition("/")
    match = re.fullmatch(r"(\d{1,18})(log)?", spacing)
    count, logarithmic = (int(match[1]), bool(match[2])) if match else (0, False)
    return checked_range(item, ends, count, logarithmic, what)


def checked_range(item: str, ends: str, count: int, logarithmic: bool, what: str) -> Range:
    """`ends` is `LOW..HIGH`, and `item` all that the user typed."""
    first, _, last = ends.partition("..")
    low, high = number(first, what), number(last, what)
    if count < 2 or not math.isfinite(high - low) or "..." in ends:
        raise InputError(
            f"{what}: the range {quoted(item)} needs finite ends, two dots and a count of 2 or "
            "more, as in 0.1..0.9/5 or 0.001..10/25log"
        )
    if logarithmic and min(low, high) <= 0:
        raise InputError(f"{what}: the log range {quoted(item)} needs ends above 0")
    return Range(low, high, count, logarithmic)


def hidden_layers(given: Any) -> list[tuple[int, ...]]:
    """`4`, `10x10` (two layers), `2,4,8` or `2..50` (grids), `0` (none), or a list of these."""
    grid: list[tuple[int, ...]] = []
    for item in _items(given):
        if isinstance(item, str) and (match := re.fullmatch(COUNTS, item)):
            counts = range(int(match[1]), int(match[2]) + 1)
            if not counts:
                raise InputError(f"--hidden: the range {item} runs backwards")
            grid += [_layers(count) for count in counts[: MAX_NETWORKS + 1]]
        else:
            grid.append(_layers(item))
        if len(grid) > MAX_NETWORKS:
            raise InputError(f"--hidden: at most {MAX_NETWORKS:,} network shapes fit a sweep")
    if max(map(len, grid)) > MAX_LAYERS:
        raise InputError(f"--hidden: at most {MAX_LAYERS} hidden layers fit a network")
    if len(set(grid)) < len(grid):
        raise InputError(
            f"--hidden {quoted(list_text(given))} lists a size twice: commas make a grid of "
            "networks; for two layers of 10, write 10x10"
        )
    return grid


def _layers(item: Any) -> tuple[int, ...]:
    parts = item.lower().split("x") if isinstance(item, str) else item if is_list(item) else [item]
    sizes = tuple(map(whole_number, parts))
    if sizes == (0,):
        return ()
    if min(sizes, default=0) < 1:
        raise InputError(
            f"--hidden: cannot read {quoted(as_typed(item))}; write 4, 10x10 (two layers), "
            "2,4,8 or 2..50 (grids), or 0 (none)"
        )
    return sizes


def whole_number(item: Any) -> int:
    """An integer, or its digits. Anything else, and one too large for any use, gives -1."""
    if isinstance(item, str):
        return int(item) if re.fullmatch(r"\d{1,18}", item.strip()) else -1
    is_whole = isinstance(item, int | np.integer) and not isinstance(item, bool)
    return int(item) if is_whole and 0 <= item < 10**18 else -1
