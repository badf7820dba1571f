"""The tables and the options that a fit refuses, before any work."""

import numpy as np

from fastnn.data.samples import Samples
from fastnn.errors import InputError
from fastnn.fitting.encodings import MOST_CELLS, MOST_FLAGS
from fastnn.fitting.options import FitOptions

MOST_FEATURES = 2000
MOST_ANSWERS = 1_000_000
"""Rows times outputs. Every candidate keeps its answer for each."""


def require_possible(samples: Samples, options: FitOptions) -> None:
    is_classes = samples.task == "classification"
    if is_classes and "lm" in options.words("rule"):
        raise InputError("lm minimises squared error, so it cannot fit classes; use --rule adam")
    if options.log_target == "yes" and (is_classes or (samples.y <= 0).any()):
        raise InputError("--log-target yes needs targets that are amounts above 0")
    _require_size(samples)


def _require_size(samples: Samples) -> None:
    rows, outputs = samples.y.shape
    features = sum(min(column.n_units, MOST_FLAGS) for column in samples.inputs)
    if features > MOST_FEATURES:
        raise InputError(
            f"{samples.name} has {features:,} inputs, counting each category, and a fit takes at "
            f"most {MOST_FEATURES:,}; choose some with --inputs"
        )
    with np.errstate(over="ignore"):
        spreads = np.ptp(samples.y, axis=0)
    for spread in spreads[(spreads > 1e100) | ((spreads > 0) & (spreads < 1e-100))]:
        raise InputError(
            f"{samples.name}: a target spans {spread:g}, too much or too little for its errors to "
            "be squared; correct its extreme values, or change its units"
        )
    most = min(MOST_CELLS // features, MOST_ANSWERS // outputs)
    if rows > most:
        raise InputError(
            f"{samples.name} has {rows:,} rows, and with these columns a fit takes at most "
            f"{most:,}; use a sample of the rows"
        )
