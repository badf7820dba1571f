import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastnn.data import Part
from tests.data.support import counts, fit, refusal


def amounts(rows):
    x = np.arange(rows) / 7
    return x, np.sin(x)


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        (None, [140, 30, 30]),
        ("none", [200, 0, 0]),
        ("80/20", [160, 40, 0]),
        ("80/0/20", [160, 0, 40]),
        ("0.5/0.25/0.25", [100, 50, 50]),
    ],
)
def test_shares(split, expected):
    assert counts(fit(amounts(200), split=split)) == expected


@pytest.mark.parametrize("split", ["70/15", "70", "a/b/c", "0/50/50", "110/-10", "nan/1/1", ""])
def test_bad_shares_are_refused(split):
    assert "add up to 100" in refusal(amounts(200), split=split)


def test_a_tiny_table_is_not_split_unasked():
    assert counts(fit(amounts(9))) == [9, 0, 0]
    assert min(counts(fit(amounts(10)))) > 0
    assert "too few rows" in refusal(amounts(3), split="70/15/15")


def test_the_seed_alone_fixes_the_split_and_rows_keep_their_order():
    first, again, other = (fit(amounts(100), split_seed=seed) for seed in (1, 1, 2))
    assert first.part.tolist() == again.part.tolist() != other.part.tolist()
    assert np.all(np.diff(first.rows(Part.TRAIN)[0][:, 0]) > 0)
    assert 20 < np.flatnonzero(first.part == Part.TEST).mean() < 80


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.integers(1, 60), min_size=1, max_size=8), st.integers(0, 99))
def test_every_class_is_shared_out_and_trained_on(sizes, seed):
    sizes = [*sizes, 30]
    labels = np.repeat(np.arange(len(sizes)), sizes)
    x = np.random.default_rng(seed).normal(labels)
    dataset = fit((x, labels), task="classification", split_seed=seed)
    held = np.array([dataset.rows(part)[1].sum(axis=0) for part in Part])
    assert held[Part.TRAIN].min() >= 1
    assert np.abs(held[:, :-1] - np.outer([0.7, 0.15, 0.15], sizes[:-1])).max() < 3
    assert np.abs(held.sum(axis=1) - np.multiply([0.7, 0.15, 0.15], sum(sizes))).max() <= 1


@pytest.mark.parametrize("target", ["y", "kind"])
def test_replicates_stay_together(target):
    batch = np.random.default_rng(0).permutation(np.repeat(np.arange(60), 3))
    table = pd.DataFrame({"batch": [f"B{n}" for n in batch], "a": batch / 7, "y": batch / 9})
    table["kind"] = np.where(batch < 20, "low", "high")
    dataset, other = (fit(table, target=target, split_by="batch", split_seed=s) for s in (0, 1))
    assert table.assign(part=dataset.part).groupby("batch")["part"].nunique().max() == 1
    assert np.abs(np.subtract(counts(dataset), [126, 27, 27])).max() <= 3
    assert "batch" not in [column.name for column in dataset.inputs]
    assert dataset.part.tolist() != other.part.tolist()


def test_the_seed_moves_groups_of_unequal_size():
    rig = np.repeat(np.arange(30), np.arange(30) + 1)
    table = pd.DataFrame({"rig": rig, "a": rig / 7, "y": rig / 9})
    first, other = (fit(table, target="y", split_by="rig", split_seed=seed) for seed in (0, 1))
    assert first.part.tolist() != other.part.tolist()
    np.testing.assert_allclose(np.divide(counts(first), len(rig)), [0.7, 0.15, 0.15], atol=0.02)


def test_too_few_groups_are_refused():
    table = pd.DataFrame({"rig": [1, 2] * 20, "a": np.arange(40) / 7, "y": np.arange(40) / 9})
    assert "too few groups in 'rig'" in refusal(table, target="y", split_by="rig")


@pytest.fixture
def train(write):
    return write("a,b,y\n" + "".join(f"{n}.5,{n * n},{'uv'[n % 2]}\n" for n in range(20)))


def test_further_files_are_matched_by_name(write, train):
    validation = write("y;note;b;a\nv;x;2;1,5\nu;y;4;3,5\n", "validation.csv")
    test = write("5.5,6,v\n", "test.csv")
    dataset = fit(train, target="y", validation=validation, test=test, scale_inputs="none")
    assert counts(dataset) == [20, 2, 1]
    assert dataset.x[20:].tolist() == [[1.5, 2], [3.5, 4], [5.5, 6]]
    assert dataset.y[20:].tolist() == [[0, 1], [1, 0], [0, 1]]


def test_a_test_file_leaves_validation_to_the_shares(write, train):
    test = write("a,b,y\n1,2,u\n", "test.csv")
    assert counts(fit(train, target="y", test=test)) == [17, 3, 1]
    assert counts(fit(train, target="y", test=test, split="none")) == [20, 0, 1]
    assert "both give test rows" in refusal(train, target="y", test=test, split="70/15/15")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,y\n1,u\n", "test.csv has no column 'b'"),
        ("a,b,y\n1,2,u\n1,,u\n", "test.csv, line 3, column 'b'"),
        ("a,b,y\n1,2,w\n", "class 'w' of 'y' is in no training row"),
        ("1,2,3,u\n", "4 columns and no names"),
    ],
)
def test_a_further_file_that_does_not_match_is_named(write, train, content, cause):
    assert cause in refusal(train, target="y", test=write(content, "test.csv"))


def test_the_training_file_cannot_be_held_out(train):
    assert "again as held-out rows" in refusal(train, target="y", validation=str(train))
