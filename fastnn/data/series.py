"""Several series in one table: one below another, or taking turns row by row."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.drift import walks
from fastnn.data.rows import Rows
from fastnn.data.running_numbers import is_whole

_SHORTEST = 8
"""The fewest rows in a series, on average."""
_ROWS_TO_JUDGE_BY = 10_000
_MOST_CANDIDATES = 20
_MOST_STEP = 0.5
"""A step within a series is at most this share of one from row to row."""
_LEAST_LIKENESS = 0.4


class Series(NamedTuple):
    number: Integers
    """Each row's series."""
    name: str = ""
    """The input that tells them apart, if one does."""


def is_in_blocks(labels: np.ndarray) -> bool:
    return bool(np.count_nonzero(np.diff(labels)) < len(np.unique(labels)))


def stacked_series(table: Rows, order: Integers) -> Series:
    """Series that stand one below another in this `order` of the rows, or else a single one."""
    for column, cells in table.columns:
        if len(column.categories) > 1 and is_in_blocks((number := _numbered(cells))[order]):
            return Series(number, column.name)
    return Series(np.zeros(len(table.y), np.int64))


def interleaved_series(table: Rows, order: Integers) -> Series | None:
    """Series that take turns, if a row is far nearer its series' last row than the table's."""
    head = order[:_ROWS_TO_JUDGE_BY]
    ranks = np.array([_ranks(target) for target in table.targets[head].T])
    # Sites and sensors often have numbers for names, so those come after the categories.
    columns = sorted(table.columns, key=lambda pair: not pair[0].categories)
    named = ((column.name, cells) for column, cells in columns if _may_name_series(cells[head]))
    candidates = list(islice(named, _MOST_CANDIDATES))
    # No input may tell the series apart, or only two together. Then they take turns in step.
    turns = np.zeros(len(table.y))
    turns[order] = np.arange(len(order)) % _period(ranks)
    candidates.append(("", turns))
    name, labels = min(candidates, key=lambda each: _step_share(ranks, _numbered(each[1][head])))
    series = _numbered(labels[head])
    if _step_share(ranks, series) > _MOST_STEP or _likeness(ranks, series) < _LEAST_LIKENESS:
        return None
    # Curves that only lie at different heights share their inputs. Series have their own.
    amounts = (cells[head] for c, cells in table.columns if not c.categories)
    shares = (_step_share(_ranks(cells)[None], series) for cells in amounts)
    if any(0 < share <= _MOST_STEP for share in shares) or _walk(table.targets[head], series):
        return Series(_numbered(labels), name)
    return None


def _may_name_series(cells: Floats) -> bool:
    labels = np.nan_to_num(cells, nan=-1)
    return is_whole(labels) and 1 < len(np.unique(labels)) <= len(labels) / _SHORTEST


def _step_share(ranks: Floats, series: np.ndarray) -> float:
    """The usual step within a series, over that from row to row, in the column that gains most."""
    order = np.argsort(series, kind="stable")
    within = np.abs(np.diff(ranks[:, order]))[:, np.diff(series[order]) == 0].mean(axis=1)
    between = np.abs(np.diff(ranks)).mean(axis=1)
    return float(np.min(within[between > 0] / between[between > 0], initial=1))


def _walk(targets: Floats, series: Integers) -> bool:
    stacked = targets[np.argsort(series, kind="stable")]
    return any(walks(target, np.arange(float(len(target)))) for target in stacked.T)


def _numbered(labels: Floats) -> Integers:
    return np.unique(labels, return_inverse=True)[1]


def _ranks(values: Floats) -> Floats:
    return np.searchsorted(np.sort(values), values) / len(values)


def _likeness(ranks: Floats, series: Integers) -> float:
    """The highest correlation of a target with its neighbour in the series.

    Each series is taken about its own mean, or mere clusters would pass.
    """
    order = np.argsort(series, kind="stable")
    means = np.array([np.bincount(series, target) for target in ranks]) / np.bincount(series)
    centred = (ranks - means[:, series])[:, order]
    products = (centred[:, 1:] * centred[:, :-1]).sum(axis=1)
    return float(np.max(products / ((centred**2).sum(axis=1) + 1e-9)))


def _period(ranks: Floats) -> int:
    """The distance, from 2 up, at which the rows' targets are most alike."""
    rows = ranks.shape[1]
    spectra = np.fft.rfft(ranks - ranks.mean(axis=1, keepdims=True), 2 * rows)
    likeness = np.fft.irfft((np.abs(spectra) ** 2).sum(axis=0))
    # Rounding keeps the last bits of a machine's transform from deciding.
    return 2 + int(likeness[2 : max(rows // _SHORTEST, 2) + 1].round(6).argmax())
