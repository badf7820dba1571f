"""`fastnn fit`."""

import warnings
from typing import Any

import click

from fastnn.cli.common import announce, setting_options
from fastnn.cli.resuming import offer_resume
from fastnn.fitting.compaction import DEFAULT_MARGIN, MarginMissed
from fastnn.outputs import file_identity
from fastnn.studies.fit.making import fit_samples
from fastnn.studies.fit.settings import FIT_SETTINGS, Request

compact_option = click.option(
    "--compact",
    is_flag=False,
    flag_value=DEFAULT_MARGIN,
    metavar="[MARGIN]",
    help="Use the smallest single network whose error is within this margin of the full model's. "
    f"Default margin: {DEFAULT_MARGIN}.",
)


@click.command("fit")
@click.argument("problem", metavar="TABLE")
@setting_options([name for name in FIT_SETTINGS if name != "compact"], FIT_SETTINGS)
@compact_option
def command(problem: str, **settings: Any) -> None:
    """Make the most accurate model of a table, and say how well it will predict new rows.

    Many networks are cross-validated and blended. The model file serves predict, summary, report,
    plot and export, and holds none of the table's rows unless you add --keep-rows.

    \b
    Examples:
      fastnn fit lab.csv --target yield -o model.h5
      fastnn predict model.h5 new.csv --interval 0.9
      fastnn report model.h5 --data lab.csv
    """
    offer_resume("fit", lambda: (settings["output"], settings["overwrite"]))
    request = Request.of(problem, settings)
    before = request.output and file_identity(request.output)
    with warnings.catch_warnings(action="ignore", category=MarginMissed):  # the summary says so
        click.echo(fit_samples(request.read(), request, shows_progress=True))
    if request.quiet:
        return
    if request.output is None:
        click.echo("The model was not kept; to keep it, add -o model.h5", err=True)
    elif file_identity(request.output) != before:  # resuming a finished fit writes nothing
        announce(request.output)
