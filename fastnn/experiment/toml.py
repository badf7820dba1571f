"""Experiment files: a sweep's problem and settings, in TOML."""

import os
import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastnn.data import Dataset, is_builtin
from fastnn.data.cells import label_value
from fastnn.errors import InputError, unknown
from fastnn.experiment.options import SETTINGS, SWEEP_SETTINGS, SweepOptions
from fastnn.experiment.starts import is_starts_file
from fastnn.network.freezing import freeze_specs, is_mask_file, mask_names, pieces_of

MAX_BYTES = 64 << 20


_PATHS = ("problem", "validation", "test", "plugin", "init", "freeze", "output")
_EXPECTED = {str: "text in quotes", int: "a whole number", bool: "true or false"}


def is_experiment_file(problem: object) -> bool:
    return isinstance(problem, str | os.PathLike) and os.fspath(problem).lower().endswith(".toml")


def read_experiment(path: Path) -> dict[str, Any]:
    """The problem and the settings in a file. Its paths are relative to its own folder."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB; give an experiment file")
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from None
    settings: dict[str, Any] = {}
    for key, value in document.items():
        name = key.replace("-", "_")
        if name != "problem" and name not in SETTINGS:
            legal = [_key(name) for name in ("problem", *SETTINGS)]
            raise InputError(f"{path}: {unknown('key', key, legal)}")
        if name in settings:
            raise InputError(f"{path}: {_key(name)} is given twice; keep one")
        if expected := _misfit(name, value):
            raise InputError(f"{path}: {key} must be {expected}, not {value!r}")
        settings[name] = _located(name, value, path.parent) if name in _PATHS else value
    if "problem" not in settings:
        raise InputError(f'{path} names no problem; add a line such as problem = "xor"')
    return settings


def _misfit(name: str, value: Any) -> str | None:
    """What the value should have been, if its type is wrong."""
    kind = SETTINGS[name].kind if name in SETTINGS else str
    if kind is tuple or (kind is str and name in SWEEP_SETTINGS):
        items = value if isinstance(value, list) else [value]
        items = [part for item in items for part in (item if isinstance(item, list) else [item])]
        fits = all(type(item) in (str, int, float) for item in items)
        return None if fits else "text in quotes, a number, or a list of them"
    is_count = kind is int and name in SWEEP_SETTINGS and isinstance(value, float)
    return None if type(value) is kind or is_count else _EXPECTED[kind]


def _located(name: str, value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_located(name, item, folder) for item in value]
    text = str(value)
    is_word = is_builtin(text) if name == "problem" else False
    if is_word or (name == "init" and not is_starts_file(text)) or folder == Path():
        return value
    if name == "freeze":
        return ",".join(
            "+".join(_located("mask", p, folder) if is_mask_file(p) else p for p in pieces_of(spec))
            or "none"
            for spec in freeze_specs(text)
        )
    return str(folder / os.path.expanduser(text))


def experiment_text(source: dict[str, Any], options: SweepOptions) -> str:
    """TOML for resolved `options`, on the data and the starts that `source` names."""
    import tomli_w

    settings = source | {name: v for name, v in asdict(options).items() if name not in source}
    remarks = [
        f"# The {what} came from Python as arrays: save them, and name the file as `{key}`.\n"
        for what, key, is_array in (
            ("data", "problem", "problem" not in settings),
            ("initial weights", "init", any(n.startswith("given") for n in settings["init"])),
            ("masks", "freeze", any(map(_is_array, mask_names(options.freeze or "")))),
        )
        if is_array
    ]
    if settings.get("weight") is True:
        del settings["weight"]
        remarks.append(
            "# The rows' weights came from Python as an array: name a column as `weight`.\n"
        )
    listed = {
        _key(name): int(value) if name == "record" and value.isdecimal() else value
        for name, value in settings.items()
        if value not in (None, (), ("given",)) and value is not False
    }
    return "".join(remarks) + tomli_w.dumps(listed)


def _is_array(mask: str) -> bool:
    return not is_mask_file(mask)


def changes_since_0_2_0(dataset: Dataset, options: SweepOptions) -> str:
    """A remark on what this release would do otherwise with the settings of an old sweep."""
    applies = {
        "the rows are split in another way": dataset.part.any(),
        "codes such as 1.1 and 1.10 are kept apart": any(
            label_value(label) is not None
            for column in (*dataset.inputs, *dataset.targets)
            for label in column.categories
        ),
        "nguyen-widrow gives other initial weights": "nguyen-widrow" in options.init,
    }
    if not any(applies.values()):
        return ""
    return (
        "# This does not repeat the sweep exactly, since fastnn 0.2.0 or earlier made it. Now:\n"
        + "".join(f"# - {change}\n" for change, holds in applies.items() if holds)
        + "# To add trials to the old file by its own rules, give it as --output with --resume.\n"
    )


def _key(name: str) -> str:
    return name.replace("_", "-")
