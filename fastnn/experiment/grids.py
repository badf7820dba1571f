"""Lists and ranges of values, as users type them."""

import math
import re

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError

MAX_CONFIGURATIONS = 5_000_000
MAX_NETWORKS = 1000
MAX_LAYERS = 100
_RANGE = re.compile(r"(.+?)\.\.(.+?)(?:/(\d{1,18})(log)?)?")


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


def number(text: str, what: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise InputError(f"{what}: {text!r} is not a number")
    return value


def refuse_large_grid(count: int, what: str) -> None:
    if count > MAX_CONFIGURATIONS:
        raise InputError(
            f"{what} makes {count:,} configurations; at most {MAX_CONFIGURATIONS:,} fit a sweep"
        )


def numbers(text: str, what: str) -> NDArray[np.float64]:
    """`0.1,0.3`, `0..1/11` (evenly spaced), `0.001..10/25log`, or a list of any of these."""
    values: list[NDArray[np.float64]] = []
    for item in text.split(","):
        match = _RANGE.fullmatch(item.strip())
        if not match:
            values.append(np.array([number(item, what)]))
            continue
        low, high, count = number(match[1], what), number(match[2], what), int(match[3] or 0)
        if count < 2 or not math.isfinite(high - low):
            raise InputError(
                f"{what}: the range {item!r} needs finite ends and a count of 2 or more, "
                "as in 0.1..0.9/5 or 0.001..10/25log"
            )
        if match[4] and min(low, high) <= 0:
            raise InputError(f"{what}: the log range {item!r} needs ends above 0")
        refuse_large_grid(count + sum(map(len, values)), what)
        values.append(_spaced(low, high, count, bool(match[4])))
    return np.concatenate(values)


def _spaced(low: float, high: float, count: int, logarithmic: bool) -> NDArray[np.float64]:
    """Rounded to 12 digits, which gives 0.3 for 0.1..0.5/5 and hides libm's last bits."""
    inner = (np.geomspace if logarithmic else np.linspace)(low, high, count)[1:-1]
    return np.array([low, *(float(f"{value:.12g}") for value in inner.tolist()), high])


def hidden_layers(text: str) -> list[tuple[int, ...]]:
    """`4`, `10x10` (two layers), `2,4,8` or `2..50` (grids), `0` (none)."""
    grid: list[tuple[int, ...]] = []
    for item in text.lower().replace(" ", "").split(","):
        if match := re.fullmatch(r"(\d{1,18})\.\.(\d{1,18})", item):
            counts = range(int(match[1]), int(match[2]) + 1)
            if not counts:
                raise InputError(f"--hidden: the range {item} runs backwards")
            grid += [(count,) if count else () for count in counts[: MAX_NETWORKS + 1]]
        elif re.fullmatch(r"0|0*[1-9]\d{0,17}(x0*[1-9]\d{0,17})*", item):
            grid.append(() if item == "0" else tuple(map(int, item.split("x"))))
        else:
            raise InputError(
                f"--hidden: cannot read {item!r}; write 4, 10x10 (two layers), "
                "2,4,8 or 2..50 (grids), or 0 (none)"
            )
        if len(grid) > MAX_NETWORKS:
            raise InputError(
                f"--hidden {text}: at most {MAX_NETWORKS:,} network shapes fit a sweep"
            )
    if max(map(len, grid)) > MAX_LAYERS:
        raise InputError(f"--hidden: at most {MAX_LAYERS} hidden layers fit a network")
    if len(set(grid)) < len(grid):
        raise InputError(
            f"--hidden {text} lists a size twice: commas make a grid of networks; "
            f"for several layers write {text.replace(',', 'x').replace(' ', '')}"
        )
    return grid
