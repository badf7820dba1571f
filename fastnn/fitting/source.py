"""How a model's table was read, so that the same table can be recognised and read again."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from fastnn.data import DataOptions, Folds, Samples, deal_folds, read_samples
from fastnn.data.options import DEFAULT_OPTIONS
from fastnn.errors import InputError
from fastnn.store.log import digest_of


@dataclass(frozen=True, eq=False)
class Source:
    options: dict[str, Any]
    """The `DataOptions` that were not at their defaults."""
    weight: str | None
    """The column of the weights, if they came from one."""
    folds: int
    """How many were asked for."""
    digests: dict[str, str]

    @classmethod
    def of(
        cls, options: DataOptions, weight: Any, count: int, samples: Samples, folds: Folds
    ) -> "Source":
        defaults = vars(DEFAULT_OPTIONS)
        given = {name: value for name, value in vars(options).items() if value != defaults[name]}
        column = str(weight) if isinstance(weight, str | Integral) else None
        return cls(given, column, count, _digests(samples, folds))

    def recognise(self, data: Any, reading: dict[str, Any]) -> tuple[Samples, Folds] | None:
        """If `data` is the fitted table: its rows, in the folds that they were in."""
        options = DataOptions(**self.options | reading)
        try:
            samples = read_samples(data, options, self.weight)
            folds = deal_folds(samples, options, self.folds)
        except InputError:
            return None
        found = _digests(samples, folds)
        is_same = all(found[name] == self.digests[name] for name in ("targets", "inputs", "split"))
        return (samples, folds) if is_same else None


def _digests(samples: Samples, folds: Folds) -> dict[str, str]:
    parts = {
        "targets": ([column.unit_names for column in samples.targets], samples.y),
        "inputs": ([column.unit_names for column in samples.inputs], samples.values),
        "weights": samples.weights,
        "split": (folds.number, bool(folds.in_time), samples.groups),
    }
    return {name: digest_of(part).hex() for name, part in parts.items()}
