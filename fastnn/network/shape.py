"""The description of a network, and the shape of a job on it."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError, unknown
from fastnn.lanes import TILE
from fastnn.lanes.structs import padded
from fastnn.network.activations import ACTIVATIONS, NUMBERED, logistic
from fastnn.network.activations.definition import Activation
from fastnn.network.losses import LOSSES, Loss, cross_entropy
from fastnn.network.losses.specs import read_loss
from fastnn.network.plugins import digests_of, stand_ins
from fastnn.network.repertoire import Part, Repertoire, extended
from fastnn.version import NUMERICS_VERSION


class Layer(NamedTuple):
    """A row of a network's table of layers, as both Python and kernels see it."""

    n_inputs: int
    """From the layer below."""
    n_units: int
    per_unit: int
    """The weights of each unit: its bias, one for each input, and then any shortcuts."""
    first_weight: int
    n_weights: int
    first_unit: int
    """Among the units of all layers."""
    activation: int
    """Its number in the repertoire."""


@dataclass(frozen=True)
class Network:
    """A description of a network and its loss, without any weights. Its fields are its arguments.

    The weight vector runs layer by layer and unit by unit, with each unit's bias before its
    incoming weights.
    """

    sizes: tuple[int, ...]
    """The number of units in each layer, from the inputs to the outputs."""
    activation: str = "logistic"
    """The activation of every hidden layer, or one for each, as in `tanh/relu`."""
    output_activation: str = "logistic"
    """The activation of the outputs."""
    shortcuts: bool = False
    """Whether each output also has a weight from each input, after its others."""
    loss_spec: str = ""
    """The loss, as `--loss` takes it. By default it is `squared`, or cross-entropy under softmax.
    """
    freeze: str = ""
    """As `--freeze` takes it."""
    has_biases: bool = True
    """Without, they keep their places in the weight vector, frozen at 0."""
    plugins: tuple[Part, ...] = ()
    """The user's own activations and loss, of which it keeps those that it names."""

    def __post_init__(self) -> None:
        def put(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        put("sizes", tuple(map(int, self.sizes)))
        if len(self.sizes) < 2 or min(self.sizes) < 1:
            raise InputError(f"a network needs inputs, outputs and no empty layer: {self.sizes}")
        put("shortcuts", bool(self.shortcuts and self.hidden))
        self._check_activations()
        self._check_loss()
        used = [*self.activations, self.loss]
        put("plugins", tuple(part for part in self.plugins if part in used))

    @cached_property
    def _known(self) -> dict[str, Activation]:
        return ACTIVATIONS | {p.name: p for p in self.plugins if isinstance(p, Activation)}

    def _check_activations(self) -> None:
        names, legal = (
            self.activation.split("/"),
            [n for n, a in self._known.items() if not a.couple],
        )
        for name in (name for name in names if name not in legal):
            raise unknown("--activation", name, legal)
        if len(names) not in (1, len(self.hidden)):
            raise InputError(
                f"--activation {self.activation} names {len(names)} layers, and a {self} network "
                f"has {len(self.hidden)} hidden; give one name for them all, or one for each"
            )
        if self.output_activation not in self._known:
            raise unknown("--output-activation", self.output_activation, self._known)

    def _check_loss(self) -> None:
        loss, output = self.loss, self._known[self.output_activation]
        if loss.needs_output and loss.output != output.name:
            raise InputError(
                f"--loss {loss.name} needs --output-activation {loss.output}, not {output.name}"
            )
        if output.couple and loss is not output.loss:
            raise InputError(
                f"a {output.name} output trains only on {output.loss.name}; "
                f"for --loss {loss.name}, choose another --output-activation"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """Like a file, a pickle holds only the names of plug-ins."""
        values = [getattr(self, field.name) for field in fields(self)[:-1]]
        return _with_stand_ins, (values, digests_of(self.plugins))

    def __deepcopy__(self, memo: Any) -> "Network":
        return self

    def described(self) -> dict[str, Any]:
        """Plain data for a file: its layers, and whatever else is not the default."""
        first, others = fields(self)[:3], fields(self)[3:-1]
        changed = (field for field in others if getattr(self, field.name) != field.default)
        return {field.name: getattr(self, field.name) for field in (*first, *changed)}

    def __str__(self) -> str:
        return "-".join(map(str, self.sizes))

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.sizes[1:-1]

    @cached_property
    def activations(self) -> list[Activation]:
        """One for each layer."""
        names = (self.activation.split("/") * len(self.hidden))[: len(self.hidden)]
        found = [self._known[name] for name in (*names, self.output_activation)]
        return [*found[:-1], logistic.SAVING] if self.loss is cross_entropy.BINARY else found

    @cached_property
    def _loss_and_setting(self) -> tuple[Loss, float]:
        known = LOSSES | {part.name: part for part in self.plugins if isinstance(part, Loss)}
        return read_loss(self.loss_spec or self._known[self.output_activation].loss.name, known)

    @property
    def loss(self) -> Loss:
        return self._loss_and_setting[0]

    @property
    def loss_setting(self) -> float:
        return self._loss_and_setting[1]

    @property
    def freezes(self) -> bool:
        return bool(self.freeze) or not self.has_biases

    @cached_property
    def saves_derivatives(self) -> bool:
        return any(each.function or each.source for each in self.activations)

    @cached_property
    def is_plain(self) -> bool:
        """Whether the plain repertoire holds all that it needs."""
        has_own_loss = self.loss is not self.activations[-1].loss
        return not (self.saves_derivatives or has_own_loss or self.shortcuts)

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        """Where each layer's weights and units lie. Nothing else works that out."""
        numbered = [*NUMBERED, *(part for part in self.plugins if isinstance(part, Activation))]
        table, weight, unit = [], 0, 0
        for depth, (inputs, units) in enumerate(pairwise(self.sizes)):
            per_unit = 1 + inputs + self.sizes[0] * (self.shortcuts and depth == len(self.hidden))
            number = numbered.index(self.activations[depth])
            table.append(Layer(inputs, units, per_unit, weight, per_unit * units, unit, number))
            weight, unit = weight + per_unit * units, unit + units
        return tuple(table)

    @cached_property
    def n_weights(self) -> int:
        """The length of the weight vector, including the biases."""
        return self.layers[-1].first_weight + self.layers[-1].n_weights

    def matrices(self, w: NDArray[Any]) -> list[NDArray[Any]]:
        """Split weights into a matrix for each layer, with a row for each unit, bias first."""
        pieces = np.split(w, [layer.first_weight for layer in self.layers[1:]])
        return [p.reshape(layer.n_units, -1) for p, layer in zip(pieces, self.layers, strict=True)]

    def weight_coordinates(self) -> dict[str, NDArray[np.int32]]:
        """Return each weight's `layer` and `unit`, counted from 1, and its `source`.

        Source 0 is the bias. Shortcuts from the inputs are numbered after the units of the layer
        below.
        """
        grids = [
            np.mgrid[number : number + 1, 1 : layer.n_units + 1, : layer.per_unit].reshape(3, -1)
            for number, layer in enumerate(self.layers, 1)
        ]
        coordinates = np.hstack(grids).astype(np.int32)
        return dict(zip(("layer", "unit", "source"), coordinates, strict=True))


def _with_stand_ins(values: list[Any], digests: dict[str, str]) -> Network:
    return Network(*values, plugins=stand_ins(digests))  # type: ignore[misc]


@dataclass(frozen=True)
class Shape:
    """What a rule's memory, defaults and choice of algorithm may depend on."""

    network: Network
    n_patterns: int
    dtype: str = "float64"
    gram: bool = False
    """That of the rule's update, once it is chosen."""
    is_weighted: bool = False
    """Whether some rows count more than others."""
    holds_first_layer: bool = False
    """Whether each trial keeps its frozen first layer's outputs on every row."""
    numerics_version: int = NUMERICS_VERSION
    """An older one for the trials of a stored sweep."""

    @property
    def variant(self) -> Repertoire | None:
        """`None` stands for the plain repertoire."""
        is_plain = self.network.is_plain and not (self.is_weighted or self.holds_first_layer)
        return None if is_plain else extended(self.network.plugins)

    @property
    def loss_is_sse(self) -> bool:
        return self.network.loss.is_squared and not self.is_weighted

    @property
    def freezes(self) -> bool:
        return self.network.freezes

    @property
    def n_weights(self) -> int:
        return self.network.n_weights

    @property
    def n_outputs(self) -> int:
        return self.network.sizes[-1]

    @property
    def n_units(self) -> int:
        return sum(self.network.sizes[1:])

    @property
    def n_values(self) -> int:
        """What a forward pass leaves: each unit's output, and then any saved derivatives."""
        return self.n_units * (1 + self.network.saves_derivatives)

    @property
    def pass_cost(self) -> int:
        """Of a forward pass, in multiply-adds. An activation takes as long as about 14."""
        return self.n_patterns * (self.n_weights + 14 * self.n_units)

    @property
    def n_tiles(self) -> int:
        return padded(self.n_patterns) // TILE

    @property
    def n_held_tiles(self) -> int:
        return self.n_tiles * self.network.sizes[1] * self.holds_first_layer

    @property
    def n_rows(self) -> int:
        """Rows of the Jacobian."""
        return self.n_patterns * self.n_outputs
