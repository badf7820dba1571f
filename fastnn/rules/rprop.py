"""iRPROP- (Igel and Huesken, 2000).

Each weight moves downhill by a step of its own, which grows while its gradient keeps its sign.
When the sign flips, the step shrinks and the weight rests for one epoch.
"""

from typing import Annotated

from fastnn.lanes import Lanes, at_least, at_most, fma, kernel, select, sign
from fastnn.rules.definition import PerWeight, Rule, Update
from fastnn.rules.parameters import Descent, Number, Positive
from fastnn.rules.trial import Trial


class Params(Descent):
    step0: Annotated[Lanes, Positive(0.1, "first step", tune=(0.001, 3))]
    grow: Annotated[Lanes, Number(1.2, "step factor while the sign holds", low=1, tune=(1.02, 2))]
    shrink: Annotated[Lanes, Positive(0.5, "and when it flips", high=1, tune=(0.2, 0.95))]
    step_min: Annotated[Lanes, Number(1e-6, "smallest step")]
    step_max: Annotated[Lanes, Positive(50.0, "largest step", tune=(0.1, 100))]


class State:
    size: PerWeight
    last_way: PerWeight


@kernel
def start(at: Trial, p: Params, s: State) -> None:
    for k in range(at.n):
        s.size[k] = p.step0


@kernel
def step(at: Trial, p: Params, s: State) -> None:
    for k in range(at.n):
        way, size = sign(at.downhill[k]), s.size[k]
        agreement = way * s.last_way[k]
        size = select(agreement > 0.0, at_most(size * p.grow, p.step_max), size)
        size = select(agreement < 0.0, at_least(size * p.shrink, p.step_min), size)
        way = select(agreement < 0.0, 0.0, way)
        s.size[k], s.last_way[k] = size, way
        at.w[k] = fma(way, size, at.w[k])


RULE = Rule(
    "rprop", "resilient backpropagation (iRPROP-)", Params, Update(State, start=start, step=step)
)
