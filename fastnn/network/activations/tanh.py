"""`tanh(slope * sum)`."""

from fastnn.lanes import Lanes, fma, kernel
from fastnn.lanes.elementary import LOG2_E, largest_power, tanh_of_power
from fastnn.lanes.functions import on_each
from fastnn.network.activations.definition import Activation


@kernel
def argument_form(slope: Lanes) -> tuple[Lanes, float]:
    return slope * (2.0 * LOG2_E), largest_power(slope)


@kernel
def times_derivative(slope: Lanes, z: Lanes, x: Lanes) -> Lanes:
    return x * (slope * fma(-z, z, 1.0))


@kernel
def bend(slope: Lanes, z: Lanes) -> Lanes:
    return slope * (-2.0 * z)


ACTIVATION = Activation(
    "tanh",
    (-1.0, 1.0),
    argument_form=argument_form,
    activate=on_each(tanh_of_power),
    times_derivative=times_derivative,
    bend=bend,
    onnx=lambda graph, z: graph.apply("Tanh", z),
    takes_slope=True,
)
