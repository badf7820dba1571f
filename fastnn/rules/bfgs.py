"""BFGS: a quasi-Newton direction, and the V-shaped line search along it.

With `s` the last step, `y` the change of gradient and `B` the estimate of the inverse Hessian:

    B += a a' - b b',  where b = B y / sqrt(r),  a = s * sqrt(r) / s'y - b,  r = s'y + y'B y
    d = B * downhill

This is the usual update, written as two symmetric ones. It is skipped unless `s'y > 0`.
"""

from fastnn.lanes import copy, dot, fill, fma, kernel, select, sqrt
from fastnn.rules import search
from fastnn.rules.definition import PerWeight, Rule, Update, WorkPerWeight
from fastnn.rules.symmetric import Triangle, add_outer_products, add_to_diagonal, multiply
from fastnn.rules.trial import Trial


class State(search.Searching):
    inverse: Triangle
    last_downhill: PerWeight
    a: PerWeight
    b: PerWeight
    y: WorkPerWeight
    product: WorkPerWeight


@kernel
def start(at: Trial, p: search.SearchParams, s: State) -> None:
    add_to_diagonal(s.inverse, at.n, fill(at.w, 1.0))


@kernel
def step(at: Trial, p: search.SearchParams, s: State) -> None:
    for k in range(at.n):
        s.y[k] = s.last_downhill[k] - at.downhill[k]
        s.last_downhill[k] = at.downhill[k]
    multiply(s.inverse, at.n, s.y, s.product)
    curvature = s.search.t * dot(s.direction, s.y, at.n)
    root = sqrt(curvature + dot(s.y, s.product, at.n))
    usable = (curvature > 0.0) & (root > 0.0)
    along, across = s.search.t * root / curvature, 1.0 / root
    for k in range(at.n):
        b = select(usable, across * s.product[k], 0.0)
        s.a[k], s.b[k] = select(usable, fma(along, s.direction[k], -b), 0.0), b
    add_outer_products(s.inverse, at.n, 1.0, s.a, 1)
    add_outer_products(s.inverse, at.n, -1.0, s.b, 1)
    multiply(s.inverse, at.n, at.downhill, s.product)
    copy(s.product, s.direction, at.n)
    search.begin_search(s.search, p, at.loss)


RULE = Rule(
    "bfgs",
    "quasi-Newton (BFGS) with the V-shaped line search",
    search.SearchParams,
    Update(State, start=start, step=step, propose=search.propose, judge=search.judge),
    patience=20,
    has_matrix=True,
    needs_float64=True,
)
