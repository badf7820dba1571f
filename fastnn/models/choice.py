"""Which of a sweep's trials make a model. The test rows have no say."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from fastnn.analysis.outcomes import blocks, error_name
from fastnn.engine import STATUS_NAMES
from fastnn.errors import FastnnError, InputError
from fastnn.store import Sweep
from fastnn.store.sweep import Config

_DIVERGED = STATUS_NAMES.index("diverged")
_RANKED = np.dtype([("error", np.float64), ("config", np.int64), ("trial", np.int64)])


@dataclass(frozen=True)
class Choice:
    trials: list[tuple[int, int]]
    """Each one's configuration and number, the best first."""
    reason: str


def choose(
    sweep: Sweep, config: Config | None = None, trial: int | None = None, best: int | None = None
) -> Choice:
    number = None if config is None else sweep.find_config(config)
    if trial is None:
        return _best(sweep, number, 1 if best is None else best)
    if best is not None:
        raise InputError("--trial names one trial and --best averages several; choose one")
    if number is None and sweep.n_configs > 1:
        raise InputError(
            f"each of the {sweep.n_configs:,} configurations has a trial {trial}; "
            "say which with --config"
        )
    return _named(sweep, number or 0, trial)


def _named(sweep: Sweep, config: int, trial: int) -> Choice:
    sweep.final_weights(config, [trial])  # refuses a trial that is not there
    if sweep.values("status", config, slice(trial, trial + 1))[0] == _DIVERGED:
        raise InputError(f"trial {trial} diverged; name another, or leave out --trial for the best")
    return Choice([(config, int(trial))], "as named")


def _best(sweep: Sweep, config: int | None, count: int) -> Choice:
    if not isinstance(count, Integral) or count < 1:
        raise InputError(f"--best must be a whole number from 1 up, not {count!r}")
    name = error_name(sweep)
    leaders, usable = np.empty(0, _RANKED), 0
    seen = np.zeros(sweep.n_configs, np.int64)
    pieces = zip(blocks(sweep, "status"), blocks(sweep, name), strict=True)
    for (configs, status), (_, errors) in pieces:
        numbers = np.arange(len(status)) + configs.start
        first_trial = seen[configs.start]
        seen[configs] += status.shape[1]
        wanted = config is None or (numbers == config)[:, None]
        rows, columns = np.nonzero(wanted & (status != _DIVERGED) & np.isfinite(errors))
        usable += len(rows)
        kept = np.argsort(errors[rows, columns], kind="stable")[:count]
        rows, columns = rows[kept], columns[kept]
        fields = [errors[rows, columns], numbers[rows], first_trial + columns]
        leaders = np.sort(np.concatenate([leaders, np.rec.fromarrays(fields, _RANKED)]))[:count]
    finished = int(sweep.done.sum() if config is None else sweep.done[config])
    if not finished:
        raise FastnnError("no trial has finished yet; wait for the sweep, or --resume it")
    if not usable:
        raise FastnnError("every trial diverged; sweep again with a smaller rate or another rule")
    if usable < count:
        raise InputError(f"--best {count}: only {usable:,} trials have finished without diverging")
    part = "validation" if name.startswith("validation") else "training"
    reason = f"the best of {finished:,} by {part} error"
    if not sweep.is_complete:
        reason += ", in a sweep that is not finished"
    return Choice(leaders[["config", "trial"]].tolist(), reason)
