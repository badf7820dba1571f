"""A user's rule, in a file of its own."""

import hashlib
import linecache
import re
import sys
import traceback
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType

from fastnn.errors import InputError
from fastnn.lanes import faces
from fastnn.lanes.frames import fields
from fastnn.rules.definition import Rule
from fastnn.rules.parameters import Choice

PREFIX = "fastnn_plugin_"
RESERVED = (
    *("label", "rule", "rule_spec", "network", "layers", "hidden", "hidden_units", "n_weights"),
    *("slope", "init", "init_scale", "patience", "config", "trial", "status", "epochs", "data"),
)
SOURCES: dict[str, tuple[str, bytes]] = {}
"""The path and source of each loaded plug-in, by its rules' names and digest."""


def load_plugin(path: str) -> tuple[Rule, ...]:
    try:
        source = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"--plugin {path}: {error.strerror}") from None
    return load_source(str(path), source)


@cache
def load_source(path: str, source: bytes) -> tuple[Rule, ...]:
    """Run a plug-in, and return the rules that it defines."""
    module = ModuleType(PREFIX + hashlib.sha256(source).hexdigest()[:16])
    module.__file__ = path
    sys.modules[module.__name__] = module
    linecache.checkcache(path)
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise InputError(f"{path}{line}: {type(error).__name__}: {error}") from error
    built_in = [vars(m).values() for n, m in list(sys.modules.items()) if n.startswith("fastnn.")]
    imported = {id(value) for values in built_in for value in values}
    rules = {id(v): v for v in vars(module).values() if isinstance(v, Rule)}
    own = [rule for key, rule in rules.items() if key not in imported]
    if not own:
        raise InputError(f"{path} defines no rule: it needs a line such as RULE = Rule(...)")
    digest = hashlib.sha256(source + _neighbours(module)).hexdigest()
    SOURCES[digest] = path, source
    return tuple(replace(_checked(rule, path), plugin_digest=digest) for rule in own)


def _neighbours(module: ModuleType) -> bytes:
    """The source of the user's other modules that a plug-in takes kernel code from."""
    kernel_modules = {function.__module__ for function in faces.KERNEL_FUNCTIONS}
    found: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        for value in list(vars(waiting.pop()).values()):
            name = value.__name__ if isinstance(value, ModuleType) else None
            name = name or getattr(value, "__module__", None)
            if name in kernel_modules and name not in found and not name.startswith("fastnn"):
                found[name] = Path(sys.modules[name].__file__ or "").read_bytes()
                waiting.append(sys.modules[name])
    return b"".join(source for _, source in sorted(found.items()))


def _checked(rule: Rule, path: str) -> Rule:
    if not re.fullmatch(r"[A-Za-z][\w-]*", rule.name, re.ASCII):
        raise InputError(f"{path}: a rule's name is letters, digits, _ and -, not {rule.name!r}")
    for name, field in fields(rule.params).items():
        parameter = rule.parameters.get(name)
        wanted = int if isinstance(parameter, Choice) else faces.Lanes
        if parameter is None or field.kind is not wanted:
            raise InputError(
                f"{path}: declare the parameter {name} as Annotated[Lanes, Number(...)] "
                "or Annotated[int, Choice(...)]"
            )
        if name in RESERVED:
            raise InputError(f"{path}: {name} names a column of the sweep file; rename it")
    return rule
