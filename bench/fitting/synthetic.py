"""A table of any length, for warming up and for measuring growth."""

import numpy as np
import pandas as pd

from bench.fitting.catalogue import REGRESSION
from bench.fitting.tables import Split

TEST_ROWS = 1000


def friedman(rows: int, noise: float = 1.0, task: str = REGRESSION) -> Split:
    """Friedman's first function, with `rows` to train on. Five of its ten inputs are idle."""
    generator = np.random.RandomState(0)
    x = generator.uniform(size=(TEST_ROWS + rows, 10))
    a, b, c, d, e = x[:, :5].T
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    y += noise * generator.normal(size=len(y))
    frame = pd.DataFrame(x, columns=[f"x{i + 1}" for i in range(10)])
    frame["y"] = y if task == REGRESSION else np.where(y > np.median(y), "high", "low")
    return Split(frame[TEST_ROWS:].reset_index(drop=True), frame[:TEST_ROWS], "y", task)
