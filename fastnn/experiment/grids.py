"""Lists and ranges of values, as users type them."""

import math
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError

MAX_CONFIGURATIONS = 5_000_000
MAX_NETWORKS = 1000
MAX_LAYERS = 100


def quoted(text: str) -> str:
    """A user's text for a message: on one line, and short."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


def number(text: str, what: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise InputError(f"{what}: {quoted(text)} is not a number")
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


def value_list(text: str, what: str) -> ValueList:
    """`0.1,0.3`, `0..1/11` (evenly spaced), `0.001..10/25log`, or a list of any of these."""
    found = ValueList([_range(item.strip(), what) for item in text.split(",")])
    refuse_large_grid(found.length, what)
    return found


def numbers(text: str, what: str) -> NDArray[np.float64]:
    return value_list(text, what).values()


def _range(item: str, what: str) -> Range:
    first, dots, rest = item.partition("..")
    if not dots:
        return Range(number(item, what), number(item, what))
    last, _, spacing = rest.partition("/")
    low, high = number(first, what), number(last, what)
    match = re.fullmatch(r"(\d{1,18})(log)?", spacing)
    if not match or int(match[1]) < 2 or not math.isfinite(high - low) or "..." in item:
        raise InputError(
            f"{what}: the range {quoted(item)} needs finite ends, two dots and a count of 2 or "
            "more, as in 0.1..0.9/5 or 0.001..10/25log"
        )
    if match[2] and min(low, high) <= 0:
        raise InputError(f"{what}: the log range {quoted(item)} needs ends above 0")
    return Range(low, high, int(match[1]), bool(match[2]))


def hidden_layers(text: str) -> list[tuple[int, ...]]:
    """`4`, `10x10` (two layers), `2,4,8` or `2..50` (grids), `0` (none)."""
    grid: list[tuple[int, ...]] = []
    for item in map(str.strip, text.lower().split(",")):
        layers = [part.strip() for part in item.split("x")]
        if match := re.fullmatch(r"(\d{1,18}) ?\.\. ?(\d{1,18})", item):
            counts = range(int(match[1]), int(match[2]) + 1)
            if not counts:
                raise InputError(f"--hidden: the range {item} runs backwards")
            grid += [(count,) if count else () for count in counts[: MAX_NETWORKS + 1]]
        elif item == "0":
            grid.append(())
        elif all(re.fullmatch(r"\d{1,18}", part) and int(part) for part in layers):
            grid.append(tuple(map(int, layers)))
        else:
            raise InputError(
                f"--hidden: cannot read {quoted(item)}; write 4, 10x10 (two layers), "
                "2,4,8 or 2..50 (grids), or 0 (none)"
            )
        if len(grid) > MAX_NETWORKS:
            raise InputError(f"--hidden: at most {MAX_NETWORKS:,} network shapes fit a sweep")
    if max(map(len, grid)) > MAX_LAYERS:
        raise InputError(f"--hidden: at most {MAX_LAYERS} hidden layers fit a network")
    if len(set(grid)) < len(grid):
        raise InputError(
            f"--hidden {quoted(text)} lists a size twice: commas make a grid of networks; "
            "for two layers of 10, write 10x10"
        )
    return grid
