"""A model as an ONNX graph, from the user's units to the user's units."""

import json
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastnn.array_types import Floats
from fastnn.data import Column
from fastnn.errors import FastnnError, InputError, unknown
from fastnn.models.prediction import Members, Model, sweep_model
from fastnn.outputs import checked_output, whole_file
from fastnn.store import SweepData
from fastnn.store.sweep import Config
from fastnn.version import __version__

OPSET, IR_VERSION = 14, 7
DTYPES = ("float64", "float32")
MAX_BYTES = 1 << 30


def export(
    sweep: SweepData | str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    config: Config | None = None,
    trial: int | None = None,
    best: int | None = None,
    dtype: str = "float64",
    overwrite: bool = False,
) -> Model:
    """Write the model that `fastnn.predict` would use, with its scaling, and return it.

    The input `x` has a column for each number and a 0/1 column for each category. The output `y`
    is in the targets' units or, for classes, holds each one's score, and `label` names the class.
    """
    if dtype not in DTYPES:
        raise unknown("--dtype", dtype, DTYPES)
    source = sweep.path if isinstance(sweep, SweepData) else sweep
    output = checked_output(path, overwrite, [source], "ONNX")
    chosen = sweep_model(sweep, config=config, trial=trial, best=best)
    size = sum(group.weights.size for group in chosen.groups) * np.dtype(dtype).itemsize
    if size > MAX_BYTES:
        raise InputError(
            f"these weights take {size / 2**30:.1f} GiB, and an ONNX file may hold 1; "
            f"--best {len(chosen) * MAX_BYTES // size} would fit"
        )
    proto = _Graph(chosen, dtype).proto()
    with whole_file(output, overwrite) as draft:
        draft.write_bytes(proto.SerializeToString())
    return chosen


class _Graph:
    def __init__(self, chosen: Model, dtype: str) -> None:
        try:
            import onnx
        except ImportError:
            raise FastnnError("ONNX needs an extra: pip install 'fastnn[onnx]'") from None
        self._onnx, self._model, self._dtype = onnx, chosen, np.dtype(dtype)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def constant(self, values: ArrayLike) -> str:
        array = np.asarray(values)
        if array.dtype != object:
            with np.errstate(over="ignore"):
                array = array.astype(self._dtype)
            if not np.isfinite(array).all():
                raise InputError("this model's numbers overflow float32; use --dtype float64")
        name = f"constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name

    def apply(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{operator.lower()}_{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _network(self, z: str, group: Members, weights: Floats) -> str:
        first, *others = group.network.matrices(weights)
        layers = self._model.coverage.folded_into(first), *others
        for layer, activation in zip(layers, group.network.activations, strict=True):
            z = self.apply("Gemm", z, self.constant(layer[:, 1:].T), self.constant(layer[:, 0]))
            if activation.takes_slope and group.slope != 1:
                z = self.apply("Mul", z, self.constant(group.slope))
            z = activation.onnx(self, z)
        return z

    def _outputs(self) -> list[Any]:
        chosen, data = self._model, self._model.dataset
        x = self.apply("Sub", "x", self.constant(data.input_scaling.offset))
        x = self.apply("Div", x, self.constant(data.input_scaling.scale))
        y, *others = (self._network(x, g, weights) for g in chosen.groups for weights in g.weights)
        if others:
            y = self.apply("Div", self.apply("Sum", y, *others), self.constant(len(chosen)))
        fixed, scaling = chosen.coverage.fixed_outputs, data.target_scaling
        y = self.apply("Mul", y, self.constant(scaling.scale * np.isnan(fixed)))
        self.apply("Add", y, self.constant(scaling.undo(np.nan_to_num(fixed))), name="y")
        outputs = [self._table("y", data.y.shape[1])]
        if classes := data.targets[0].categories:
            position = self.apply("ArgMax", "y", axis=1, keepdims=0)
            self.apply("Gather", self.constant(np.array(classes, object)), position, name="label")
            text = self._onnx.TensorProto.STRING
            outputs.append(self._onnx.helper.make_tensor_value_info("label", text, ["rows"]))
        return outputs

    def _table(self, name: str, columns: int) -> Any:
        helper = self._onnx.helper
        kind = helper.np_dtype_to_tensor_dtype(self._dtype)
        return helper.make_tensor_value_info(name, kind, ["rows", columns])

    def proto(self) -> Any:
        helper, data = self._onnx.helper, self._model.dataset
        inputs, outputs = [self._table("x", data.x.shape[1])], self._outputs()
        proto = helper.make_model(
            helper.make_graph(self._nodes, "fastnn", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="fastnn",
            producer_version=__version__,
            doc_string=self._model.description,
        )
        helper.set_model_props(proto, {"x": _names(data.inputs), "y": _names(data.targets)})
        return proto


def _names(columns: tuple[Column, ...]) -> str:
    return json.dumps([name for column in columns for name in column.unit_names])
