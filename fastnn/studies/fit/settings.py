"""The options of `fastnn fit`, which are also the keywords of `fastnn.fit`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastnn.api import checked_settings, output_of
from fastnn.data import DataOptions, Samples, Task, read_samples
from fastnn.engine import Execution
from fastnn.experiment.options import (
    DATA_SETTINGS,
    EXECUTION_SETTINGS,
    WEIGHT_SETTINGS,
    Setting,
    settings_of,
)
from fastnn.fitting.compaction import margin_of
from fastnn.fitting.options import FitOptions
from fastnn.fitting.source import Source
from fastnn.store.header import StudySettings
from fastnn.version import NUMERICS_VERSION

_FOR_SWEEPS = ("split", "validation", "test", "scale_inputs", "scale_targets")
_FITTING = settings_of(FitOptions)
_DATA = {k: v for k, v in DATA_SETTINGS.items() if k not in (*_FOR_SWEEPS, *_FITTING)}
_REWORDED = {
    "split_by": "Column whose equal values stay in one fold, such as replicates.",
    "split_order": "random, or time to judge each fold from earlier rows. Default: time if the "
    "rows drift.",
    "split_seed": "Seed with which the rows are dealt into folds.",
    "drop_missing": "Drop, and count, rows with a missing target or an unusable cell.",
}
_EXECUTION = {name: EXECUTION_SETTINGS[name] for name in ("threads", "scheduler")}
FIT_SETTINGS = {
    **{k: Setting(v.kind, v.default, _REWORDED.get(k, v.help)) for k, v in _DATA.items()},
    **WEIGHT_SETTINGS,
    **_FITTING,
    "compact": Setting(str, None, "Keep only the smallest single network within this margin."),
    **_EXECUTION,
    "output": Setting(str, None, "Model file to write. Default: none; only the scores are shown."),
    "keep_rows": Setting(bool, False, "Keep the table's rows in the model, for its report."),
    "resume": Setting(bool, False, "Go on with the output's fit."),
    "overwrite": Setting(bool, False, "Replace the output, once the new model is whole."),
    "quiet": Setting(bool, False, "Show neither the settings nor the progress."),
}


@dataclass(frozen=True)
class Request:
    """A fit whose settings have been checked, and whose table is still to be read."""

    problem: Any
    data: DataOptions
    options: FitOptions
    execution: Execution
    output: Path | None
    weight: Any = None
    balanced: bool = False
    compact: float | None = None
    keep_rows: bool = False
    resume: bool = False
    overwrite: bool = False
    quiet: bool = False

    @classmethod
    def of(cls, problem: Any, settings: dict[str, Any]) -> "Request":
        given = checked_settings(settings, FIT_SETTINGS)
        output = output_of(given, [problem])
        given.pop("output", None)
        if (margin := given.pop("compact", False)) is not False:
            given["compact"] = margin_of(margin)

        def taken(names: dict[str, Setting]) -> dict[str, Any]:
            return {name: given.pop(name) for name in names if name in given}

        data, options = DataOptions(**taken(_DATA)), FitOptions(**taken(_FITTING))
        return cls(problem, data, options, Execution(**taken(_EXECUTION)), output, **given)

    def read(self) -> Samples:
        return read_samples(self.problem, self.data, self.weight, self.balanced)

    def fixed(self, task: Task, source: Source) -> StudySettings:
        """All that decides what the fit's file will hold, spelt in one way."""
        options = {name: _as_stored(value) for name, value in vars(self.options).items()}
        flags = {"balanced": bool(self.balanced), "keep_rows": bool(self.keep_rows)}
        return {
            "kind": "fit",
            "options": {"task": task} | options | flags | {"compact": self.compact},
            "digests": source.digests,
            "plugin_digests": {},
            "numerics_version": NUMERICS_VERSION,
        }


def _as_stored(value: Any) -> Any:
    """As it will come back from JSON."""
    return json.loads(json.dumps(value, default=np.generic.item))
