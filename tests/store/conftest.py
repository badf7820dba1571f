import pytest

import fastnn
from tests.store.support import GRID


@pytest.fixture(scope="session")
def whole(tmp_path_factory):
    """An uninterrupted run of `GRID`, which no test may change."""
    path = tmp_path_factory.mktemp("whole") / "whole.h5"
    fastnn.sweep("xor", output=path, **GRID)
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.h5"


@pytest.fixture
def copy(whole, path):
    path.write_bytes(whole.read_bytes())
    return path
