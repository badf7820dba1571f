"""A user's rule, in a file of its own."""

import hashlib
import inspect
import linecache
import re
import sys
import traceback
from dataclasses import replace
from functools import cache
from numbers import Number
from types import ModuleType

import numpy as np

from fastnn.errors import InputError
from fastnn.lanes import faces
from fastnn.lanes.frames import fields
from fastnn.outputs import user_path
from fastnn.rules.definition import Rule
from fastnn.rules.parameters import Choice, Descent

PREFIX = "fastnn_plugin_"
RESERVED = (
    *("label", "rule", "rule_spec", "network", "layers", "hidden", "hidden_units", "n_weights"),
    *("slope", "init", "init_scale", "patience", "config", "trial", "status", "epochs", "data"),
)
SOURCES: dict[str, tuple[str, bytes]] = {}
"""The path and source of each loaded plug-in, by its digest."""


def load_plugin(path: str) -> tuple[Rule, ...]:
    try:
        source = user_path(path).read_bytes()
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
    digest = hashlib.sha256(source + _borrowed(module)).hexdigest()
    SOURCES[digest] = path, source
    return tuple(replace(_checked(rule, path), plugin_digest=digest) for rule in own)


def _borrowed(module: ModuleType) -> bytes:
    """What a plug-in's kernels take from the user's other modules: code, and constants."""
    found: list[object] = []
    functions = [f for f in faces.KERNEL_FUNCTIONS if f.__globals__ is vars(module)]
    functions += [v for v in vars(module).values() if _is_users_kernel(v) and v not in functions]
    for function in functions:
        scopes, names = [function.__globals__], function.__code__.co_names
        for scope in scopes:
            for value in (scope[name] for name in names if name in scope):
                if isinstance(value, ModuleType):
                    scopes += [vars(value)] if not any(vars(value) is s for s in scopes) else []
                elif _is_users_kernel(value):
                    functions += [value] if value not in functions else []
                elif isinstance(value, Number | tuple | np.ndarray):
                    found.append(value.tolist() if hasattr(value, "tolist") else value)
        if function.__module__ != module.__name__:
            found.append(inspect.getsource(function))
    return repr(found).encode()


def _is_users_kernel(value: object) -> bool:
    is_function = inspect.isfunction(value) and not value.__module__.startswith("fastnn.")
    return is_function and value in faces.KERNEL_FUNCTIONS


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
        if name in fields(Descent) and field.notes != fields(Descent)[name].notes:
            raise InputError(
                f"{path}: {name} is Descent's, and the engine applies it; rename yours"
            )
        if name in RESERVED:
            raise InputError(f"{path}: {name} names a column of the sweep file; rename it")
    return rule
