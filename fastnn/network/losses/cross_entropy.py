"""Minus twice the logarithm of the right class's output, summed over patterns."""

from fastnn.array_types import Floats
from fastnn.lanes import Lanes, Vector, dot, fold, kernel
from fastnn.lanes.elementary import log
from fastnn.network.losses.definition import Loss


@kernel
def add_tile(total: Lanes, outputs: Vector, targets: Vector, live: Lanes, n_outputs: int) -> Lanes:
    return fold(total, log(dot(outputs, targets, n_outputs)), live * -2.0)


def is_one_hot(y: Floats) -> bool:
    return y.shape[1] > 1 and bool(((y == 0) | (y == 1)).all() and (y.sum(axis=1) == 1).all())


def refusal(y: Floats) -> str:
    return "" if is_one_hot(y) else "classes: two or more 0/1 targets with one 1 in each row"


LOSS = Loss(
    name="cross_entropy",
    title="twice the cross-entropy",
    mean_title="mean cross-entropy",
    terms=lambda targets: 2 * len(targets),
    add_tile=add_tile,
    refusal=refusal,
)
