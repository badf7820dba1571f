"""What a rule is made of."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache, cached_property
from typing import Annotated, Any

from fastnn.errors import InputError
from fastnn.lanes import EpochScratch, Lanes, Mask, Vector, kernel
from fastnn.lanes.fingerprint import fingerprint
from fastnn.lanes.primitives import is_kernel
from fastnn.lanes.snapshot import Snapshot
from fastnn.lanes.structs import carried, fields
from fastnn.lanes.values import Tiles
from fastnn.network import Shape
from fastnn.rules.extras import Paced, Schedule, WarmUp
from fastnn.rules.parameters import Choice, Number, Parameter, PerLayer, Settings, Whole, is_shared
from fastnn.rules.schedules import scheduled
from fastnn.rules.trial import PER_WEIGHT, Trial, evaluate_gradient, loss_at_probe

PerWeight = Annotated[Vector, PER_WEIGHT]
"""State with a number for each weight."""
WorkPerWeight = Annotated[PerWeight, EpochScratch]
"""The same, for what a step works out and does not carry on."""

MAX_MATRIX_WEIGHTS = 15_000
HOOKS = ("start", "evaluate", "step", "learn", "propose", "measure", "judge")

Hook = Callable[[Trial, Any, Any], None]
Measure = Callable[[Trial, Any, Any], Lanes]
Judge = Callable[[Trial, Any, Any, Lanes], Mask]


class Stateless:
    """The state of a rule that carries nothing but the weights."""


@kernel
def nothing(at: Trial, p: Any, s: Any) -> None:
    pass


@dataclass(frozen=True)
class Update:
    """The kernel functions of a rule. Each takes the trial, the parameters and the state.

    An epoch is `evaluate`, the test for stopping, `step`, then `learn` for each pattern, then
    `propose` and `judge` in turn until the judge accepts.
    """

    state: type = Stateless
    _: KW_ONLY
    start: Hook = nothing
    """Sets up the state, which is all zeros at first."""
    evaluate: Hook = evaluate_gradient
    """Measures the loss at `at.w`, with whatever else `step` needs."""
    step: Hook = nothing
    learn: Hook | None = None
    """Updates the weights from the one pattern in `at.pattern`."""
    jacobian: bool = False
    """Whether an epoch of `learn` counts as a Jacobian pass, not a gradient pass."""
    propose: Hook = nothing
    """Sets `at.probe`, the weights to try next."""
    measure: Measure = loss_at_probe
    judge: Judge | None = None
    """Gets the loss that `measure` found, and returns the lanes whose epoch is over."""
    turn_cost: Callable[[Shape], float] = lambda shape: 2.0
    """With a judge: the cost of `evaluate` and `step`, in probes."""
    probes_often: bool = False
    """Whether most of an epoch goes to probes, of which some trials need many more than others."""
    gram: bool = False
    """Whether `least_squares.in_form` chose `JJ'` in place of `J'J`."""
    heavy: bool = False
    """Whether matrix products make a step far dearer than `evaluate`.

    Vacant lanes are then refilled before each step, so the others' `evaluate` may be run again.
    """
    has_own_passes: bool = False
    """Whether the hooks go through the rows' tiles themselves, so that it has no solo kernel."""
    has_octets: bool = False
    """Whether the hooks fill the vectors with one trial's numbers, so that one lane is quickest."""

    @property
    def hooks(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in HOOKS}

    def fingerprint(self) -> str:
        """Of all that is compiled in. The other fields change only how the kernel is run."""
        return fingerprint(self.hooks, self.state, self.jacobian, self.heavy, type(self))

    def check(self) -> None:
        """The slips in a new rule that would otherwise fail obscurely, or silently."""
        for hook in self.hooks.values():
            if hook is not None and not is_kernel(hook):
                raise InputError(f"{getattr(hook, '__name__', hook)} must be marked @kernel")
        _check_state(self.state)


@dataclass(frozen=True)
class MiniBatchUpdate(Update):
    """`learn` is called for each mini-batch of `p.batch` rows, with its gradient in `at.downhill`.

    The engine measures the loss itself, so there is no `evaluate` and no judge.
    """


_snapshots: dict[str, dict[str, Any]] = {}


def _with_snapshot(update: Update) -> Update:
    key = update.fingerprint()
    if key not in _snapshots:
        snapshot = Snapshot()
        _snapshots[key] = {name: snapshot.of(hook) for name, hook in update.hooks.items()}
    return replace(update, **_snapshots[key])


@cache
def _check_state(state: type) -> None:
    for name, declared in fields(state).items():
        if declared.is_struct and hasattr(declared.kind, "__annotations__"):
            _check_state(declared.kind)
        elif declared.is_derived:
            continue
        elif declared.kind not in ((Vector, Tiles) if declared.has_size else (Lanes,)):
            raise InputError(f"the state field {name} must be Lanes, PerWeight or Triangle")


class _Shared(dict[str, Any]):
    """What a whole batch has in common, and so all that a choice of kernel may rest on."""

    def __missing__(self, name: str) -> Any:
        raise InputError(
            f"a plan sees only choices, `int`s and numbers with a `special` value: {name}"
        )


@dataclass(frozen=True, eq=False)
class Rule:
    """A learning rule. `plan` is its `Update`, or picks one from the settings and the shape."""

    name: str
    summary: str
    params: type
    plan: Update | Callable[[Settings, Shape], Update]
    _: KW_ONLY
    patience: int = 50
    """Default for the epochs without a better validation error that stop a trial."""
    least_squares: bool = False
    """Whether the rule is defined only for the squared error."""
    has_matrix: bool = False
    """Whether the rule may keep a number for each pair of weights."""
    needs_float64: bool = False
    """Whether the rule compares losses that float32 cannot tell apart."""
    changes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    plugin_digest: str = ""
    plugin_file: tuple[str, bytes] | None = None
    """The path and the source of the file that it came from, if any."""

    def variant(self, name: str, summary: str, **changes: Mapping[str, Any]) -> "Rule":
        """The same kernels under another name, with other defaults or ranges."""
        return replace(self, name=name, summary=summary, changes=changes)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Those in use, by name: the rule's own, then those that it inherits, then any extras."""
        bases = [fields(base) for base in self.params.__mro__[1:-1]]
        declared = _declared(self.params)
        ordered = sorted(declared, key=lambda name: sum(name in base for base in bases))
        return {name: replace(declared[name], **self.changes.get(name, {})) for name in ordered}

    @property
    def plain(self) -> "Rule":
        """The rule with no extra in use."""
        return self

    @cached_property
    def extras(self) -> tuple[type, ...]:
        """The groups of parameters that come into use when one of the group is named."""
        params, rate = self.plain.params, self.plain.parameters.get("eta")
        is_paced = rate and not is_shared(rate) and not fields(Paced).keys() & fields(params).keys()
        return *vars(params).get("EXTRAS", ()), *((Schedule, WarmUp) if is_paced else ())

    @cached_property
    def offered(self) -> dict[str, Parameter]:
        """All that can be set. The first layer's parameter stands for those of every layer."""
        names = [name for group in self.extras for name in _declared(group)]
        return self.using([*names, *(f"{each.base}1" for each in self._per_layer)]).parameters

    @cached_property
    def _per_layer(self) -> list[PerLayer]:
        declared = [field for group in self.extras for field in fields(group).values()]
        return [note for field in declared for note in field.notes if isinstance(note, PerLayer)]

    def using(self, names: Iterable[str]) -> "Rule":
        """The rule with the extras that `names` bring into use. Other names are passed over."""
        plain, names = self.plain, set(names)
        added: dict[str, Parameter] = {}
        for group in self.extras:
            if names & _declared(group).keys():
                added |= _declared(group)
        for each in self._per_layer:
            for name in sorted(filter(each.layer_named, names), key=each.layer_named):
                added[name] = each.like(plain.parameters[each.base])
        if not added:
            return plain
        same = {name: getattr(plain, name) for name in Rule.__dataclass_fields__}
        same["params"] = _with_extras(plain.params, self.extras)
        return _Extended(**same, base=plain, added=added)

    def lane_numbers(self, shape: Shape) -> list[str]:
        """The name of each number of `params`, in the order in which a lane holds them."""
        names = []
        for name, declared in carried(self.params).items():
            bases = [note.base for note in declared.notes if isinstance(note, PerLayer)]
            names += [f"{b}{k + 1}" for b in bases for k in range(declared.length(shape))] or [name]
        return names

    def update(self, choices: Settings, numbers: Settings, shape: Shape) -> Update:
        """The update for a batch of settings, or an `InputError` that says why there is none."""
        settings = _Shared({"has_extras": self is not self.plain} | dict(choices))
        for name, parameter in self.parameters.items():
            if isinstance(parameter, Number) and is_shared(parameter):
                settings[name] = int(numbers[name][0])
            elif isinstance(parameter, Number) and parameter.special is not None:
                settings[name] = numbers[name][0]
        self._require_layers(shape)
        network = shape.network
        if self.least_squares and network.activations[-1].couple:
            raise InputError(
                f"{self.name} minimises squared error, so it cannot train a "
                f"{network.output_activation} output; "
                "add --output-activation logistic, or choose a rule such as scg"
            )
        if self.least_squares and not network.loss.is_squared:
            raise InputError(
                f"{self.name} minimises squared error, so it cannot train on --loss "
                f"{network.loss.name}; choose a rule such as lm or adam"
            )
        if self.has_matrix and shape.n_weights > MAX_MATRIX_WEIGHTS:
            raise InputError(
                f"{self.name} works with a matrix, so at most {MAX_MATRIX_WEIGHTS:,} weights fit, "
                f"not {shape.n_weights:,}; use a smaller network, or a rule such as scg or rprop"
            )
        if self.needs_float64 and shape.dtype != "float64":
            raise InputError(
                f"{self.name} needs --dtype float64: its first steps are too small for float32"
            )
        update = self.plan if isinstance(self.plan, Update) else self.plan(settings, shape)
        update.check()
        if update.learn and settings.get("gradient_tol"):
            raise InputError(f"{self.name}: gradient_tol needs mode=batch, on all the rows at once")
        update = _with_snapshot(update) if self.plugin_digest else update
        if issubclass(self.params, Paced):
            update = replace(update, **scheduled(update.start, update.step))
        return update

    def _require_layers(self, shape: Shape) -> None:
        count = len(shape.network.layers)
        for each in self._per_layer:
            for name in (name for name in self.parameters if each.layer_named(name) > count):
                raise InputError(
                    f"{self.name}:{name}: a {shape.network} network has {count} "
                    f"layer{'s' * (count > 1)} of weights, so the last is {each.base}{count}"
                )


@dataclass(frozen=True, eq=False, kw_only=True)
class _Extended(Rule):
    """A rule with extras in use. Its `params` has room for all, so that they share one kernel."""

    base: Rule
    added: dict[str, Parameter]

    @property
    def plain(self) -> Rule:
        return self.base

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return self.base.parameters | self.added


@cache
def _declared(params: type) -> dict[str, Parameter]:
    return {
        name: replace(note, is_shared=declared.kind is int) if isinstance(note, Whole) else note
        for name, declared in fields(params).items()
        for note in declared.notes
        if isinstance(note, Number | Choice)
    }


@cache
def _with_extras(params: type, extras: tuple[type, ...]) -> type:
    groups = dict.fromkeys(Paced if issubclass(Paced, group) else group for group in extras)
    return type("Params", (params, *groups), {})
