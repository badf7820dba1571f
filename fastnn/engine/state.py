"""The fields of a rule's state that a sweep can record."""

from collections.abc import Sequence

import numpy as np

from fastnn.array_types import Integers
from fastnn.engine.batch import Batch, StateFields
from fastnn.errors import InputError, unknown
from fastnn.lanes import Lanes
from fastnn.lanes.structs import carried
from fastnn.rules.trial import PER_WEIGHT

ABSENT = -1


def recordable(batch: Batch) -> dict[str, bool]:
    """Each field that is one number, or one for each weight, and whether it is the latter."""
    return {
        name: PER_WEIGHT in field.notes
        for name, field in carried(batch.update.state).items()
        if field.kind is Lanes or PER_WEIGHT in field.notes
    }


def state_named(batches: Sequence[Batch], names: Sequence[str]) -> StateFields:
    """Each name must be `recordable` in at least one of the batches."""
    found: dict[str, bool] = {}
    for batch in batches:
        for name, is_per_weight in recordable(batch).items():
            if found.setdefault(name, is_per_weight) != is_per_weight and name in names:
                raise InputError(
                    f"--record-state {name} is one number in one rule, and one for each weight in "
                    "another; sweep the two rules apart"
                )
    for name in (name for name in names if name not in found):
        if not found:
            raise InputError(f"--record-state {name}: {batches[0].rule.name} keeps no such state")
        raise unknown("state", name, found)
    return tuple({name: found[name] for name in names}.items())


def state_places(batch: Batch) -> Integers:
    """Where each recorded number lies among those that the state carries, or `ABSENT`."""
    if not batch.recording.state:
        return np.zeros(0, np.int64)
    firsts, end = {}, 0
    for name, field in carried(batch.update.state).items():
        firsts[name], end = end, end + field.length(batch.planned_shape)
    own = recordable(batch)
    places: list[int] = []
    for name, is_per_weight in batch.recording.state:
        count = batch.network.n_weights if is_per_weight else 1
        places += range(firsts[name], firsts[name] + count) if name in own else [ABSENT] * count
    return np.array(places, np.int64)
