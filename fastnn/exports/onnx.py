"""A graph as an ONNX model, whose values have a line for each row."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastnn.errors import FastnnError, InputError, unknown
from fastnn.exports.graph import ROW, Graph, Step
from fastnn.exports.portable import UNKNOWN_CODE, Portable, codes
from fastnn.version import __version__

OPSET, IR_VERSION = 14, 7
ML_DOMAIN, ML_OPSET = "ai.onnx.ml", 2
DTYPES = ("float64", "float32")


def check_dtype(dtype: str) -> None:
    if dtype not in DTYPES:
        raise unknown("--dtype", dtype, DTYPES)


def from_columns(model: Portable, dtype: str) -> bytes:
    """With an input for each of the user's columns, and an output for each target."""
    file = OnnxFile(dtype, [column.name for column in model.inputs + model.targets])
    cells = [
        file.category(column.name, codes(column)) if column.categories else file.input(column.name)
        for column in model.inputs
    ]
    answer = file.translated(model.graph, file.side_by_side(cells), model.answer)
    if model.classes:
        file.label(model.targets[0].name, answer, model.classes)
        file.output(model.probabilities_name, answer, len(model.classes))
    else:
        for place, target in enumerate(model.targets):
            file.output(target.name, file.column(answer, place))
    return file.content(model.description, {"classes": model.classes} if model.classes else {})


class OnnxFile:
    """An ONNX model under construction. Its inner values stay clear of the `reserved` names."""

    def __init__(self, dtype: str, reserved: Sequence[str] = ()) -> None:
        try:
            import onnx
        except ImportError:
            raise FastnnError("ONNX needs an extra: pip install 'fastnn[onnx]'") from None
        self._onnx, self._dtype = onnx, np.dtype(dtype)
        self._number = onnx.helper.np_dtype_to_tensor_dtype(self._dtype)
        self._prefix = "_"
        while any(name.startswith(self._prefix) for name in reserved):
            self._prefix += "_"
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def input(self, name: str, *columns: int) -> str:
        self._inputs.append(self._declared(name, self._number, *columns))
        return name

    def category(self, name: str, known: Mapping[str, int]) -> str:
        """An input of text, as its codes."""
        self._inputs.append(self._declared(name, self._onnx.TensorProto.STRING))
        table: dict[str, Any] = {"keys_strings": [*known], "values_int64s": [*known.values()]}
        code = self._node(
            "LabelEncoder", name, domain=ML_DOMAIN, default_int64=UNKNOWN_CODE, **table
        )
        return self._node("Cast", code, to=self._number)

    def output(self, name: str, value: str, *columns: int) -> None:
        self._node("Identity", value, name=name)
        self._outputs.append(self._declared(name, self._number, *columns))

    def label(self, name: str, scores: str, classes: Sequence[str]) -> None:
        """An output that names the class with the highest score."""
        best = self._node("ArgMax", scores, axis=1, keepdims=0)
        self._node("Gather", self._constant(np.array(classes, object)), best, name=name)
        self._outputs.append(self._declared(name, self._onnx.TensorProto.STRING))

    def side_by_side(self, cells: Sequence[str]) -> str:
        axis = self._constant([1])
        return self._node("Concat", *(self._node("Unsqueeze", c, axis) for c in cells), axis=1)

    def column(self, table: str, place: int) -> str:
        return self._node("Gather", table, self._constant(place), axis=1)

    def translated(self, graph: Graph, row: str, answer: str) -> str:
        """Add `graph`, with `row` as its input. Return the name that its `answer` has here."""
        names = {name: self._constant(values) for name, values in graph.used_constants().items()}
        names[ROW] = row
        for name, step in graph.steps.items():
            names[name] = self._step(step, *(names[each] for each in step.inputs), graph=graph)
        return names[answer]

    def content(self, description: str, lists: Mapping[str, Sequence[str]]) -> bytes:
        """The finished file, with `lists` as JSON in its metadata."""
        helper = self._onnx.helper
        opsets = [helper.make_opsetid("", OPSET)]
        if any(node.domain for node in self._nodes):
            opsets.append(helper.make_opsetid(ML_DOMAIN, ML_OPSET))
        proto = helper.make_model(
            helper.make_graph(self._nodes, "fastnn", self._inputs, self._outputs, self._constants),
            opset_imports=opsets,
            ir_version=IR_VERSION,
            producer_name="fastnn",
            producer_version=__version__,
            doc_string=description,
        )
        helper.set_model_props(proto, {key: json.dumps(names) for key, names in lists.items()})
        return proto.SerializeToString()

    def _step(self, step: Step, *inputs: str, graph: Graph) -> str:
        node = self._node
        match step.operator, *inputs:
            case "Gemm", *_:
                return node("Gemm", *inputs, transB=1)
            case "Concat", *_:
                return node("Concat", *inputs, axis=1)
            case "Pick", *_:
                return node("Gather", *inputs, axis=1)
            case "Take", table, places:
                return node("Gather", table, node("Cast", places, to=self._onnx.TensorProto.INT64))
            case "IfMissing", value, instead, otherwise:
                return node("Where", node("IsNaN", value), instead, otherwise)
            case "Mod", value, period:
                # ONNX's remainder has the sign of the value.
                signed = node("Mod", value, period, fmod=1)
                return node("Mod", node("Add", signed, period), period, fmod=1)
            case "Sums", value:
                shape = [-1, step.width, graph.width_of(step.inputs[0]) // step.width]
                runs = node("Reshape", value, self._constant(shape))
                return node("ReduceSum", runs, self._constant([2]), keepdims=0)
        return node(step.operator, *inputs)

    def _constant(self, values: ArrayLike) -> str:
        array = np.asarray(values)
        if array.dtype.kind == "f":
            with np.errstate(over="ignore"):
                array = array.astype(self._dtype)
            if (np.isinf(array) != np.isinf(values)).any():
                raise InputError("this model's numbers overflow float32; use --dtype float64")
        name = f"{self._prefix}constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name

    def _node(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{self._prefix}{operator.lower()}_{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _declared(self, name: str, kind: int, *columns: int) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, kind, ["rows", *columns])
