"""The linearised least-squares problem `(J'J + ridge * I) step = J'e`, for `lm` and the filters.

A rule keeps a `Linearised` in its state, named `linear`. `evaluate_residuals` and `form_matrix`
fill it once an epoch, and `factorise` and `solve` then give the step for any ridge. Where there
are few rows, the Gram matrix `JJ'` is the smaller, and gives the same step. Under another loss, or
with row weights, `J'J` is reweighted and `J'e` is minus half the gradient.
"""

from dataclasses import replace
from functools import cache
from typing import Annotated, Any

from fastnn.lanes import EpochScratch, Lanes, Size, Vector, any_lane, copy, kernel
from fastnn.lanes.primitives import fill, fma, select
from fastnn.lanes.structs import padded
from fastnn.lanes.values import Tiles
from fastnn.matrices import gram, normal_equations
from fastnn.matrices.elimination import System, eliminate, inverse_trace, order_of, substitute
from fastnn.matrices.normal_equations import Chunk, form_normal_equations
from fastnn.matrices.symmetric import entry
from fastnn.network import Shape
from fastnn.network.passes import begin_pass, gradient_pass_saving
from fastnn.rules.definition import Update, WorkPerWeight
from fastnn.rules.trial import Trial, add_decay, check_gradient, with_decay

# Above this order, a step costs so much more than `evaluate` that no lane should sit it out.
HEAVY_ORDER = 12


def _turn_cost(shape: Shape) -> float:
    """The cost of forming the matrix, over that of solving with it and judging the step."""
    order, sizes = order_of(shape), shape.network.sizes
    forming = order**2 * sum(sizes) if shape.gram else normal_equations.cost(shape)
    return (forming + 3 * shape.pass_cost) / (order**3 / 6 + 2 * order**2 + 2 * shape.pass_cost)


def has_gram_form(shape: Shape) -> bool:
    """Whether the Jacobian's rows are the bare products that `gram` builds on, and in SSE."""
    return shape.loss_is_sse and not (shape.freezes or shape.network.shortcuts)


def in_form(update: Update, shape: Shape, is_gram: bool) -> Update:
    """For a rule's `plan`: its update, working on `JJ'` if `is_gram` and it can, or else `J'J`."""
    is_gram = is_gram and has_gram_form(shape)
    heavy = order_of(replace(shape, gram=is_gram)) > HEAVY_ORDER
    state = _in_gram_form(update.state) if is_gram else update.state
    return replace(update, state=state, gram=is_gram, heavy=heavy, turn_cost=_turn_cost)


@cache
def _in_gram_form(state: type) -> type:
    """Each form has a struct of its own, so that a kernel compiles only the one that it uses."""
    members = {"__annotations__": {"linear": _Gram}, "__module__": state.__module__}
    return type(f"{state.__name__}InGramForm", (state,), members)


class Linearised(System):
    """The matrix is `J'J`, unless `in_form` puts the Gram form in this one's place."""

    chunk: Chunk
    step: WorkPerWeight

    @staticmethod
    @kernel
    def evaluate(at: Trial, linear: "Linearised") -> None:
        saved = linear.chunk.saved
        gradient_pass_saving(at.tiles, at.w, at.train, at.downhill, saved.z, saved.step)

    @staticmethod
    @kernel
    def form_matrix(at: Trial, linear: "Linearised") -> None:
        form_normal_equations(at.tiles, at.w, at.train, linear.chunk, linear.matrix)
        for i in range(at.n * at.freezes):
            for j in range(i + 1):
                linear.matrix[entry(i, j)] *= at.free[i] * at.free[j]

    @staticmethod
    @kernel
    def solve(at: Trial, linear: "Linearised", ridge: Lanes) -> None:
        copy(at.downhill, linear.solution, linear.order)
        substitute(linear)
        copy(linear.solution, linear.step, linear.order)


class _Gram(System):
    factors: Annotated[Tiles, EpochScratch, Size(gram.factor_tiles)]
    errors: Annotated[Vector, EpochScratch, Size(lambda s: padded(s.n_patterns) * s.n_outputs)]
    """With `factors`, these are `J` and `e`."""
    step: WorkPerWeight

    @staticmethod
    @kernel
    def evaluate(at: Trial, linear: "_Gram") -> None:
        """This form does not use `at.downhill`, so it fills it only for `gradient_tol`."""
        begin_pass(at.tiles)
        gram.gather_factors(at.tiles, at.w, at.train, linear.factors, linear.errors)
        if any_lane(at.gradient_tol > 0.0):
            gram.combine_rows(at.tiles, linear.factors, linear.order, linear.errors, at.downhill)

    @staticmethod
    @kernel
    def form_matrix(at: Trial, linear: "_Gram") -> None:
        gram.form_gram(at.tiles, linear.factors, linear.order, linear.matrix)

    @staticmethod
    @kernel
    def solve(at: Trial, linear: "_Gram", ridge: Lanes) -> None:
        """The decay needs terms of its own, since `w` is no combination of the rows.

        With `pull = decay / ridge`, `step = J' (JJ' + ridge * I)^-1 (e + pull * J w) - pull * w`.
        """
        order, pull, decays, right = (
            linear.order,
            at.decay / ridge,
            at.decay != 0.0,
            linear.solution,
        )
        copy(linear.errors, right, order)
        if any_lane(decays):
            gram.rows_times_weights(at.tiles.net, at.w, linear.factors, order, linear.sums)
            for i in range(order):
                right[i] = select(decays, fma(pull, linear.sums[i], right[i]), right[i])
        substitute(linear)
        gram.combine_rows(at.tiles, linear.factors, order, linear.solution, linear.step)
        add_decay(at, pull, at.w, linear.step)


@kernel
def row_count(at: Trial) -> int:
    return at.train.count * at.tiles.net.n_outputs


@kernel
def evaluate_residuals(at: Trial, p: Any, s: Any) -> None:
    """An `evaluate` that prepares for `form_matrix`, which a trial that stops here is spared."""
    at.jacobian_passes += 1
    s.linear.evaluate(at, s.linear)
    add_decay(at, at.decay, at.w, at.downhill)
    at.loss = with_decay(at, at.w)
    check_gradient(at)


@kernel
def form_matrix(at: Trial, p: Any, s: Any) -> None:
    """The `step`, or its beginning, after `evaluate_residuals`."""
    s.linear.form_matrix(at, s.linear)


@kernel
def factorise(at: Trial, linear: Linearised, ridge: Lanes, share: Lanes) -> Lanes:
    """Prepare for `solve`, and return the least pivot. `share` is 1, or a filter's `c`."""
    return eliminate(at.tiles, linear, ridge, share)


@kernel
def solve(at: Trial, linear: Linearised, ridge: Lanes) -> None:
    """After `factorise`: `linear.step` solves `(J'J + ridge * I) step = downhill`."""
    linear.solve(at, linear, ridge)


@kernel
def effective_weights(at: Trial, linear: Linearised, ridge: Lanes) -> Lanes:
    """`trace(J'J (J'J + ridge * I)^-1)`, which is the same in either form."""
    factorise(at, linear, ridge, fill(ridge, 1.0))
    return fma(-ridge, inverse_trace(at.tiles, linear), linear.order)
