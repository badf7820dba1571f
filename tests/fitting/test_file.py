"""The model file: what it holds, what it does not, and what happens when it is damaged."""

import json
import re
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import fastnn
from fastnn import FittedModel, InputError
from fastnn.data import Column, Input
from fastnn.errors import FastnnError
from fastnn.fitting.file import FORMAT_VERSION
from fastnn.store import DamagedFile
from scripts.make_fixtures import MODEL_FOLDER, read_model_out
from tests.fitting import handmade
from tests.fitting.tables import amounts_model, classes_model, invoke, runs
from tests.test_tutorials import python_example

FIXTURES = sorted(MODEL_FOLDER.glob("*.h5"))


def leaves(value, path=""):
    """Every array and plain value, by its path."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, tuple | list):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        return {k: v for key in value for k, v in leaves(value[key], f"{path}/{key}").items()}
    return {path: value}


def assert_same(found, wanted):
    np.testing.assert_equal(leaves(found), leaves(wanted))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.h5"


@pytest.fixture
def small(path):
    FittedModel.of(handmade.amounts(), {}).save(path)
    return path.read_bytes()


@pytest.mark.parametrize("keeps_rows", [False, True])
@pytest.mark.parametrize("made", [amounts_model, classes_model])
def test_every_field_comes_back(path, made, keeps_rows):
    model = replace(made(), keeps_rows=keeps_rows)
    model.save(path)
    assert_same(fastnn.open(path), model.as_saved())
    assert (fastnn.model(path).rows is not None) == keeps_rows
    assert fastnn.predict(path, runs(), scores=made is classes_model).equals(
        model.predict(runs(), scores=made is classes_model)
    )


def test_any_text_and_an_undefined_score_come_back(path):
    inputs = Input("a/b"), Input("."), Input("höhe\0", ("nan", "\N{SNOWMAN}"))
    outcome = handmade.amounts(inputs=inputs, targets=(Column("../t"),), y=np.ones((200, 1)))
    model = FittedModel.of(outcome, {})
    model.save(path)
    assert_same(fastnn.open(path), model.as_saved())
    assert np.isnan(fastnn.open(path).scores["r2"])


def test_nothing_in_the_file_has_a_value_for_each_row(path):
    model = amounts_model()
    model.save(path)
    held, y = path.read_bytes(), model.rows.y[:, 0]
    middling = np.argsort(y)[1:-1]  # the ensemble may keep the ends of the range
    for secret in (y, model.held_out.answers[:, 0], y - model.held_out.answers[:, 0]):
        values = secret[middling]
        assert sum(v.tobytes() in held or repr(float(v)).encode() in held for v in values) <= 2


def test_a_model_is_not_saved_over_another_unasked(path, small):
    with pytest.raises(InputError, match="overwrite=True"):
        amounts_model().save(path)
    assert path.read_bytes() == small


def test_a_changed_byte_is_noticed_or_changes_nothing(path, small):
    wanted, noticed = fastnn.open(path), 0
    for place in range(0, len(small), 97):
        damaged = bytearray(small)
        damaged[place] ^= 0x10
        path.write_bytes(damaged)
        try:
            assert_same(fastnn.open(path), wanted)
        except FastnnError as error:
            assert isinstance(error, DamagedFile) and "is damaged" in str(error)
            noticed += 1
    assert noticed > 50


@pytest.mark.parametrize(("share", "message"), [(0, "is empty"), (0.6, "is truncated")])
def test_a_file_that_was_cut_short_gets_one_line(path, small, share, message):
    path.write_bytes(small[: int(share * len(small))])
    result = invoke("summary", path)
    assert result.exit_code == 1 and message in result.stderr and result.stderr.count("\n") == 1


def test_a_newer_format_asks_for_an_upgrade(path, small):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = FORMAT_VERSION + 1
    with pytest.raises(DamagedFile, match="newer than this fastnn reads"):
        fastnn.open(path)


def test_each_format_has_its_fixtures():
    assert {int(path.name[1:].split("_")[0]) for path in FIXTURES} == {
        *range(1, FORMAT_VERSION + 1)
    }


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_a_file_from_an_earlier_release_answers_as_it_did(fixture, tmp_path):
    found = leaves(read_model_out(fastnn.open(fixture)))
    wanted = leaves(json.loads(fixture.with_suffix(".json").read_text()))
    assert found == pytest.approx(wanted)
    fastnn.report(fixture, tmp_path / "report.html")


@pytest.mark.parametrize("made", [amounts_model, classes_model])
def test_the_manual_names_every_dataset(path, made):
    replace(made(), keeps_rows=True).save(path)
    names = []
    with h5py.File(path) as file:
        file.visit(names.append)
    words = set(re.findall(r"\w+", (Path(__file__).parents[2] / "docs/model-file.md").read_text()))
    assert {part for name in names for part in name.split("/") if not part.isdigit()} <= words


def test_the_manuals_reader_needs_only_numpy_and_h5py(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    model = amounts_model()
    model.save(path)
    predict = python_example("docs/model-file.md")["predict"]
    values = np.vstack([model.rows.values, [np.nan, -1, 99]])
    assert predict(values) == pytest.approx(model.ensemble.answers(values))
