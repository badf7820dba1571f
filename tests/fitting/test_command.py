"""`fastnn fit`, and the commands that take its file."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

import fastnn
from tests.fitting.tables import amounts_model, classes_model, graded, invoke, runs

FIT = "fit", "runs.csv", "--target", "yield", "--effort", "quick"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs().to_csv("runs.csv", index=False)
    amounts_model().save("model.h5")


def test_a_fit_says_how_good_it_is_and_summary_says_it_again():
    result = invoke(*FIT, "-o", "new.h5")
    assert "expect it to miss 'yield' by about" in result.stdout
    assert "heat, metal, idle" in result.stderr and result.stderr.endswith("wrote new.h5\n")
    assert invoke("summary", "new.h5").stdout == result.stdout
    assert fastnn.open("new.h5").rows is None
    again = invoke(*FIT, "-o", "new.h5", "--resume")
    assert (again.stdout, again.stderr) == (result.stdout, "")


def test_a_fit_with_no_output_says_that_nothing_was_kept():
    assert "add -o model.h5" in invoke(*FIT).stderr


def test_the_options_reach_the_model():
    graded().assign(trust=[0, 1, 2] * 30).to_csv("graded.csv", index=False, sep=";", decimal=",")
    words = "--target grade --weight trust --balanced --keep-rows --folds 3 --effort quick -q"
    assert invoke("fit", "graded.csv", *words.split(), "-o", "new.h5").stderr == ""
    model = fastnn.open("new.h5")
    assert (model.basis.rows, model.basis.folds, len(model.inputs)) == (60, 3, 3)
    assert model.rows.weights @ model.rows.y == pytest.approx([30, 30, 30])
    assert "Rows count by their weights" in str(model)


def test_predict_writes_what_python_answers():
    result = invoke("predict", "model.h5", "runs.csv", "--interval", "0.9")
    answers = pd.read_csv(io.StringIO(result.stdout))
    assert answers.equals(fastnn.predict("model.h5", "runs.csv", interval=0.9))
    assert list(answers) == ["yield", "yield low", "yield high"] and result.stderr == ""


def test_predict_gives_probabilities_and_warns_of_a_new_category():
    classes_model().save("grades.h5")
    Path("new.csv").write_text("idle,metal,heat\n,Au,350\n")
    result = invoke("predict", "grades.h5", "new.csv", "--scores")
    assert result.stdout.startswith("grade,score grade=fair,score grade=good,score grade=poor,ext")
    assert "Warning: 1 of 1 rows lie outside" in result.stderr


def test_a_summary_as_csv_or_json_holds_every_score():
    classes_model().save("grades.h5")
    (row,) = json.loads(invoke("summary", "grades.h5", "--format", "json").stdout)
    assert row.items() >= dict(classes_model().scores).items()
    assert row["recall_good"] == classes_model().scores.recall["good"]
    table = pd.read_csv(io.StringIO(invoke("summary", "grades.h5", "--format", "csv").stdout))
    assert table.iloc[0].to_dict() == pytest.approx(row)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("inspect model.h5", "is a model from `fastnn fit`, and this needs a sweep"),
        ("compare model.h5 0 1", "is a model from `fastnn fit`, and this needs a sweep"),
        ("sweep xor -o model.h5 --resume", "is a model from `fastnn fit`"),
        ("map model.h5", "is a model, not a map"),
        ("summary model.h5 --format toml", "repeats a sweep"),
        ("summary model.h5 --top 3", "--top is for a sweep"),
        ("plot model.h5 --figure learning", "'learning' needs a sweep"),
        ("plot model.h5 --by eta", "--by is for a sweep"),
        ("plot model.h5 --target crop", "no target 'crop'"),
        ("plot model.h5 --figure response --data runs.csv", "--data is for the figure 'fit'"),
        ("predict model.h5 runs.csv --trial 0", "--trial chooses among a sweep's trials"),
        ("predict xor.h5 xor --interval 0.9", "--interval needs a model"),
        ("plot xor.h5 --figure importance", "'importance' needs a model"),
        ("report xor.h5 --data runs.csv", "--data needs a model"),
        ("fit runs.csv", "name the column of runs.csv to predict with --target"),
        ("fit runs.csv --target yield -o model.h5", "already exists"),
        ("fit runs.csv --target yield -o runs.csv --overwrite", "is an input of this command"),
        ("fit runs.csv --target yield -o xor.h5 --resume", "xor.h5 is not a model"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(command, message):
    fastnn.sweep("xor", trials=1, max_epochs=1, output="xor.h5")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = invoke(*command.split())
    assert result.exit_code == 2 and message in result.stderr and result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
