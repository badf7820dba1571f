"""Which recipes a fit tries, in three stages. Each stage is planned from the one before.

*Scouts* are small, and find the decay and the scale of the target. *Families* differ in shape
and in features. *Finalists* are the best of those, larger and trained for longer.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fastnn.errors import InputError
from fastnn.fitting.candidates import Candidate, Contest, Recipe
from fastnn.fitting.limits import require_possible
from fastnn.fitting.options import FitOptions
from fastnn.fitting.targets import suits_log
from fastnn.network import Shape
from fastnn.rules.annealed import batches

LINEAR_DECAYS = (1e-6, 1e-4, 1e-3, 0.01, 0.04, 0.15, 0.5, 1.5, 5.0)
LOGISTIC_DECAYS = (0.0003, 0.002, 0.01, 0.04, 0.15, 0.6)
LASSO_DECAYS = (0.03, 0.1, 0.25, 0.5, 1.0, 2.0)
SCOUT_DECAYS = (0.0005, 0.003, 0.012, 0.04, 0.12, 0.35)
LM_DECAYS = (1e-8, 1e-6, 1e-4, 1e-3)
PRECISE = 0.01
"""Below this share of the targets' variance left over, a second-order rule can win."""
MOST_LM_WEIGHTS = 400


class Family(NamedTuple):
    features: str
    hidden: tuple[int, ...]
    activation: str
    eta: float
    is_sparse: bool = False


SCOUT = Family("standard", (16,), "tanh", 0.03)
FOR_LM = Family("standard", (10, 8), "tanh", 0.0)
FAMILIES = (
    Family("bins32", (24, 24), "relu", 0.015),
    Family("standard", (24, 24), "tanh", 0.02),
    Family("ranks", (32, 32), "relu", 0.015),
    Family("standard", (16,), "tanh", 0.02, is_sparse=True),
    Family("standard", (32,), "relu", 0.02),
    Family("bins8", (16,), "tanh", 0.03),
    Family("standard", (32, 32, 32), "relu", 0.01),
    Family("ranks", (24,), "tanh", 0.03),
    Family("bins16", (24, 24), "tanh", 0.02),
)


class Effort(NamedTuple):
    families: int
    finalists: int
    steps: float
    """A multiple of the usual number."""
    many_folds_below: int
    """Rows. More folds leave each network more rows to learn from, at more cost."""


EFFORTS = {
    "quick": Effort(1, 0, 0.4, 0),
    "normal": Effort(6, 2, 1.0, 3000),
    "thorough": Effort(9, 4, 3.0, 30_000),
}


def usual_folds(n_rows: int, effort: str) -> int:
    return 8 if n_rows < EFFORTS[effort].many_folds_below else 5


@dataclass(frozen=True, eq=False)
class Portfolio:
    contest: Contest
    options: FitOptions

    def __post_init__(self) -> None:
        require_possible(self.contest.samples, self.options)

    @property
    def _is_classes(self) -> bool:
        return self.contest.samples.task == "classification"

    @property
    def _effort(self) -> Effort:
        effort = EFFORTS[self.options.effort]
        # A long table has fewer folds, and can tell more members apart.
        more = len(self.contest.weights) >= effort.many_folds_below > 0
        return effort._replace(families=effort.families + more, finalists=effort.finalists + more)

    @property
    def is_by_hand(self) -> bool:
        """Whether the user named the members, which then have the blend to themselves."""
        options = self.options
        return any((options.hidden, options.activation, options.rule, options.features))

    @property
    def links(self) -> list[bool]:
        """The values of `is_log` that are worth trying."""
        if self.options.log_target != "auto":
            return [self.options.log_target == "yes"]
        is_skewed = not self._is_classes and suits_log(self.contest.samples.y).any()
        return [False, True] if is_skewed else [False]

    def _recipe(
        self, family: Family, decays: Sequence[float], is_log: bool, length: float = 1.0
    ) -> Recipe:
        """`length` is a multiple of the usual steps. A wide network gets fewer of them."""
        features, hidden, activation, eta, is_sparse = family
        recipe = Recipe("adam", features, hidden, tuple(decays), 1, activation, eta, is_log)
        recipe = replace(recipe, is_sparse=is_sparse)
        rows = len(self.contest.weights)
        shape = Shape(self.contest.network(recipe), rows)
        steps = (600 + min(rows, 4000) * 0.9 + rows / 8) * self._effort.steps * length
        steps *= min((2000 / shape.n_weights) ** 0.7, 1)
        return replace(recipe, epochs=max(round(steps / batches(shape)), 4))

    def wild_finder(self) -> Recipe:
        """Its errors are clipped so short that it fits a median."""
        return replace(self._recipe(SCOUT, (0.002, 0.008), False, 0.5), clip=0.3)

    def baselines(self) -> list[Recipe]:
        """The plain linear model comes first. Sums of curves follow it."""
        kinds = ("linear", "ranks", "bins8")[: 1 if self.is_by_hand else 3]
        if not self._is_classes:
            pairs = [(kind, log) for log in sorted({False, *self.links}) for kind in kinds]
            pairs += [("logs", True)] * (True in self.links and not self.is_by_hand)
            return [Recipe("ridge", kind, (), LINEAR_DECAYS, is_log=log) for kind, log in pairs]
        kinds = kinds[:1] if self.options.effort == "quick" else kinds
        return [self._recipe(Family(k, (), "linear", 0.2), LOGISTIC_DECAYS, False) for k in kinds]

    def scouts(self) -> list[Recipe]:
        if self.is_by_hand and self.options.decays and len(self.links) == 1:
            return []
        decays = SCOUT_DECAYS[::2] if self.options.effort == "quick" else SCOUT_DECAYS
        return self._as_asked([self._recipe(SCOUT, decays, is_log) for is_log in self.links])

    def lassos(self) -> list[Recipe]:
        """Linear models that drop the inputs that do not matter."""
        family = Family("standard", (), "linear", 0.2 if self._is_classes else 0.03, True)
        decays = LASSO_DECAYS[:: 1 + (self.options.effort == "quick")]
        return [self._recipe(family, decays, log) for log in self.links if not self.is_by_hand]

    def _around(self, decay: float, step: float) -> list[float]:
        """So many that, with the folds, they fill whole vectors."""
        count = 3 if len(self.contest.slots) <= 5 else 4
        return [decay * step ** (k - (count - 1) / 2) for k in range(count)]

    def families(self, scouted: Sequence[Candidate], least_loss: float) -> list[Recipe]:
        """`scouted` is best first. Where neither scale of the target clearly wins, both go on."""
        decay = min(max(scouted[0].decay, 0.002), 0.1) if scouted else 0.01
        links = [candidate.recipe.is_log for candidate in scouted[:3]] or self.links
        decays = self._around(decay, 3.5)

        def recipes_of(families: Sequence[Family]) -> list[Recipe]:
            pairs = zip(self._as_named(families), itertools.cycle(links))
            return [self._recipe(family, decays, is_log) for family, is_log in pairs]

        rules = self.options.words("rule") or ["adam"]
        recipes = recipes_of(FAMILIES[: self._effort.families]) if "adam" in rules else []
        if "lm" in rules:
            recipes += map(self._by_lm, recipes_of([FOR_LM]))
        if not (self._effort.finalists or self.is_by_hand):
            recipes = self._with_lm(recipes, least_loss / 3)  # scouts are rough
        return self._as_asked(recipes)

    def _as_named(self, families: Sequence[Family]) -> list[Family]:
        """With each of the features, shapes and activations that the user named."""
        options = self.options
        named = [
            family._replace(features=features, hidden=hidden, activation=activation)
            for family in families
            for features in options.words("features") or [family.features]
            for hidden in options.shapes or [family.hidden]
            for activation in options.words("activation") or [family.activation]
        ]
        return list({each._replace(eta=0): each for each in named}.values())

    def finalists(self, ranked: Sequence[Candidate], least_loss: float) -> list[Recipe]:
        """`ranked` is best first."""
        if self.is_by_hand:
            return []
        best: dict[Recipe, Candidate] = {}
        for candidate in ranked:
            if candidate.recipe.hidden:
                best.setdefault(candidate.recipe, candidate)
        recipes = []
        for recipe, candidate in list(best.items())[: self._effort.finalists]:
            hidden = tuple(units * 3 // 2 for units in recipe.hidden)
            family = Family(
                recipe.encoding, hidden, recipe.activation, recipe.eta, recipe.is_sparse
            )
            length = 1 if self._is_classes else min(max(0.6 / math.sqrt(least_loss + 1e-9), 1), 3)
            recipes.append(
                self._recipe(family, self._around(candidate.decay, 1.7), recipe.is_log, length)
            )
        return self._as_asked(self._with_lm(recipes, least_loss))

    def _with_lm(self, recipes: list[Recipe], least_loss: float) -> list[Recipe]:
        """On a table with next to no noise, the last recipe gives way to a small one by `lm`."""
        if not recipes or self._is_classes or least_loss >= PRECISE:
            return recipes
        small = self._recipe(FOR_LM, LM_DECAYS[: len(recipes[0].decays)], recipes[0].is_log)
        if self.contest.network(small).n_weights > MOST_LM_WEIGHTS:
            return recipes
        return [*recipes[:-1], self._by_lm(small)]

    def _by_lm(self, recipe: Recipe) -> Recipe:
        """Each epoch costs the rows times the square of the weights."""
        rows, n_weights = len(self.contest.weights), self.contest.network(recipe).n_weights
        if n_weights > 5 * MOST_LM_WEIGHTS:
            raise InputError(
                f"--rule lm would train {n_weights:,} weights, and in a fit it takes at most "
                f"{5 * MOST_LM_WEIGHTS:,}; use a smaller --hidden, or --rule adam"
            )
        affordable = self._effort.steps * 40 * (1 + 1000 / rows) * (150 / n_weights) ** 2
        return replace(
            recipe, rule="lm", epochs=round(min(max(affordable, 20), 100 * self._effort.steps))
        )

    def _as_asked(self, recipes: list[Recipe]) -> list[Recipe]:
        options = self.options
        return [
            replace(
                recipe,
                decays=(options.decays or recipe.decays) * (options.starts or 1),
                epochs=options.epochs or recipe.epochs,
            )
            for recipe in recipes
        ]

    def count_trials(self) -> int:
        """Whatever the results, each stage has the same size."""
        families = self.families([], 1)
        finalists = families[:1] * self._effort.finalists * (not self.is_by_hand)
        recipes = [*self.baselines(), *self.lassos(), *self.scouts(), *families, *finalists]
        recipes += [self.wild_finder()] * self.seeks_wild_targets
        return len(self.contest.slots) * sum(len(r.decays) for r in recipes if r.rule != "ridge")

    @property
    def seeks_wild_targets(self) -> bool:
        return not self._is_classes and self.options.wild_targets == "ignore"
