"""A fitted model in a few plain sentences and a table."""

import csv
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TextIO

from fastnn.analysis.document import (
    MISSING,
    Block,
    Document,
    TextTable,
    counted,
    figures,
    fixed,
    for_json,
    percent,
)
from fastnn.data.dataset import Task
from fastnn.fitting.basis import Basis
from fastnn.fitting.scores import Measures, Scores
from fastnn.wording import worded

_MOST_DESCRIBED = 4
_MOST_CLASSES = 30


@dataclass(frozen=True, eq=False, repr=False)
class ModelSummary(Document):
    name: str
    task: Task
    n_inputs: int
    n_networks: int
    basis: Basis
    scores: Scores

    @property
    def title(self) -> str:
        names = list(self.scores.by_target)
        is_few = len(names) <= _MOST_DESCRIBED
        return f"A model of {in_words(names) if is_few else counted(len(names), 'target')}"

    def blocks(self) -> list[Block]:
        return [*self.verdict(), *self.tables(), self.method(), *self.notes()]

    def verdict(self) -> list[str]:
        """What the model is, and how good."""
        basis, targets = self.basis, self.scores.by_target
        dropped = f" ({basis.dropped_rows:,} more dropped)" if basis.dropped_rows else ""
        sentences = [
            f"{self.title} from {counted(self.n_inputs, 'input')}, fitted to "
            f"{counted(basis.rows, 'row')} of {self.name}{dropped}."
        ]
        if basis.is_weighted:
            sentences.append("Rows count by their weights, in the fit and in its scores.")
        describe = _class_verdict if self.task == "classification" else _amount_verdict
        for name, measures in targets.items() if len(targets) <= _MOST_DESCRIBED else ():
            sentences += describe(name, measures)
        return sentences

    def tables(self) -> list[TextTable]:
        is_class, targets = self.task == "classification", self.scores.by_target
        names = {"": "this model", "linear_": "linear model", "constant_": "the average"}
        if is_class:
            names |= {"linear_": "logistic regression", "constant_": "class shares"}
        cells = _class_cells if is_class else _amount_cells
        rows = [
            ({"target": target} if len(targets) > 1 else {})
            | {"predictor": name}
            | cells(measures, prefix)
            for target, measures in targets.items()
            for prefix, name in names.items()
        ]
        table = TextTable.of_rows("Scores on held-out rows", rows, ("target", "predictor"))
        return [table, self._recall()] if is_class else [table]

    def _recall(self) -> TextTable:
        assert self.scores.confusion is not None
        classes = list(zip(self.scores.recall.items(), self.scores.confusion.sum(1), strict=True))
        title = "Recall: the share of each class that is found"
        if len(classes) > _MOST_CLASSES:
            title += f", for the worst {_MOST_CLASSES} of {len(classes):,}"
            classes = sorted(classes, key=lambda item: (item[1] == 0, item[0][1]))[:_MOST_CLASSES]
        rows = [
            {"class": name, "rows": f"{count:,}", "recall": percent(recall)}
            for (name, recall), count in classes
        ]
        return TextTable.of_rows(title, rows, ("class",))

    def method(self) -> str:
        basis, rows = self.basis, counted(self.scores.rows, "row")
        judged = "from earlier rows only" if basis.in_time else "without its own fold"
        return (
            f"The model blends {counted(self.n_networks, 'network')}. The scores are from {rows} "
            f"in {basis.folds} folds, each row predicted {judged}."
        )

    def notes(self) -> list[str]:
        return [worded(note) for note in self.basis.notes]

    def rows(self) -> Iterator[dict[str, Any]]:
        """One dictionary a target, as in JSON: what is undefined or infinite is None."""
        recall = {f"recall_{name}": share for name, share in self.scores.recall.items()}
        for name, measures in self.scores.by_target.items():
            yield for_json({"target": name, "rows": self.scores.rows} | measures | recall)

    def write_json(self, stream: TextIO) -> None:
        stream.write(json.dumps(list(self.rows()), allow_nan=False, indent=1) + "\n")

    def write_csv(self, stream: TextIO) -> None:
        from fastnn.store.export import as_text

        rows = [row | {"target": as_text(row["target"])} for row in self.rows()]
        writer = csv.DictWriter(stream, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def in_words(names: list[str]) -> str:
    """As in "'a', 'b' and 'c'"."""
    *others, last = map(repr, names)
    return f"{', '.join(others)} and {last}" if others else last


def _amount_verdict(name: str, measures: Measures) -> list[str]:
    low, rmse, high = (figures(measures[key], 3) for key in ("rmse_low", "rmse", "rmse_high"))
    return [
        f"On new rows, expect it to miss {name!r} by about {rmse} (the RMSE, probably between "
        f"{low} and {high}).",
        _comparison(measures, "That error", "a linear model", "guessing the average"),
    ]


def _class_verdict(name: str, measures: Measures) -> list[str]:
    low, high = (percent(measures[key], 0) for key in ("accuracy_low", "accuracy_high"))
    return [
        f"On new rows, expect it to get {name!r} right {percent(measures['accuracy'])} of the time "
        f"(probably between {low} and {high}).",
        _comparison(measures, "Its log loss", "logistic regression", "guessing by class shares"),
    ]


def _comparison(measures: Measures, subject: str, linear: str, guess: str) -> str:
    gain, skill = measures["gain"], measures["skill"]
    if not skill >= 0.005:
        return f"{subject} is no lower than that of {guess}."
    if not measures["skill_low"] > 0:
        return f"{subject} is {percent(skill, 0)} below that of {guess}, which could be chance."
    against = f"about that of {linear}"
    if measures["gain_low"] > 0 and gain >= 0.005:
        against = f"{percent(gain, 0)} below that of {linear}"
    elif measures["gain_high"] < 0 and gain <= -0.005:
        against = f"{percent(-gain, 0) + ' ' if gain > -10 else ''}above that of {linear}"
    return f"{subject} is {against}, and {percent(skill, 0)} below {guess}."


def _amount_cells(measures: Measures, prefix: str) -> dict[str, str]:
    r2 = measures[f"{prefix}r2"]
    decimals = 3 if not 0.999 < r2 < 1 else min(1 - math.floor(math.log10(1 - r2)), 8)
    return {
        "RMSE": figures(measures[f"{prefix}rmse"]),
        "MAE": figures(measures[f"{prefix}mae"]),
        "R^2": fixed(round(r2, decimals) + 0.0, decimals),  # adding 0 turns -0 into 0
    }


def _class_cells(measures: Measures, prefix: str) -> dict[str, str]:
    # Shares rank no row above another, though they differ by a hair from fold to fold.
    ranks = prefix != "constant_"
    return {
        "log loss": figures(measures[f"{prefix}log_loss"], 3),
        "accuracy": percent(measures[f"{prefix}accuracy"]),
        "AUC": fixed(measures[f"{prefix}auc"], 3) if ranks else MISSING,
        "calibration error": percent(measures[f"{prefix}calibration_error"]) if ranks else MISSING,
    }
