"""A rule that was typed into a notebook works as a plug-in does."""

import pickle
import sys
from types import ModuleType

import numpy as np
import pytest

import fastnn
from fastnn.errors import InputError
from fastnn.rules.registry import RULES
from tests.rules.test_plugins import EXAMPLE

SMALL = {"trials": 6, "max_epochs": 9, "record": 1}


def in_a_notebook(monkeypatch):
    """The example, run as a cell: in `__main__`, with no file behind it."""
    monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))
    source = "GAIN = 1.0\n" + EXAMPLE.read_text().replace("push = rate", "push = GAIN * rate")
    exec(compile(source, "<cell 1>", "exec"), vars(notebook))
    return notebook


def errors(**settings):
    return fastnn.sweep("xor", **SMALL, **settings).values("train_sse").tolist()


def test_it_runs_as_the_file_does_and_follows_later_cells(monkeypatch):
    notebook, expected = in_a_notebook(monkeypatch), errors(plugin=EXAMPLE, rule=["nesterov", "bp"])
    assert errors(rule=[notebook.RULE, RULES["bp"]]) == expected
    assert errors(plugin=notebook.RULE, rule="nesterov:eta=2,1")[0] == expected[0]
    notebook.GAIN = 0.5
    assert errors(rule=notebook.RULE) == errors(plugin=EXAMPLE, rule="nesterov:eta=1")


def test_its_file_replays_and_resumes_only_with_the_same_rule(monkeypatch, tmp_path):
    notebook, path = in_a_notebook(monkeypatch), tmp_path / "a.h5"
    sweep = fastnn.sweep("xor", rule=notebook.RULE, output=path, **SMALL)
    loss = sweep.trajectory(0, 4).loss
    np.testing.assert_array_equal(fastnn.open(path, notebook.RULE).trajectory(0, 4).loss, loss)
    with pytest.raises(InputError, match="plug-in rule nesterov"):
        pickle.loads(pickle.dumps(sweep)).trajectory(0, 4)
    more = SMALL | {"output": path, "resume": True, "rule": notebook.RULE}
    assert fastnn.sweep("xor", **more | {"trials": 8}).trials == 8
    notebook.GAIN = 0.5
    with pytest.raises(InputError, match="nesterov has changed"):
        fastnn.sweep("xor", **more | {"trials": 9})


def test_it_can_be_tuned_and_mapped(monkeypatch):
    rule = in_a_notebook(monkeypatch).RULE
    assert "nesterov:eta=" in str(fastnn.tune("xor", rule=rule, budget=5000, max_epochs=200))
    found = fastnn.map("xor", rule=rule, x="eta", y="momentum", size=3, max_epochs=9)
    assert "nesterov" in found.settings["rule"]
