"""The results as Markdown."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from bench.cells import SECTIONS
from bench.markdown import table
from bench.peers import PEERS

Row = dict[str, Any]

_LEGEND = """\
A peer's column is fastnn's epochs a second over that peer's: below 1, the peer wins. Each
contender runs as many of the same starts as fill its time. `*` marks a library's own variant of
the rule, whose epoch may be different work, and `!` a result that disagrees. A limit marked `†`
was cut to fit the time. "Lanes" is their useful share; "peak" is the share of the machine's
multiplications that the epochs needed, and "ceiling" the ratio that 100% of it would give;
"MB" is the whole process. Compiling is not timed. The JSON has each peer's own figures."""


def _rounded(value: float) -> str:
    return f"{value:.3g}" if value < 1000 else f"{float(f'{value:.3g}'):,.0f}"


def _setting(row: Row) -> str:
    words = [f"{name}={value}" for name, value in row["sweep_options"].items()]
    words += [row["dtype"]] * (row["dtype"] != "float64")
    words += [f"{row['threads']} threads"] * (row["threads"] > 1)
    return ", ".join(words)


def _peer(row: Row, name: str) -> str:
    if name not in row["peers"]:
        return ""
    peer = row["peers"][name]
    marks = "\\*" * (not peer["agreement"]["same_rule"]) + "!" * bool(peer["agreement"]["problem"])
    return _rounded(peer["ratio"]) + marks


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.0%}"


_BEFORE_PEERS: dict[str, Callable[[Row], str]] = {
    "workload": lambda row: f"{row['workload']} {row['layers']}",
    "rule": lambda row: row["rule"],
    "setting": _setting,
    "epoch limit": lambda row: f"{row['max_epochs']:,}" + "†" * bool(row["note"]),
    "trials": lambda row: f"{row['fastnn']['trials']:,}",
    "seconds": lambda row: f"{row['fastnn']['seconds']:.3g}",
    "trials/s": lambda row: _rounded(row["fastnn"]["trials_per_second"]),
    "epochs/s": lambda row: _rounded(row["fastnn"]["epochs_per_second"]),
    "lanes": lambda row: _share(row["fastnn"]["occupancy"]),
    "peak": lambda row: _share(row["fastnn"]["share_of_peak"]),
    "MB": lambda row: f"{row['fastnn']['peak_megabytes']:.0f}",
    "to baseline": lambda row: _rounded(row["to_baseline"]) if "to_baseline" in row else "",
    "to fastest peer": lambda row: f"**{_rounded(row['ratio'])}**" if row["peers"] else "",
    "ceiling": lambda row: f"{row['ceiling']:.2g}" if row["ceiling"] else "",
}


def _section(rows: list[Row]) -> str:
    columns = {name: [text(row) for row in rows] for name, text in _BEFORE_PEERS.items()}
    columns |= {name: [_peer(row, name) for row in rows] for name in PEERS}
    shown = {name: texts for name, texts in columns.items() if any(texts)}
    return table(shown, zip(*shown.values(), strict=True))


def _paragraphs(results: dict[str, Any]) -> Iterator[str]:
    machine = results["machine"]
    peaks = ", ".join(
        f"{rate / 1e9:.1f} G/s in {dtype}" for dtype, rate in results["peaks"].items()
    )
    yield (
        f"{machine['cpu']}, {machine['cores']} cores, {' '.join(machine['vectors'])}. "
        f"One core's measured multiply-add peak: {peaks or 'not measured'}."
    )
    yield ", ".join(f"{name} {version}" for name, version in machine["versions"].items()) + "."
    if results["not_installed"]:
        yield f"Not installed: {', '.join(results['not_installed'])}."
    yield _LEGEND
    for section, rows in groupby(results["rows"], lambda row: row["section"]):
        yield f"## {SECTIONS[section]}"
        yield _section(list(rows))
    if results["shell"]:
        yield f"## {SECTIONS['shell']}"
        yield table(
            ["command", "cold cache, s", "warm, s"],
            (
                [row["name"], f"{row['cold_seconds']:.2f}", f"{row['warm_seconds']:.2f}"]
                for row in results["shell"]
            ),
        )
    if results["problems"]:
        yield "## Problems"
        yield "\n".join(f"- {problem}" for problem in results["problems"])


def markdown(results: dict[str, Any]) -> str:
    return "\n\n".join(_paragraphs(results))


def agreement(results: dict[str, Any]) -> str:
    """Each peer's relative difference from fastnn's early weights, with no timing."""

    def verdict(row: Row, name: str) -> str:
        if name not in row["peers"]:
            return "not installed" * (name in results["not_installed"])
        found = row["peers"][name]["agreement"]
        agreed = f"{found['weight_difference']:.0e}" if found["same_rule"] else "own variant"
        return found["problem"] or agreed

    names = [name for name in PEERS if any(verdict(row, name) for row in results["rows"])]
    return table(
        ["workload", "rule", *names],
        (
            [row["workload"], row["rule"], *(verdict(row, name) for name in names)]
            for row in results["rows"]
        ),
    )
