"""From a table, through `fit` and the command, to files that answer as `predict` does."""

import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fastnn
from fastnn.cli import main
from tests.exports import runners


def table(rows, seed):
    random = np.random.default_rng(seed)
    heat, kind = random.uniform(300, 400, rows), random.integers(3, size=rows)
    days = random.integers(200, size=rows)
    signal = np.tanh((heat - 350) / 30) + kind / 2 + days / 200 + random.normal(0, 0.3, (2, rows))
    return pd.DataFrame(
        {
            'heat "°C" */': np.where(np.arange(rows) % 7, heat, np.nan),
            "=kind": np.take(["Pd??/", "=Pt", "Ní"], kind),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "yield": signal[0],
            "cost": np.exp(2 * signal[1]),
            "grade": np.digitize(signal[0], [0.5, 1.5]) * 10,
        }
    )


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("fitted"), table(120, 0)
    frame.to_csv(folder / "lab.csv", index=False)
    settings = {"inputs": list(frame)[:3], "effort": "quick", "threads": 1}
    fastnn.fit(frame, target=["yield", "cost"], output=folder / "amounts.h5", **settings)
    fastnn.fit(
        frame, target="grade", task="classification", output=folder / "classes.h5", **settings
    )
    return folder


def assert_answers_as(model, path):
    new = table(4, 1).assign(**{"=kind": ["=Pt", "Au", None, "Ní"]})
    numbers, labels = runners.run(path, model, new)
    with pytest.warns(UserWarning, match="kind"):
        expected = model.predict(new, scores=labels is not None).iloc[:, :-1]
    if labels is not None:
        assert labels == expected.pop("grade").astype(str).tolist()
    np.testing.assert_allclose(numbers, expected, rtol=1e-9)


@pytest.mark.parametrize("ending", [".onnx", ".py", ".c"])
@pytest.mark.parametrize("name", ["amounts.h5", "classes.h5"])
def test_a_full_model(folder, name, ending, tmp_path):
    if ending == ".onnx":
        pytest.importorskip("onnx")
    result = command("export", folder / name, "-o", path := tmp_path / f"model{ending}")
    assert result.exit_code == 0, result.output
    assert_answers_as(fastnn.open(folder / name), path)


@pytest.mark.parametrize("name", ["amounts.h5", "classes.h5"])
def test_a_compact_model_is_saved_and_becomes_a_spreadsheet(folder, name, tmp_path):
    small, sheet = tmp_path / "small.h5", tmp_path / "model.xlsx"
    made = command(
        "export", folder / name, "--compact", "60%", "--data", folder / "lab.csv", "-o", small
    )
    assert "within the margin of 60%" in made.stdout and "30 of the table's rows" in made.stdout
    assert command("summary", small).stdout == made.stdout
    assert command("export", small, "-o", sheet).exit_code == 0
    assert_answers_as(fastnn.open(small), sheet)


def test_fit_writes_the_compact_model_and_resumes_to_it(folder, tmp_path):
    words = "fit", folder / "lab.csv", "--target", "yield", "--inputs", "day", "--effort", "quick"
    words += "-o", (small := tmp_path / "small.h5")
    made = command(*words, "--compact")
    assert "A compact model" in made.stdout and "margin of 5%" in made.stdout
    assert fastnn.open(small).compaction.real_rows == 30
    assert command(*words, "--resume", "--compact", "0.05").stdout == made.stdout
    assert "compact" in command(*words, "--resume").stderr


def test_a_format_can_be_named_for_any_other_ending(folder, tmp_path):
    result = command("export", folder / "amounts.h5", "--format", "c", "-o", tmp_path / "lab.h")
    assert result.exit_code == 0 and "void lab_predict(" in (tmp_path / "lab.h").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o m.xlsx", "too large for a spreadsheet; add --compact"),
        ("", "name it with -o model.onnx"),
        ("-o m.json", "cannot tell a format from the name 'm.json'"),
        ("-o m.h5", "cannot tell a format"),
        ("-o m.py --format c", "the output is C, so end its name in .c"),
        ("-o m.py --dtype float32", "--dtype is for ONNX"),
        ("-o m.onnx --dtype half", "unknown --dtype 'half'"),
        ("-o m.py --best 3", "--best is for a sweep"),
        ("-o m.py --data lab.csv", "--data goes with --compact"),
        ("-o m.py --compact 5", "such as 5% or 0.05, not '5'"),
        ("-o m.py --compact --data absent.csv", "absent.csv"),
        ("-o absent/m.py --compact", "the folder absent does not exist"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(folder, words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = command("export", folder / "amounts.h5", *words.split())
    assert result.exit_code == 2 and message in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_table_is_never_replaced(folder, tmp_path):
    table(20, 0).to_excel(sheet := tmp_path / "lab.xlsx", index=False)
    words = "--compact", "--data", sheet, "-o", sheet, "--overwrite"
    assert "is an input" in command("export", folder / "amounts.h5", *words).stderr


def test_python_is_told_of_the_method(folder, tmp_path):
    with pytest.raises(fastnn.InputError, match=r"export model\.compact\(\) instead"):
        fastnn.open(folder / "amounts.h5").export(tmp_path / "model.xlsx")


def test_a_missing_extra_is_named_before_any_training(folder, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    result = command("export", folder / "amounts.h5", "--compact", "-o", tmp_path / "model.xlsx")
    assert "fastnn[tables]" in result.stderr and not result.stdout


def test_a_sweep_is_pointed_to_fit(tmp_path):
    fastnn.sweep("xor", trials=2, max_epochs=2, output=(sweep := tmp_path / "xor.h5"))
    assert "`fastnn fit`" in command("export", sweep, "-o", tmp_path / "m.c").stderr
    assert "--compact is for a fit's model" in command("export", sweep, "--compact").stderr
