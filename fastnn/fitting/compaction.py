"""How a compact model compares with the full one that it learnt from."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnn.analysis.document import Block, TextTable, counted, figures, percent
from fastnn.array_types import Floats
from fastnn.data.dataset import Column
from fastnn.errors import InputError
from fastnn.fitting.ensemble import LEAST_PROBABILITY
from fastnn.fitting.scores import Scores
from fastnn.fitting.summary import ModelSummary
from fastnn.network import Network
from fastnn.wording import worded

DEFAULT_MARGIN = "5%"


class MarginMissed(UserWarning):
    """No single network came as close to the full model as was asked."""


def margin_of(given: Any) -> float:
    """The share that `5%`, `0.05` or `True` stands for."""
    text = DEFAULT_MARGIN if given is True else str(given).strip()
    with suppress(ValueError):
        margin = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 < margin < 1:
            return margin
    raise InputError(
        f"--compact takes a margin between 0 and 100%, such as 5% or 0.05, not {given!r}"
    )


def errors_after(full_errors: Floats, full: Floats, compact: Floats, is_classes: bool) -> Floats:
    """Each target's RMSE, or the log loss, to expect of `compact` answers in place of `full` ones.

    The table's own targets cannot judge them, since the full model has learnt them all. But if its
    errors on new rows are noise, a departure from it adds its mean square to the squared error,
    and its Kullback-Leibler divergence to the log loss.
    """
    if not is_classes:
        return np.hypot(full_errors, np.hypot.reduce(compact - full) / np.sqrt(len(full)))
    ratios = np.maximum(full, LEAST_PROBABILITY) / np.maximum(compact, LEAST_PROBABILITY)
    return full_errors + max(np.mean(np.sum(full * np.log(ratios), axis=1)), 0)


def loss_of_accuracy(full_errors: Floats, errors: Floats) -> float:
    """The share by which the error grows, for the target that suffers most."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.where(errors == full_errors, 1, errors / full_errors).max() - 1)


@dataclass(frozen=True, eq=False)
class Compaction:
    margin: float
    measure: str
    """`rmse` or `log_loss`."""
    errors: Floats
    full_errors: Floats
    """With `errors`, one for each target."""
    full_weights: int
    real_rows: int
    made_up_rows: int
    """With `real_rows`, those that judged the network. It trained on none of them."""

    def scores(self, targets: Sequence[Column]) -> Scores:
        """The estimates, which are all that is known of the compact model's errors."""
        errors = zip(targets, self.errors.tolist(), strict=True)
        by_target = {target.name: {self.measure: error} for target, error in errors}
        return Scores(by_target, {}, self.real_rows + self.made_up_rows, {}, None)

    @property
    def loss(self) -> float:
        return loss_of_accuracy(self.full_errors, self.errors)

    @property
    def is_met(self) -> bool:
        return self.loss <= self.margin

    def verdict(self) -> str:
        margin, loss = f"{100 * self.margin:g}%", percent(round(self.loss, 4))
        subject = "RMSE" if self.measure == "rmse" else "log loss"
        figure = " for the worst target"
        if len(self.errors) == 1:
            figure = f" ({figures(self.errors[0], 3)} against {figures(self.full_errors[0], 3)})"
        comparison = f"{subject} is an estimated {loss} above the full model's{figure}"
        if self.is_met:
            return f"Its {comparison}, within the margin of {margin}."
        return f"No network met the margin of {margin}. This one came closest: its {comparison}."

    def method(self) -> str:
        start = "The estimate comes from how far the two models' answers differ on"
        if not self.real_rows:
            return (
                f"{start} {self.made_up_rows:,} made-up rows. The table was not at hand, so each "
                "input was drawn from its own spread, without regard to the others; for real rows, "
                "add --data."
            )
        rows = f"{self.real_rows:,} of the table's rows"
        if self.made_up_rows:
            rows += f" and {self.made_up_rows:,} made up between them"
        return f"{start} {rows}, which the network did not train on."


@dataclass(frozen=True, eq=False, repr=False)
class CompactSummary(ModelSummary):
    network: Network
    compaction: Compaction

    def blocks(self) -> list[Block]:
        return [*self.verdict(), *self.tables(), self.method()]

    def verdict(self) -> list[str]:
        network, hidden = self.network, "x".join(map(str, self.network.hidden))
        units = f"{hidden} {network.activation} unit{'s' * (hidden != '1')}"
        return [
            f"A compact model of {self.name}: one network with "
            f"{units if hidden else 'no hidden layer'} and {counted(network.n_weights, 'weight')}, "
            f"in place of the full model's {self.compaction.full_weights:,}.",
            self.compaction.verdict(),
        ]

    def tables(self) -> list[TextTable]:
        compaction = self.compaction
        errors = zip(self.scores.by_target, compaction.errors, compaction.full_errors, strict=True)
        rows = [
            {"target": name, "compact": figures(own), "full": figures(full)}
            for name, own, full in errors
        ]
        return [TextTable.of_rows("RMSE on new rows", rows, ("target",))] if rows[1:] else []

    def method(self) -> str:
        return worded(self.compaction.method())
