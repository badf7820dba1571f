"""One typed table feeds the batches, the labels, the axes, the file and replay."""

import numpy as np
import pytest

import fastnn
from fastnn.analysis.settings import swept_settings
from fastnn.errors import InputError
from tests.store.support import PLUGIN
from tests.support import experiment

MIXED = {
    "rule": ["bp:mode=online,batch:eta=1..4/3log,9", "h2:process_noise=0.1,0", "bp"],
    "hidden": [0, [2, 2]],
    "slope": [1, 2.5],
    "init": ["normal:0.1,1", "glorot"],
}


def test_a_file_gives_back_the_table_that_made_it(tmp_path):
    made = experiment("xor", **MIXED).configurations
    sweep = fastnn.sweep("xor", trials=1, max_epochs=0, output=tmp_path / "x.h5", **MIXED)
    np.testing.assert_equal(
        {name: getattr(sweep.configurations, name) for name in made.__dataclass_fields__},
        {name: getattr(made, name) for name in made.__dataclass_fields__},
    )
    assert " ".join(swept_settings(sweep)) == "mode eta hidden slope init process_noise"


def test_pythons_values_mean_what_their_text_means():
    given = {"hidden": [np.int64(3), (2, 2), "5..6"], "slope": [np.float32(0.1), 2, "3,4"]}
    typed = {"hidden": "3,2x2,5..6", "slope": "0.1,2,3,4"}
    python, text = experiment("xor", record=np.int64(7), **given), experiment("xor", **typed)
    np.testing.assert_equal(python.columns, text.columns)
    assert vars(python.options) == vars(text.options) | {"record": "7"}


@pytest.mark.parametrize("name", ["hidden", "slope", "record"])
@pytest.mark.parametrize("value", [True, [], [[]], float("nan"), -1, 10**400, {"a": 1}])
def test_a_value_of_the_wrong_kind_is_named(name, value):
    with pytest.raises(InputError, match=f"^{name}"):
        experiment("xor", **{name: value})


def test_a_choice_whose_word_has_a_comma_or_a_colon_replays_and_tunes(tmp_path):
    (plugin := tmp_path / "plain.py").write_text(PLUGIN.replace("=1+1", "a, b: c=d"))
    settings = {"plugin": plugin, "trials": 2, "max_epochs": 5, "record": 0}
    sweep = fastnn.sweep("xor", rule="plain:unit=1,2", output=tmp_path / "x.h5", **settings)
    assert sweep.configs["mood"].tolist() == ["a, b: c=d"] * 2
    assert sweep.trajectory(1, 1).loss[-1] == sweep.values("train_sse", 1)[1]
    (winner,) = fastnn.tune("xor", rule="plain:unit=1..2", budget=1000, **settings).winners
    assert list(winner.searched) == ["unit"]


def test_a_name_that_is_a_number_and_a_choice_is_refused(tmp_path):
    (plugin := tmp_path / "plain.py").write_text(PLUGIN.replace("mood", "eta"))
    with pytest.raises(InputError, match="eta is a number in one rule and a choice in another"):
        experiment("xor", plugin=plugin, rule=["bp", "plain"])
