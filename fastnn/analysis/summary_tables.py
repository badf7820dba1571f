"""A summary in words and tables."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn.analysis.document import MISSING, Block, TextTable, counted, figures, fixed, percent
from fastnn.analysis.fit import Fit, Scores
from fastnn.analysis.outcomes import CONVERGED, error_name, has_goal
from fastnn.array_types import Integers
from fastnn.data import Part
from fastnn.engine.results import STATUS_NAMES
from fastnn.experiment.options import stopping_text
from fastnn.store import SweepData
from fastnn.wording import worded

MEASURE_NAMES = {"accuracy": "accuracy", "rmse": "RMSE", "scaled_rmse": "scaled RMSE"}
_MOST_HEADLINES = 5


class _Shown:
    """Tables whose rows are the configurations shown."""

    def __init__(self, columns: dict[str, NDArray[Any]], shown: Integers) -> None:
        self._columns, self._shown = columns, shown

    def __getitem__(self, name: str) -> list[Any]:
        return self._columns[name][self._shown].tolist()

    def text(self, name: str, form: Callable[..., str] = str, *digits: int) -> list[str]:
        return [form(value, *digits) for value in self[name]]

    def table(
        self, title: str, columns: dict[str, list[str]], words: Iterable[str] = ()
    ) -> TextTable:
        first = {"#": self.text("config"), "configuration": self["label"]}
        return TextTable(title, {**first, **columns}, ("configuration", *words))


def blocks(
    sweep: SweepData, columns: dict[str, NDArray[Any]], fit: Fit | None, shown: Integers
) -> list[Block]:
    rows = _Shown(columns, shown)
    found: list[Block] = []
    if sweep.done.any():
        found += _headlines(fit) if fit else [_heading(sweep)]
    found += unfinished_note(sweep)
    if len(shown) < sweep.n_configs:
        basis = error_words(sweep) if fit else "passes per success"
        more = worded("--top N or --format csv", python="fastnn.summarize(sweep, top=N)")
        found.append(
            f"The best {len(shown):,} of {sweep.n_configs:,} configurations by {basis}; "
            f"{more} gives more."
        )
    if sweep.done.any():
        if fit:
            found += [_winner_table(fit)] if fit.has_winner else []
            found += [_recall_table(fit)] if fit.has_winner and fit.classifies else []
            found.append(_fit_table(fit, rows))
        if has_goal(sweep):
            found += [_paper_table(rows), _all_trials_table(rows, sweep.trials)]
    return [*found, settings_table(sweep, shown), *_setup(sweep)]


def unfinished_note(sweep: SweepData) -> list[str]:
    """A sentence on an unfinished sweep; none on a finished one."""
    if sweep.is_complete:
        return []
    done, total = int(sweep.done.sum()), sweep.n_configs * sweep.trials
    return [
        f"Unfinished: {done:,} of {total:,} trials ({percent(done / total)}) are done. "
        "Only those are counted."
    ]


def error_words(sweep: SweepData) -> str:
    part, _, measure = error_name(sweep.value_names).partition("_")
    return f"{part_name(Part[part.upper()])} {'SSE' if measure == 'sse' else 'cross-entropy'}"


def part_name(part: Part) -> str:
    return "training" if part == Part.TRAIN else part.name.lower()


def _heading(sweep: SweepData) -> str:
    goal = str(sweep.options.goal).replace("=", " < ")
    return f"{sweep.dataset.name}: {counted(sweep.trials, 'start')} a configuration, goal {goal}"


def _score_texts(scores: Scores, target: int) -> dict[str, str]:
    if "accuracy" in scores:
        accuracy, log_loss = scores["accuracy"][target], scores["log_loss"][target]
        return {"accuracy": percent(accuracy), "log loss": figures(log_loss, 3)}
    return {"RMSE": figures(scores["rmse"][target]), "R^2": fixed(scores["r2"][target], 4)}


def _target_names(fit: Fit) -> list[str]:
    names = [column.name for column in fit.sweep.dataset.targets]
    return [", ".join(names)] if fit.classifies else names


def _headlines(fit: Fit) -> list[str]:
    if not fit.has_winner:
        return ["Every trial diverged. Try a smaller rate, scaled data or another rule."]
    part, names, lines = fit.parts[0], _target_names(fit), []
    for target, name in enumerate(names[:_MOST_HEADLINES]):
        ours, linear = (
            ", ".join(map(" ".join, _score_texts(scores[part], target).items()))
            for scores in (fit.scores, fit.baseline)
        )
        lines.append(f"{name}: {part_name(part)} {ours} ({fit.baseline_name}: {linear})")
    if fit.classifies:
        recalls = zip(fit.class_names, fit.scores[part]["recall"][0], strict=True)
        worst = sorted(((r, name) for name, r in recalls if r == r), key=lambda pair: pair[0])
        shown = ", ".join(f"{name} {percent(r)}" for r, name in worst[:_MOST_HEADLINES])
        lines.append(
            f"Always naming the majority class scores {percent(fit.majority_share(part))}. "
            f"{'Lowest recall' if len(worst) > _MOST_HEADLINES else 'Recall'}: {shown}."
        )
    return [*lines, *map(worded, fit.sweep.dataset.split_notes)]


def _recall_table(fit: Fit) -> TextTable:
    data, columns = fit.sweep.dataset, {"class": fit.class_names}
    for part in fit.parts:
        counts = np.bincount(fit.classes(data.rows(part)[1]), minlength=len(fit.class_names))
        columns[f"{part_name(part)}\nrows"] = list(map(str, counts))
        columns[f"{part_name(part)}\nrecall"] = list(map(percent, fit.scores[part]["recall"][0]))
    return TextTable("The share of each class that this trial finds", columns, ("class",))


def _winner_table(fit: Fit) -> TextTable:
    sweep, (config, trial) = fit.sweep, fit.winner
    rows = [
        {"target": name, "rows": part_name(part), "count": str(sweep.dataset.count(part))}
        | _score_texts(fit.scores[part], target)
        | {f"linear {key}": text for key, text in _score_texts(fit.baseline[part], target).items()}
        | ({"majority": percent(fit.majority_share(part))} if fit.classifies else {})
        for target, name in enumerate(_target_names(fit))
        for part in fit.parts
    ]
    title = (
        f"The best of {counted(int(sweep.done.sum()), 'trial')} by {error_words(sweep)}: "
        f"trial {trial} of configuration {config}"
    )
    return TextTable.of_rows(title, rows, ("target", "rows"))


def _fit_table(fit: Fit, rows: _Shown) -> TextTable:
    form = percent if fit.classifies else figures
    columns = {
        "trials": rows.text("trials"),
        "best\ntrial": [str(trial) if trial >= 0 else MISSING for trial in rows["best_trial"]],
    }
    for prefix, heading in {"": "its", "median_": "median"}.items():
        for part in reversed(fit.parts[:2]):
            name = f"{prefix}{part.name.lower()}_{fit.measure}"
            columns[f"{heading}\n{part_name(part)}"] = rows.text(name, form)
    columns |= {"mean\nepochs": rows.text("epochs_per_trial", fixed, 1), "ended": _endings(rows)}
    title = f"Each configuration's {MEASURE_NAMES[fit.measure]}"
    return rows.table(title, columns, ["ended"])


def _endings(rows: _Shown, names: tuple[str, ...] = STATUS_NAMES[CONVERGED:]) -> list[str]:
    return [
        ", ".join(f"{n} {name}" for name, n in zip(names, counts, strict=True) if n)
        for counts in zip(*(rows[name] for name in names), strict=True)
    ]


def _paper_table(rows: _Shown) -> TextTable:
    failures = _endings(rows, STATUS_NAMES[CONVERGED + 1 :])
    columns = {
        "trials": rows.text("trials"),
        "converged": rows.text("converged"),
        "min": rows.text("min", fixed),
        "max": rows.text("max", fixed),
        "mean": rows.text("mean", fixed, 1),
        "variance": rows.text("variance", fixed, 1),
        "variance\n/ mean^2": rows.text("normalised_variance", fixed, 3),
        "traps": [
            text or ("0" if n else MISSING)
            for text, n in zip(failures, rows["trials"], strict=True)
        ],
    }
    return rows.table("Epochs of the converged trials", columns, ["traps"])


def _all_trials_table(rows: _Shown, trials: int) -> TextTable:
    decimals = 1 if trials <= 1000 else 2
    low, high = (rows.text(f"success_{end}", percent, decimals) for end in ("low", "high"))
    ends = zip(low, high, strict=True)
    columns = {
        "success": rows.text("success_rate", percent, decimals),
        "95% interval": [MISSING if a == MISSING else f"{a[:-1]}-{b}" for a, b in ends],
        "median\nepochs": rows.text("median", fixed),
        "90%\nwithin": rows.text("q90", fixed),
        "epochs per\nsuccess": rows.text("epochs_per_success", fixed, 1),
        "passes per\nsuccess": rows.text("passes_per_success", fixed, 1),
        "peak\nefficiency": rows.text("efficiency", figures, 3),
        "restart\nafter": rows.text("restart_limit", fixed),
    }
    return rows.table("All trials, failures included", columns)


def settings_table(sweep: SweepData, configs: ArrayLike) -> TextTable:
    rows = _Shown(sweep.configs, np.asarray(configs))
    columns = {
        "#": list(map(str, np.asarray(configs))),
        "network": rows["layers"],
        "weights": rows.text("n_weights"),
        "slope": rows.text("slope", figures, 6),
        "init": rows["init"],
        "rule": rows["rule_spec"],
    }
    return TextTable("Settings, defaults included", columns, ("network", "init", "rule"))


def _setup(sweep: SweepData) -> list[str]:
    data, options = sweep.dataset, sweep.options
    parts = ", ".join(f"{data.count(p):,} {part_name(p)}" for p in Part if data.count(p))
    dropped = f" ({data.dropped_rows:,} more dropped)" if data.dropped_rows else ""
    stopping = stopping_text(vars(options), sweep.configs.get("patience", ()))
    hidden = f"{options.activation} hidden units, " if sweep.configs["hidden_units"].any() else ""
    return [
        f"Data: {data.name}, {parts} rows{dropped}; input scaling {data.input_scaling.kind}, "
        f"target scaling {data.target_scaling.kind}.",
        f"Trials: {hidden}{options.output_activation} output; {stopping}; "
        f"seed {options.seed}; {options.dtype}.",
    ]
