"""Built-in problems, readers for users' data, splits and scaling."""

from fastnn.data.dataset import Column, Dataset, Part, Scaling, Task
from fastnn.data.folds import deal_folds
from fastnn.data.loading import load
from fastnn.data.new_rows import decode_outputs, encode_inputs, read_new_values
from fastnn.data.options import DataOptions
from fastnn.data.problems import PROBLEMS, is_builtin
from fastnn.data.samples import UNKNOWN, Folds, Input, Samples
from fastnn.data.sampling import read_samples

__all__ = [
    "PROBLEMS",
    "UNKNOWN",
    "Column",
    "DataOptions",
    "Dataset",
    "Folds",
    "Input",
    "Part",
    "Samples",
    "Scaling",
    "Task",
    "deal_folds",
    "decode_outputs",
    "encode_inputs",
    "is_builtin",
    "load",
    "read_new_values",
    "read_samples",
]
