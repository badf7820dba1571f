"""What a loss is made of."""

from collections.abc import Callable
from dataclasses import dataclass

from fastnn.array_types import Floats
from fastnn.lanes import Lanes, Vector


@dataclass(frozen=True, eq=False, kw_only=True)
class Loss:
    """A sum over patterns, scaled so that `target - output` is minus half its derivative.

    That derivative is by the output, or by the unit's sum where the loss cancels the activation's.
    """

    name: str
    """As in the results' columns, such as `test_sse`."""
    title: str
    mean_title: str
    terms: Callable[[Floats], int]
    """What the sum over these targets is divided by to give its mean."""
    add_tile: Callable[[Lanes, Vector, Vector, Lanes, int], Lanes] | None
    """A kernel function `(total, outputs, targets, live, n_outputs)` that returns the new total.

    Only the squared error has none, since every pass measures it anyway.
    """
    refusal: Callable[[Floats], str] = lambda targets: ""
    """What it needs of the targets and these lack. Empty if they will do."""

    @property
    def is_squared(self) -> bool:
        return self.add_tile is None
