"""`fastnn tune`."""

import json
from typing import Any

import click

from fastnn.cli.common import Count, setting_options
from fastnn.cli.resuming import offer_resume
from fastnn.errors import Unsaved
from fastnn.experiment.options import SETTINGS
from fastnn.studies.tune.contest import USUAL_RULES, contest
from fastnn.studies.tune.criteria import CRITERIA

_OWN = ("rule", "trials", "output", "resume", "folds")


@click.command("tune")
@click.argument("problem")
@click.option(
    "--rule",
    multiple=True,
    help="A contestant, as name:key=value:... One value fixes a parameter; LOW..HIGH or a list is "
    f"searched. Repeatable. Default: {', '.join(USUAL_RULES)} and, where it applies, lm.",
)
@click.option(
    "--criterion",
    type=click.Choice(list(CRITERIA)),
    help="Expected passes or epochs to a success, the success rate, or the median error. "
    "Default: passes; with no goal, validation.",
)
@click.option(
    "--budget", type=Count(), help="Passes for each rule's search. Default: from the job's size."
)
@click.option(
    "--trials", type=Count(), help="Fresh starts for the winners. Default: 1 to 10 times sweep's."
)
@click.option("-o", "--output", metavar="FILE", help="HDF5 file for the winners' sweep.")
@click.option("--resume", is_flag=True, help="Go on with the output's search, or its winners.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "json"]),
    default="table",
    help="Default: table.",
)
@setting_options([name for name in SETTINGS if name not in _OWN])
def command(
    problem: str, criterion: str | None, budget: int | None, form: str, **settings: Any
) -> None:
    """Search each rule's parameters on the same budget, then rank the winners on fresh starts.

    PROBLEM is as for sweep.

    \b
    Examples:
      fastnn tune parity:4 --rule bp --rule rprop --rule lm -o winners.h5
      fastnn tune xor --rule bp:eta=0.1..100:momentum=0.9 --budget 1e7
      fastnn tune lab.csv --target yield --rule lm:decay=1e-4..10 --rule adam
    """
    settings["rule"] = settings["rule"] or None
    offer_resume("tuning", lambda: (settings["output"], settings["overwrite"]))

    def show(tuning: Any) -> None:
        click.echo(json.dumps(tuning.rows(), indent=2) if form == "json" else tuning)

    try:
        show(contest(problem, criterion, budget, settings, show=True))
    except Unsaved as error:
        show(error.result)
        raise
