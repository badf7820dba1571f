"""The report on a fitted model, for a colleague who knows the table but not the method."""

from collections import Counter

import numpy as np

from fastnn.analysis.document import MISSING, Block, Heading, TextTable, counted, figures, percent
from fastnn.data import Input
from fastnn.fitting.cases import Cases
from fastnn.fitting.explanation import MOST_MEASURED, ranking
from fastnn.fitting.model import FittedModel
from fastnn.fitting.profile import Profile, shown
from fastnn.fitting.summary import in_words
from fastnn.plots.model import draw_model, first_targets
from fastnn.plots.style import picture
from fastnn.wording import worded

_WORST_ROWS = 10
_INPUTS_BESIDE_A_ROW = 5
_MOST_NAMED = 3
_TERMS = {
    "regression": "The RMSE is the root of the mean squared error, and the MAE the mean size of an "
    "error; both are in the target's units. R^2 is 1 for perfect answers and 0 for the average.",
    "classification": "The log loss is 0 for answers that are sure and right, and punishes those "
    "that are sure and wrong. The AUC is 1 if a class's rows all rank above the others, and 0.5 by "
    "chance. The calibration error is the mean gap between a probability and how often it came "
    "true.",
}
_RESPONSE_CAPTION = (
    "The most important inputs, over the middle 90% of their values or their commonest categories. "
    "A band reaches two standard deviations of the networks' own curves: it shows where they "
    "disagree, not how far one row may stray. The marks below cut the rows into tenths."
)


def model_blocks(model: FittedModel, cases: Cases | None) -> list[Block]:
    summary, targets = model.summary(), first_targets(model)
    return [
        *summary.verdict(),
        _leading_inputs(model),
        Heading("How good it is"),
        *summary.tables(),
        f"{_TERMS[model.task]} “Probably” means a 95% confidence interval.",
        summary.method(),
        *summary.notes(),
        picture(draw_model(model, "fit", targets, cases), _fit_caption(model, cases)),
        *_about_given_rows(model, cases),
        Heading("Which inputs matter"),
        picture(draw_model(model, "importance", targets, None), _importance_caption(model)),
        Heading("How the answer follows each input"),
        "Each curve is the mean answer for typical rows, as one input changes and the others stay "
        "as they were. It shows what the model does, which need not be cause and effect.",
        *(picture(draw_model(model, "response", [t], None), _RESPONSE_CAPTION) for t in targets),
        Heading("The worst rows"),
        *_worst_rows(model, cases),
        Heading("Where it applies"),
        "An answer for a row beyond these ranges is a guess, and a prediction marks it as one.",
        _inputs_table(model),
        Heading("How it was made"),
        _members_table(model),
    ]


def _leading_inputs(model: FittedModel) -> str:
    found = model.explanation
    is_clear = found.importance > 2 * found.importance_error
    names = [model.inputs[c].name for c in ranking(found.importance) if is_clear[c].any()]
    if not names:
        return "No input clearly matters on its own."
    first, *rest = names[:_MOST_NAMED]
    return f"It relies most on {first!r}{', then on ' + in_words(rest) if rest else ''}."


def _fit_caption(model: FittedModel, cases: Cases | None) -> str:
    if model.task == "classification":
        return (
            "Left: right answers lie on the diagonal. Right: the rows in bins of equal size, with "
            "95% intervals. Probabilities that can be taken at their word lie on the line."
        )
    count = len(first_targets(model))
    more = f" These are the first {count} targets." if count < len(model.targets) else ""
    if cases is None:
        return (
            "Each point is the mean of a bin of held-out rows, and its bar reaches their RMSE to "
            f"either side. Perfect answers would lie on the line.{more}"
        )
    source = "networks that never saw it" if cases.origin == "held-out" else "the whole model"
    return f"Each point is a row, predicted by {source}. Perfect answers lie on the line.{more}"


def _about_given_rows(model: FittedModel, cases: Cases | None) -> list[str]:
    if cases is None or cases.origin == "held-out":
        return []
    if cases.origin == "fitted":
        return [
            "The rows given for this report are the fitted ones, and the networks have seen them "
            "all. Their answers look better than new rows' would, and than the scores say."
        ]
    means = cases.losses(model).mean(axis=0)
    if model.task == "classification":
        accuracy = np.mean(cases.answers.argmax(axis=1) == cases.y.argmax(axis=1))
        result = f"log loss is {figures(means[0], 3)} and the accuracy {percent(accuracy)}"
    else:
        each = (
            f"{figures(means[t] ** 0.5)} for {model.targets[t].name!r}"
            for t in first_targets(model)
        )
        result = f"RMSE is {', '.join(each)}"
    return [
        f"On the {counted(len(cases.y), 'row')} given for this report, which are not the fitted "
        f"table, the {result}. Any that were among the fitted rows look better than new ones would."
    ]


def _importance_caption(model: FittedModel) -> str:
    caption = (
        "How much worse the answers get when one input is shuffled among the rows. The lines reach "
        "two standard errors. Inputs that say the same thing share their importance."
    )
    if model.explanation.is_held_out:
        caption += " Each row was answered by networks that never saw it."
    else:
        caption += " The networks had seen these rows, which may flatter an input."
    if len(model.inputs) > MOST_MEASURED:
        caption += f" These are the first {MOST_MEASURED} of {len(model.inputs):,} inputs."
    return caption


def _worst_rows(model: FittedModel, cases: Cases | None) -> list[Block]:
    if cases is None:
        lack = "The model holds none of the table's rows. To see them here, make the report with"
        python = f"{lack} data=TABLE, or fit with keep_rows=True."
        return [worded(f"{lack} --data TABLE, or fit with --keep-rows.", python=python)]
    numbering = "its place among the rows given, from 1"
    if cases.origin != "other":
        numbering = "its line in a text file, and otherwise by its position from 0"
    return [
        "These are worth checking: a mistake in the table often shows here. "
        f"A row is numbered by {numbering}.",
        *(_worst_table(model, cases, target) for target in first_targets(model)),
    ]


def _worst_table(model: FittedModel, cases: Cases, unit: int) -> TextTable:
    target = model.targets[unit]
    rows = np.argsort(-cases.losses(model)[:, unit], kind="stable")[:_WORST_ROWS]
    y, answers = cases.y[rows], cases.answers[rows]
    columns = {"row": [str(number) for number in cases.numbers[rows]]}
    if target.categories:
        columns |= {
            "actual": [target.categories[number] for number in y.argmax(axis=1)],
            "its\nprobability": [percent(share) for share in (answers * y).sum(axis=1)],
            "predicted": [target.categories[number] for number in answers.argmax(axis=1)],
        }
    else:
        amounts = {"actual": y, "predicted": answers, "error": y - answers}
        columns |= {name: list(map(figures, table[:, unit])) for name, table in amounts.items()}
    words = ["actual", "predicted"] if target.categories else []
    for place in ranking(model.explanation.importance[:, [unit]])[:_INPUTS_BESIDE_A_ROW]:
        column = model.inputs[place]
        name = f"input\n{column.name}" if column.name in columns else column.name
        columns[name] = [shown(column, value) for value in cases.values[rows, place]]
        words += [name] if column.categories else []
    title = f"The {counted(len(rows), 'row')} whose {target.name!r} was predicted worst"
    return TextTable(title, columns, tuple(words))


def _inputs_table(model: FittedModel) -> TextTable:
    rows = [
        {
            "input": column.name,
            "values": _values_text(column, profile),
            "missing": percent(profile.missing) if profile.missing else MISSING,
        }
        for column, profile in zip(model.inputs, model.profiles, strict=True)
    ]
    return TextTable.of_rows("The fitted table's inputs", rows, ("input", "values"))


def _values_text(column: Input, profile: Profile) -> str:
    if column.categories:
        commonest = np.argsort(-profile.shares, kind="stable")[:6]
        texts = [f"{column.categories[c]} ({percent(profile.shares[c], 0)})" for c in commonest]
        more = len(column.categories) - len(texts)
        return ", ".join(texts) + (f", and {more:,} more" if more else "")
    if not len(profile.quantiles):
        return "none"
    low, median, high = (
        shown(column, value) for value in np.quantile(profile.quantiles, [0, 0.5, 1])
    )
    return f"{low} to {high}, with the median {median}" if profile.varies else f"always {low}"


def _members_table(model: FittedModel) -> TextTable:
    shares: dict[str, float] = {}
    networks: Counter[str] = Counter()
    for member in model.ensemble.members:
        shares[member.label] = shares.get(member.label, 0) + float(member.shares.sum())
        networks[member.label] += len(member.shares)
    rows = [
        {"kind of network": label, "networks": f"{networks[label]:,}", "share": percent(share)}
        for label, share in sorted(shares.items(), key=lambda item: -item[1])
    ]
    return TextTable.of_rows("The blend", rows, ("kind of network",))
