"""The arithmetic that turns single fits into figures for tables and for contenders."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from bench.fitting.catalogue import REGRESSION, Table
from bench.fitting.results import Record, Results
from bench.fitting.tables import split_count

MEASURES = ("error", "quoted", "accuracy", "coverage", "seconds", "test_rows")
# For each measure, a frame with a row for each table and a column for each contender.
Figures = dict[str, pd.DataFrame]


def pooled(records: Sequence[Record], task: str) -> dict[str, float]:
    """The figures of all splits' test rows together, and the mean time of a fit."""
    if any("failure" in record for record in records):
        return {"error": np.inf}
    fits = pd.DataFrame(records)
    figures = {"seconds": fits["seconds"].mean(), "test_rows": fits["test_rows"].sum()}
    for name in {"error", "quoted", "accuracy", "coverage"} & set(fits):
        # A mean of the RMSEs of a few rows each would be too low.
        power = 2 if task == REGRESSION and name in ("error", "quoted") else 1
        figures[name] = np.average(fits[name] ** power, weights=fits["test_rows"]) ** (1 / power)
    return figures


def collect(tables: Sequence[Table], contenders: Iterable[str], results: Results) -> Figures:
    """A figure is NaN until all the table's splits have run. A failure's error is infinite."""
    names, contenders = [table.name for table in tables], list(contenders)
    figures = {measure: pd.DataFrame(np.nan, names, contenders) for measure in MEASURES}
    for table in tables:
        for contender in contenders:
            records = list(results.get((table.name, contender), {}).values())
            if len(records) == split_count(table.rows):
                for measure, value in pooled(records, table.task).items():
                    figures[measure].loc[table.name, contender] = value
    return figures


def mean_ranks(errors: pd.DataFrame) -> pd.Series:
    """Over the tables that all these contenders ran. The best is first, and ties share a rank."""
    return errors.dropna().rank(axis=1).mean().sort_values()


def geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))
