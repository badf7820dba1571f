"""A contender's answers for the test rows, and their error."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.fitting.catalogue import REGRESSION
from bench.fitting.tables import Split

INTERVAL = 0.9
# One answer that is certain and wrong must not make a whole table's log loss infinite.
LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Answers:
    # A number for each row, or a frame of probabilities with a column for each class.
    values: Any
    # The error that the model expects of itself.
    quoted: float | None = None
    bounds: tuple[Any, Any] | None = None


def score(answers: Answers, split: Split) -> dict[str, float]:
    """The `error` is the RMSE or the log loss."""
    truth = split.test[split.target].to_numpy()
    if split.task == REGRESSION:
        scores = {"error": np.sqrt(np.mean((np.ravel(answers.values) - truth) ** 2))}
    else:
        is_true = answers.values.columns.to_numpy() == truth[:, None]
        chances = answers.values.to_numpy(float)
        of_truth = np.maximum((chances * is_true).sum(1), LEAST_PROBABILITY)
        is_right = is_true[np.arange(len(truth)), chances.argmax(1)]
        scores = {"error": -np.log(of_truth).mean(), "accuracy": is_right.mean()}
    if not np.isfinite(scores["error"]):
        raise ValueError("some answers are not finite")
    if answers.quoted is not None:
        scores["quoted"] = answers.quoted
    if answers.bounds is not None:
        low, high = map(np.asarray, answers.bounds)
        scores["coverage"] = np.mean((low <= truth) & (truth <= high))
    return {name: float(value) for name, value in scores.items()}
