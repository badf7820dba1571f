"""Built-in problems, readers for users' data, splits and scaling."""

from fastnn.data.dataset import Column, Dataset, Part, Scaling, Task
from fastnn.data.loading import load
from fastnn.data.new_rows import decode_outputs, encode_inputs
from fastnn.data.options import DataOptions
from fastnn.data.problems import PROBLEMS, is_builtin

__all__ = [
    "PROBLEMS",
    "Column",
    "DataOptions",
    "Dataset",
    "Part",
    "Scaling",
    "Task",
    "decode_outputs",
    "encode_inputs",
    "is_builtin",
    "load",
]
