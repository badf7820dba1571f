"""Stored sweeps replay only while these bits hold. Release 0.2.0 gave all that it could run,
except those of the large filters.
"""

import hashlib
import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from fastnn.rules.registry import RULES
from tests.support import bits, train

X = np.arange(46.0).reshape(23, 2) % 7 / 7
TABLE = X, X * X[::-1]
ALL = tuple(name for name in RULES if name != "lbfgs")
ANY_LOSS = tuple(name for name in ALL if not RULES[name].least_squares and name != "lm")
SINGLE = tuple(name for name in ALL if not RULES[name].needs_float64)
ONLINE = (
    "bp:mode=online:order=shuffled,given:decay=0,0.01",
    "adam:mode=online:order=shuffled,given:decay=0,0.01",
    "ekf:order=given",
    "hinf:linearize=epoch,pattern:covariance=reset,keep:order=shuffled",
)
CHOICES = (
    "bp:reduction=mean:decay=0.01",
    "cg:formula=fletcher-reeves,polak-ribiere:decay=0,0.01",
    "lm:regularization=none,bayes:decay=0,0.1",
    "dg:hidden_target=product",
    "scg:gradient_tol=0.1",
)
EXTRAS = (
    "lbfgs:memory=3,10",
    "bp:schedule=linear,step:period=4:warmup=3:eta1=0.02:nesterov=no,yes:weight_decay=0.1",
    "adam:batch=7:order=shuffled,given:schedule=cosine:nesterov=no,yes:weight_decay=0.1:decay=0.01",
)
NOT_DG = tuple(name for name in ALL if name != "dg")

CASES = {
    "xor": ("xor", {"rule": ALL, "init": "normal:1"}),
    "iris": ("iris", {"rule": ALL, "hidden": 6}),
    "tanh": (TABLE, {"rule": ALL, "hidden": 3}),
    "relu": (TABLE, {"rule": NOT_DG, "hidden": "4x3", "activation": "relu"}),
    "relu output": (TABLE, {"rule": ALL, "hidden": 3, "output_activation": "relu"}),
    "softsign": (TABLE, {"rule": ALL, "activation": "softsign", "output_activation": "softsign"}),
    "linear": (TABLE, {"rule": NOT_DG, "hidden": 2, "activation": "linear"}),
    "no hidden layer": (TABLE, {"rule": NOT_DG, "hidden": 0}),
    "softmax": ("iris", {"rule": (*ANY_LOSS, *ONLINE[:2]), "output_activation": "softmax"}),
    "slopes": (TABLE, {"rule": ALL, "slope": "0.5,2.5", "output_activation": "logistic"}),
    "choices": ("iris", {"rule": CHOICES, "hidden": 2}),
    "few rows": ("encoder:5", {"rule": (*CHOICES, "h2", "hinf")}),
    "online": ("iris", {"rule": ONLINE, "hidden": 3}),
    "float32": ("iris", {"rule": (*SINGLE, *ONLINE), "hidden": 3, "dtype": "float32"}),
    "float32 relu softmax": (
        "iris",
        {"rule": "adam", "activation": "relu", "output_activation": "softmax", "dtype": "float32"},
    ),
    "extras": ("iris", {"rule": EXTRAS, "hidden": 3}),
    "nguyen-widrow": ((np.sign(X - 0.4), X), {"rule": "bp", "init": "nguyen-widrow"}),
    "softmax lm": ("iris", {"rule": "lm", "output_activation": "softmax"}),
    "saved derivatives": (
        TABLE,
        {"rule": "bp", "hidden": "2x2x2x2", "activation": "softplus/erf/gelu/silu"}
        | {"output_activation": "sine", "shortcuts": True, "freeze": "layer2"},
    ),
    "large filters": (TABLE, {"rule": ("ekf", "hinf:order=shuffled"), "hidden": 36}),
    "larger filters": (TABLE, {"rule": ("ekf", "hinf:order=shuffled"), "hidden": 73}),
    "losses": (
        "xor",
        {
            "rule": ("bp", "lm"),
            "loss": "huber:0.2,absolute,quantile:0.7,hinge,binary-cross-entropy",
        },
    ),
}
PINS = {
    "xor": "7b399e2cbbb02cc0",
    "iris": "6a40206303e068ee",
    "tanh": "b9c6037d99da558e",
    "relu": "3a28e5f5bf44fd62",
    "relu output": "d3f0c3cbb4bb8d96",
    "softsign": "e70204fb84d1ef35",
    "linear": "d4bb5badf5a887cc",
    "no hidden layer": "b7c7002b839508b9",
    "softmax": "bc59bb67b650c39f",
    "slopes": "3b9058696cf7d296",
    "choices": "9149d1bf2640a73e",
    "few rows": "de375c8447696999",
    "online": "c79284c44827d844",
    "float32": "4546e9f2bc89f235",
    "float32 relu softmax": "c7def8976ab23edb",
    "extras": "91e39cd494324630",
    "nguyen-widrow": "3adea43f6ac7375e",
    "softmax lm": "73c3f6417bb27cb7",
    "saved derivatives": "22d2178a5543bd4b",
    "large filters": "85f1c1ddf785880a",
    "larger filters": "44ac38808a6c8006",
    "losses": "7f8436d344c2ed2e",
}


def fingerprint(case):
    problem, options = CASES[case]
    results = train(problem, trials=9, max_epochs=15, **options)
    histories = b"".join(history.tobytes() for history in results.histories)
    return hashlib.sha256(b"".join(bits(results).values()) + histories).hexdigest()[:16]


@pytest.mark.parametrize("case", CASES)
def test_results_keep_their_bits(case):
    assert fingerprint(case) == PINS[case]


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 processor")
@pytest.mark.parametrize("case", ["choices", "larger filters"])
def test_an_avx2_build_gives_the_same_bits(case):
    script = f"from {__name__} import fingerprint; print(fingerprint({case!r}))"
    environment = os.environ | {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma",
    }
    found = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert found.strip() == PINS[case]
