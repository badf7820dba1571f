"""The figures and the report of a fitted model."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fastnn
from fastnn import FittedModel, InputError
from fastnn.data import Column, Input
from fastnn.fitting.cases import find_cases
from fastnn.plots.kinds import MODEL_FIGURES
from tests.analysis.support import AWKWARD
from tests.fitting import handmade
from tests.fitting.tables import QUICK, amounts_model, classes_model, graded, invoke, runs
from tests.plots.test_pages import Page


@pytest.fixture
def report(tmp_path):
    def written(model, **keywords):
        fastnn.report(model, tmp_path / "model.html", overwrite=True, **keywords)
        return Page(tmp_path / "model.html")

    return written


def test_a_report_opens_with_plain_sentences_and_keeps_text_as_text(report):
    inputs = Input(AWKWARD), Input("row"), Input("soil", (r"$\frac$", "<b>"))
    outcome = handmade.amounts(name=AWKWARD, inputs=inputs, targets=(Column("$^$ <i>"),))
    outcome.samples.y[17] += 50
    page = report(FittedModel.of(outcome, {}))
    assert page.text.index(f"relies most on {AWKWARD!r}") < page.text.index("How good it is")
    assert re.search(r"predicted worst.*?\s(\d+)\s", page.text, re.DOTALL)[1] == "17"
    assert not {"script", "b", "i"} & set(page.tags)
    assert len(page.links) == 3 and all(link.startswith("data:image/png") for link in page.links)


def test_without_rows_the_page_says_how_to_get_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs().to_csv("runs.csv", index=False, sep=";", decimal=",")
    fastnn.fit("runs.csv", target="yield", drop="idle", split_seed=4, output="m.h5", **QUICK)
    invoke("report", "m.h5")
    bare = Page(tmp_path / "m-report.html")
    assert "with --data TABLE, or fit with --keep-rows" in bare.text and len(bare.links) == 3
    invoke("report", "m.h5", "--data", "runs.csv", "--overwrite")
    full = Page(tmp_path / "m-report.html").text
    assert "predicted worst" in full and "Each point is a row, predicted by networks that" in full


def test_the_fitted_table_is_recognised_and_answered_from_outside_each_fold():
    frame = runs().assign(heat=lambda table: table["heat"] / 10, metal="Ni")[
        ["heat", "idle", "metal", "yield"]
    ]
    model = fastnn.fit(frame, target="yield", folds=4, split_seed=3, **QUICK)
    # Each of these networks multiplies the first input by the number of the fold that it never saw.
    cases = find_cases(replace(model.as_saved(), ensemble=handmade.ensemble(range(4))), frame)
    assert cases.origin == "held-out"
    assert cases.answers[:, 0] == pytest.approx(model.held_out.folds * frame["heat"].to_numpy())


def test_fitted_rows_that_every_network_saw_are_said_to_flatter(report):
    model = amounts_model().as_saved()
    members = tuple(replace(m, folds=np.full_like(m.folds, -1)) for m in model.ensemble.members)
    model = replace(model, ensemble=replace(model.ensemble, members=members))
    assert "the networks have seen them all" in report(model, data=runs()).text


def test_other_rows_are_scored_and_said_to_be_other(report):
    model, new = amounts_model().as_saved(), runs(40, seed=3)
    new.loc[0, "yield"] = np.nan
    cases = find_cases(model, new)
    assert cases.origin == "other" and cases.numbers[0] == 2
    rmse = np.sqrt(np.mean((model.ensemble.answers(cases.values)[:, 0] - new["yield"][1:]) ** 2))
    text = report(model, data=new).text
    assert (
        f"39 rows given for this report, which are not the fitted table, the RMSE is {rmse:.4g}"
        in text
    )


def test_rows_of_an_unknown_class_are_left_out(report):
    model, new = classes_model().as_saved(), graded(("poor", "odd", "good"))
    assert "On the 60 rows given" in report(model, data=new).text
    with pytest.raises(InputError, match="no row of data has a known 'grade'"):
        report(model, data=new.assign(grade="odd"))
    with pytest.raises(InputError, match="no column 'grade'"):
        report(model, data=runs())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", MODEL_FIGURES)
@pytest.mark.parametrize("made", [amounts_model, classes_model])
def test_each_figure_is_drawn_from_a_file(made, kind, tmp_path):
    made().save(tmp_path / "m.h5")
    assert (
        invoke("plot", tmp_path / "m.h5", "--figure", kind, "-o", tmp_path / "m.svg").exit_code == 0
    )
    wanted = "predicted" if kind == "fit" else "heat"
    assert wanted in (tmp_path / "m.svg").read_text()


def test_the_figures_show_the_models_numbers():
    model = FittedModel.of(handmade.amounts(), {})
    points = fastnn.plot(model).axes[0].lines[0].get_xydata()
    assert np.array_equal(points, np.hstack([model.held_out.answers, model.rows.y]))
    (bars,) = fastnn.plot(model, "importance").axes
    assert [label.get_text() for label in bars.get_yticklabels()] == ["dose", "soil", "idle"]
    assert [bar.get_width() for bar in bars.patches] == [
        *model.explanation.importance[[0, 2, 1], 0]
    ]
    curve = fastnn.plot(model, "response").axes[0].lines[0].get_ydata()
    assert np.array_equal(curve, model.explanation.responses[0].answers[:, 0])


@pytest.mark.filterwarnings("error")
def test_several_targets_dates_and_a_constant_input_are_reported(report):
    days = pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(80) * 37 % 80, "D")
    frame = runs().assign(day=days, rig=3.5, waste=lambda table: table["heat"] ** 2)
    model = fastnn.fit(frame, target=["yield", "waste"], split_order="random", **QUICK)
    page = report(model)
    assert len(page.links) == 4 and "whose 'waste' was predicted worst" in page.text
    assert "2024-03-01 to 2024-05-19" in page.text and "always 3.5" in page.text
    assert fastnn.plot(model, "response", target="waste").axes[0].get_ylabel() == "waste"
