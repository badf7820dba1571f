"""The built-in problems."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib.resources import files

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.dataset import Column, Patterns, Task, numbered
from fastnn.data.random_problems import SparseParity, Teacher, every_pattern
from fastnn.errors import InputError

SINE_POINTS = 41


def _patterns(name: str, x: Floats, y: Floats, task: Task = "regression") -> Patterns:
    inputs = tuple(map(Column, numbered("x", x.shape[1])))
    targets = tuple(map(Column, numbered("y", y.shape[1])))
    return Patterns(name, x, y, task, inputs, targets)


def _parity(bits: int, name: str | None = None) -> Patterns:
    x = every_pattern(bits)
    return _patterns(name or f"parity:{bits}", x, x.sum(axis=1, keepdims=True) % 2)


def _encoder(units: int) -> Patterns:
    return _patterns(f"encoder:{units}", np.eye(units), np.eye(units))


@cache
def _iris_as_read() -> Patterns:
    text = files(__package__).joinpath("iris.csv").read_text(encoding="utf-8")
    header, *rows = (line.split(",") for line in text.splitlines() if not line.startswith("#"))
    cells = np.array(rows)
    species, index = np.unique(cells[:, -1], return_inverse=True)
    return Patterns(
        "iris",
        cells[:, :-1].astype(np.float64),
        np.eye(len(species))[index],
        "classification",
        tuple(map(Column, header[:-1])),
        (Column(header[-1], tuple(species.tolist())),),
    )


def _iris() -> Patterns:
    iris = _iris_as_read()
    return replace(iris, x=iris.x.copy(), y=iris.y.copy())


def _spirals() -> Patterns:
    """Wieland's two spirals: three turns each, every point followed by its mirror image."""
    step = np.arange(97)
    radius, angle = (104 - step) / 104, step * np.pi / 16
    arm = _portable(radius[:, None] * np.column_stack([np.sin(angle), np.cos(angle)]))
    x = np.stack([arm, -arm], axis=1).reshape(-1, 2)
    return _patterns("spirals", x, np.tile([[1.0], [0.0]], (97, 1)), "classification")


def _sine() -> Patterns:
    x = np.linspace(-1.0, 1.0, SINE_POINTS)[:, None]
    return _patterns("sine", x, _portable(np.sin(np.pi * x)))


def _portable(values: Floats) -> Floats:
    """Round off the last bits, in which machines' sines differ. Adding 0 turns -0 into 0."""
    return values.round(10) + 0.0


_FIXED: dict[str, Callable[[], Patterns]] = {
    "xor": lambda: _parity(2, "xor"),
    "iris": _iris,
    "spirals": _spirals,
    "sine": _sine,
}
_SIZED: dict[str, tuple[Callable[[int], Patterns], range]] = {
    "parity": (_parity, range(1, 21)),
    "encoder": (_encoder, range(2, 1025)),
}
_RANDOM: dict[str, tuple[Callable[[str], Teacher | SparseParity], Task]] = {
    "teacher": (Teacher.of, "regression"),
    "sparse-parity": (SparseParity.of, "classification"),
}
PROBLEMS = (
    *("xor", "parity:N", "encoder:N", "iris", "spirals", "sine"),
    *("teacher:INPUTS-HIDDEN", "sparse-parity:BITS-RELEVANT"),
)


def is_builtin(problem: object) -> bool:
    if not isinstance(problem, str):
        return False
    return problem in _FIXED or problem.partition(":")[0] in {*_SIZED, *_RANDOM}


def generate(problem: str) -> Patterns:
    if problem in _FIXED:
        return _FIXED[problem]()
    family, _, size = problem.partition(":")
    if family in _RANDOM:
        read, task = _RANDOM[family]
        drawn = read(problem)
        return _patterns(str(drawn), *drawn.patterns(), task)
    build, sizes = _SIZED[family]
    if size not in map(str, sizes):
        raise InputError(
            f"{problem!r}: write {family}:N with N from {sizes[0]} to {sizes[-1]}, as in {family}:4"
        )
    return build(int(size))
