"""Conjugate directions with the V-shaped line search (Nishiyama and Watanabe).

    d = 2 * sum(H'e) + beta * d
    w += t * d,  where t minimises the loss along d

`beta` is a constant, or follows Fletcher and Reeves, or Polak and Ribiere.
"""

from typing import Annotated

from fastnn.lanes import Lanes, at_least, fill, flush, fma, kernel, select
from fastnn.rules import search
from fastnn.rules.definition import PerWeight, Rule, Update
from fastnn.rules.parameters import Choice, Fraction
from fastnn.rules.trial import Trial

FORMULAS = ("constant", "fletcher-reeves", "polak-ribiere")
CONSTANT, FLETCHER_REEVES, POLAK_RIBIERE = range(3)


class Params(search.SearchParams):
    beta: Annotated[Lanes, Fraction(0.4, "share of the last direction kept", tune=(0, 0.95))]
    formula: Annotated[int, Choice(FORMULAS, "for beta; the last two ignore the constant")]


class State(search.Searching):
    last_downhill: PerWeight
    since_restart: Lanes


@kernel
def adaptive_beta(at: Trial, p: Params, s: State) -> Lanes:
    above = below = fill(at.w, 0.0)
    for k in range(at.n):
        g, last = at.downhill[k], s.last_downhill[k]
        above = fma(g, g - last if p.formula == POLAK_RIBIERE else g, above)
        below = fma(last, last, below)
        s.last_downhill[k] = g
    restart = (s.since_restart == 0.0) | (below == 0.0)
    s.since_restart = select(s.since_restart + 1.0 < at.n, s.since_restart + 1.0, 0.0)
    return select(restart, 0.0, at_least(above / below, 0.0))


@kernel
def step(at: Trial, p: Params, s: State) -> None:
    beta = p.beta if p.formula == CONSTANT else adaptive_beta(at, p, s)
    for k in range(at.n):
        s.direction[k] = flush(fma(beta, s.direction[k], 2.0 * at.downhill[k]))
    search.search_along_direction(at, p, s)


RULE = Rule(
    "cg",
    "conjugate directions with the V-shaped line search",
    Params,
    Update(
        State,
        step=step,
        measure=search.measure,
        judge=search.judge,
        turn_cost=search.turn_cost,
        probes_often=True,
    ),
    patience=20,
    needs_float64=True,
)
