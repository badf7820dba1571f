import sys

import matplotlib
import numpy as np
import pytest

import fastnn
from fastnn.errors import InputError
from fastnn.plots.kinds import SWEEP_FIGURES, TRIAL_FIGURES
from tests.analysis import support
from tests.analysis.support import invoke

pytestmark = pytest.mark.filterwarnings("error")


def check_drawn(figure):
    """Laid out, with labelled axes and a legend that fits."""
    figure.draw_without_rendering()
    panels = [axes for axes in figure.axes if axes.axison and axes.get_label() != "<colorbar>"]
    assert all(axes.get_xlabel() for axes in panels)
    assert figure.axes[0].get_ylabel()
    for legend in figure.legends:
        box = legend.get_window_extent()
        assert 0 <= box.x0 < box.x1 <= figure.bbox.x1
        assert box.height < figure.bbox.height / 4
        assert len(legend.get_texts()) <= 9


@pytest.mark.parametrize("kind", SWEEP_FIGURES)
def test_every_figure_of_a_large_grid(kind):
    check_drawn(fastnn.plot(support.grid(), kind))


@pytest.mark.parametrize("kind", TRIAL_FIGURES)
def test_every_figure_of_a_trial(kind):
    check_drawn(fastnn.plot(fastnn.inspect(support.xor(), "median"), kind))


@pytest.mark.parametrize("kind", ["learning", "converged", "efficiency", "errors", "setting"])
def test_a_sweep_that_only_diverges_still_draws(kind):
    check_drawn(fastnn.plot(support.diverging(), kind))


@pytest.mark.parametrize("kind", ["overview", "surface", "surface-3d"])
def test_trials_that_diverge_or_never_move_still_draw(kind):
    still = fastnn.sweep("xor", rule="cg", trials=1, max_epochs=0)
    for sweep in (support.diverging(), still):
        check_drawn(fastnn.plot(fastnn.inspect(sweep), kind))


def test_the_share_converged_ends_at_the_success_rate():
    summary = support.xor().summary()
    for axes in fastnn.plot(summary, "converged").axes:
        assert [line.get_ydata()[-1] for line in axes.lines] == list(summary["success_rate"])


def test_a_setting_is_drawn_against_its_values():
    summary = support.grid().summary()
    figure = fastnn.plot(summary, by="hidden", config=range(4, 110, 10))
    (line,) = figure.axes[0].lines
    assert list(line.get_xdata()) == list(range(2, 13))
    assert list(line.get_ydata()) == list(summary["success_rate"][4::10])


def test_a_large_legend_names_the_best_and_counts_the_rest():
    summary = support.grid().summary()
    *named, rest = (text.get_text() for text in fastnn.plot(summary).legends[0].get_texts())
    assert named == list(summary["label"][summary.ranking[:6]])
    assert rest == "94 of the 104 ranked below these"


def test_a_fit_is_drawn_in_the_users_units_and_words():
    sweep, frame = support.fit(), support.table()
    figure = fastnn.plot(sweep)
    check_drawn(figure)
    training = sweep.dataset.part == 0
    actual, predicted = figure.axes[0].lines[0].get_data()
    assert actual == pytest.approx(frame[support.AWKWARD][training])
    assert predicted == pytest.approx(np.ravel(fastnn.predict(sweep, frame))[training])
    assert figure.axes[1].lines[0].get_ydata() == pytest.approx(actual - predicted)


def test_a_confusion_matrix_agrees_with_the_accuracy():
    summary = support.fit("kind").summary()
    figure = fastnn.plot(summary, "fit")
    check_drawn(figure)
    counts = figure.axes[-1].images[0].get_array()
    assert counts.trace() / counts.sum() == summary["test_accuracy"][summary.ranking[0]]


def test_a_projected_path_is_at_its_own_loss_and_the_plane_is_named():
    found = fastnn.inspect(support.xor(), 5, "hinf")
    figure = fastnn.plot(found, "surface-3d", weights=(0, 13))
    a, b, height = figure.axes[0].lines[0].get_data_3d()
    (walk,) = found.walks
    assert np.column_stack([a, b]) == pytest.approx(walk.weights[:, [0, 13]])
    assert height == pytest.approx(walk.sse)
    assert "plane of w[0] and w[13]" in figure.get_suptitle()


def test_drawing_leaves_matplotlib_as_it_was():
    before = matplotlib.rcParams["axes.grid"], "matplotlib.pyplot" in sys.modules
    assert fastnn.plot(support.xor())._repr_png_().startswith(b"\x89PNG")
    assert before == (matplotlib.rcParams["axes.grid"], "matplotlib.pyplot" in sys.modules)


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (support.xor, {"kind": "setting"}, "varies no setting"),
        (support.xor, {"kind": "curves"}, "choose from converged"),
        (support.xor, {"kind": "errors", "by": "eta"}, "by belongs to"),
        (support.xor, {"trials": 0}, "trials must be"),
        (support.grid, {"by": "momentum"}, "choose from eta, hidden"),
        (support.fit, {"kind": "converged"}, "no goal"),
        (support.fit, {"target": "a"}, "target 'a'"),
        (lambda: fastnn.inspect(support.xor(), 0, 0), {"kind": "section"}, "line search"),
    ],
)
def test_mistakes(make, options, message):
    with pytest.raises(InputError, match=message):
        fastnn.plot(make(), **options)


def test_commands_write_each_format_and_replace_nothing_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fastnn.sweep("xor", rule="cg", trials=4, output="x.h5")
    for name, start in {"a.png": b"\x89PNG", "a.svg": b"<?xml", "a.PDF": b"%PDF"}.items():
        assert invoke("plot", "x.h5", "-o", name).exit_code == 0
        assert (tmp_path / name).read_bytes().startswith(start)
    assert "--overwrite" in invoke("plot", "x.h5", "-o", "a.png").stderr
    assert invoke("plot", "x.h5", "-o", "a.png", "--overwrite").exit_code == 0
    assert ".png, .svg or .pdf" in invoke("plot", "x.h5", "-o", "x.h5", "--overwrite").stderr
    assert "Trial 3" in invoke("inspect", "x.h5", "--trial", 3, "--figure", "section").stdout
    assert (tmp_path / "x-trial3-section.png").exists()
    assert "two numbers" in invoke("inspect", "x.h5", "--weights", "a,b").stderr


def test_the_epoch_whose_weights_were_kept_is_marked():
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    sweep = fastnn.sweep(x, y, rule="scg", trials=1, patience=10)
    inspection, kept = fastnn.inspect(sweep, 0), sweep.values("best_epoch", 0)[0]
    (walk,) = inspection.walks
    assert walk.kept_epoch == kept < walk.epochs[-1] and "kept epoch" in str(inspection)
    assert walk.weights[kept].tolist() == sweep.final_weights(0, 0).tolist()
    lines = fastnn.plot(inspection, "learning").axes[0].lines
    (mark,) = (line for line in lines if line.get_marker() == "D")
    assert mark.get_xydata().tolist() == [[kept, walk.validation.mean_error(walk.weights).min()]]
