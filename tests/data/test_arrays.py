import numpy as np
import pandas as pd
import pytest

from tests.data.support import fit, names, raw, refusal

X = np.random.default_rng(0).normal(size=(20, 3))
Y = X @ [[1.0], [2.0], [3.0]]


@pytest.mark.parametrize(
    "pair",
    [
        (X, Y),
        (X, Y[:, 0]),
        (X.tolist(), Y.tolist()),
        (np.asfortranarray(X), Y),
        (pd.DataFrame(X), pd.DataFrame(Y)),
        (pd.DataFrame(X, columns=list("abc")), pd.Series(Y[:, 0], name="y")),
        (pd.DataFrame(X).astype("Float64"), pd.Series(Y[:, 0])),
    ],
)
def test_pairs_read_alike(pair):
    dataset = raw(pair)
    assert (dataset.x.tolist(), dataset.y.tolist()) == (X.tolist(), Y.tolist())
    assert dataset.x.flags.c_contiguous and not dataset.builtin


def test_the_callers_arrays_are_left_alone():
    x, y = X.copy(), Y.copy()
    assert not np.shares_memory(raw((x, y)).x, x)
    fit((x, y))
    assert (x.tolist(), y.tolist()) == (X.tolist(), Y.tolist())


def test_a_vector_of_labels_is_a_class_column():
    assert names(raw((X, ["b", "a"] * 10)).targets) == ["y1=a", "y1=b"]
    assert raw((X, np.arange(20) % 2)).y.shape == (20, 2)


def test_a_matrix_of_targets_keeps_its_units():
    dataset = raw((X, np.arange(20)[:, None] % 2))
    assert (dataset.task, dataset.y[:2].tolist()) == ("classification", [[0], [1]])


def test_a_frames_types_are_respected():
    table = pd.DataFrame(
        {"rig": pd.Categorical([7, 9] * 10), "on": [True, False] * 10, "y": X[:, 0]}
    )
    assert names(raw(table, target="y").inputs) == ["rig=7", "rig=9", "on=False", "on=True"]


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        ((X.T, Y), "x has 3 rows and y has 20"),
        ((X[:0], Y[:0]), "shape (0, 3)"),
        ((X[:, :, None], Y), "shape (20, 3, 1)"),
        (([[1, 2], [3]], [1, 2]), "different lengths"),
        ((np.where(X[4, 1] == X, np.nan, X), Y), "row 5, column 'x2'"),
        ((np.ma.masked_equal(X, X[4, 1]), Y), "row 5, column 'x2'"),
        ((pd.DataFrame(X), pd.Series(Y[:, 0])[::-1]), "different orders"),
        ((pd.DataFrame(X, columns=list("aby")), pd.Series(Y[:, 0], name="y")), "both have"),
        (X, "an (x, y) pair"),
        (None, "an (x, y) pair"),
    ],
)
def test_bad_arrays_are_named(problem, cause):
    assert cause in refusal(problem)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(tmp_path, save):
    save(tmp_path / "a.npz", x=X, y=Y, notes=np.array([{}]))
    dataset = raw(tmp_path / "a.npz")
    assert (dataset.x.tolist(), dataset.y.tolist()) == (X.tolist(), Y.tolist())


def test_a_bad_npz_is_named(tmp_path, write):
    path = tmp_path / "a.npz"
    np.savez(path, X, Y)
    assert "holds arr_0, arr_1, but needs x and y" in refusal(path)
    np.savez(path, x=X.astype(object), y=Y)
    assert "not a readable .npz of plain arrays" in refusal(path)
    assert "not a readable .npz" in refusal(write(path.read_bytes()[:200], "b.npz"))
