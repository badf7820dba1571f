"""Labels stay as they were written."""

import pytest

from tests.data.support import names, raw


@pytest.mark.parametrize(
    "codes", [("1.1", "1.10", "1.2"), ("01", "1", "2"), ("9007199254740992", "9007199254740993")]
)
def test_codes_that_are_equal_as_numbers_are_different_categories(write, codes):
    rows = [f"{code},{n / 7}\n" for n, code in enumerate(codes * 10)]
    dataset = raw(write("version,y\n" + "".join(rows)), target="y", categorical="version")
    assert sorted(dataset.inputs[0].categories) == sorted(codes)
    assert dataset.x.sum(axis=0).tolist() == [10] * len(codes)


def test_classes_that_are_equal_as_numbers_stay_apart(write):
    rows = [f"{n / 7},{code}\n" for n, code in enumerate(("1.1", "1.10", "1.2") * 10)]
    dataset = raw(write("a,y\n" + "".join(rows)), target="y", task="classification")
    assert dataset.targets[0].categories == ("1.1", "1.10", "1.2")


@pytest.mark.parametrize("apart", [" ", "\t", ","])
@pytest.mark.parametrize("label", ['"{}"', '"plot {}"'])
def test_a_table_as_r_writes_it(write, apart, label):
    lines = [['"a"', '"kind"', '"y"']]
    lines += [[label.format(n + 1), f"{n}.5", f'"{"uv"[n % 2]}"', f"{n / 8}"] for n in range(12)]
    dataset = raw(write("".join(apart.join(line) + "\n" for line in lines)), target="y")
    assert names(dataset.inputs) == ["a", "kind=u", "kind=v"]
    assert dataset.x[3].tolist() == [3.5, 0, 1] and dataset.y[3] == 3 / 8
