"""What a user can say about a fit, beside its data. The command line is made from this."""

from dataclasses import dataclass, field
from typing import Any


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class FitOptions:
    """`None` and `()` leave the choice to the portfolio."""

    effort: str = _option("normal", "quick, normal or thorough: a budget of work, not of time.")
    folds: int | None = _option(None, "Folds of the cross-validation. Default: from the rows.")
    seed: int = _option(0, "Seed of the initial weights and of the rows' order.")
