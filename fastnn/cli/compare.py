"""`fastnn compare`."""

import json
from pathlib import Path

import click

import fastnn
from fastnn.cli.common import sweep_file


@click.command("compare")
@sweep_file
@click.argument("first", required=False)
@click.argument("second", required=False)
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table")
def command(file: Path, first: str | None, second: str | None, form: str) -> None:
    """Set two configurations side by side, start by start.

    FIRST and SECOND are numbers or labels from `fastnn summary`. A sweep of two needs neither.

    \b
    Examples:
      fastnn compare xor.h5 0 2
      fastnn compare xor.h5 hinf cg:beta=0.4 --format json
    """
    comparison = fastnn.compare(fastnn.Sweep.open(file), first, second)
    click.echo(comparison if form == "table" else json.dumps(comparison.to_dict(), indent=2))
