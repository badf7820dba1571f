"""`fastnn sweep`."""

import shlex
from typing import Any

import click

from fastnn.api import SweepPlan, plan
from fastnn.cli.common import setting_options
from fastnn.cli.signals import set_farewell
from fastnn.experiment.toml import SETTINGS
from fastnn.wording import flag


@click.command("sweep")
@click.argument("problem")
@setting_options(SETTINGS)
def command(problem: str, **settings: Any) -> None:
    """Train every configuration from many starts, and print the table.

    PROBLEM is xor, parity:N, encoder:N, iris, spirals, sine, a data file (CSV, TSV, .npz, FANN,
    Proben1), or an experiment .toml whose keys are these options.

    \b
    Examples:
      fastnn sweep xor --hidden 4 --rule bp:eta=0.5,2 --rule cg --trials 10000 -o xor.h5
      fastnn sweep lab.csv --target yield -o lab.h5
      fastnn sweep experiment.toml -o out.h5 --resume
    """
    job = None
    set_farewell(lambda: _farewell(problem, settings, job))
    job = plan(problem, settings, table_only=True)
    click.echo(job.run(show=True).summary())


def _farewell(problem: str, settings: dict[str, Any], job: SweepPlan | None) -> str:
    output = job.output if job else settings["output"]
    if output is None:
        return "Interrupted. Nothing was kept; with -o FILE, a sweep can be resumed."
    if not (job.overwrite if job else settings["overwrite"]) or (job and _has_replaced(job)):
        settings = settings | {"overwrite": None, "resume": True}
    words = ["fastnn", "sweep", problem]
    for name, given in settings.items():
        for value in given if isinstance(given, tuple) else [] if given is None else [given]:
            words += [flag(name)] if value is True else [flag(name), str(value)]
    return f"Interrupted. Finished trials are kept. To go on:\n  {shlex.join(words)}"


def _has_replaced(job: SweepPlan) -> bool:
    """Whether an overwriting sweep has come far enough that resuming would find it."""
    from fastnn.store.unfinished import OVERWRITES, folder_of, has_begun

    assert job.output
    folder = folder_of(job.output)
    return has_begun(folder) and (folder / OVERWRITES).exists()
