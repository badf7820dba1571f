"""Labels and settings of every configuration, worked out a column at a time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.engine.batch import Batch
from fastnn.experiment.grids import number_text
from fastnn.network import Network
from fastnn.network.initial import INITIALISERS, NORMAL

Text = Any
"""One string for all of a batch's members, or an array with one for each."""


def _short(value: float) -> str:
    return f"{value:.6g}"


def _texts(values: Any, write: Callable[[Any], str]) -> Text:
    if isinstance(values, str):
        return values
    values = np.ravel(values)
    if (values == values[0]).all():
        return write(values[0].item())
    distinct, inverse = np.unique(values, return_inverse=True)
    return np.array([write(value) for value in distinct.tolist()], object)[inverse]


def spec(name: str, params: Mapping[str, Any], write: Callable[[float], str] = number_text) -> Text:
    """`name:key=value:...`, where a value may be an array."""
    text, ending = "", name
    for key, values in params.items():
        written = _texts(values, write)
        ending += f":{key}="
        if isinstance(written, str):
            ending += written
        else:
            text, ending = text + ending + written, ""
    return text + ending


def init_text(kind: float, scale: float) -> str:
    return INITIALISERS[int(kind)] + (f":{number_text(scale)}" if kind <= NORMAL else "")


def _settings(batch: Batch) -> dict[str, Any]:
    values = {**batch.numbers, **batch.choices}
    return {name: values[name] for name in batch.rule.parameters}


def _batch_columns(batch: Batch, network: int) -> dict[str, Any]:
    kind, scale = batch.numbers["init"], batch.numbers["init_scale"]
    return {
        "rule": batch.rule.name,
        "rule_spec": spec(batch.rule.name, _settings(batch)),
        "network": network,
        "layers": str(batch.network),
        "hidden_units": sum(batch.network.hidden),
        "n_weights": batch.network.n_weights,
        "slope": batch.numbers["slope"],
        "init": _texts(kind + 1j * scale, lambda pair: init_text(pair.real, pair.imag)),
        "init_scale": np.where(kind <= NORMAL, scale, np.nan),
        **({"patience": batch.patience} if batch.validates else {}),
        **_settings(batch),
    }


def describe(
    batches: Sequence[Batch],
    networks: Sequence[Network],
    typed: Sequence[tuple[str, ...]],
    rule_option: NDArray[np.int64],
) -> dict[str, NDArray[Any]]:
    """A label is the rule as it was typed, then whatever else varies in the sweep."""
    count, position = len(rule_option), {network: i for i, network in enumerate(networks)}
    labels = np.empty(count, object)
    columns: dict[str, NDArray[Any]] = {}
    for batch in batches:
        for name, values in _batch_columns(batch, position[batch.network]).items():
            if name not in columns:
                kind = np.asarray(values).dtype.kind
                absent = {"f": np.nan, "i": 0}.get(kind, "")
                columns[name] = np.full(count, absent, None if kind in "fi" else object)
            columns[name][batch.configs] = values
        options = rule_option[batch.configs]
        for names in {typed[option] for option in np.unique(options)}:
            chosen = batch.configs[np.array([keys == names for keys in typed])[options]]
            params = {name: batch.choices.get(name) or columns[name][chosen] for name in names}
            labels[chosen] = spec(batch.rule.name, params, _short)
    hidden = np.array(["x".join(map(str, n.hidden)) or "0" for n in networks], object)
    if len(networks) > 1:
        labels += " hidden=" + hidden[columns["network"]]
    for name, texts in (("slope", _texts(columns["slope"], _short)), ("init", columns["init"])):
        if not isinstance(texts, str) and (texts != texts[0]).any():
            labels += f" {name}=" + texts
    common = list(columns).index("init_scale") + 1
    ordered = [*list(columns)[:common], *sorted(list(columns)[common:])]
    return {"label": labels} | {name: columns[name] for name in ordered}
