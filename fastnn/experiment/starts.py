"""`--init`: the initialisers of a sweep, or the user's own initial weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError, unknown
from fastnn.experiment.grids import numbers
from fastnn.network import Network
from fastnn.network.initial import INITIALISERS, NORMAL

SPELLINGS = ("uniform:R", "normal:SD", "glorot", "nguyen-widrow", "FILE.npy")


def initialisers(specs: Sequence[str]) -> NDArray[np.float64]:
    """A row of (kind, scale) for each. The scale is 1 where the initialiser takes none."""
    rows = []
    for spec in specs:
        name, colon, text = spec.partition(":")
        if name not in INITIALISERS:
            raise unknown("--init", spec, SPELLINGS)
        kind = INITIALISERS.index(name)
        if bool(colon) != (kind <= NORMAL):
            raise InputError(f"--init {spec}: write one of {', '.join(SPELLINGS)}")
        scales = numbers(text, f"--init {name}") if colon else np.ones(1)
        if not (np.isfinite(scales) & (scales >= 0)).all():
            raise InputError(f"--init {spec}: the scale must be in [0, inf)")
        rows.append(np.column_stack([np.full(len(scales), kind), scales]))
    return np.vstack(rows)


def read_starts(path: str) -> NDArray[Any]:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"--init {path}: {error.strerror}") from None
    except (ValueError, EOFError):
        raise InputError(f"--init {path} is not a .npy file that holds numbers") from None


def checked_starts(starts: Any, networks: Sequence[Network], trials: int | None) -> NDArray[Any]:
    starts = np.atleast_2d(starts)
    if starts.ndim != 2 or starts.dtype.kind not in "fiu" or not len(starts):
        raise InputError("initial weights must be numbers, in an array of shape (trials, weights)")
    for network in networks:
        if network.n_weights != starts.shape[1]:
            raise InputError(
                f"the initial weights have {starts.shape[1]} columns, "
                f"but a {network} network has {network.n_weights} weights"
            )
    if trials is not None and trials > len(starts):
        raise InputError(f"--trials {trials}: there are initial weights for only {len(starts)}")
    starts = np.asarray(starts[:trials], np.float64)
    if not np.isfinite(starts).all():
        trial = np.flatnonzero(~np.isfinite(starts).all(axis=1))[0]
        raise InputError(f"the initial weights of trial {trial} are not all finite")
    return starts
