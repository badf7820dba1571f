"""The winners of a contest between rules, as measured on fresh starts."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnn.analysis.document import MISSING, Block, Document, TextTable, counted, figures, percent
from fastnn.experiment import Experiment
from fastnn.store import SweepData
from fastnn.studies.tune.criteria import CRITERIA, Criterion, PartError
from fastnn.studies.tune.search import Found
from fastnn.studies.tune.space import Space
from fastnn.wording import worded


@dataclass(frozen=True, eq=False)
class Winner:
    """A rule's best setting. `score`, with its interval, is the criterion on the fresh starts."""

    config: int
    """Its configuration in the sweep of winners."""
    rule: str
    spec: str
    searched: dict[str, str]
    """The range or the values tried, for each parameter that was not fixed."""
    edges: dict[str, float]
    """The parameters that ended on the edge of their ranges, each with that end."""
    at_limit: frozenset[str]
    """Those of `edges` that can go no further."""
    found: Found
    score: float
    low: float
    high: float
    measures: dict[str, float]


class Tuning(Document):
    """`winners` is in order of merit, and `sweep` holds their trials from the fresh starts."""

    def __init__(
        self, experiment: Experiment, sweep: SweepData, criterion: Criterion, budget: int,
        searches: list[tuple[Space, Found]],
    ) -> None:  # fmt: skip
        self.sweep, self.criterion, self.budget = sweep, criterion, budget
        error = PartError(experiment, criterion.part or "train")
        self._error_name = error.name
        keys, winners = [], []
        for config, (space, found) in enumerate(searches):
            values = {name: sweep.values(name, config) for name in sweep.value_names}
            trials = error.trials(values)
            measures = {}
            if sweep.options.goal != "none":
                measures["success_rate"] = CRITERIA["success"].score(trials)
                measures["passes_per_success"] = CRITERIA["passes"].score(trials)
            measures["passes_per_trial"] = float(trials["passes"].mean())
            for part in experiment.batches[0].patterns.parts:
                errors = PartError(experiment, part).trials(values)["error"]
                measures[f"median_{part}_error"] = float(np.median(errors))
            spec = str(space.at(found.setting))
            estimate = criterion.score(trials), *criterion.interval(trials, experiment.stopping)
            searched = {key: str(span) for key, span in space.free.items()}
            edges, legal = space.edges(found.setting), space.rule.parameters
            limits: dict[str, Any] = {key: legal[key] for key in edges}
            at_limit = frozenset(k for k, p in limits.items() if edges[k] in (p.low, p.high))
            about = space.rule.name, spec, searched, edges, at_limit
            winners.append(Winner(config, *about, found, *estimate, measures))
            keys.append(criterion.key(trials))
        self.winners = sorted(winners, key=lambda winner: keys[winner.config])

    def rows(self) -> list[dict[str, Any]]:
        """One dictionary a winner, as in JSON: what is undefined or infinite is None."""
        rows = []
        for rank, winner in enumerate(self.winners, 1):
            numbers = {"score": winner.score, "low": winner.low, "high": winner.high}
            rows.append(
                {
                    "rank": rank,
                    "config": winner.config,
                    "rule": winner.rule,
                    "spec": winner.spec,
                    "rule_spec": self.sweep.configs["rule_spec"][winner.config],
                    "criterion": self.criterion.name,
                    **{
                        k: v if math.isfinite(v) else None
                        for k, v in (numbers | winner.measures).items()
                    },
                    "trials": self.sweep.trials,
                    "budget": self.budget,
                    "passes_spent": winner.found.spent,
                    "settings_tried": winner.found.tried,
                    "searched": winner.searched,
                    "on_edge": list(winner.edges),
                }
            )
        return rows

    def blocks(self) -> list[Block]:
        sweep, options = self.sweep, self.sweep.options
        title = self.criterion.title + (f" ({self._error_name})" if self.criterion.part else "")
        limit = f" and {options.max_passes:,} passes" if options.max_passes else ""
        return [
            f"{sweep.dataset.name}, {sweep.networks[0]}, goal {options.goal}, "
            f"at most {options.max_epochs:,} epochs{limit}.",
            f"Criterion: {title}. Budget: {self.budget:,} passes a rule.",
            self._ranking(),
            self._searches(),
            *self._remarks(),
        ]

    def _ranking(self) -> TextTable:
        winners, text = self.winners, percent if self.criterion.name == "success" else figures
        columns: dict[str, Any] = {
            "rank": [str(rank) for rank in range(1, len(winners) + 1)],
            "winner": [winner.spec + " *" * bool(winner.edges) for winner in winners],
            self.criterion.name: [text(winner.score) for winner in winners],
            "95% interval": [
                MISSING if math.isnan(w.low) else f"{text(w.low)} to {text(w.high)}"
                for w in winners
            ],
        }
        beside = {"success_rate": ("success", percent), "passes_per_success": ("passes", figures)}
        if self.criterion.part:
            beside = {"median_test_error": ("test", figures)} | beside
            beside["passes_per_trial"] = ("passes a trial", figures)
        for name, (heading, form) in beside.items():
            if name in winners[0].measures:
                columns.setdefault(heading, [form(winner.measures[name]) for winner in winners])
        seconds = self.sweep.seconds[[winner.config for winner in winners]]
        columns["CPU ms a trial"] = [figures(1000 * s / self.sweep.trials, 2) for s in seconds]
        title = f"The winners on {counted(self.sweep.trials, 'fresh start')}"
        return TextTable(title, columns, words=("winner",))

    def _searches(self) -> TextTable:
        winners = self.winners
        columns: dict[str, Any] = {
            "rule": [winner.rule for winner in winners],
            "settings tried": [f"{winner.found.tried:,}" for winner in winners],
            "passes spent": [f"{winner.found.spent:,}" for winner in winners],
            "searched": [
                "; ".join(f"{key} {span}" for key, span in winner.searched.items()) or "nothing"
                for winner in winners
            ],
        }
        return TextTable("The search", columns, words=("rule", "searched"))

    def _remarks(self) -> list[Block]:
        remarks: list[Block] = []
        for winner in self.winners:
            for key in winner.edges:
                advice = (
                    "which is as far as it can go"
                    if key in winner.at_limit
                    else f"so it may do better beyond; try {winner.rule}:{key}=LOW..HIGH"
                )
                value = winner.found.setting[key]
                remarks.append(
                    f"* {winner.rule}: {key}={value:g} is on the edge of its range, {advice}."
                )
            if winner.measures.get("success_rate") == 0 and not self.criterion.part:
                remarks.append(
                    f"{winner.rule} never met the goal, and is ranked by its training error."
                )
        first, second = [*self.winners, None][:2]
        if first and second and first.low <= second.high and second.low <= first.high:
            remarks.append(
                worded("The first two intervals overlap; more --trials may tell them apart.")
            )
        return remarks
