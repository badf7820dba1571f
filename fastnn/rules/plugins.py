"""A user's rule: in a file of its own, or an object from a notebook."""

import hashlib
import importlib
import linecache
import os
import platform
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

from fastnn.errors import InputError
from fastnn.lanes import Lanes
from fastnn.lanes.fingerprint import fingerprint, is_library
from fastnn.lanes.structs import fields
from fastnn.outputs import user_path
from fastnn.rules.definition import Rule
from fastnn.rules.parameters import Choice, Descent

PREFIX = "fastnn_plugin_"
RESERVED = (
    *("label", "rule", "rule_spec", "network", "layers", "hidden", "hidden_units", "n_weights"),
    *("slope", "init", "init_scale", "patience", "config", "trial", "status", "epochs", "data"),
    "fold",
)


@dataclass(frozen=True)
class _Loaded:
    rules: list[Rule]
    helpers: dict[Path, bytes]
    """The user's other files that it imported, as they were."""

    @property
    def is_current(self) -> bool:
        return all(p.is_file() and p.read_bytes() == was for p, was in self.helpers.items())


_lock = threading.RLock()
_loaded: dict[tuple[str, bytes], _Loaded] = {}
_helper_modules: dict[str, ModuleType] = {}


def load_plugin(path: str) -> tuple[Rule, ...]:
    try:
        source = user_path(path).read_bytes()
    except OSError as error:
        raise InputError(f"--plugin {path}: {error.strerror}") from None
    return load_source(str(path), source)


def load_source(path: str, source: bytes) -> tuple[Rule, ...]:
    """The rules of a plug-in, which runs again once it or a file that it imports has changed."""
    key = os.path.abspath(user_path(path)), source
    with _lock:
        if key not in _loaded or not _loaded[key].is_current:
            with _importing_afresh(os.path.dirname(key[0])) as helpers:
                rules = _run(path, source)
            _loaded[key] = _Loaded(rules, helpers)
        return tuple(
            replace(adopt(rule), plugin_file=(path, source)) for rule in _loaded[key].rules
        )


def adopt(rule: Rule) -> Rule:
    """A `Rule` object as a plug-in, with the helpers and constants that it names now."""
    return replace(_checked(rule, f"the rule {rule.name!r}"), plugin_digest=_digest(rule))


def _digest(rule: Rule) -> str:
    """Bytecode differs between Pythons, so a digest says whose it is."""
    code = fingerprint(replace(rule, plugin_digest="", plugin_file=None))
    return f"python-{platform.python_version()}:{code}"


def are_alike(digest: str, other: str) -> bool | None:
    """Whether two digests are of the same code: `None` if they were made in different ways."""
    (method, _, code), (other_method, _, other_code) = (d.rpartition(":") for d in (digest, other))
    return True if code == other_code else False if method == other_method else None


@contextmanager
def _importing_afresh(folder: str) -> Iterator[dict[Path, bytes]]:
    """Files beside the plug-in can be imported, and none is left over from an earlier one."""
    for name in _helper_modules:
        sys.modules.pop(name, None)
    before = set(sys.modules)
    files: dict[Path, bytes] = {}
    sys.path.insert(0, folder)
    importlib.invalidate_caches()
    try:
        yield files
    finally:
        sys.path.remove(folder)
        for name in set(sys.modules) - before:
            spec = getattr(sys.modules[name], "__spec__", None)
            if spec and str(spec.origin).endswith(".py") and not is_library(spec.origin):
                _helper_modules[name] = sys.modules[name]
                files[Path(spec.origin)] = Path(spec.origin).read_bytes()
                # Python trusts saved bytecode after an edit of the same length in the same second.
                with suppress(OSError):
                    os.unlink(spec.cached)
        sys.modules.update(_helper_modules | sys.modules)


def _run(path: str, source: bytes) -> list[Rule]:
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
    own = [_checked(rule, path) for key, rule in rules.items() if key not in imported]
    if not own:
        raise InputError(f"{path} defines no rule: it needs a line such as RULE = Rule(...)")
    return own


def _checked(rule: Rule, path: str) -> Rule:
    if not re.fullmatch(r"[A-Za-z][\w-]*", rule.name, re.ASCII):
        raise InputError(f"{path}: a rule's name is letters, digits, _ and -, not {rule.name!r}")
    for name, field in fields(rule.params).items():
        parameter = rule.parameters.get(name)
        wanted = int if isinstance(parameter, Choice) else Lanes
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
