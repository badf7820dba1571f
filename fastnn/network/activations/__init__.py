"""Every activation, and kernel functions that take one's number before its own arguments.

The number is a position in `ACTIVATIONS`. No file stores it, so the order is free.
"""

from collections.abc import Callable

from fastnn.lanes import kernel
from fastnn.lanes.functions import switch
from fastnn.network.activations import linear, logistic, relu, softmax, softsign, tanh
from fastnn.network.activations.definition import Activation

ACTIVATIONS: dict[str, Activation] = {
    module.ACTIVATION.name: module.ACTIVATION
    for module in (logistic, tanh, linear, relu, softsign, softmax)
}
HIDDEN_ACTIVATIONS = tuple(name for name, each in ACTIVATIONS.items() if not each.couple)


def _giving(reach: tuple[float, float]) -> Callable[[], tuple[float, float]]:
    return kernel(lambda: reach)


argument_form = switch([each.argument_form for each in ACTIVATIONS.values()])
activate = switch([each.activate for each in ACTIVATIONS.values()])
times_derivative = switch([each.times_derivative for each in ACTIVATIONS.values()])
bend = switch([each.bend for each in ACTIVATIONS.values()])
couple = switch([each.couple for each in ACTIVATIONS.values()])
reach = switch([_giving(each.reach) for each in ACTIVATIONS.values()])
