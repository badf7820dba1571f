import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.backends.backend_agg import FigureCanvasAgg

import fastnn
from fastnn.cli import main
from fastnn.studies.map import points

FIXTURE = Path(__file__).parent / "map_v1.h5"
QUICK = {"hidden": 2, "max_epochs": 200, "seed": 3}


def assert_same(found, sweep, arrange):
    for name in ("status", "epochs", "epochs_to_goal", "train_sse"):
        np.testing.assert_array_equal(found[name], arrange(sweep.values(name)), name)
    assert len(np.unique(found["train_sse"])) > found["train_sse"].size / 2


def command(*words):
    return CliRunner().invoke(main, ["map", *map(str, words)])


@pytest.mark.parametrize("rule", ["bp:eta=3", "bp:eta=3:mode=online"])
def test_a_map_of_weights_is_the_sweep_of_those_starts(rule):
    found = fastnn.map("xor", rule=rule, x="w1=-4..4/5", y="w[7]=1..2/3", trial=2, **QUICK)
    ordinary = fastnn.sweep("xor", rule=rule, trials=3, **QUICK)
    np.testing.assert_array_equal(found.start, ordinary.trajectory(0, 2, weights=True).weights[0])
    starts = np.tile(found.start, (3, 5, 1))
    starts[:, :, 1], starts[:, :, 7] = [-4, -2, 0, 2, 4], [[1], [1.5], [2]]
    sweep = fastnn.sweep("xor", rule=rule, init=starts.reshape(15, -1), **QUICK)
    assert_same(found, sweep, lambda values: values.reshape(3, 5))
    assert ("own shuffles" in str(found)) == ("online" in rule)


@pytest.mark.parametrize(
    ("rule", "x", "y"),
    [
        ("bp", "eta=0.1..10/5log", "momentum=0..0.9/4"),
        ("bp:mode=online", "eta=0.1..10/5log", "momentum=0..0.9/4"),
        ("h2", "process_noise=0..0.1/5", "p0=1..10/4"),  # 0 has a kernel of its own
    ],
)
def test_a_map_of_parameters_is_one_trial_of_their_grid(rule, x, y, monkeypatch):
    monkeypatch.setattr(points, "BAND", 7)
    found = fastnn.map("xor", rule=rule, x=x, y=y, trial=2, **QUICK)
    sweep = fastnn.sweep("xor", rule=f"{rule}:{y}:{x}", trials=3, **QUICK)
    assert_same(found, sweep, lambda values: values[:, 2].reshape(4, 5))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_weight_against_the_slope_either_way_round(dtype):
    settings = QUICK | {"rule": "bp", "dtype": dtype}
    found = fastnn.map("xor", x="w0=-1..1/3", y="slope=1..4/4", **settings)
    starts = np.tile(found.start, (3, 1))
    starts[:, 0] = [-1, 0, 1]
    sweep = fastnn.sweep("xor", slope="1..4/4", init=starts, **settings)
    assert_same(found, sweep, np.asarray)
    turned = fastnn.map("xor", y="w0=-1..1/3", x="slope=1..4/4", threads=1, **settings)
    assert_same(turned, sweep, np.transpose)


def test_a_name_alone_takes_its_usual_range():
    found = fastnn.map("xor", rule="bp:eta=1", x="eta", y="w2", size=4, max_epochs=5)
    assert (str(found.x), str(found.y)) == ("eta=0.0001..30/4log", "w2=-5..5/4")
    assert "eta" not in found.settings["rule"]


def test_a_fit_is_mapped_by_its_validation_error():
    x = np.linspace(0, 1, 40)[:, None]
    found = fastnn.map((x, x**2), rule="bp", x="eta", y="momentum", size=3, max_epochs=20)
    assert found.plot().axes[1].get_ylabel() == "final validation SSE"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "w17"}, "w0 to w16"),
        ({"x": "w[1]"}, "both w1"),
        ({"x": "etta"}, "did you mean 'eta'"),
        ({"x": "mode"}, "unknown x axis"),
        ({"x": "decay"}, "give a range"),
        ({"x": "eta=1,2"}, "give a range"),
        ({"x": "eta=2..1"}, "must rise"),
        ({"x": "eta=1..inf"}, "finite ends"),
        ({"x": "w0=-1..1/log"}, "ends above 0"),
        ({"y": "momentum=0..1"}, r"must be in \[0, 1\), not 1"),
        ({"x": "slope", "activation": "relu", "output_activation": "linear"}, "unknown x axis"),
        ({"size": 1}, "^size must"),
        ({"size": 10_000}, "8192 would fit"),
        ({"rule": "bp:eta=1,2"}, "one configuration, not 2"),
        ({"trial": -1}, "^trial must"),
        ({"trials": 5}, "did you mean 'trial'"),
        ({"goal": "none", "show": "epochs"}, "set a goal"),
        ({"picture": "map.gif"}, ".png, .svg or .pdf"),
        ({"output": "map.png"}, "write picture"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(fastnn.InputError, match=message):
        fastnn.map("xor", **{"rule": "bp"} | options)


def test_each_point_is_drawn_at_its_coordinates():
    found = fastnn.open_map(FIXTURE)
    figure = found.plot("status")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]
    colours = {}
    for (row, column), status in np.ndenumerate(found["status"]):
        place = figure.axes[0].transData.transform((found.x.values[column], found.y.values[row]))
        colours.setdefault(status, set()).add(tuple(pixels[int(place[1]), int(place[0])]))
    assert all(len(seen) == 1 for seen in colours.values())
    assert len(set.union(*colours.values())) == len(colours) > 1


@pytest.mark.parametrize("goal", ["sse=1e-30", "sse=1000", "none"])
def test_a_map_with_nothing_to_tell_apart_still_draws(goal, tmp_path):
    fastnn.map("xor", rule="bp", size=2, max_epochs=0, goal=goal, picture=tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_writes_redraws_and_replaces_nothing_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = ["xor", "--rule", "bp", "--size", 4, "--max-epochs", 300]
    assert "converged" in command(*words).stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["map.h5", "map.png"]
    expected = fastnn.map("xor", rule="bp", size=4, max_epochs=300)
    for name in expected.names:
        np.testing.assert_array_equal(fastnn.open_map("map.h5")[name], expected[name])
    assert str(fastnn.open_map("map.h5")) == str(expected)

    before = Path("map.h5").read_bytes()
    assert "map.h5 already exists" in command(*words, "--seed", 1).stderr
    assert "map.png already exists" in command("map.h5").stderr
    assert "only be drawn again" in command("map.h5", "--size", 8).stderr
    for name, start in (("a.svg", b"<?xml"), ("a.pdf", b"%PDF")):
        assert command("map.h5", "--show", "error", "--picture", name).exit_code == 0
        assert Path(name).read_bytes().startswith(start)
    assert Path("map.h5").read_bytes() == before
    assert command(*words, "--seed", 1, "--overwrite").exit_code == 0
    assert fastnn.open_map("map.h5").settings["seed"] == 1


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray_reads_named_axes(engine, tmp_path):
    xarray = pytest.importorskip("xarray")
    path = tmp_path / "map.h5"
    found = fastnn.map("xor", rule="bp", x="eta=1..9/5", y="w0=0..2/3", output=path, **QUICK)
    with xarray.open_dataset(path, engine=engine) as data:
        assert data.epochs.dims == ("y", "x")
        assert data.x.long_name == "eta"
        assert data.train_sse.sel(x=7, y=1) == found["train_sse"][1, 3]
        assert data.epochs_to_goal.mean() == found["epochs"][found.ended("converged")].mean()
        assert json.loads(data.attrs["map"])["settings"]["network"] == "2-2-1"


def test_a_version_1_map_opens_whole():
    found = fastnn.open_map(FIXTURE)
    assert (str(found.x), str(found.y)) == ("eta=0.1..100/4log", "w1=-2..2/3")
    assert found.names == ["passes", "status", "epochs", "train_sse", "epochs_to_goal"]
    assert found["status"].tolist() == [[2, 1, 1, 2], [2, 1, 1, 2], [2, 1, 1, 2]]
    assert found["epochs"].tolist() == [
        [500, 95, 21, 500],
        [500, 195, 36, 500],
        [500, 100, 42, 500],
    ]
    assert (found["passes"] == found["epochs"] + 1).all()
    assert ((found["train_sse"] < 0.01) == found.ended("converged")).all()
    assert found.start.shape == (9,)
    assert "xor, 2-2-1, bp:momentum=0.9" in str(found)


def test_a_file_that_is_no_whole_map_is_refused_by_its_fault(tmp_path):
    path, whole = tmp_path / "map.h5", FIXTURE.read_bytes()
    for content, message in ((b"", "not an HDF5"), (whole[:3000], "damaged or cut short")):
        path.write_bytes(content)
        with pytest.raises(fastnn.FastnnError, match=message):
            fastnn.open_map(path)
    shutil.copy(FIXTURE, path)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(fastnn.FastnnError, match="newer"):
        fastnn.open_map(path)
    fastnn.sweep("xor", rule="bp", trials=1, output=path, overwrite=True)
    with pytest.raises(fastnn.FastnnError, match="is a sweep"):
        fastnn.open_map(path)


def test_a_flipped_bit_never_gives_a_wrong_number(tmp_path):
    path, whole, expected = tmp_path / "map.h5", FIXTURE.read_bytes(), fastnn.open_map(FIXTURE)
    random, refused = np.random.default_rng(0), 0
    for place in random.choice(np.flatnonzero(np.frombuffer(whole, np.uint8)), 150):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << random.integers(8)
        path.write_bytes(damaged)
        try:
            found = fastnn.open_map(path)
        except fastnn.FastnnError:
            refused += 1
            continue
        assert str(found) == str(expected)
        for name in expected.names:
            np.testing.assert_array_equal(found[name], expected[name])
    assert refused > 50


def test_a_cluster_makes_the_same_maps():
    distributed = pytest.importorskip("distributed")
    local = {"processes": False, "protocol": "inproc://", "dashboard_address": None}
    with distributed.Client(n_workers=1, threads_per_worker=2, **local) as client:
        for x, y in (("w0", "w1"), ("w0", "eta"), ("momentum", "eta")):
            settings = QUICK | {"rule": "bp", "x": x, "y": y, "size": 9}
            here, there = (fastnn.map("xor", scheduler=s, **settings) for s in (None, client))
            np.testing.assert_array_equal(there["train_sse"], here["train_sse"])
