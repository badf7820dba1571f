"""Hamey's benchmark of backpropagation on XOR, and his measure of efficiency."""

from typing import Any

import numpy as np

from fastnn.analysis.document import Block, Heading, figures, percent
from fastnn.analysis.outcomes import cost_to_goal
from fastnn.analysis.summary import Summary
from fastnn.api import sweep
from fastnn.plots.figures import plot
from fastnn.plots.kinds import SWEEP_FIGURES
from fastnn.plots.style import picture
from fastnn.studies.papers.claims import Claim, Reproduction, near

SETTINGS: dict[str, Any] = {
    "hidden": 2,
    "rule": "bp:eta=7:momentum=0.65",
    "init": "uniform:1.4",
    "goal": "max-error=0.4",
    "max_epochs": 2000,
    "trials": 10_000,
}
PAPER_LIMIT = 49


def reproduce(**running: Any) -> Reproduction:
    result = sweep("xor", **SETTINGS | running)
    summary = Summary(result)
    ours = {name: values[0] for name, values in summary.columns.items()}
    epochs = cost_to_goal(result, 0, "epochs")
    at_limit = 1000 * np.sum(epochs <= PAPER_LIMIT) / np.minimum(epochs, PAPER_LIMIT).sum()
    claims = [
        Claim(
            "Share of trials that converge",
            "76%",
            percent(ours["success_rate"]),
            "within 2 points of the paper's",
            bool(abs(ours["success_rate"] - 0.76) <= 0.02),
        ),
        near("Mean epochs of those", 50, ours["mean"], 0.10),
        near("Harmonic mean of all trials", 40, ours["harmonic_mean"], 0.05),
        near("Peak efficiency", 17.1, ours["efficiency"], 0.05),
        Claim(
            "Best restart limit",
            f"near {PAPER_LIMIT}",
            figures(ours["restart_limit"]),
            f"the peak is broad, so: efficiency at {PAPER_LIMIT} ({figures(at_limit, 3)}) is "
            "within 3% of the peak",
            bool(0 < 0.97 * ours["efficiency"] <= at_limit),
        ),
    ]

    def evidence() -> list[Block]:
        kinds = ("efficiency", "converged", "learning")
        pictures = [picture(plot(summary, kind), SWEEP_FIGURES[kind]) for kind in kinds]
        return [Heading("The sweep"), *summary.blocks(), *pictures]

    setup = [
        "Hamey, Benchmarking Feed-Forward Neural Networks: Models and Measures, NIPS 1991.",
        "Backpropagation on XOR, 2-2-1, until every output is within 0.4 of its target.",
    ]
    title = "Hamey: the efficiency of backpropagation on XOR"
    return Reproduction(title, setup, {}, claims, {"xor": result}, evidence)
