"""`fastnn export`."""

import re
import warnings
from pathlib import Path
from typing import Any

import click

import fastnn
from fastnn.cli.common import (
    Count,
    announce,
    csv_output,
    output_options,
    plugin_option,
    reading_options,
    setting_options,
    sweep_file,
)
from fastnn.cli.fit import compact_option
from fastnn.errors import InputError
from fastnn.exports.formats import ENDINGS, Destination, format_of
from fastnn.fitting.compaction import MarginMissed
from fastnn.fitting.model import FittedModel
from fastnn.fitting.reading import READING
from fastnn.outputs import HDF5_ENDINGS, checked_output
from fastnn.store import SweepData
from fastnn.wording import flag

_FOR_COMPACT = ("data", "threads", *READING)
_FOR_SWEEPS = ("config", "trial", "weights", "every", "best", "plugin")


@click.command("export")
@sweep_file
@output_options("Default for CSV: standard output.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", *ENDINGS]),
    help="Default: from the output's ending. A sweep takes csv or onnx.",
)
@click.option("--dtype", help="With onnx: float64 or float32. Default: float64.")
@compact_option
@click.option("--data", metavar="TABLE", help="With --compact: the rows to learn from.")
@click.option("--drop-missing", is_flag=True, help="Count an unusable cell of --data as missing.")
@reading_options
@setting_options(["threads"])
@click.option(
    "--config",
    multiple=True,
    help="A sweep's configuration, by number or label. Repeatable. Default: all.",
)
@click.option(
    "--trial",
    multiple=True,
    help="Write trajectories in place of the table: 7, 0,3,5, 0..99, recorded or all. "
    "Trials that were not recorded are replayed. With onnx: one trial, in place of the best.",
)
@click.option("--weights", is_flag=True, help="Add the final weights, or those of each step.")
@click.option("--every", type=Count(), help="Keep every Nth epoch. Default: as recorded.")
@click.option("--best", type=Count(), help="With onnx: average the best N trials. Default: 1.")
@plugin_option
def command(
    file: Path, output: Path | None, form: str | None, dtype: str | None, overwrite: bool,
    **options: Any,
) -> None:  # fmt: skip
    """Write a model as ONNX, Python, C or a spreadsheet, or a sweep's trials as CSV.

    A model's file goes from your own columns to the answer. A spreadsheet needs --compact. A sweep
    gives its trials, one a line, their trajectories, one step a line, or its best network as ONNX.

    \b
    Examples:
      fastnn export model.h5 -o model.py
      fastnn export model.h5 --compact 5% --data lab.csv -o model.xlsx
      fastnn export xor.h5 -o trials.csv
      fastnn export xor.h5 --config cg --trial 0..9,1003 --weights -o paths.csv
      fastnn export lab.h5 --format onnx --best 10 -o lab.onnx
    """
    found = fastnn.open(file, options["plugin"])
    form = form or (format_of(output) if output else None)
    if isinstance(found, FittedModel):
        _refuse(options, _FOR_SWEEPS, f"is for a sweep, and {file} is a model")
        _export_model(found, file, output, form, dtype, overwrite, options)
        return
    _refuse(options, ("compact", *_FOR_COMPACT), f"is for a fit's model, and {file} is a sweep")
    if form == "onnx":
        _write_onnx(found, output, dtype or "float64", overwrite, options)
    elif form in ENDINGS:
        raise InputError(
            f"a sweep is exported as csv or onnx; for {form}, make a model with `fastnn fit`"
        )
    elif options["best"] is not None or dtype:
        raise InputError("--best and --dtype are for a model; add --format onnx")
    else:
        _write_csv(found, file, output, overwrite, options)


def _refuse(options: dict[str, Any], names: tuple[str, ...], reason: str) -> None:
    for name in names:
        if options[name] not in (None, ()) and options[name] is not False:
            raise InputError(f"{flag(name)} {reason}; leave it out")


def _export_model(
    model: FittedModel, file: Path, output: Path | None, form: str | None, dtype: str | None,
    overwrite: bool, options: dict[str, Any],
) -> None:  # fmt: skip
    if output is None or output == Path("-") or form == "csv":
        raise InputError(
            f"a model is exported to a file that ends in {', '.join(ENDINGS.values())}; "
            "name it with -o model.onnx"
        )
    is_compact, inputs = options["compact"] is not None, [file, options["data"]]
    is_saved = is_compact and not (form or dtype) and output.suffix.lower() in HDF5_ENDINGS
    # A name that cannot be used should not wait for the training.
    if is_saved:
        checked_output(output, overwrite, inputs)
    else:
        Destination.checked(output, form, dtype, overwrite, inputs)
    if is_compact:
        with warnings.catch_warnings(action="ignore", category=MarginMissed):
            model = model.compact(options["compact"], **{k: options[k] for k in _FOR_COMPACT})
        click.echo(model)
    else:
        _refuse(options, _FOR_COMPACT, "goes with --compact")
    if is_saved:
        model.save(output, overwrite)
    else:
        model.export(output, format=form, dtype=dtype, overwrite=overwrite)
    announce(output)


def _write_csv(
    sweep: SweepData, file: Path, output: Path | None, overwrite: bool, options: dict[str, Any]
) -> None:
    from fastnn.store.export import write_trajectories, write_trials

    trials, weights, every = options["trial"], options["weights"], options["every"]
    chosen = [sweep.find_config(config) for config in options["config"]] or range(sweep.n_configs)
    if every is not None and not trials:
        raise InputError("--every is for trajectories; choose them with --trial")
    numbers = _trial_numbers(sweep, ",".join(trials)) if trials else None
    if not sweep.is_complete:
        total = sweep.n_configs * sweep.trials
        click.echo(f"{file} is unfinished: {sweep.done.sum():,} of {total:,} trials", err=True)
    with csv_output(output, overwrite, file) as text:
        if trials:
            write_trajectories(sweep, text, chosen, numbers, weights, every)
        else:
            write_trials(sweep, text, chosen, weights)


def _write_onnx(
    sweep: SweepData, output: Path | None, dtype: str, overwrite: bool, options: dict[str, Any]
) -> None:
    from fastnn.models.onnx import export

    configs, trials, best = options["config"], options["trial"], options["best"]
    if options["weights"] or options["every"] is not None:
        raise InputError("--weights and --every are for CSV; leave them out with onnx")
    if output in (None, Path("-")):
        raise InputError("an ONNX model needs a file; name it with -o model.onnx")
    if len(configs) > 1 or (trials and not re.fullmatch(r"\d{1,18}", ",".join(trials))):
        raise InputError("a model takes one --config and one --trial number; --best N averages")
    config, trial = configs[0] if configs else None, int(trials[0]) if trials else None
    model = export(
        sweep, str(output), config=config, trial=trial, best=best, dtype=dtype, overwrite=overwrite
    )
    announce(model)


def _trial_numbers(sweep: SweepData, text: str) -> range | list[int] | None:
    if text in ("recorded", "all"):
        return range(sweep.trials) if text == "all" else None
    numbers: list[int] = []
    for item in text.split(","):
        match = re.fullmatch(r"(\d{1,18})(?:\.\.(\d{1,18}))?", item.strip())
        if not match or not int(match[1]) <= int(match[2] or match[1]) < sweep.trials:
            raise InputError(
                f"--trial {item}: write numbers from 0 to {sweep.trials - 1} as 7, 0,3,5 or 0..9, "
                "or recorded or all"
            )
        numbers += range(int(match[1]), int(match[2] or match[1]) + 1)
    return numbers
