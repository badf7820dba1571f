"""The Hessian of the loss, and what its eigenvalues say about a point."""

import numpy as np
from numpy.typing import NDArray

from fastnn.analysis.objective import Objective
from fastnn.analysis.statistics import Floats
from fastnn.errors import InputError

MOST_WEIGHTS = 2_000
NEGLIGIBLE = 1e-6
"""An eigenvalue counts as 0 below this, or below this share of the largest."""

_STEP = 1e-5


def hessian(objective: Objective, w: NDArray[np.floating]) -> Floats:
    """Second derivatives, from central differences of the exact gradient."""
    w = np.asarray(w, np.float64)
    if len(w) > MOST_WEIGHTS:
        raise InputError(f"a Hessian takes at most {MOST_WEIGHTS:,} weights, not {len(w):,}")
    # Sums with a huge weight are coarse, and would lose a step of the usual size.
    steps = np.maximum(_STEP, 1e-8 * np.abs(w))
    here = objective.gradient(w)
    ahead = (objective.gradient(w + np.diag(steps)) - here) / steps[:, None]
    behind = (here - objective.gradient(w - np.diag(steps))) / steps[:, None]
    if "relu" in (objective.network.activation, objective.network.output_activation):
        # A step across a kink would read as enormous curvature. Take the side without one.
        is_smoother = np.abs(ahead).sum(axis=1) < np.abs(behind).sum(axis=1)
        rows = np.where(is_smoother[:, None], ahead, behind)
    else:
        rows = (ahead + behind) / 2
    return (rows + rows.T) / 2


def eigenvalues(objective: Objective, w: NDArray[np.floating]) -> Floats:
    """The Hessian's eigenvalues in rising order: NaN where the loss has overflowed."""
    with np.errstate(over="ignore", invalid="ignore"):
        matrix = hessian(objective, w)
    if not np.isfinite(matrix).all():
        return np.full(len(w), np.nan)
    return np.asarray(np.linalg.eigvalsh(matrix), np.float64)


def zero_band(spectrum: Floats) -> float:
    return NEGLIGIBLE * max(1.0, float(np.abs(spectrum).max()))


def verdict(spectrum: Floats) -> str:
    """`saddle` if any direction curves down; else `minimum` if any curves up; else `flat`."""
    if not np.isfinite(spectrum).all():
        return "overflow"
    if spectrum.min() < -zero_band(spectrum):
        return "saddle"
    return "minimum" if spectrum.max() > zero_band(spectrum) else "flat"
