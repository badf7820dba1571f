"""BFGS: a quasi-Newton direction, and the V-shaped line search along it.

With `s` the last step, `y` the change of gradient and `B` the estimate of the inverse Hessian:

    B += a a' - b b',  where b = B y / sqrt(r),  a = s * sqrt(r) / s'y - b,  r = s'y + y'B y
    d = B * downhill

This is the usual update, written as two symmetric ones. It is skipped unless `s'y > 0`.
"""

from fastnn.lanes import TILE, dot, fill, fma, kernel, select, sqrt
from fastnn.lanes.primitives import stack, tail, unstack
from fastnn.network import Shape
from fastnn.rules import search
from fastnn.rules.definition import PerWeight, Rule, Update, WorkPerWeight
from fastnn.rules.symmetric import Triangle, add_to_diagonal, multiply_panel, panel_start
from fastnn.rules.trial import Trial


class State(search.Searching):
    inverse: Triangle
    """`B` before its last update, by `a` and `b`, which waits for the next pass over it."""
    a: PerWeight
    b: PerWeight
    last_downhill: PerWeight
    y: WorkPerWeight
    times_y: WorkPerWeight
    product: WorkPerWeight


@kernel
def start(at: Trial, p: search.SearchParams, s: State) -> None:
    add_to_diagonal(s.inverse, at.n, fill(at.w, 1.0))


@kernel
def update_and_multiply(at: Trial, s: State) -> None:
    for first in range(0, at.n, TILE):
        panel = tail(s.inverse, panel_start(first))
        a, b = stack(s.a, first, 1), stack(s.b, first, 1)
        for j in range(first + TILE):
            entries = fma(a, s.a[j], stack(panel, TILE * j, 1))
            unstack(panel, TILE * j, 1, fma(b, -s.b[j], entries))
        multiply_panel(panel, first, at.downhill, s.product)
        multiply_panel(panel, first, s.y, s.times_y)


@kernel
def step(at: Trial, p: search.SearchParams, s: State) -> None:
    for k in range(at.n):
        s.y[k] = s.last_downhill[k] - at.downhill[k]
        s.last_downhill[k] = at.downhill[k]
    update_and_multiply(at, s)
    curvature = s.search.t * dot(s.direction, s.y, at.n)
    stiffness = dot(s.y, s.times_y, at.n)
    root = sqrt(curvature + stiffness)
    usable = (curvature > 0.0) & (root > 0.0)
    along, across = s.search.t * root / curvature, 1.0 / root
    for k in range(at.n):
        b = select(usable, across * s.times_y[k], 0.0)
        s.a[k], s.b[k] = select(usable, fma(along, s.direction[k], -b), 0.0), b
    on_a, on_b = dot(s.a, at.downhill, at.n), dot(s.b, at.downhill, at.n)
    for k in range(at.n):
        s.direction[k] = fma(-on_b, s.b[k], fma(on_a, s.a[k], s.product[k]))
    search.search_along_direction(at, p, s)


def turn_cost(shape: Shape) -> float:
    return search.turn_cost(shape) + 4 * shape.n_weights**2 / search.probe_cost(shape)


RULE = Rule(
    "bfgs",
    "quasi-Newton (BFGS) with the V-shaped line search",
    search.SearchParams,
    Update(
        State,
        start=start,
        step=step,
        measure=search.measure,
        judge=search.judge,
        turn_cost=turn_cost,
    ),
    patience=20,
    has_matrix=True,
    needs_float64=True,
)
