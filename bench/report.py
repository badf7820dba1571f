"""The benchmark's figures as blocks of Markdown."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

from bench.markdown import table

Row = dict[str, Any]
Results = dict[str, Any]

PEER_NAMES = {
    "c": "C",
    "jax": "JAX",
    "torch": "PyTorch",
    "fann": "FANN",
    "sklearn": "scikit-learn",
    "scipy": "SciPy",
    "nnet": "`nnet`",
    "numpy": "NumPy",
}
_LONG_NAMES = PEER_NAMES | {
    "c": "hand-vectorised C",
    "torch": "PyTorch's `vmap`",
    "scipy": "SciPy's `least_squares`",
    "nnet": "R's `nnet`",
}
_MANY_TRIALS = ("rules", "shapes", "goal")
_PEAK_RULES = ("bp", "rprop", "adam", "cg", "lm", "hinf", "ekf")


def _number(value: float) -> str:
    """Two digits, or more if a loss would look like a draw."""
    rounded = float(f"{value:.2g}")
    if rounded == 1 and value < 1:
        return f"{min(value, 0.999):.3f}"
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:#.2g}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{_number(seconds * scale)} {unit}"


def _rows(results: Results, *sections: str) -> list[Row]:
    return [row for row in results["rows"] if row["section"] in sections]


def _headline_rows(results: Results) -> list[Row]:
    return [row for row in _rows(results, *_MANY_TRIALS) if not row["extra"]]


def _workload(row: Row) -> str:
    return f"{row['workload']} {row['layers']}"


def _rule(row: Row) -> str:
    return f"`{row['rule']}{row['extra']}`"


def _ratios(row: Row) -> dict[str, float]:
    """A peer that never got to the goal has none."""
    return {name: peer["ratio"] for name, peer in row["peers"].items() if peer["ratio"] is not None}


def _ratio(row: Row, name: str) -> str:
    if name not in row["peers"]:
        return ""
    ratio, mark = row["peers"][name]["ratio"], "" if _is_same(row, name) else "†"
    if ratio is None:
        return "never"
    return (f"**{_number(ratio)}**" if ratio < 1 else _number(ratio)) + mark


def _is_same(row: Row, name: str) -> bool:
    return row["peers"][name]["agreement"]["same_rule"]


def lead(row: Row) -> str:
    """The ratio to the fastest peer, which is named unless it is C."""
    if not (ratios := _ratios(row)):
        return ""
    name = min(ratios, key=ratios.__getitem__)
    return _ratio(row, name) + f" {PEER_NAMES[name]}" * (name != "c")


def _grid(
    rows: list[Row], corner: str, down: Callable[[Row], str], across: Callable[[Row], str],
    text: Callable[[Row], str] = lead,
) -> str:  # fmt: skip
    texts = {(down(row), across(row)): text(row) for row in rows}
    columns = list(dict.fromkeys(map(across, rows)))
    lines = (
        [line, *(texts.get((line, column), "") for column in columns)]
        for line in dict.fromkeys(map(down, rows))
    )
    return table([corner, *columns], lines) if any(texts.values()) else ""


def _listed(words: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(words))


def _machine(results: Results) -> str:
    machine, peak = results["machine"], results["peaks"].get("float64")
    sentences = [
        f"The machine is an {machine['cpu']} with {machine['cores']} cores, "
        f"used with {machine['vector_bits']}-bit vectors.",
        f"One core's peak measured {peak / 1e9:.1f} G multiply-adds a second in float64."
        if peak
        else "",
        f"Each contender had {results['rounds']} rounds of {results['round_seconds']} s a row.",
    ]
    return " ".join(filter(None, sentences))


def _versions(results: Results) -> str:
    versions = _listed(f"{name} {v}" for name, v in results["machine"]["versions"].items())
    absent = _listed(PEER_NAMES[name] for name in results["absent"])
    return f"The versions are {versions}." + f" Not installed, so not timed: {absent}." * bool(
        absent
    )


def _peers(results: Results) -> str:
    groups: defaultdict[tuple[str, bool], list[Row]] = defaultdict(list)
    rows = _headline_rows(results)
    for row in rows:
        for name in _ratios(row):
            groups[name, _is_same(row, name)].append(row)
    lines = []
    for name, is_same in ((name, is_same) for name in PEER_NAMES for is_same in (True, False)):
        if group := groups[name, is_same]:
            ratios = [row["peers"][name]["ratio"] for row in group]
            rules = _listed(map(_rule, group))
            figures = (min(ratios), statistics.median(ratios), max(ratios))
            against = _LONG_NAMES[name] + ", its own variants" * (not is_same)
            lines.append([against, rules, str(len(group)), *(f"{_number(x)}x" for x in figures)])
    return table(["against", "rules", "rows", "least", "median", "most"], lines) if lines else ""


def _losses(results: Results) -> str:
    rows, few = (
        [row for row in group if _ratios(row)]
        for group in (_headline_rows(results), _rows(results, "few"))
    )
    lost: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for row in rows:
        for name, ratio in _ratios(row).items():
            if ratio < 1:
                whose = PEER_NAMES[name] + "'s variant" * (not _is_same(row, name))
                lost[_rule(row), whose].append(ratio)
    count = sum(min(_ratios(row).values()) < 1 for row in rows)
    cases = "; ".join(
        f"{rule} against {whose}, {'down to' if ratios[1:] else 'at'} {_number(min(ratios))}x"
        for (rule, whose), ratios in lost.items()
    )
    sentences = []
    if lost:
        sentences.append(f"A peer wins {count} of these {len(rows)} rows: {cases}.")
    elif rows:
        sentences.append(f"No peer wins any of these {len(rows)} rows.")
    if leads := [min(_ratios(row).values()) for row in few]:
        sentences.append(
            f"With only one to seven trials, fastnn runs at {_number(min(leads))} to "
            f"{_number(max(leads))} times the speed of the fastest peer, and loses "
            f"{sum(ratio < 1 for ratio in leads)} of {len(leads)} rows."
        )
    return " ".join(sentences)


def _headline(results: Results) -> str:
    machine = results["machine"]
    opening = (
        f"fastnn's speed over that of each peer, on many trials in float64, on one core of an "
        f"{machine['cpu']} with {machine['vector_bits']}-bit vectors:"
    )
    return f"{opening}\n\n{peers}\n\n{_losses(results)}" if (peers := _peers(results)) else ""


def _goal(results: Results) -> str:
    rows = _rows(results, "goal")
    names = [name for name in PEER_NAMES if any(name in row["peers"] for row in rows)]
    header = ["workload", "rule", "trials a second", *map(PEER_NAMES.get, names)]
    lines = [
        [
            _workload(row),
            _rule(row),
            _number(row["fastnn"]["trials_per_second"]),
            *(_ratio(row, name) for name in names),
        ]
        for row in rows
    ]
    return table(header, lines) if lines else ""


def _few(results: Results) -> str:
    def trials(row: Row) -> str:
        return f"{(count := row['fastnn']['trials'])} trial{'s' * (count > 1)}"

    rows = _rows(results, "few")
    return _grid(rows, "workload and rule", lambda row: f"{_workload(row)}, {_rule(row)}", trials)


def _peak(results: Results) -> str:
    rows = [
        row
        for row in _rows(results, "rules")
        if row["rule"] in _PEAK_RULES
        and (row["weights"] >= 100 or row["workload"] == "xor")
        and row["fastnn"]["share_of_peak"]
    ]
    return _grid(rows, "rule", _rule, _workload, lambda r: f"{r['fastnn']['share_of_peak']:.0%}")


def _settings(results: Results) -> str:
    def case(row: Row) -> str:
        trials = "one trial" if row["fastnn"]["trials"] == 1 else "many trials"
        return f"{_workload(row)}, {_rule(row)}, {trials}"

    changed = [
        row | {"gain": row["fastnn"]["epochs_per_second"] / plain["fastnn"]["epochs_per_second"]}
        for plain, row in pairwise(_rows(results, "settings"))
        if row["change"]
    ]
    return _grid(changed, "case", case, lambda row: row["change"], lambda r: f"{r['gain']:.2f}x")


def _usage(results: Results) -> str:
    tasks: defaultdict[str, dict[str, float | None]] = defaultdict(dict)
    for row in results["usage"]:
        tasks[row["name"]][row["from"]] = row["seconds"]
        if row["cold_seconds"]:
            tasks[row["name"]]["cold"] = row["cold_seconds"]
    lines = [
        [name, *(_duration(times.get(key)) for key in ("shell", "cold", "Python"))]
        for name, times in tasks.items()
    ]
    return table(["task", "from the shell", "the first time", "in Python"], lines) if lines else ""


def recording(results: Results) -> str:
    lines = [
        [
            f"{row['what']}, {row['bytes'] / 1e6:,.0f} MB",
            *(_duration(row[name]) for name in ("recorded", "unrecorded", "h5py")),
            f"{row['recorded'] / (row['unrecorded'] + row['h5py']):.1f}x",
        ]
        for row in results["recording"]
    ]
    header = ["recorded", "time", "unrecorded", "h5py's write", "time over their sum"]
    return table(header, lines) if lines else ""


def blocks(results: Results) -> dict[str, str]:
    """By the names that mark their places in the documentation. One with no figures is empty."""
    bits, cores = results["machine"]["vector_bits"], results["machine"]["cores"]
    on_one_core = {
        "rules": _grid(_rows(results, "rules"), "rule", _rule, _workload),
        "shapes": _grid(_rows(results, "shapes"), "rule", _rule, _workload),
        "goal": _goal(results),
        "few": _few(results),
        "peak": _peak(results),
    }
    on_all = {
        "settings": _settings(results),
        "usage": _usage(results),
        "recording": recording(results),
    }
    captioned = {
        name: text and f"{text}\n\n*{where}, with {bits}-bit vectors.*"
        for tables, where in ((on_one_core, "One core"), (on_all, f"Up to {cores} cores"))
        for name, text in tables.items()
    }
    described = {"machine": _machine(results), "versions": _versions(results)}
    return described | {"headline": _headline(results)} | captioned


def agreement(rows: list[Row], absent: list[str]) -> str:
    """Each peer's relative difference from fastnn's early weights, with no timing."""

    def verdict(row: Row, name: str) -> str:
        if name not in row["peers"]:
            return "not installed" * (name in absent)
        found = row["peers"][name]["agreement"]
        agreed = f"{found['weight_difference']:.0e}" if found["same_rule"] else "own variant"
        return found["problem"] or agreed

    return table(
        ["section", "workload", "rule", *PEER_NAMES.values()],
        (
            [row["section"], row["workload"], row["rule"], *(verdict(row, n) for n in PEER_NAMES)]
            for row in rows
        ),
    )
