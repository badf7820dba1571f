"""A half's results as Markdown."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from bench.fitting.catalogue import REGRESSION, Table
from bench.fitting.contenders import CONTENDERS, PEERS
from bench.fitting.figures import Figures, collect
from bench.fitting.results import Results
from bench.fitting.targets import checks
from bench.markdown import figure, table, verdict


def markdown(tables: Sequence[Table], results: Results) -> str:
    figures = collect(tables, CONTENDERS, results)
    rows = {entry.name: entry.rows for entry in tables}
    is_amount = np.array([entry.task == REGRESSION for entry in tables])
    errors = figures["error"]
    met = [(check.target, check.measured, verdict(check.is_met)) for check in checks(figures)]
    sections = {
        "Test RMSE": _grid(errors[is_amount], rows, figure, mark_lowest=True),
        "Test log loss": _grid(errors[~is_amount], rows, "{:.4f}".format, mark_lowest=True),
        "Test accuracy": _grid(figures["accuracy"], rows, "{:.1%}".format),
        "Processor seconds for a fit": _grid(figures["seconds"], rows, "{:.2f}".format),
        "What `fit` says of itself": _honesty(figures),
        "Targets": table(("target", "measured", "result"), met) if met else "",
        "Failures": "\n".join(
            f"- {name}, split {number}, {contender}: {record['failure']}"
            for (name, contender), records in results.items()
            for number, record in records.items()
            if name in rows and "failure" in record
        ),
    }
    return "\n\n".join(f"### {title}\n\n{text}" for title, text in sections.items() if text)


def _grid(
    values: pd.DataFrame,
    rows: dict[str, int],
    spell: Callable[[float], str],
    mark_lowest: bool = False,
) -> str:
    """`mark_lowest` sets the lowest value among the ranked contenders in bold."""
    values = values.dropna(how="all").dropna(how="all", axis=1)
    lowest = values.filter(["fit", *PEERS]).min(axis=1)

    def cell(name: str, value: float) -> str:
        if not np.isfinite(value):
            return "" if np.isnan(value) else "failed"
        return f"**{spell(value)}**" if mark_lowest and value == lowest[name] else spell(value)

    lines = [
        [name, f"{rows[name]:,}", *(cell(name, value) for value in line)]
        for name, line in values.iterrows()
    ]
    header = ["table", "rows", *(CONTENDERS[name].title for name in values)]
    return table(header, lines) if lines else ""


def _honesty(figures: Figures) -> str:
    lines = []
    for name, quoted in figures["quoted"]["fit"].dropna().items():
        error, covered = (figures[measure].loc[name, "fit"] for measure in ("error", "coverage"))
        coverage = "" if np.isnan(covered) else f"{covered:.1%}"
        lines.append([name, figure(quoted), figure(error), f"{quoted / error:.2f}", coverage])
    header = ("table", "quoted error", "test error", "ratio", "inside the 90% interval")
    return table(header, lines) if lines else ""
