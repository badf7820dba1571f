"""FANN, driven from C. Its RPROP and Quickprop have their own thresholds and clamps."""

from functools import partial

import numpy as np

from bench.peers import native
from bench.task import Entry, Runner, Task

# FANN keeps its rates in float32 and holds an activation's derivative away from zero.
_BP_TOLERANCE = 1e-2
_SETTERS = {
    "bp": {"eta": "learning_rate", "momentum": "learning_momentum"},
    "quickprop": {"eta": "learning_rate", "mu": "quickprop_mu", "decay": "quickprop_decay"},
    "rprop": {
        "step0": "rprop_delta_zero",
        "grow": "rprop_increase_factor",
        "shrink": "rprop_decrease_factor",
        "step_min": "rprop_delta_min",
        "step_max": "rprop_delta_max",
    },
}


def enter(task: Task) -> Entry | None:
    if task.rule not in _SETTERS:
        return None
    same_rule = task.rule == "bp" and task.params["mode"] == "batch"
    return Entry({"libfann": partial(_build, task)}, _BP_TOLERANCE if same_rule else None)


def _build(task: Task) -> Runner:
    params, algorithm = dict(task.params), task.rule
    if task.rule == "bp":
        algorithm = "batch" if params["mode"] == "batch" else "incremental"
    if algorithm == "batch":
        params["eta"] *= len(task.patterns[0])  # FANN averages the gradient.
    settings = (f"fann_set_{to}(ann, {params[name]})" for name, to in _SETTERS[task.rule].items())
    library = native.real_type(task.cell.dtype)["REAL"] + "fann"
    defines = {
        **native.shape_defines(task),
        "FANN_HEADER": f"<{library}.h>",
        "ALGORITHM": f"FANN_TRAIN_{algorithm.upper()}",
        "BATCH_MOMENTUM": params.get("momentum", 0),
        "SETTINGS": ";".join(settings),
    }
    built = native.build("fann.c", ["-Ofast", *native.NATIVE, f"-l{library}"], defines)
    return native.runner(built, task, partial(np.roll, shift=-1, axis=1))
