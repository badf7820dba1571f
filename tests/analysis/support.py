"""Small sweeps that the tests of analyses and figures share. None may be changed."""

from functools import cache

import numpy as np
import pandas as pd
from click.testing import CliRunner

import fastnn
from fastnn.cli import main

AWKWARD = "cost $\\bad{ $ <script>&"


def invoke(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@cache
def xor():
    """Three rules from the same starts. The limit is low enough for some trials to fail."""
    rules = ["bp:eta=0.8:momentum=0.8", "cg:beta=0.4", "hinf"]
    settings = {"slope": 2.5, "init": "uniform:0.1", "max_epochs": 120, "record": 10}
    return fastnn.sweep("xor", rule=rules, trials=64, **settings)


@cache
def grid():
    return fastnn.sweep(
        "xor", hidden="2..12", rule="bp:eta=0.1..20/10log", trials=8, max_epochs=200
    )


def table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(-2, 2, (80, 2)), columns=["a", "b"])
    frame[AWKWARD] = 500 + 40 * np.sin(2 * frame.a) + 10 * frame.b + random.normal(size=80)
    frame["size"] = frame.b**2 / 1000
    frame["kind"] = np.where(frame.a * frame.b > 0, AWKWARD, "_other")
    return frame


@cache
def fit(*targets):
    return fastnn.sweep(
        table(),
        target=targets or AWKWARD,
        inputs=["a", "b"],
        hidden=[2, 6],
        trials=9,
        max_epochs=60,
    )


@cache
def diverging():
    x = np.linspace(-1, 1, 8)[:, None]
    settings = {"split": "none", "scale_targets": "none", "goal": "sse=0.01"}
    return fastnn.sweep(x, 1e6 * x, rule="bp:eta=10,20", trials=4, **settings)
