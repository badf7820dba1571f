"""What a user can say about a fit, beside its data. The command line is made from this."""

import re
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from fastnn.errors import InputError, unknown
from fastnn.experiment.grids import hidden_layers, is_list, list_text, quoted, value_list
from fastnn.network import HIDDEN_ACTIVATIONS
from fastnn.wording import flag

EFFORTS = ("quick", "normal", "thorough")
MOST_DECAYS, MOST_UNITS = 64, 512
_WORDS = {
    "effort": EFFORTS,
    "activation": HIDDEN_ACTIVATIONS,
    "rule": ("adam", "lm"),
    "log_target": ("auto", "yes", "no"),
    "wild_targets": ("ignore", "keep"),
}
_SINGLE = ("effort", "log_target", "wild_targets")
_COUNTS = {"folds": (2, 100), "seed": (0, 2**63 - 1), "epochs": (1, 100_000), "starts": (1, 100)}


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class FitOptions:
    """`None` leaves the choice to the portfolio. Python's lists become text with commas."""

    effort: str = _option("normal", "quick, normal or thorough: a budget of work, not of time.")
    folds: int | None = _option(
        None, "Folds of the cross-validation. Default: 5 or 8, by the rows."
    )
    seed: int = _option(0, "Seed of the initial weights and of the rows' order.")
    hidden: str | None = _option(None, "Hidden units: 16, 32x32, 0 for none, or a list of them.")
    activation: str | None = _option(None, f"A list from {', '.join(HIDDEN_ACTIVATIONS)}.")
    rule: str | None = _option(None, "adam, lm or both. lm is for amounts and small networks.")
    features: str | None = _option(
        None, "Encodings of the inputs: a list from linear, logs, standard, ranks and binsN."
    )
    decay: str | None = _option(None, "Penalties on the weights: a list, or 0.001..1/4log.")
    epochs: int | None = _option(None, "Epochs of each network. Default: from the rows.")
    starts: int | None = _option(None, "Networks for each fold and decay. Default: 1.")
    log_target: str = _option("auto", "auto, yes or no: fit a positive target's logarithm.")
    wild_targets: str = _option("ignore", "ignore or keep targets that look like mistakes.")

    def __post_init__(self) -> None:
        if isinstance(self.log_target, bool):
            object.__setattr__(self, "log_target", "yes" if self.log_target else "no")
        for name in ("hidden", "activation", "rule", "features", "decay"):
            if (value := getattr(self, name)) is not None:
                if name == "hidden" and isinstance(value, tuple) and len(value) > 1:
                    raise InputError(
                        f"hidden={value} is ambiguous: write a list, or '8x8' for layers"
                    )
                object.__setattr__(self, name, list_text(list(value) if is_list(value) else value))
        for name, legal in _WORDS.items():
            for word in [getattr(self, name)] if name in _SINGLE else self.words(name):
                if word not in legal:
                    raise unknown(flag(name), str(word), legal)
        for name, (low, high) in _COUNTS.items():
            value = getattr(self, name)
            is_count = isinstance(value, Integral) and not isinstance(value, bool)
            if not (low <= value <= high if is_count else value is None and name != "seed"):
                raise InputError(
                    f"{flag(name)} must be a whole number from {low} to {high:,}: {value!r}"
                )
        for word in self.words("features"):
            if not re.fullmatch(r"linear|logs|standard|ranks|bins([2-9]|[1-9][0-9])", word):
                raise InputError(
                    f"--features {quoted(word)}: write linear, logs, standard, ranks, or "
                    "bins2 to bins99"
                )
        if len(self.decays) > MOST_DECAYS or not all(0 < decay <= 1e6 for decay in self.decays):
            raise InputError(f"--decay takes up to {MOST_DECAYS} numbers in (0, 1e6]")
        if any(sum(shape) > MOST_UNITS for shape in self.shapes):
            raise InputError(f"--hidden: a network of a fit has at most {MOST_UNITS} hidden units")

    def words(self, name: str) -> list[str]:
        text = getattr(self, name)
        return [] if text is None else [word.strip() for word in text.split(",")]

    @property
    def decays(self) -> tuple[float, ...]:
        return (
            () if self.decay is None else tuple(value_list(self.decay, "--decay").values().tolist())
        )

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [] if self.hidden is None else hidden_layers(self.hidden)
