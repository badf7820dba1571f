"""Small invented tables, and a model of each that is fitted once."""

from functools import cache

import numpy as np
import pandas as pd
from click.testing import CliRunner

import fastnn
from fastnn.cli import main

QUICK = {"effort": "quick", "threads": 1}


def runs(rows=80, seed=0):
    """`yield` follows `heat` most, then `metal`, and `idle` not at all. Some `idle` are gaps."""
    chance = np.random.default_rng(seed)
    heat, idle = chance.uniform(300, 400, rows), chance.normal(size=rows)
    metal = chance.choice(["Ni", "Pd"], rows)
    made = 40 + 30 * np.sin((heat - 300) / 32) + 8 * (metal == "Pd") + chance.normal(size=rows)
    idle[::9] = np.nan
    return pd.DataFrame({"heat": heat, "metal": metal, "idle": idle, "yield": made})


def graded(labels=("poor", "fair", "good"), rows=90):
    frame = runs(rows)
    rank = pd.qcut(frame.pop("yield"), len(labels), labels=False)
    return frame.assign(grade=np.array(labels)[rank])


@cache
def amounts_model():
    return fastnn.fit(runs(), target="yield", **QUICK)


@cache
def classes_model():
    return fastnn.fit(graded(), target="grade", **QUICK)


def invoke(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
