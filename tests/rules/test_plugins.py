import os
import subprocess
import sys
from itertools import count, pairwise
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from click.testing import CliRunner

import fastnn
from fastnn.cli import main
from fastnn.errors import FastnnError, InputError
from fastnn.lanes.llvm import compiler
from fastnn.lanes.llvm.internals import TypingError
from fastnn.rules.plugins import load_plugin
from fastnn.rules.registry import RULES
from tests.reference.network import Net
from tests.support import experiment, train

EXAMPLE = Path(__file__).parents[2] / "docs/examples/nesterov.py"


def edited(tmp_path, *changes):
    source = EXAMPLE.read_text()
    for old, new in changes:
        assert old in source
        source = source.replace(old, new)
    (tmp_path / "mine.py").write_text(source)
    return str(tmp_path / "mine.py")


def test_the_example_follows_its_formula():
    options = {"plugin": EXAMPLE, "rule": "nesterov", "max_epochs": 4, "record_what": "weights"}
    weights = train("xor", trials=1, **options).histories[0][:, 3:]
    x, y = experiment("xor").batches[0].patterns.parts["train"]
    velocity = 0
    for before, after in pairwise(weights):
        push = 0.5 * Net((2, 4, 1)).downhill(before, x, y)
        velocity = 0.9 * velocity + push
        np.testing.assert_allclose(after, before + 0.9 * velocity + push)


def test_check_rule_passes_the_example():
    result = CliRunner().invoke(main, ["check-rule", str(EXAMPLE)])
    assert (result.exit_code, result.stdout.count("pass ")) == (0, 7)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (("range(at.n)", "range(at.n + 1)"), "index 17 is outside downhill, which has 17"),
        (("range(at.n)", "range(at.n + at.n % 2)"), "index 17 is outside"),
        (("push = rate", "push = rate**2"), "lanes have no **"),
        (("at.downhill[k]", "at.downhill[k - 1]"), "index -1 is outside downhill"),
        (("push = rate", "push = (rate if rate > 0 else 0.0)"), "in place of if"),
    ],
)
def test_check_rule_names_a_slip_before_it_compiles(tmp_path, change, fault):
    result = CliRunner().invoke(main, ["check-rule", edited(tmp_path, change)])
    (line,) = result.stdout.splitlines()
    assert result.exit_code == 1 and fault in line and "mine.py, line " in line


def test_a_failure_inside_numba_is_not_blamed_on_the_rule(tmp_path):
    # Numba keeps the broken functions that this compiles, so it needs a process of its own.
    script = (
        "import sys, fastnn, fastnn.lanes.llvm.collecting as collecting\n"
        "del collecting._CollectedLibrary.add_ir_module\n"
        "fastnn.sweep('xor', plugin=sys.argv[1], rule='nesterov', trials=1)"
    )
    command = [sys.executable, "-c", script, str(EXAMPLE)]
    environment = os.environ | {"FASTNN_CACHE_DIR": str(tmp_path)}
    printed = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert printed.splitlines()[-1].startswith(
        "fastnn.errors.FastnnError: fastnn cannot compile its own kernels with Numba"
    )


def test_nor_is_one_in_fastnns_own_code_that_lies_below_the_folder(monkeypatch):
    def collect_ir(*_, **__):
        raise TypingError('Cannot unify\nFile "fastnn/engine/loop.py", line 9')

    monkeypatch.chdir(Path(fastnn.__file__).parents[1])
    monkeypatch.setattr(compiler, "collect_ir", collect_ir)
    with pytest.raises(FastnnError, match="cannot compile its own kernels"):
        compiler.llvm_ir(print, "name", False, None)


def test_a_parameters_range_may_be_a_list(tmp_path):
    own_kernel = "rate = p.eta", "rate = 0.75 * p.eta"
    plugin = edited(tmp_path, ("tune=(0.01, 30)", "tune=[0.01, 30]"), own_kernel)
    assert fastnn.sweep("xor", plugin=plugin, trials=2, max_epochs=3).done.tolist() == [2]


def test_check_rule_catches_state_that_leaks_between_trials(tmp_path):
    plugin = edited(tmp_path, ("PerWeight", "WorkPerWeight"))
    result = CliRunner().invoke(main, ["check-rule", plugin])
    assert result.exit_code == 1
    assert "fail     nesterov gives the same bits in one lane" in result.stdout


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("class State:", "class State"), r"SyntaxError.*line \d+"),
        (("    velocity: PerWeight", "    velocity: Unknown"), r"mine.py, line \d+: NameError"),
        (("    velocity: PerWeight", "    velocity: float"), "state field velocity"),
        (("    velocity: PerWeight", "    velocity: fastnn.lanes.Vector"), "state field velocity"),
        (("    eta: Ann", "    decay: Ann"), "decay is Descent's"),
        (("Params, Update(", "Params, lambda s, _: s['eta'] and Update("), "sees only choices"),
        (("RULE = ", "# "), "defines no rule"),
        (('"nesterov"', '"bp"'), "already a rule named 'bp'"),
        (('"nesterov"', '"a:b"'), "a rule's name"),
        (("    eta: Ann", "    slope: Ann"), "slope names a column"),
        (("@kernel\n", ""), "step must be marked @kernel"),
        (("at.downhill", "at.uphill"), r"does not compile.*uphill.*mine.py.*line \d+"),
        (("push = rate", "push = math.exp(k) * rate"), "calls llvm.exp"),
    ],
)
def test_a_faulty_plugin_is_named_in_one_line(tmp_path, change, message):
    plugin = edited(tmp_path, change, ("from typing", "import math, fastnn.lanes; from typing"))
    with pytest.raises(InputError, match=message) as caught:
        train("xor", plugin=plugin, rule="nesterov")
    assert "\n" not in str(caught.value)


def test_a_constant_from_another_module_is_part_of_the_digest(tmp_path, monkeypatch):
    runs = count()

    def digest(rate):
        monkeypatch.setitem(sys.modules, "my_constants", constants := ModuleType("my_constants"))
        constants.RATE = rate
        changes = (
            ("from typing", "import my_constants; from typing"),
            ("p.eta", "my_constants.RATE"),
        )
        plugin = edited(tmp_path, *changes, ("RULE = ", f"# run {next(runs)}\nRULE = "))
        return load_plugin(plugin)[0].plugin_digest

    assert digest(1.0) == digest(1.0) != digest(4.0)


def test_rules_lists_every_parameter():
    listing = CliRunner().invoke(main, ["rules", "--plugin", str(EXAMPLE)]).stdout
    assert all(f"{name}: " in listing for name in [*RULES, "nesterov"])
    assert any(line.split()[:3] == ["beta=0.4", "[0,", "1)"] for line in listing.splitlines())


def test_a_second_process_hits_the_cache_and_an_edit_misses_it(tmp_path):
    package = tmp_path / "fastnn"
    package.mkdir()
    for source in (root := EXAMPLE.parents[2] / "fastnn").rglob("*.py"):
        (package / source.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        (package / source.relative_to(root)).write_bytes(source.read_bytes())
    script = (
        "import sys, fastnn\n"
        "s = fastnn.sweep('xor', plugin='mine.py', rule='nesterov', trials=1, max_epochs=3)\n"
        "print('numba' in sys.modules, s.values('train_sse').item())"
    )

    def compiles_and_gives():
        environment = os.environ | {"FASTNN_CACHE_DIR": "cache", "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    edited(tmp_path)
    compiled, first = compiles_and_gives()
    assert (compiled, compiles_and_gives()) == ("True", ["False", first])

    (kernel,) = (tmp_path / "cache").glob("*.kernel")
    kernel.write_bytes(kernel.read_bytes()[:-100])
    assert compiles_and_gives() == ["True", first]

    edited(tmp_path, ("push = rate", "push = 2.0 * rate"))
    compiled, second = compiles_and_gives()
    assert compiled == "True" and second != first

    activations = package / "network/activations/logistic.py"
    activations.write_text(activations.read_text().replace("x * (slope *", "x * (2.0 * slope *"))
    compiled, third = compiles_and_gives()
    assert compiled == "True" and third not in (first, second)


def test_an_edited_rule_leaves_numba_only_its_own_functions(tmp_path):
    """The other functions come from the shelf, and give the same bits."""
    script = (
        "import fastnn, fastnn.lanes.llvm.collecting as c\n"
        "typed, usual = [], c.Compiler.compile_extra\n"
        "c.Compiler.compile_extra = lambda self, f: (typed.append(f.__name__), usual(self, f))[1]\n"
        "found = fastnn.sweep('xor', rule='bp:nesterov=yes', max_epochs=9, width=2, trials=2)\n"
        "print(found.final_weights().tobytes().hex(), *typed)"
    )

    def run():
        environment = os.environ | {"FASTNN_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output(
            [sys.executable, "-c", script], env=environment, text=True
        ).split()

    cold = run()
    next(tmp_path.glob("*.kernel")).unlink()
    again = run()
    assert again[0] == cold[0]
    assert "forward_first" in cold and "forward_first" not in again and "train" in again


def test_a_plugins_rule_runs_unless_another_is_named():
    from fastnn.api import plan

    assert plan("xor", {"plugin": EXAMPLE}).experiment.options.rule == (
        load_plugin(EXAMPLE)[0].name,
    )
    assert plan("xor", {"plugin": EXAMPLE, "rule": "bp"}).experiment.options.rule == ("bp",)
