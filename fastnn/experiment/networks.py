"""The networks of a sweep: each size with each activation, loss and choice of frozen weights."""

import re
from collections.abc import Mapping, Sequence
from itertools import product

from fastnn.data import Dataset, Part
from fastnn.errors import InputError, unknown
from fastnn.experiment.grids import MAX_NETWORKS, hidden_layers, number_text, quoted, value_list
from fastnn.experiment.options import SweepOptions
from fastnn.network import ACTIVATIONS, LOSSES, Activation, Loss, Network, repertoire
from fastnn.network.freezing import freeze_specs
from fastnn.network.losses.specs import named_loss, read_loss

MAX_WEIGHTS = 1_000_000
Plugins = Sequence[repertoire.Part]


def loss_specs(text: str | None, plugins: Plugins) -> dict[str, Loss]:
    """Each loss of `--loss` by its full spelling. `quantile:0.1,0.9,huber` makes three."""
    known = LOSSES | {part.name: part for part in plugins if isinstance(part, Loss)}
    specs = []
    for item in [] if text is None else re.split(r",(?!\s*[-+.\d])", text):
        loss, values = named_loss(item, known)
        if loss.setting:
            listed = value_list(loss.setting.default if values is None else values, "--loss")
            _require_room(listed.length)
            specs += [f"{loss.name}:{number_text(value)}" for value in listed.values()]
        else:
            specs.append(loss.name)
    return {spec: read_loss(spec, known)[0] for spec in _distinct("--loss", specs)}


def output_reach(options: SweepOptions, plugins: Plugins) -> tuple[float, float]:
    """What every output that the options ask for can give."""
    known = ACTIVATIONS | {part.name: part for part in plugins if isinstance(part, Activation)}
    losses = loss_specs(options.loss, plugins).values()
    names = [options.output_activation] if options.output_activation else [x.output for x in losses]
    for name in (name for name in names if name and name not in known):
        raise unknown("--output-activation", name, known)
    lows, highs = zip(*(known[name or "linear"].reach for name in names or [""]), strict=True)
    return max(lows), min(highs)


def networks_of(
    dataset: Dataset, options: SweepOptions, outputs: Mapping[str, str], plugins: Plugins
) -> list[Network]:
    """`outputs` has each loss's output activation. The loss "" is that activation's own."""
    assert options.hidden is not None and options.activation is not None
    names = ["/".join(map(str.strip, item.split("/"))) for item in options.activation.split(",")]
    axes = (
        hidden_layers(options.hidden),
        _distinct("--activation", names),
        list(outputs),
        _distinct("--freeze", [""] if options.freeze is None else freeze_specs(options.freeze)),
    )
    _require_room(len(axes[0]) * len(axes[1]) * len(axes[2]) * len(axes[3]))
    networks = [
        Network(
            (dataset.x.shape[1], *hidden, dataset.y.shape[1]),
            activation,
            outputs[loss],
            options.shortcuts,
            loss,
            freeze,
            not options.no_bias,
            tuple(plugins),
        )
        for hidden, activation, loss, freeze in product(*axes)
    ]
    largest = max(networks, key=lambda network: network.n_weights)
    if largest.n_weights > MAX_WEIGHTS:
        raise InputError(
            f"a {largest} network has {largest.n_weights:,} weights; at most {MAX_WEIGHTS:,} fit"
        )
    for network in {network.loss: network for network in networks}.values():
        _check_targets(dataset, network)
    return networks


def _distinct(option: str, items: list[str]) -> list[str]:
    for item in (item for place, item in enumerate(items) if item in items[:place]):
        hint = f"; commas make a grid, and for two layers write {item}/{item}"
        raise InputError(
            f"{option} lists {quoted(item or 'none')} twice" + hint * (option == "--activation")
        )
    return items


def _require_room(count: int) -> None:
    if count > MAX_NETWORKS:
        raise InputError(
            f"--hidden, --activation, --loss and --freeze make {count:,} networks together; "
            f"at most {MAX_NETWORKS:,} fit a sweep"
        )


def _check_targets(dataset: Dataset, network: Network) -> None:
    low, high = network.activations[-1].reach
    targets = dataset.y[dataset.part == Part.TRAIN]
    if targets.min() < low or targets.max() > high:
        raise InputError(
            f"a {network.output_activation} output cannot reach targets from {targets.min():g} to "
            f"{targets.max():g}; use --scale-targets minmax, or --output-activation linear"
        )
    if needed := network.loss.refusal(dataset.y):
        option = "--loss" if network.loss_spec else "--output-activation"
        what = f"--loss {network.loss.name}" if network.loss_spec else "a softmax output"
        raise InputError(f"{what} needs {needed}; use --task classification, or another {option}")
