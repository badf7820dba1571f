"""What `fit` should achieve on a half, and what it did."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.fitting.contenders import CONTENDERS, PEERS
from bench.fitting.figures import Figures, geometric_mean, mean_ranks


class Check(NamedTuple):
    target: str
    measured: str
    is_met: bool


def checks(figures: Figures) -> Iterator[Check]:
    """Each is made on the tables that its contenders have run, and left out if there are none."""
    errors, seconds = figures["error"], figures["seconds"]

    def against(other: pd.Series, name: str = "fit") -> pd.Series:
        return (errors[name] / other).dropna()

    if len(ranked := errors[["fit", *PEERS]].dropna()):
        yield _rank(ranked)
    for peer, least in (("catboost", 0.6), ("realmlp", 0.8)):
        if len(ratios := against(errors[peer])):
            target = f"Below {CONTENDERS[peer].title} on {least:.0%} of the tables"
            yield Check(target, _wins(ratios), (ratios < 1).mean() >= least)
    if len(against(for_log_loss := errors["realmlp-log-loss"])):
        ratios = against(for_log_loss.fillna(errors["realmlp"]))
        target = "The same, with RealMLP set for log loss on classes"
        yield Check(target, _wins(ratios), (ratios < 1).mean() >= 0.8)
    if len(ratios := against(errors[list(PEERS)].dropna().min(axis=1))):
        yield _excess("the best peer", ratios, 0.10)
    if len(ratios := against(errors["linear"])):
        yield _excess("the linear model", ratios, 0.03)
    if len(times := seconds[["fit", "realmlp"]].dropna()):
        yield _time("At most half of RealMLP's processor time", times, 0.5)
    if len(ratios := against(errors["sweep"], "quick")):
        yield Check("`quick` below a default `sweep`", _wins(ratios), (ratios < 1).mean() > 0.5)
    if len(times := seconds[["quick", "sweep"]].dropna()):
        yield _time("`quick` in a default `sweep`'s time", times, 1)
    if len(ratios := (figures["quoted"]["fit"] / errors["fit"]).dropna()):
        yield _quoted(ratios)
    if len(covered := figures["coverage"]["fit"].dropna()):
        yield _coverage(covered, figures["test_rows"]["fit"][covered.index])
    if len(ratios := against(errors["logistic"])):
        target = "Log loss below logistic regression's on most tables"
        yield Check(target, _wins(ratios), (ratios < 1).mean() > 0.5)


def _rank(errors: pd.DataFrame) -> Check:
    ranks = mean_ranks(errors)
    listed = ", ".join(f"{CONTENDERS[name].title} {rank:.2f}" for name, rank in ranks.items())
    is_best = ranks["fit"] < ranks.drop("fit").min()
    return Check("The best mean rank", f"{listed}; over {len(errors)} tables", is_best)


def _wins(ratios: pd.Series) -> str:
    is_below = ratios < 1
    return (
        f"{is_below.sum()} of {len(ratios)} ({is_below.mean():.0%}); "
        f"median error {ratios.median():.3f}x"
    )


def _excess(other: str, ratios: pd.Series, limit: float) -> Check:
    worst = ratios.sort_values(ascending=False) - 1
    over = worst[worst > limit]
    listed = ", ".join(f"{name} {by:+.1%}" for name, by in worst[: max(len(over), 1)].items())
    measured = f"{len(over)} of {len(ratios)} above that; worst: {listed}"
    return Check(f"Never more than {limit:.0%} above {other}", measured, over.empty)


def _time(target: str, seconds: pd.DataFrame, limit: float) -> Check:
    (_, ours), (_, theirs) = seconds.items()
    total, ratios = ours.sum() / theirs.sum(), ours / theirs
    measured = (
        f"{total:.2f}x in all ({ours.sum():.1f} s against {theirs.sum():.1f} s); "
        f"median {ratios.median():.2f}x; within the limit on {(ratios <= limit).sum()} of "
        f"{len(ratios)}; worst: {ratios.idxmax()} {ratios.max():.2f}x"
    )
    return Check(target, measured, total <= limit)


def _quoted(ratios: pd.Series) -> Check:
    mean = geometric_mean(ratios)
    measured = (
        f"{mean:.3f}x (geometric mean of {len(ratios)}); median {ratios.median():.3f}x; from "
        f"{ratios.min():.2f}x ({ratios.idxmin()}) to {ratios.max():.2f}x ({ratios.idxmax()})"
    )
    target = "The quoted error within 5% of the test error, on average"
    return Check(target, measured, abs(mean - 1) <= 0.05)


def _coverage(covered: pd.Series, rows: pd.Series) -> Check:
    measured = (
        f"{covered.mean():.1%} (mean of {len(covered)}); {np.average(covered, weights=rows):.1%} "
        f"of all rows; from {covered.min():.0%} ({covered.idxmin()}) to {covered.max():.0%} "
        f"({covered.idxmax()})"
    )
    return Check("90% intervals cover 88 to 93%", measured, 0.88 <= covered.mean() <= 0.93)
