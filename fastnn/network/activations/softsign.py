"""`sum / (1 + |sum|)`."""

from fastnn.lanes import Lanes, Vector, kernel, sign
from fastnn.network.activations.definition import Activation, Graph


@kernel
def activate(z: Vector, units: int) -> None:
    for j in range(units):
        z[j] = z[j] / (1.0 + abs(z[j]))


@kernel
def times_derivative(slope: Lanes, z: Lanes, x: Lanes) -> Lanes:
    room = 1.0 - abs(z)
    return x * (room * room)


@kernel
def bend(slope: Lanes, z: Lanes) -> Lanes:
    return 2.0 * (z - sign(z))


def onnx(graph: Graph, z: str) -> str:
    """onnxruntime has ONNX's own Softsign only in float32."""
    return graph.apply("Div", z, graph.apply("Add", graph.apply("Abs", z), graph.constant(1)))


ACTIVATION = Activation(
    "softsign",
    (-1.0, 1.0),
    activate=activate,
    times_derivative=times_derivative,
    bend=bend,
    onnx=onnx,
)
