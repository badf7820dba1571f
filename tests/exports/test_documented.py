"""The examples of docs/exporting.md run as written, and agree with each other."""

import shutil

import pytest

import fastnn
from tests.exports.runners import run_c
from tests.test_tutorials import BLOCK, ROOT, run


@pytest.mark.filterwarnings("ignore::fastnn.fitting.compaction.MarginMissed")
def test_the_examples_of_a_fitted_model(tmp_path, monkeypatch):
    pytest.importorskip("onnx")
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    page, scope = (ROOT / "docs/exporting.md").read_text().partition("## A sweep as ONNX")[0], {}
    for _, language, text in BLOCK.findall(page):
        if language == "sh":
            for command in text.splitlines():
                run(command)
        elif language == "python":
            exec(text, scope)
        else:
            printed = run_c(tmp_path, text).decode()
    row = {"temperature": 355, "catalyst": "Pd", "hours": 4}
    (expected,) = fastnn.predict("model.h5", row)["yield"]
    assert printed == f"yield: {expected:g}\n"
    assert [scope["predict"](row)["yield"], *scope["answers"]] == pytest.approx([expected] * 2)
