"""An ensemble's arithmetic as a graph, for the exports. It mirrors `Ensemble.answers`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import chain

import numpy as np

from fastnn.data.dataset import Column
from fastnn.data.samples import Input
from fastnn.exports.graph import ROW, Graph
from fastnn.exports.portable import Portable
from fastnn.fitting.ensemble import Ensemble, Member
from fastnn.fitting.features import Curve, Feature, Lookup


def portable(
    ensemble: Ensemble, inputs: tuple[Input, ...], targets: tuple[Column, ...], description: str
) -> Portable:
    graph = Graph(len(inputs))
    parts = (part for member in ensemble.members for part in _parts(graph, member))
    answer = graph.clip(reduce(partial(graph.apply, "Add"), parts), ensemble.low, ensemble.high)
    if ensemble.power is not None:
        answer = graph.apply("Pow", answer, ensemble.power)
        answer = graph.apply("Div", answer, graph.sums(answer, 1))
    return Portable(graph, answer, inputs, targets, description)


def _parts(graph: Graph, member: Member) -> Iterator[str]:
    """Each network's answer, times its share."""
    features, order = _features(graph, member.features)
    for weights, share in zip(member.weights.astype(np.float64), member.shares, strict=True):
        first, *others = member.network.matrices(weights)
        layers = first[:, np.append(0, np.add(order, 1))], *others
        answer = graph.network(features, layers, member.network.activations)
        answer = graph.apply("Add", graph.apply("Mul", answer, member.scale), member.offset)
        yield graph.apply("Mul", _unlogged(graph, answer, member.is_log), share)


def _unlogged(graph: Graph, answer: str, is_log: np.ndarray) -> str:
    if not is_log.any():
        return answer
    powers = graph.apply("Exp", answer)
    if is_log.all():
        return powers
    return graph.pick(graph.concat([answer, powers]), np.arange(len(is_log)) + len(is_log) * is_log)


def _features(graph: Graph, features: Sequence[Feature]) -> tuple[str, list[int]]:
    """The features, and the order that they are in. Those of one form are worked out together."""
    lookups: dict[int, Lookup] = {}
    curves: dict[tuple[int, bool], dict[int, Curve]] = defaultdict(dict)
    for place, feature in enumerate(features):
        if isinstance(feature, Lookup):
            lookups[place] = feature
        else:
            curves[len(feature.knots), bool(feature.period)][place] = feature
    values = [_curves(graph, list(alike.values())) for alike in curves.values()]
    values += [_lookups(graph, list(lookups.values()))] if lookups else []
    return graph.concat(values), [*chain(*curves.values()), *lookups]


def _lookups(graph: Graph, lookups: Sequence[Lookup]) -> str:
    tables = [[lookup.unknown, lookup.missing, *lookup.levels] for lookup in lookups]
    starts = np.cumsum([0, *map(len, tables[:-1])])
    codes = graph.pick(ROW, [lookup.column for lookup in lookups])
    return graph.take(np.concatenate(tables), graph.apply("Add", codes, starts))


def _curves(graph: Graph, curves: Sequence[Curve]) -> str:
    """Each curve is its level at one place, plus what each of its lines rises from there."""
    values = places = graph.pick(ROW, [curve.column for curve in curves])
    if curves[0].period:
        places = graph.apply("Mod", values, [curve.period for curve in curves])
    low, high, start, slope = np.hstack([_lines(curve) for curve in curves])
    places = graph.pick(places, np.repeat(np.arange(len(curves)), len(low) // len(curves)))
    rises = graph.apply("Mul", graph.apply("Sub", graph.clip(places, low, high), start), slope)
    bases = [np.interp(_origin(curve), curve.knots, curve.levels) for curve in curves]
    levels = graph.apply("Add", graph.sums(rises, len(curves)), bases)
    return graph.apply("IfMissing", values, [curve.missing for curve in curves], levels)


def _lines(curve: Curve) -> np.ndarray:
    """Rows of each line's two ends, its place nearest to the curve's origin, and its slope."""
    if len(curve.knots) == 1:
        return np.zeros((4, 1))
    low, high = curve.knots[:-1], curve.knots[1:]
    slope = np.diff(curve.levels) / (high - low)
    return np.array([low, high, np.clip(_origin(curve), low, high), slope])


def _origin(curve: Curve) -> float:
    """A place where the level is small, so that distant knots cost no digits."""
    levels = curve.levels
    for line in np.flatnonzero(levels[:-1] * levels[1:] < 0)[:1]:
        share = levels[line] / (levels[line] - levels[line + 1])
        return curve.knots[line] + share * (curve.knots[line + 1] - curve.knots[line])
    return curve.knots[np.argmin(np.abs(levels))]
