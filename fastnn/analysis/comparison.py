"""Two configurations of a sweep, trial by trial."""

from dataclasses import asdict
from typing import Any

from fastnn.analysis.document import MISSING, Block, Document, TextTable, counted, figures, for_json
from fastnn.analysis.outcomes import (
    cost_to_goal,
    error_name,
    final_errors,
    has_goal,
    is_fit,
    require_trials,
)
from fastnn.analysis.paired import Paired, paired
from fastnn.analysis.summary_tables import settings_table, unfinished_note
from fastnn.array_types import Floats
from fastnn.errors import InputError
from fastnn.store import SweepData
from fastnn.store.sweep import Config


class Comparison(Document):
    """`comparison["passes"]` is the `Paired` result of one measure."""

    def __init__(self, sweep: SweepData, first: int, second: int) -> None:
        self.sweep, self.configs = sweep, [first, second]
        self.pairs = int(sweep.done[self.configs].min())
        names = [error_name(sweep.value_names)] if is_fit(sweep) else []
        names += ["epochs", "passes"] if has_goal(sweep) else []
        self.measures = {name: paired(*self.values(name)) for name in names}

    def __getitem__(self, measure: str) -> Paired:
        return self.measures[measure]

    def values(self, measure: str) -> list[Floats]:
        """The measure in each pair, for both configurations: infinite for a failure."""
        if measure in ("epochs", "passes"):
            return [cost_to_goal(self.sweep, c, measure)[: self.pairs] for c in self.configs]
        return [final_errors(self.sweep, c)[: self.pairs] for c in self.configs]

    @property
    def shares_starts(self) -> bool:
        return share_starts(self.sweep, self.configs)

    def to_dict(self) -> dict[str, Any]:
        """As in JSON: what is undefined is None."""
        return {
            "configs": self.configs,
            "labels": self.sweep.configs["label"][self.configs].tolist(),
            "pairs": self.pairs,
            "shares_starts": self.shares_starts,
        } | {measure: for_json(asdict(result)) for measure, result in self.measures.items()}

    def blocks(self) -> list[Block]:
        a, b = self.sweep.configs["label"][self.configs]
        starts = "each from one start" if self.shares_starts else "with different initial weights"
        results = self.measures.values()
        columns = {
            "lower is better": list(self.measures),
            "A\nwins": [str(r.wins) for r in results],
            "B\nwins": [str(r.losses) for r in results],
            "ties": [str(r.ties) for r in results],
            "both\nfailed": [str(r.both_failed) for r in results],
            "A's advantage\n(95% interval)": [
                f"{r.advantage:+.3f} ({r.advantage_low:+.3f} to {r.advantage_high:+.3f})"
                for r in results
            ],
            "sign test\np": [f"{r.p_value:.2g}" if r.p_value > 1e-9 else "<1e-9" for r in results],
            "A / B where both\nsucceed (95% interval)": list(map(_ratio_text, results)),
        }
        title = f"{counted(self.pairs, 'pair')} of trials, {starts}"
        return [
            f"A: {a}",
            f"B: {b}",
            *unfinished_note(self.sweep),
            TextTable(title, columns, ("lower is better",)),
            "The advantage is (A wins - B wins) / pairs. A failure loses to any success.",
            settings_table(self.sweep, self.configs),
        ]


def _ratio_text(result: Paired) -> str:
    centre, low, high = (figures(v, 3) for v in (result.ratio, result.ratio_low, result.ratio_high))
    return centre if low == MISSING else f"{centre} ({low} to {high})"


def share_starts(sweep: SweepData, configs: list[int]) -> bool:
    return all(len(set(sweep.configs[name][configs])) == 1 for name in ("network", "init"))


def compare(
    sweep: SweepData, first: Config | None = None, second: Config | None = None
) -> Comparison:
    """Wins, ties and effect sizes of `first` against `second`, each a number or a label.

    A sweep of two configurations needs neither.
    """
    if first is None and second is None and sweep.n_configs == 2:
        first, second = 0, 1
    if sweep.n_configs == 1:
        raise InputError("this sweep has one configuration; to compare, sweep a second --rule")
    if first is None or second is None:
        raise InputError(
            f"name two of the {sweep.n_configs:,} configurations, by the numbers or labels "
            "that `fastnn summary` prints"
        )
    numbers = sweep.find_config(first), sweep.find_config(second)
    if numbers[0] // sweep.n_settings != numbers[1] // sweep.n_settings:
        raise InputError(
            f"configurations {numbers[0]} and {numbers[1]} belong to different folds, so their "
            "errors are on different rows; name two of one fold"
        )
    for config in numbers:
        require_trials(sweep, config)
    return Comparison(sweep, *numbers)
