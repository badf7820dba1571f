"""What a model was fitted to, in counts. None of it identifies a row."""

from dataclasses import dataclass

from fastnn.fitting.outcome import Outcome


@dataclass(frozen=True)
class Basis:
    rows: int
    dropped_rows: int
    folds: int
    in_time: bool
    is_weighted: bool
    notes: tuple[str, ...]
    """Sentences on what the fit did about its table, with the command line's flags."""

    @classmethod
    def of(cls, outcome: Outcome) -> "Basis":
        samples, folds = outcome.samples, outcome.folds
        return cls(
            rows=len(samples.y),
            dropped_rows=int(samples.dropped_rows),
            folds=folds.count,
            in_time=bool(folds.in_time),
            is_weighted=samples.weights is not None,
            notes=tuple(dict.fromkeys([*folds.notes, *outcome.notes])),
        )
