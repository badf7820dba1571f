"""Messages name keywords to a Python caller, and flags on the command line."""

import numpy as np
import pytest

import fastnn
from fastnn.wording import worded
from tests.cli.test_sweep import invoke


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("add --split-order random.", 'add split_order="random".'),
        ("--max-epochs must be 1", "max_epochs must be 1"),
        ("add --resume or --overwrite to it", "add resume=True or overwrite=True to it"),
        ("wait, or --resume it", "wait, or resume it"),
        ("--trials 5: only 3", "trials=5: only 3"),
        ("--header 0, or --split 70/15/15.", 'header=0, or split="70/15/15".'),
        ("such as --hidden 2,4,8", 'such as hidden="2,4,8"'),
        ("as in --encoding utf-16-le", 'as in encoding="utf-16-le"'),
        ("use --drop 'a --b'", "use drop='a --b'"),
        ("unknown --init 'x'", "unknown init 'x'"),
        (
            "the data's (--split, --split-by) isn't",
            "the data's (split, split_by) isn't",
        ),
        ("--task was none", "task was none"),
    ],
)
def test_a_flag_becomes_a_keyword(written, read):
    assert worded(written) == read


@pytest.mark.parametrize(
    "message",
    [
        "column '--max-epochs' is empty",
        """column "it's --seed 3" is empty""",
        r"column 'a\' --seed " '"' "' is empty",
        "draw it with `fastnn map a.h5 --show error`",
        "runs/--resume/a--seed.h5 and --seed.h5 exist",
    ],
)
def test_the_users_own_text_stays(message):
    assert worded(message) == message


def test_one_mistake_is_worded_for_each_caller():
    assert "--max-epochs must be" in invoke("sweep xor --max-epochs -1").stderr
    with pytest.raises(fastnn.InputError, match=r"^max_epochs must be") as caught:
        fastnn.sweep("xor", max_epochs=-1)
    assert "--" not in repr(caught.value)


def test_a_note_is_worded_for_each_reader_of_one_file(tmp_path):
    data, output = tmp_path / "drift.csv", tmp_path / "drift.h5"
    walk = np.random.default_rng(0).normal(size=300).cumsum()
    data.write_text("x,y\n" + "".join(f"{x},{x**3}\n" for x in walk))
    sweep = fastnn.sweep(data, target="y", rule="bp", trials=2, max_epochs=2, output=output)
    assert 'add split_order="random".' in str(sweep)
    assert "add --split-order random." in invoke(f"summary {output}").stdout
