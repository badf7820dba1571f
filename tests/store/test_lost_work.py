"""Neither a mistake nor a mishap costs a user a file."""

import copy as copying
import errno
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import pytest

import fastnn
from fastnn.errors import FastnnError, InputError
from scripts.kill_and_resume import contents
from tests.store.support import GRID, cut_short, everything
from tests.store.test_resume import kill_at, resume, watching_the_disk
from tests.support import on_posix

SMALL = {"rule": "bp", "hidden": 2, "max_epochs": 20, "record": 5, "record_what": "loss"}


def command(words, limit=None):
    """Run fastnn with a limit on the size of files, which acts as a full disk.

    Python would cut its own bytecode files short, and then fail to read them, so it writes none.
    """
    import resource

    limit = limit or resource.RLIM_INFINITY
    return subprocess.run(
        [sys.executable, "-B", "-m", "fastnn", *words.split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )


def test_consent_to_overwrite_is_for_one_file(whole, copy):
    cut_short(copy, 3, overwrite=True, **GRID)
    other = copy.with_name("other")
    other.write_text("my thesis")
    other.replace(copy)
    with pytest.raises(FastnnError, match="another file has appeared"):
        resume(copy)
    assert copy.read_text() == "my thesis"
    copy.unlink()
    resume(copy)
    assert contents(copy) == contents(whole)


@pytest.mark.parametrize("trials", [60, 70])
def test_an_extension_can_be_taken_back_or_closed_early(copy, trials):
    cut_short(copy, 8, resume=True, **GRID | {"trials": 100_000})
    with pytest.raises(InputError, match="fewer than the finished file holds"):
        resume(copy, trials=59)
    resume(copy, trials=trials)
    resume(fresh := copy.with_name("fresh.h5"), trials=trials)
    assert contents(copy) == contents(fresh) and not Path(f"{copy}.partial").exists()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_while_a_sweep_is_cut_down_loses_nothing(path, tmp_path):
    folder, saved, changes = Path(f"{path}.partial"), tmp_path / "saved", []
    resume(expected := tmp_path / "expected.h5", trials=40, **SMALL)
    cut_short(path, 2, trials=1000, **SMALL)
    shutil.copytree(folder, saved)
    with watching_the_disk(lambda change, _: changes.append(change)):
        resume(path, trials=40, **SMALL)
    for moment in (change for change in changes if change[2] == 1):
        path.unlink()
        shutil.copytree(saved, folder)
        kill_at(moment, lambda: resume(path, trials=40, **SMALL))
        resume(path, trials=40, **SMALL)
        assert contents(path) == contents(expected) and not folder.exists(), moment


def test_a_disk_that_is_full_only_when_synced_keeps_the_old_file(whole, copy):
    full = OSError(errno.ENOSPC, "No space left on device")
    with mock.patch("os.fsync", side_effect=full), pytest.raises(FastnnError, match="disk is full"):
        fastnn.sweep("xor", output=copy, overwrite=True, trials=3, **SMALL)
    assert copy.read_bytes() == whole.read_bytes()


def test_an_error_that_only_an_early_sync_hears_is_not_lost(path, monkeypatch):
    def sync_in_background_fails(descriptor):
        if threading.current_thread() is not threading.main_thread():
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("fastnn.store.writer._BYTES_BETWEEN_SYNCS", 0)
    monkeypatch.setattr(os, "fsync", sync_in_background_fails)
    with pytest.raises(FastnnError, match="disk is full"):
        fastnn.sweep("xor", output=path, trials=3, **SMALL)
    assert not path.exists()


def test_the_header_and_a_short_sweep_are_synced_before_they_are_named(path):
    synced, named, sync, replace = set(), {}, os.fsync, Path.replace

    def note_sync(descriptor):
        synced.add(os.fstat(descriptor).st_ino)
        sync(descriptor)

    def note_name(draft, target):
        named[target.name] = draft.stat().st_ino in synced
        return replace(draft, target)

    with mock.patch("os.fsync", note_sync), mock.patch.object(Path, "replace", note_name):
        fastnn.sweep("xor", output=path, trials=3, **SMALL)
    assert named["header.h5"] and named[path.name]


@on_posix
def test_an_export_keeps_the_access_of_the_file_it_replaces(whole, tmp_path):
    (private := tmp_path / "trials.csv").touch(0o600)
    assert command(f"export {whole} -o {private} --overwrite").returncode == 0
    assert private.stat().st_mode & 0o777 == 0o600 and private.stat().st_size


@on_posix
def test_sigterm_leaves_no_draft(whole, tmp_path):
    script = """
import os, signal, sys, time
from fastnn import outputs
from fastnn.cli import main
outputs.sync = lambda path: (os.kill(os.getpid(), signal.SIGTERM), time.sleep(60))
main(sys.argv[1:])
"""
    words = ["export", whole, "-o", tmp_path / "trials.csv"]
    result = subprocess.run([sys.executable, "-c", script, *words], capture_output=True)
    assert result.returncode == 128 + signal.SIGTERM and not os.listdir(tmp_path)


@on_posix
def test_a_loop_of_links_is_one_message(path):
    path.symlink_to(path)
    for use in (fastnn.open, resume, lambda loop: fastnn.sweep(loop, target="y")):
        with pytest.raises(InputError, match="symbolic links"):
            use(path)


@on_posix
def test_a_map_on_a_full_disk_is_one_message(path):
    words = f"map xor --rule bp --x w0=-1..1 --y w1=-1..1 --size 40 --max-epochs 9 -o {path}"
    result = command(words, limit=5000)
    assert result.returncode == 1 and "cannot write" in result.stderr.splitlines()[-1]
    assert not path.exists()


def test_a_copy_or_a_pickle_never_becomes_another_sweep(whole, copy):
    sweep = fastnn.open(copy)
    pickled, copies = pickle.dumps(sweep), [copying.copy(sweep), copying.deepcopy(sweep)]
    assert everything(pickle.loads(pickled)) == everything(sweep)
    fastnn.sweep("xor", output=copy, overwrite=True, **GRID | {"seed": 1})
    assert all(everything(each) == everything(fastnn.open(whole)) for each in copies)
    with pytest.raises(FastnnError, match="no longer the sweep"):
        pickle.loads(pickled)


def test_a_pickle_outlives_an_extension_and_keeps_to_its_own_trials(whole, copy):
    pickled = pickle.dumps(fastnn.open(copy))
    fastnn.sweep("xor", output=copy, resume=True, **GRID | {"trials": GRID["trials"] + 9})
    sweep, original = pickle.loads(pickled), fastnn.open(whole)
    assert everything(sweep) == everything(original) and str(sweep) == str(original)
    assert everything(pickle.loads(pickle.dumps(sweep))) == everything(original)


def test_a_tuning_can_be_pickled():
    tuning = fastnn.tune("xor", rule="bp", budget=5000, max_epochs=200)
    assert str(pickle.loads(pickle.dumps(tuning))) == str(tuning)


def test_netcdf_can_add_to_a_sweep(whole, copy):
    with pytest.importorskip("netCDF4").Dataset(copy, "a") as file:
        file.comment = file["network_000"].comment = file["data"].comment = "checked"
    assert everything(fastnn.open(copy)) == everything(fastnn.open(whole))


@on_posix
def test_tune_on_a_full_disk_still_shows_its_winners(path):
    result = command(f"tune xor --rule bp --budget 5000 --max-epochs 200 -o {path}", limit=5000)
    assert result.returncode == 1 and "bp:eta=" in result.stdout
    assert "disk is full" in result.stderr.splitlines()[-1]
