"""A map as a picture: a colour scale where there is a number to show, and the outcome elsewhere."""

import textwrap
from collections.abc import Sequence
from typing import Any, Protocol

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize, to_rgba_array
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, StrMethodFormatter
from numpy.typing import NDArray

from fastnn.analysis.document import percent
from fastnn.analysis.statistics import HUGE
from fastnn.array_types import Floats
from fastnn.engine import STATUS_NAMES
from fastnn.plots.style import COLOURMAP, COLOURS, Chart, literal, new_figure, styled

MOST_PIXELS = 2048
# None of the failures' colours is in the colour scale, and they differ in lightness.
_STATUS_COLOURS = {
    "pending": "white",
    "converged": COLOURS[0],
    "capped": "#E4E4E4",
    "diverged": "black",
    "stalled": COLOURS[1],
    "early_stopped": COLOURS[3],
}


class Ruler(Protocol):
    """Evenly spaced values, on a linear or a logarithmic scale."""

    @property
    def label(self) -> str: ...
    @property
    def values(self) -> Floats: ...
    @property
    def logarithmic(self) -> bool: ...


@styled
def draw_map(
    x: Ruler, y: Ruler, status: NDArray[np.int8], shade: NDArray[Any], shaded: NDArray[np.bool_],
    label: str, caption: Sequence[str],
) -> Chart:  # fmt: skip
    """Colour the `shaded` points by `shade`, and the others by their status."""
    figure = new_figure(9.2, 8.6)
    axes = figure.add_subplot()
    drawn = np.ix_(*(_thinned(count) for count in status.shape))
    palette = to_rgba_array([_STATUS_COLOURS[name] for name in STATUS_NAMES])
    pixels = (255 * palette).round().astype(np.uint8)[status[drawn]]
    numbers = np.minimum(shade[drawn][shaded[drawn]], HUGE)
    if len(numbers):
        scale = ScalarMappable(_norm(numbers), matplotlib.colormaps[COLOURMAP])
        pixels[shaded[drawn]] = scale.to_rgba(np.maximum(numbers, scale.get_clim()[0]), bytes=True)
        _add_bar(axes, scale, label, is_cut=numbers.max() > scale.norm.vmax)
    # imshow cannot follow a log scale, so the image fills the frame and the axes label it.
    axes.imshow(
        pixels, origin="lower", extent=(0, 1, 0, 1), aspect="auto", transform=axes.transAxes
    )
    for name, ruler in (("x", x), ("y", y)):
        axes.set(**{f"{name}scale": "log" if ruler.logarithmic else "linear"})
        axes.set(**{f"{name}lim": _edges(ruler), f"{name}label": literal(ruler.label)})
    axes.grid(False)
    lines = [part for line in caption for part in textwrap.wrap(literal(line, 400), 110)]
    axes.set_title("\n".join(lines), loc="left")
    counts = np.bincount(status[~shaded], minlength=len(STATUS_NAMES))
    patches = [
        Patch(facecolor=colour, edgecolor="#555", label=f"{name} ({percent(count / status.size)})")
        for name, colour, count in zip(STATUS_NAMES, palette, counts, strict=True)
        if count
    ]
    if patches:
        figure.legend(handles=patches, loc="outside lower center", ncols=len(patches))
    return figure


def _thinned(count: int) -> NDArray[np.int64]:
    pixels = min(count, MOST_PIXELS)
    return (2 * np.arange(pixels) + 1) * count // (2 * pixels)


def _norm(numbers: Floats) -> Normalize:
    """The top half percent share one colour, or a few stragglers would take most of the scale."""
    low, high = float(numbers.min()), float(np.quantile(numbers, 0.995, method="higher"))
    least = float(numbers.min(where=numbers > 0, initial=high))
    if high > 10 * least:
        return LogNorm(least, high)
    return Normalize(low, high if high > low else low + max(low, 1))


def _add_bar(axes: Axes, scale: ScalarMappable, label: str, is_cut: bool) -> None:
    extend = "max" if is_cut else "neither"
    bar = axes.figure.colorbar(scale, ax=axes, label=label, extend=extend, fraction=0.04, pad=0.02)
    low, high = scale.get_clim()
    if isinstance(scale.norm, LogNorm) and high < 1e4 * low:
        bar.set_ticks(LogLocator(subs=(1, 2, 5)))
        bar.formatter = StrMethodFormatter("{x:g}")
        bar.minorticks_off()


def _edges(ruler: Ruler) -> tuple[float, float]:
    """Half a step beyond the ends, so that each value is at the middle of its pixel."""
    ends = ruler.values[[0, -1]]
    ends = np.log(ends) if ruler.logarithmic else ends
    ends = ends + np.array([-0.5, 0.5]) * np.diff(ends) / (len(ruler.values) - 1)
    low, high = (np.exp(ends) if ruler.logarithmic else ends).tolist()
    return low, high
