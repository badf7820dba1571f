"""`fastnn.map`: how a trial ends, over a grid of two initial weights or parameters."""

from contextlib import closing
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from fastnn.analysis.document import Location
from fastnn.api import plan
from fastnn.errors import InputError, unknown
from fastnn.experiment import Experiment
from fastnn.experiment.options import MAX_TRIALS
from fastnn.experiment.toml import SETTINGS
from fastnn.outputs import checked_output, whole_file
from fastnn.plots.style import FORMATS, picture_path, write_picture
from fastnn.progress import ProgressBar, is_watched
from fastnn.studies.map.axes import MapAxis, parse_axes
from fastnn.studies.map.file import write_map
from fastnn.studies.map.points import Points
from fastnn.studies.map.result import Map, checked_show

_FOR_SWEEPS = ("trials", "record", "record_what", "record_every", "resume")
MAP_SETTINGS = [name for name in SETTINGS if name not in _FOR_SWEEPS]
SIZE = 256


def map(
    problem: Any,
    *,
    x: str = "w0",
    y: str = "w1",
    size: int = SIZE,
    trial: int = 0,
    picture: Location | None = None,
    show: str | None = None,
    **settings: Any,
) -> Map:
    """Run one trial at each point of a grid over two initial weights or rule parameters.

    An axis is `w3=-5..5`, `eta=0.01..100/log` or, with a count in place of `size`,
    `momentum=0..0.9/100`. All else is as in `trial` of `fastnn.sweep`, whose keywords apply; give
    arrays as a pair. `output` is an HDF5 file, and `picture` a PNG, SVG or PDF of `Map.plot(show)`.

        fastnn.map("xor", rule="bp", x="eta", y="momentum").plot()
    """
    return make_map(problem, (x, y), size, trial, picture, show, settings, is_watched())


def make_map(
    problem: Any, axes: tuple[str, str], size: int, trial: int, picture: Location | None,
    show: str | None, settings: dict[str, Any], shows_progress: bool,
) -> Map:  # fmt: skip
    for name in settings.keys() & set(_FOR_SWEEPS):
        raise unknown("option", name, ["x", "y", "size", "trial", "picture", "show", *MAP_SETTINGS])
    output, overwrite = settings.get("output"), bool(settings.get("overwrite"))
    if Path(str(output)).suffix.lower().lstrip(".") in FORMATS:
        raise InputError(f"--output is the HDF5 file; for a picture write --picture {output}")
    job = plan(problem, settings)
    experiment = job.experiment
    _check_start(experiment, trial)
    x, y = parse_axes(*axes, size, experiment.configuration(0))
    show = checked_show(show, str(experiment.options.goal))
    if output is not None:
        output = checked_output(output, overwrite)
    if picture is not None:
        picture_path(picture, overwrite)

    points = Points(experiment, x, y, trial)
    preface = f"mapping {len(points):,} trials: x {x}, y {y}"
    with closing(ProgressBar(len(points), preface, shows_progress and not job.quiet)) as bar:
        bar.advance_to(0)
        start = points.start(job.execution)
        values = points.run(start, job.execution, bar.advance_to)
    found = Map(x, y, values, start, _settings(experiment, (x, y), trial) | {"source": job.source})
    if output is not None:
        with whole_file(output, overwrite) as draft:
            write_map(found, draft)
    if picture is not None:
        write_picture(picture, overwrite, lambda: found.plot(show))
    return found


def _check_start(experiment: Experiment, trial: int) -> None:
    if experiment.n_configs > 1:
        raise InputError(
            f"a map has one configuration, not {experiment.n_configs:,}; give one --rule, "
            "--hidden, --slope and --init, and put what varies in --x and --y"
        )
    count = MAX_TRIALS if experiment.conditions.starts is None else experiment.trials
    if not isinstance(trial, Integral) or not 0 <= trial < count:
        raise InputError(f"--trial must be a whole number from 0 to {count - 1:,}, not {trial!r}")


def _settings(experiment: Experiment, axes: tuple[MapAxis, MapAxis], trial: int) -> dict[str, Any]:
    """What every point shares."""
    options, configuration = experiment.options, experiment.configuration(0)
    batch, names = experiment.batches[0], [axis.name for axis in axes]
    params = {key: value for key, value in configuration.params.items() if key not in names}
    shuffles = bool(batch.update.learn) and params.get("order", "shuffled") == "shuffled"
    settings = {
        "problem": experiment.dataset.name,
        "network": str(configuration.network),
        "activation": options.activation,
        "output_activation": options.output_activation,
        "rule": replace(configuration, params=params).rule_spec,
        "slope": configuration.slope,
        "init": configuration.init,
        "goal": options.goal,
        "max_epochs": options.max_epochs,
        "max_passes": options.max_passes,
        "patience": batch.patience if batch.validates else None,
        "seed": options.seed,
        "trial": int(trial),
        "dtype": options.dtype,
        "shuffles_differ": shuffles and any(axis.weight is not None for axis in axes),
        "plugin_digests": experiment.plugin_digests,
    }
    return {key: value for key, value in settings.items() if key not in names}
