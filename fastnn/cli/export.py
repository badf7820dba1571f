"""`fastnn export`."""

import re
from pathlib import Path

import click

import fastnn
from fastnn.cli.common import Count, announce, csv_output, output_options, plugin_option, sweep_file
from fastnn.errors import InputError
from fastnn.store import SweepData


@click.command("export")
@sweep_file
@output_options("Default: standard output.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "onnx"]),
    help="onnx is the model that predict uses. Default: csv; onnx for a FILE.onnx.",
)
@click.option(
    "--config",
    "configs",
    multiple=True,
    help="Configuration, by number or label. Repeatable. Default: all.",
)
@click.option(
    "--trial",
    "trials",
    multiple=True,
    help="Write trajectories in place of the table: 7, 0,3,5, 0..99, recorded or all. "
    "Trials that were not recorded are replayed. With onnx: one trial, in place of the best.",
)
@click.option("--weights", is_flag=True, help="Add the final weights, or those of each step.")
@click.option("--every", type=Count(), help="Keep every Nth epoch. Default: as recorded.")
@click.option("--best", type=Count(), help="With onnx: average the best N trials. Default: 1.")
@click.option("--dtype", help="With onnx: float64 or float32. Default: float64.")
@plugin_option
def command(
    file: Path,
    output: Path | None,
    form: str | None,
    configs: tuple[str, ...],
    trials: tuple[str, ...],
    weights: bool,
    every: int | None,
    best: int | None,
    dtype: str | None,
    overwrite: bool,
    plugin: tuple[str, ...],
) -> None:
    """Write a sweep's trials, one a line, or their trajectories, one step a line.

    \b
    Examples:
      fastnn export xor.h5 -o trials.csv
      fastnn export xor.h5 --config cg --trial 0..9,1003 --weights -o paths.csv
      fastnn export lab.h5 --format onnx --best 10 -o lab.onnx
    """
    from fastnn.store.export import write_trajectories, write_trials

    sweep = fastnn.Sweep.open(file, plugin)
    if form == "onnx" or (form is None and output and output.suffix.lower() == ".onnx"):
        if weights or every is not None:
            raise InputError("--weights and --every are for CSV; leave them out with onnx")
        _write_onnx(sweep, output, configs, trials, best, dtype or "float64", overwrite)
        return
    if best is not None or dtype:
        raise InputError("--best and --dtype are for a model; add --format onnx")
    chosen = [sweep.find_config(config) for config in configs] or range(sweep.n_configs)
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
    sweep: SweepData, output: Path | None, configs: tuple[str, ...], trials: tuple[str, ...],
    best: int | None, dtype: str, overwrite: bool,
) -> None:  # fmt: skip
    from fastnn.models.onnx import export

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
