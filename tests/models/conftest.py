import numpy as np
import pandas as pd
import pytest

import fastnn


def lab_table(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "temperature": random.uniform(300, 400, rows),
            "catalyst": random.choice(["Pd", "Pt"], rows),
            "hours": random.uniform(1, 5, rows),
        }
    )
    smooth = 20 * np.sin(table.temperature / 40) + 3 * table.hours + 10 * (table.catalyst == "Pt")
    return table.assign(**{"yield": 5000 + smooth})


@pytest.fixture(scope="session")
def lab_file(tmp_path_factory):
    """A fit with two network shapes and two slopes."""
    path = tmp_path_factory.mktemp("lab") / "lab.h5"
    grid = {"hidden": [3, 5], "slope": [0.5, 1.5]}
    fastnn.sweep(lab_table(120, 0), target="yield", trials=8, max_epochs=60, output=path, **grid)
    return path


@pytest.fixture
def lab(lab_file):
    return fastnn.open(lab_file)


@pytest.fixture
def new_rows():
    return lab_table(15, 1)


def graded(names):
    """A sweep that sorts sizes into three classes with these names."""
    size = np.tile([1.0, 1.2, 5.0, 5.3, 9.0, 9.1], 10)
    table = pd.DataFrame({"size": size, "=grade": np.array(names)[(size // 4).astype(int)]})
    return table, {"target": "=grade", "task": "classification", "trials": 4, "max_epochs": 50}
