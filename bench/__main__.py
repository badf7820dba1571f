"""The benchmark's command line."""

import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from bench import cells, machine, report, shell
from bench.peers import PEERS, has_gcc
from bench.rows import problems, run_cell
from bench.workers import Workers
from bench.workloads import WORKLOADS, XOR


def _filter(name: str, choices: Any) -> Any:
    kind = click.Choice(list(choices))
    return click.option(f"--{name}", type=kind, multiple=True, help="Only these; repeatable.")


@click.command()
@_filter("section", cells.SECTIONS)
@_filter("workload", WORKLOADS)
@_filter("rule", XOR.rules)
@_filter("peer", [*PEERS, "none"])
@click.option("--seconds", default=0.3, show_default=True, help="Timed work a contender and row.")
@click.option(
    "--rounds", default=1, help="Time fastnn and its fastest peer so often; the best counts."
)
@click.option("--smoke", is_flag=True, help="A few short rows, to check that the results agree.")
@click.option("--json", "json_path", type=Path, help="Write every figure here, row by row.")
def main(
    section: tuple[str, ...],
    workload: tuple[str, ...],
    rule: tuple[str, ...],
    peer: tuple[str, ...],
    seconds: float,
    rounds: int,
    smoke: bool,
    json_path: Path | None,
) -> None:
    """Time fastnn beside its peers on Linux, and print Markdown. Exits with 1 on a disagreement.

    \b
    Example: python -m bench --workload xor --rule bp --peer c --json xor.json
    """
    missing = [name for name, (_, is_installed) in PEERS.items() if not is_installed()]
    wanted = set(peer or PEERS) - set(missing)
    described = machine.describe()
    chosen = [
        replace(cell, peers=tuple(name for name in cell.peers if name in wanted))
        for cell in (cells.smoke() if smoke else cells.full())
        if cell.section in (section or cells.SECTIONS)
        and cell.workload.name in (workload or WORKLOADS)
        and cell.rule in (rule or XOR.rules)
        and cell.threads <= described["cores"]
    ]
    with_shell = "shell" in section or not (smoke or section or workload or rule)
    if not (chosen or with_shell):
        raise click.UsageError("no row matches those filters")

    results: dict[str, Any] = {"machine": described, "not_installed": missing}
    results |= {"peaks": {}, "rows": [], "shell": [], "problems": []}
    began = time.perf_counter()

    def save(done: str) -> None:
        results["seconds"] = time.perf_counter() - began
        results["problems"] = problems(results["rows"])
        click.echo(f"{results['seconds']:4.0f} s  {done}", err=True)
        if json_path:
            json_path.write_text(json.dumps(results, indent=1))

    with tempfile.TemporaryDirectory() as scratch, Workers() as workers:
        for dtype in ("float64", "float32") if has_gcc() else ():
            results["peaks"][dtype] = workers.call("c", 1, "bench.machine:peak_rate", dtype)
        for number, cell in enumerate(chosen, 1):
            row = run_cell(cell, workers, Path(scratch), seconds, rounds, results["peaks"])
            if cell.is_baseline:
                baseline = row["fastnn"]["epochs_per_second"]
            else:
                row["to_baseline"] = row["fastnn"]["epochs_per_second"] / baseline
            results["rows"].append(row)
            ratio = (
                f"{row['ratio']:.2f}x {row['fastest_peer']}" if row["peers"] and not smoke else ""
            )
            save(f"{number}/{len(chosen)} {cell.section} {cell.workload.name} {cell.rule} {ratio}")
        for row in shell.time_commands(Path(scratch)) if with_shell else ():
            results["shell"].append(row)
            save(row["name"])

    click.echo((report.agreement if smoke else report.markdown)(results))
    if results["problems"]:
        raise click.ClickException("results disagree: " + "; ".join(results["problems"]))


if __name__ == "__main__":
    main()
