"""JAX on a GPU, to the goal: `bp`, `cg` and `hinf`, each under `vmap`.

A plain `vmap` of `while_loop` waits for its slowest trial, which is unfair to JAX. Here the trials
still running are packed into a smaller array whenever three quarters have ended.
"""

import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from bench.workloads import Workload

jax.config.update("jax_enable_x64", True)

TURNS_A_CALL = 16
PROBES_A_TURN = 8
SMALLEST = 256


def _errors(workload: Workload, fused: bool, w):
    z, y = workload.patterns
    start = 0
    for units in workload.sizes[1:]:
        layer = w[start : start + units * (z.shape[1] + 1)].reshape(units, -1)
        start += layer.size
        if fused:
            sums = sum(z[:, k, None] * layer[:, k + 1] for k in range(z.shape[1]))
        else:
            sums = z @ layer[:, 1:].T
        z = jax.nn.sigmoid(workload.slope * (layer[:, 0] + sums))
    return (y - z).ravel()


def _bp(errors, params, state):
    sse, gradient = jax.value_and_grad(lambda w: jnp.sum(errors(w) ** 2))(state["w"])
    velocity = params["momentum"] * state["d"] - params["eta"] / 2 * gradient
    return sse, {"w": state["w"] + velocity, "d": velocity}


def _hinf(errors, params, state):
    """The filter on the Gram matrix's rows, which is how fastnn runs it on XOR."""
    w, c = state["w"], 1 - params["gamma"] ** -2
    e, rows = errors(w), -jax.jacrev(errors)(w)
    move, earlier = jnp.zeros_like(w), []
    for error, h in zip(e, rows, strict=True):
        u = params["p0"] * h - sum(v * (k * jnp.sum(v * h)) for v, k in earlier)
        q = jnp.sum(h * u)
        move += u * (error - jnp.sum(h * move)) / (1 + q)
        earlier.append((u, c / (1 + c * q)))
    return jnp.sum(e**2), {"w": w + move}


def _cg(errors, params, state):
    sse, gradient = jax.value_and_grad(lambda w: jnp.sum(errors(w) ** 2))(state["w"])
    search = {"t": 0.0, "a": params["alpha0"], "height": sse, "stage": 0, "rounds": 0}
    return sse, {"d": params["beta"] * state["d"] - gradient, "searching": True, **search}


def _probe(errors, params, s):
    """One evaluation of the V-search. Stages: 0 step out, 1 turned, 2 doubling, 3 evening."""
    a, stage = s["a"], s["stage"]
    loss = jnp.sum(errors(s["w"] + (s["t"] + a) * s["d"]) ** 2)
    lower, flat = loss < s["height"], (stage == 0) & (loss == s["height"])
    t = jnp.where(lower | flat, s["t"] + a, s["t"])
    turn, double, even = (stage == 0) & ~lower, lower & (stage != 3), (stage == 2) & ~lower
    refine = ~(turn | double | even)
    settled = ((abs(a) < params["alpha_solv"]) & (t != 0)) | (s["rounds"] >= 99)
    done = flat | (refine & settled) | (double & (abs(2 * a) > params["alpha_ceil"]))
    moved = {
        "w": jnp.where(done, s["w"] + t * s["d"], s["w"]),
        "t": t,
        "a": jnp.where(turn, -a, jnp.where(double, 2 * a, jnp.where(even, a / 2, abs(a) / 10))),
        "height": jnp.where(lower, loss, s["height"]),
        "stage": jnp.where(turn, 1, jnp.where(double, 2, jnp.where(even, 3, 0))),
        "rounds": s["rounds"] + refine,
        "searching": ~done,
    }
    return _where(s["searching"], moved, s)


def _where(chosen, changes, state):
    return state | {name: jnp.where(chosen, value, state[name]) for name, value in changes.items()}


def _turn(workload: Workload, rule: str, params, fused: bool, state):
    errors = partial(_errors, workload, fused)
    sse, changes = {"bp": _bp, "cg": _cg, "hinf": _hinf}[rule](errors, params, state)
    ready = state["running"] & ~state["searching"]
    goes_on = (sse >= workload.goal_sse) & (state["epochs"] < workload.max_epochs)
    state = _where(ready & goes_on, changes | {"epochs": state["epochs"] + 1}, state)
    state = _where(ready, {"running": goes_on}, state)
    if rule == "cg":
        state = lax.fori_loop(0, PROBES_A_TURN, lambda _, s: _probe(errors, params, s), state)
    return state


def runner(workload: Workload, rule: str, params, fused: bool):
    """A function from initial weights to (epochs, seconds), with trials on the last axis."""
    turn = jax.vmap(partial(_turn, workload, rule, params, fused), in_axes=-1, out_axes=-1)

    @partial(jax.jit, donate_argnums=0)
    def until_sparse(state):
        size = len(state["running"])
        least = size // 4 if size > SMALLEST else 0
        turns = partial(lax.fori_loop, 0, TURNS_A_CALL, lambda _, s: turn(s))
        return lax.while_loop(lambda s: s["running"].sum() > least, turns, state)

    @jax.jit
    def packed(state):
        kept = jnp.argsort(~state["running"])[: len(state["running"]) // 4]
        return kept, jax.tree.map(lambda values: values[..., kept], state)

    def finish(state):
        state = until_sparse(state)
        results = state["epochs"], state["w"]
        if len(state["running"]) <= SMALLEST:
            return results
        kept, rest = packed(state)
        return [a.at[..., kept].set(b) for a, b in zip(results, finish(rest), strict=True)]

    def run(starts):
        count, w = len(starts), jnp.asarray(starts.T)
        state = {"w": w, "d": jnp.zeros_like(w), "running": jnp.ones(count, bool)}
        state |= {name: jnp.zeros(count) for name in ("t", "a", "height")}
        state |= {name: jnp.zeros(count, int) for name in ("epochs", "stage", "rounds")}
        state = jax.block_until_ready(state | {"searching": jnp.zeros(count, bool)})
        began = time.perf_counter()
        epochs, _ = map(np.asarray, finish(state))
        return epochs, time.perf_counter() - began

    return run
