"""`--init`: the initialisers of a sweep, or the user's own initial weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError, unknown
from fastnn.experiment.grids import ValueList, quoted, texts, value_list
from fastnn.network import Network
from fastnn.network.initial import INITIALISERS, NORMAL
from fastnn.outputs import user_path

SPELLINGS = ("uniform:R", "normal:SD", "glorot", "nguyen-widrow", "FILE.npy")


def initialisers(specs: Sequence[str]) -> list[tuple[int, ValueList]]:
    """Each one's kind and scales. The scale is 1 where the initialiser takes none."""
    found = []
    for spec in specs:
        name, colon, text = spec.partition(":")
        if name not in INITIALISERS:
            raise unknown("--init", spec, SPELLINGS)
        kind = INITIALISERS.index(name)
        if bool(colon) != (kind <= NORMAL):
            raise InputError(f"--init {quoted(spec)}: write one of {', '.join(SPELLINGS)}")
        scales = value_list(text if colon else 1, f"--init {name}")
        if not (np.isfinite(scales.ends) & (scales.ends >= 0)).all():
            raise InputError(f"--init {quoted(spec)}: the scale must be in [0, inf)")
        found.append((kind, scales))
    return found


def init_text(initialiser: int, scales: Any) -> Any:
    """As `--init` takes it. Where `scales` is an array, so is the result."""
    name = INITIALISERS[initialiser]
    return f"{name}:" + texts(scales) if initialiser <= NORMAL else name


def starts_files(specs: Sequence[str]) -> list[str]:
    return [spec for spec in specs if spec.lower().endswith(".npy")]


def read_starts(path: str) -> NDArray[Any]:
    try:
        return np.lib.format.open_memmap(user_path(path), mode="r")
    except OSError as error:
        raise InputError(f"--init {path!r}: {error.strerror}") from None
    except (ValueError, EOFError):
        raise InputError(f"--init {path!r} is not a .npy file that holds numbers") from None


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
