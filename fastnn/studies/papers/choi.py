"""Choi, Lee and Park's comparison of dual gradient descent with backpropagation."""

from typing import Any

import numpy as np

from fastnn.analysis.document import Block, Heading, TextTable, percent
from fastnn.analysis.summary import Summary
from fastnn.analysis.summary_tables import settings_table
from fastnn.api import sweep
from fastnn.array_types import Floats
from fastnn.plots.figures import plot
from fastnn.plots.settings import Panel, success_panel
from fastnn.plots.style import picture
from fastnn.store import SweepData
from fastnn.studies.papers.claims import Claim, Reproduction

SETTINGS: dict[str, Any] = {
    "hidden": "2..50",
    "rule": ["bp:eta=0.3:momentum=0", "dg:eta=0.3"],
    "activation": "logistic",
    "output_activation": "logistic",
    "init": "uniform:0.5",
    "goal": "mse=0.01",
    "max_epochs": 3000,
    "scale_inputs": "minmax",
    "scale_targets": "none",
    "split": "none",
    "record": "none",
    "trials": 40,
}
CONTROLS: dict[str, Any] = {
    "hidden": "3,8,14,20,30,50",
    "rule": [*SETTINGS["rule"], "dg:eta=0.3:hidden_target=product", "bp:eta=0.1:momentum=0"],
}
FITTED = {
    "inputs and targets": "inputs scaled to [0, 1]; 0/1 targets",
    "units": "logistic, slope 1",
    "initial weights": "uniform in +-0.5",
    "learning rate": "0.3 on the summed gradient, no momentum",
    "measure of the goal 0.01": "MSE",
    "limit": "3,000 epochs in place of 60 seconds",
    "dg's hidden target": "Newton's division, guarded and clipped; the paper prints a product",
}
FEW, MANY = 10, 30
_SETUP = [
    "Choi, Lee and Park, Dual Gradient Descent Algorithm on Two-Layered Feed-Forward Artificial "
    "Neural Networks. Its figures were not at hand, so the claims are those of its text.",
    "Its synthetic data are not described. The stand-in is 100 points in four Gaussian clusters "
    "whose classes form an XOR, under the settings fitted for Iris. A claim that fails on the "
    "stand-in may still hold on the authors' data.",
    "Times are processor seconds on this machine, and differ from run to run.",
]


def stand_in() -> tuple[Floats, Floats]:
    corners = np.tile([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], (25, 1))
    noise = np.random.default_rng(0).normal(0, 0.15, corners.shape)
    return (corners + noise).round(4), corners.sum(axis=1, keepdims=True) % 2


def reproduce(**running: Any) -> Reproduction:
    settings = SETTINGS | running
    sweeps = {
        "iris": sweep("iris", **settings),
        "stand-in": sweep(*stand_in(), task="classification", **settings),
        "controls": sweep("iris", **settings | CONTROLS),
    }
    iris, synthetic = Summary(sweeps["iris"]), Summary(sweeps["stand-in"])
    claims = [
        _more_often("Stand-in: bp converges more with few units", synthetic, "bp", 2, FEW),
        _more_often("Stand-in: dg converges more with many", synthetic, "dg", MANY, 50),
        _faster("Stand-in", synthetic),
        _more_often_everywhere(iris),
        _more_often("Iris: the same, with many units only", iris, "dg", MANY, 50),
        _never(iris),
        _faster("Iris", iris),
    ]

    def evidence() -> list[Block]:
        return [
            Heading("Figure 3: the synthetic stand-in"),
            _figure("The synthetic stand-in", synthetic),
            Heading("Figure 4: Iris"),
            _figure("Iris", iris),
            Heading("What the result on Iris rests on"),
            "Two controls: dg with the product that the paper prints, and bp at a lower rate. If "
            "the last row holds up as units are added, bp's collapse comes from its fixed rate on "
            "a summed gradient, and not from local minima.",
            _controls(Summary(sweeps["controls"])),
            settings_table(sweeps["controls"], range(len(CONTROLS["rule"]))),
        ]

    title = "Choi, Lee and Park: dual gradient descent"
    return Reproduction(title, _SETUP, FITTED, claims, sweeps, evidence)


def _by_rule(summary: Summary, name: str, low: int = 2, high: int = 50) -> dict[str, Any]:
    sized = (low <= summary["hidden_units"]) & (summary["hidden_units"] <= high)
    return {rule: summary[name][sized & (summary["rule"] == rule)] for rule in ("bp", "dg")}


def _more_often(name: str, summary: Summary, winner: str, low: int, high: int) -> Claim:
    rates = {rule: r.mean() for rule, r in _by_rule(summary, "success_rate", low, high).items()}
    loser = "bp" if winner == "dg" else "dg"
    return Claim(
        name,
        f"{winner} above {loser}",
        ", ".join(f"{rule} {percent(rates[rule])}" for rule in (winner, loser)),
        f"more trials converge, over {low} to {high} hidden units together",
        bool(rates[winner] > rates[loser]),
    )


def _more_often_everywhere(iris: Summary) -> Claim:
    bp, dg = _by_rule(iris, "converged").values()
    return Claim(
        "Iris: dg converges more often",
        "dg above bp",
        f"above at {np.sum(dg > bp)} sizes, below at {np.sum(dg < bp)}",
        "more trials converge in all, and at no size do fewer",
        bool((dg >= bp).all() and dg.sum() > bp.sum()),
    )


def _never(iris: Summary) -> Claim:
    converged, trials = (_by_rule(iris, name, 14)["bp"].sum() for name in ("converged", "trials"))
    name = "Iris: bp never converges from 14 units up"
    return Claim(name, "0", f"{converged:,} of {trials:,}", "no trial converges", not converged)


def _faster(problem: str, summary: Summary) -> Claim:
    bp, dg = _by_rule(summary, "cpu_seconds").values()
    return Claim(
        f"{problem}: dg is faster at every size",
        "at all 49 sizes",
        f"at {np.sum(dg < bp)} of {len(dg)}",
        "less processor time a trial, failures included, at every size",
        bool((dg < bp).all()),
    )


def _mean_mse(result: SweepData) -> Floats:
    return result.values("train_sse").mean(axis=1) / result.dataset.y.size


def _figure(problem: str, summary: Summary) -> Block:
    panels = [
        success_panel(summary),
        Panel("epochs a trial, failures included", summary["epochs_per_trial"]),
        Panel("mean final MSE", _mean_mse(summary.sweep)),
        Panel("processor milliseconds a trial", 1000 * summary["cpu_seconds"] / summary["trials"]),
    ]
    figure = plot(summary, "setting", by="hidden", panels=panels)
    figure.suptitle(f"{problem}: {summary.sweep.trials} trials at each size")
    return picture(figure, "Convergence, epochs, final error and time against the hidden units.")


def _controls(summary: Summary) -> TextTable:
    rules, sizes = CONTROLS["rule"], CONTROLS["hidden"].split(",")
    counts = summary["converged"].reshape(len(sizes), len(rules)).astype(str).tolist()
    columns = {"rule": rules} | {f"{n} units": row for n, row in zip(sizes, counts, strict=True)}
    return TextTable(f"Trials converged, of {summary.sweep.trials}", columns, ("rule",))
