"""Any figure of a fitted model, by name."""

from typing import Any

from fastnn.data.table import listing
from fastnn.errors import InputError, unknown
from fastnn.fitting.cases import Cases, find_cases
from fastnn.fitting.model import FittedModel
from fastnn.plots.fits import MOST_TARGETS
from fastnn.plots.kinds import MODEL_FIGURES, SWEEP_FIGURES
from fastnn.plots.model_answers import plot_amounts, plot_classes
from fastnn.plots.model_inputs import plot_importance, plot_responses
from fastnn.plots.style import Chart, literal, styled


def plot_model(
    model: FittedModel, kind: str | None, target: str | None = None, data: Any = None, **others: Any
) -> Chart:
    model.require_full("figures")
    kind = kind or "fit"
    for name in ("config", "by", "trials"):
        if others.pop(name, None) not in (None, ()):
            raise InputError(f"--{name} is for a sweep's figures; leave it out for a model")
    if kind not in MODEL_FIGURES:
        if kind not in SWEEP_FIGURES:
            raise unknown("figure", kind, MODEL_FIGURES)
        raise InputError(
            f"the figure {kind!r} needs a sweep; a model has {listing([*MODEL_FIGURES])}"
        )
    if data is not None and (kind != "fit" or model.task == "classification"):
        raise InputError("--data is for the figure 'fit' of a model of amounts; leave it out")
    names = [column.name for column in model.targets]
    if target is not None and target not in names:
        raise InputError(f"no target {target!r}; choose from {listing(names)}")
    targets = first_targets(model) if target is None else [names.index(target)]
    return draw_model(model, kind, targets, find_cases(model, data, **others))


def first_targets(model: FittedModel) -> list[int]:
    return list(range(min(len(model.targets), MOST_TARGETS)))


@styled
def draw_model(model: FittedModel, kind: str, targets: list[int], cases: Cases | None) -> Chart:
    """Responses are drawn for the first of `targets`."""
    if kind == "importance":
        figure, subject = plot_importance(model, model.explanation, targets), "what matters"
    elif kind == "response":
        figure = plot_responses(model, model.explanation, targets[0])
        subject = "how the answer follows each input"
    elif model.task == "classification":
        figure, subject = plot_classes(model), "held-out rows"
    else:
        figure = plot_amounts(model, targets, cases)
        subject = f"{cases.origin} rows" if cases else "held-out rows, in bins"
    name = literal(model.name, 30)
    is_test = subject == "other rows"
    figure.suptitle(f"Other rows than those of {name}" if is_test else f"{name}: {subject}")
    return figure
