import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest

from fastnn.data import limits
from tests.data.support import fit, refusal


def peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("header", "fitting"),
    [(f"{10**12} 2 1", "5,000,000"), ("1000000 999 1", "100,000"), (f"2 {10**12} 1", "10,000")],
)
def test_a_huge_fann_header_is_refused_before_anything_is_allocated(write, header, fitting):
    message, peak = peak_bytes(lambda: refusal(write(f"{header}\n0 0\n0\n", "big.train")))
    assert f"is {fitting};" in message and peak < 2e6


def test_a_huge_npz_is_refused_by_its_header(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.npz", "w") as archive:
        for name in ("x.npy", "y.npy"):
            with archive.open(name, "w") as file:
                header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 2)}
                np.lib.format.write_array_header_1_0(file, header)
    assert "1,000,000,000,000 rows" in refusal(tmp_path / "big.npz")


def test_huge_tables_are_refused(write):
    assert "limit with 2 columns is 5,000,000" in refusal(
        write("a,b\n" + "1,2\n" * (limits.MAX_ROWS + 1)), target="b"
    )
    wide = ",".join(["1"] * (limits.MAX_COLUMNS + 1)) + "\n"
    assert "10,001 columns" in refusal(write(wide * 3), target=1)
    assert "5,000,001 rows" in refusal((np.broadcast_to(0.0, limits.MAX_ROWS + 1), [1]))


def test_a_huge_file_is_refused_unread(write):
    path = write("a,b\n")
    with path.open("r+b") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    assert "the limit is 1 GiB" in refusal(path, target="b")


def test_one_hot_units_count_against_the_limit():
    table = pd.DataFrame({"code": np.arange(20_000), "y": np.arange(20_000) / 7})
    assert "a column for each category" in refusal(table, target="y", categorical="code")


def test_memory_grows_in_step_with_the_rows(write):
    def peak(rows):
        path = write("a,c,y\n" + "".join(f"{n / 7},{'uv'[n % 2]},{n / 9}\n" for n in range(rows)))
        return peak_bytes(lambda: fit(path, target="y"))[1]

    assert peak(50_000) < 11 * peak(5_000)
