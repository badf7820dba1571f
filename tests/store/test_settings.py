import inspect
import io
import subprocess
import sys

import h5py
import numpy as np
import pytest

import fastnn
from fastnn.errors import InputError
from tests.store.support import everything, table_problem


def test_an_experiment_file_takes_the_command_lines_names(tmp_path):
    file = tmp_path / "xor.toml"
    file.write_text(
        '\ufeffproblem = "xor"\r\nrule = ["bp:eta=1,2"]\r\nhidden = [2, [2, 2]]\r\n'
        'max-epochs = 1e1\r\nrecord_every = 2\r\ntrials = 50\r\noutput = "beside.h5"\r\n'
    )
    sweep = fastnn.sweep(file, trials=5)
    typed = {"rule": "bp:eta=1,2", "hidden": "2,2x2", "max_epochs": 10, "record_every": 2}
    assert everything(sweep) == everything(fastnn.sweep("xor", trials=5, **typed))
    assert sweep.path == tmp_path / "beside.h5"


def test_to_toml_repeats_a_sweep_of_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = table_problem()
    np.savetxt('lab "1".csv', np.hstack([y, x]), delimiter=",", header="yield,a,b", comments="")
    np.save("starts.npy", np.random.default_rng(0).normal(size=(3, 7)))
    settings = {"target": "yield", "drop": "b", "split_seed": np.int64(4), "init": "starts.npy"}
    fastnn.sweep('lab "1".csv', rule="bp", hidden=2, max_epochs=9, output="a.h5", **settings)
    (tmp_path / "again.toml").write_text(fastnn.open("a.h5").to_toml())
    monkeypatch.chdir(tmp_path.parent)
    again = fastnn.sweep(tmp_path / "again.toml")
    assert everything(again) == everything(fastnn.open(tmp_path / "a.h5"))


def test_to_toml_says_when_the_data_were_arrays():
    sweep = fastnn.sweep(table_problem(), rule="bp", trials=2, max_epochs=1)
    assert sweep.to_toml().startswith("# The data came from Python")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('problem = "xor"\ntrails = 5', "unknown key 'trails' \\(did you mean 'trials'"),
        ("trials = 5", "names no problem"),
        ("problem = xor", "not valid TOML.*line 1"),
        ("problem = 3", "problem must be text"),
        ('problem = "xor"\noverwrite = "no"', "overwrite must be true or false"),
        ('problem = "xor"\nthreads = 1.5', "threads must be a whole number"),
        ('problem = "xor"\nsplit = 70', "split must be text"),
        ('problem = "xor"\n[[rule]]\nname = "bp"', "rule must be text"),
        ('problem = "xor"\nmax-epochs = 1\nmax_epochs = 2', "given twice"),
    ],
)
def test_a_wrong_experiment_file_is_named(tmp_path, text, message):
    (tmp_path / "e.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        fastnn.sweep(tmp_path / "e.toml")


def test_python_keywords_are_listed_and_checked():
    assert {"rule", "target", "output", "width"} <= set(inspect.signature(fastnn.sweep).parameters)
    with pytest.raises(InputError, match="did you mean 'max_epochs'"):
        fastnn.sweep("xor", max_epoch=5)
    with pytest.raises(InputError, match="overwrite must be True or False"):
        fastnn.sweep("xor", overwrite="no")


def test_a_notebook_gets_a_bar_and_a_table(capsys, monkeypatch):
    fastnn.sweep("xor", rule="bp", trials=5)
    assert capsys.readouterr() == ("", "")
    cell = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    monkeypatch.setattr(sys, "stdout", cell)
    sweep = fastnn.sweep("xor", rule="bp", trials=5)
    assert "100%" in cell.getvalue() and capsys.readouterr().err == ""
    assert "<table" in sweep._repr_html_() and "converged" in repr(sweep)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, fastnn.cli; print({'numpy', 'numba', 'h5py'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_sweep_records_where_its_starts_came_from(tmp_path):
    np.save(file := tmp_path / "starts.npy", starts := np.ones((2, 17)))
    for origin, init in (("seed", "glorot"), ("file", file), ("array", starts)):
        settings = {"rule": "bp", "init": init, "trials": 2, "max_epochs": 1}
        expected = origin, str(file) if origin == "file" else None
        for output in (None, path := tmp_path / f"{origin}.h5"):
            sweep = fastnn.sweep("xor", output=output, **settings)
            assert (sweep.starts_from, sweep.starts_file) == expected
        with h5py.File(path) as stored:
            assert (stored.attrs["starts_from"], stored.attrs.get("starts_file")) == expected
