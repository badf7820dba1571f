"""Files that earlier releases wrote. Never remake them to get these tests to pass."""

import json

import pytest

import fastnn
from fastnn.errors import FastnnError
from fastnn.version import COMPUTED_VERSIONS
from scripts.make_fixtures import FOLDER, read_out

FIRST_RELEASE = ["v1_sweep", "v1_fit"]
each_file = pytest.mark.parametrize(
    "name", [*FIRST_RELEASE, "v2_sweep", "v2_fit", "v2_open_model", "v2_best"]
)


@each_file
def test_an_old_file_opens_whole(name):
    sweep = fastnn.open(FOLDER / f"{name}.h5")
    assert read_out(sweep) == json.loads((FOLDER / f"{name}.json").read_text())
    assert len(sweep.table()) == sweep.n_configs * sweep.trials
    assert sweep.configs["label"][-1] in str(sweep) and "seed = 1" in sweep.to_toml()


@each_file
def test_an_old_file_replays_exactly_or_says_why_not(name):
    sweep = fastnn.open(FOLDER / f"{name}.h5")
    for config in {0, sweep.n_configs - 1}:
        if sweep.numerics_version in COMPUTED_VERSIONS:
            assert sweep.trajectory(config, 3).epoch[-1] == sweep.values("epochs", config)[3]
        else:
            with pytest.raises(FastnnError, match="numerics_version"):
                sweep.trajectory(config, 3)


@pytest.mark.parametrize("name", FIRST_RELEASE)
def test_other_numerics_refuse_to_resume_and_name_the_release(name, tmp_path):
    stored, path = (FOLDER / f"{name}.h5").read_bytes(), tmp_path / "old.h5"
    path.write_bytes(stored)
    with pytest.raises(FastnnError, match=r"numerics_version 1 .* Finish it with fastnn 0\.1\.0"):
        fastnn.sweep("xor", output=path, resume=True)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [stored]
