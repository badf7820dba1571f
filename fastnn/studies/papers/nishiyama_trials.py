"""Nishiyama and Watanabe's account of single trials: Figures 4 to 6 and 9 to 13."""

from collections import Counter

import numpy as np

from fastnn.analysis import curvature, sections
from fastnn.analysis.document import Block, TextTable, figures, fixed, percent
from fastnn.analysis.inspection import inspect, objective_of
from fastnn.analysis.outcomes import CONVERGED
from fastnn.analysis.statistics import ratio
from fastnn.analysis.walk import Walk
from fastnn.array_types import Floats
from fastnn.plots.figures import plot
from fastnn.plots.style import picture
from fastnn.store import SweepData
from fastnn.studies.papers.claims import Claim

BP, CG, STEEPEST, H2, HINF = range(5)
_TRIALS_SEARCHED = 100
_EPOCHS_SEARCHED = 200
_FIGURES = {sections.FLAT: 4, sections.NO_MINIMUM: 5, sections.SEVERAL_MINIMA: 6}


class Lines:
    """The kind of every line along which `cg` stepped, in its first trials."""

    def __init__(self, sweep: SweepData) -> None:
        self._sweep = sweep
        self._trials = min(_TRIALS_SEARCHED, sweep.trials)
        self._found: dict[str, list[tuple[int, int]]] = {kind: [] for kind in sections.KINDS}
        objective = objective_of(sweep, CG)
        for path in sweep.trajectories(CG, range(self._trials), weights=True):
            weights = np.asarray(path.weights, np.float64)[: _EPOCHS_SEARCHED + 1]
            for epoch, step in enumerate(np.diff(weights, axis=0), 1):
                if step.any():
                    losses = sections.sample_line(objective, weights[epoch - 1], step)
                    self._found[sections.classify(losses)].append((path.trial, epoch))

    def claims(self) -> list[Claim]:
        total = sum(map(len, self._found.values()))
        return [
            Claim(
                f"Fig. {number}: some lines {'are' if kind == sections.FLAT else 'have'} {kind}",
                "one example",
                f"{len(self._found[kind]):,} of {total:,} lines",
                f"at least one in the first {_EPOCHS_SEARCHED} epochs of {self._trials} trials",
                bool(self._found[kind]),
            )
            for kind, number in _FIGURES.items()
        ]

    def evidence(self) -> list[Block]:
        blocks: list[Block] = [
            "Each line is sampled at 601 distances from 1e-6 to 1e6. A dip counts when it is a "
            "thousandth of the loss at the start, and a line with nothing so far below its start "
            "is flat. Each figure shows the first line of its kind."
        ]
        for kind, number in _FIGURES.items():
            for trial, epoch in self._found[kind][:1]:
                figure = plot(inspect(self._sweep, trial, CG), "section", epoch=epoch)
                blocks.append(picture(figure, f"Figure {number}: {kind}."))
        return blocks


class WorstCase:
    """`cg` from the start that takes `h2` longest."""

    def __init__(self, sweep: SweepData) -> None:
        self._sweep = sweep
        self._pair = inspect(sweep, "slowest", [H2, CG])
        self._h2, self._cg = self._pair.walks

    def claims(self) -> list[Claim]:
        return [self._paths(), self._curve(), self._steps(), self._angles(), *self._saddle()]

    def _paths(self) -> Claim:
        h2, cg = (walk.weights - walk.weights[0] for walk in (self._h2, self._cg))
        early = [moved[np.argmax(np.linalg.norm(moved, axis=1) > 1)] for moved in (h2, cg)]
        cosine = float(_cosines(*early))
        apart = float(np.linalg.norm(h2[-1] - cg[-1]) / np.linalg.norm(h2[-1]))
        return Claim(
            "Fig. 9: h2 and cg set out alike, then part",
            "by eye",
            f"cosine {fixed(cosine, 2)}, then {figures(apart, 2)} apart",
            "once each is 1 from the start, their directions have a cosine above 0.9; they end "
            "apart by over 0.5 of the distance that h2 went",
            cosine > 0.9 and apart > 0.5,
        )

    def _curve(self) -> Claim:
        cg = self._cg
        level = np.ptp(cg.epochs[cg.plateau]) if cg.plateau else 0
        return Claim(
            "Fig. 10: cg's error is level, then drops",
            "most of 90 epochs",
            f"{level} of {cg.epochs[-1]} epochs",
            "the error stays within 1% for half of the epochs or more, and the trial converges",
            bool(2 * level >= cg.epochs[-1]) and cg.status == "converged",
        )

    def _steps(self) -> Claim:
        cg = self._cg
        small = int(np.cumprod(cg.step_length[1:] < 0.1).sum())
        return Claim(
            "Fig. 11: cg's steps are near 0 at first",
            "76 of 90 epochs",
            f"{small} of {cg.epochs[-1]} epochs",
            "every step in the first half of the epochs is shorter than 0.1",
            bool(2 * small >= cg.epochs[-1]),
        )

    def _angles(self) -> Claim:
        cosine = self._cg.cosine[1:]
        along, across = float(np.mean(cosine > 0.9)), float(np.mean(np.abs(cosine) < 0.2))
        return Claim(
            "Fig. 12: cg's direction is erratic",
            "along or across the slope",
            f"{percent(along, 0)} along, {percent(across, 0)} across",
            "5% of the epochs or more have a cosine above 0.9, and as many one within 0.2 of 0",
            min(along, across) >= 0.05,
        )

    def _saddle(self) -> list[Claim]:
        cg = self._cg
        gradient, (low, high) = cg.gradient_length[cg.stillest], cg.spectrum[[0, -1]]
        crossed, turned = _reversals(cg)
        return [
            Claim(
                "Fig. 13: cg's plateau is a saddle",
                "a sketch",
                f"eigenvalues {figures(low, 2)} to {figures(high, 2)}",
                f"on the plateau the gradient ({figures(gradient, 2)}) falls below 0.001, and the "
                "Hessian there has eigenvalues of both signs",
                bool(cg.plateau and gradient < 1e-3 and cg.verdict == "saddle" and high > 0),
            ),
            Claim(
                "Fig. 13: it oscillates, as a zigzag",
                "a sketch",
                f"{percent(crossed, 0)} of steps reverse",
                "over a third of the steps on the plateau reverse along the axis of highest "
                "curvature",
                crossed > 1 / 3,
            ),
            Claim(
                "Fig. 13: it oscillates, back and forth",
                "a sketch",
                f"{percent(turned, 0)} of steps turn back",
                "over half of the steps on the plateau turn by more than a right angle",
                turned > 0.5,
            ),
        ]

    def evidence(self) -> list[Block]:
        alone = inspect(self._sweep, self._pair.trial, CG)
        three = inspect(self._sweep, "slowest", [H2, CG, HINF])
        drawn = {
            "Figure 9: the paths in the plane of the first hidden unit's bias and first weight.": (
                plot(self._pair, "path", weights=(0, 1))
            ),
            "Figure 10: the learning curve of cg.": plot(alone, "learning"),
            "Figure 11: the length of its steps.": plot(alone, "steps"),
            "Figure 12: the cosine between its steps and steepest descent.": plot(alone, "cosine"),
            "Figure 13, computed where the paper has a sketch.": plot(three, "surface-3d"),
            "The same surface from above.": plot(three, "surface"),
            "The test of the saddle: the Hessian's eigenvalues.": plot(alone, "curvature"),
        }
        return three.blocks()[:-1] + [picture(f, caption) for caption, f in drawn.items()]


def _cosines(a: Floats, b: Floats) -> Floats:
    return ratio((a * b).sum(axis=-1), np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1))


def _reversals(walk: Walk) -> tuple[float, float]:
    """The shares of the plateau's steps that reverse across the valley, and altogether."""
    steps = np.diff(walk.weights[walk.plateau or slice(0)], axis=0)
    steps = steps[steps.any(axis=1)]
    if len(steps) < 2:
        return 0.0, 0.0
    _, axes = np.linalg.eigh(curvature.hessian(walk.objective, walk.weights[walk.stillest]))
    across = steps @ axes[:, -1]
    crossed, turned = across[1:] * across[:-1] < 0, _cosines(steps[1:], steps[:-1]) < 0
    return float(crossed.mean()), float(turned.mean())


def traps(sweep: SweepData) -> Block:
    """Whether the trials that never converge are held by the plateau's saddle, at SSE 1."""
    ends: Counter[tuple[str, str, str]] = Counter()
    for config in (CG, STEEPEST):
        objective, sse = objective_of(sweep, config), sweep.values("train_sse", config)
        for trial in np.flatnonzero(sweep.values("status", config) != CONVERGED):
            w = sweep.final_weights(config, trial)
            shape = curvature.verdict(objective, w, curvature.eigenvalues(objective, w))
            ends[sweep.configs["label"][config], fixed(sse[trial], 2), shape] += 1
    if not ends:
        return "No trial was trapped."
    rows = [
        {"rule": rule, "SSE": sse, "shape": shape, "trials": str(count)}
        for (rule, sse, shape), count in sorted(ends.items())
    ]
    title = "Final error and curvature. The plateau is at SSE 1."
    return TextTable.of_rows(title, rows, ("rule", "shape"))
