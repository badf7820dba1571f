"""Cross-validates recipes: each becomes networks for every fold, and their held-out answers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.samples import Folds, Samples
from fastnn.engine.batch import Batch, Parts, Recording, Stopping, Work
from fastnn.fitting import ridge
from fastnn.fitting.blending import Judge
from fastnn.fitting.encodings import Encoded, encoded
from fastnn.fitting.ensemble import Member
from fastnn.fitting.targets import Targets
from fastnn.network import Network, Shape
from fastnn.network.arrays import forward
from fastnn.network.initial import GLOROT
from fastnn.rules import annealed, lm
from fastnn.rules.definition import Rule
from fastnn.rules.parameters import Number

Run = Callable[[Sequence[Work]], list[Floats]]
"""Gives each work's final weights, a row for each trial."""

EVERY_ROW = -1
"""The fold of a network that trains on all of them."""
LM_SETTINGS = {"damping": 1.0, "shrink": 0.3, "grow": 4.0}


@dataclass(frozen=True)
class Recipe:
    """Networks that differ only in their decay, their start and the fold that they leave out."""

    rule: str
    """`adam`, `lm` or `ridge`."""
    encoding: str
    hidden: tuple[int, ...]
    decays: tuple[float, ...]
    """The penalty on the mean loss is `decay / sqrt(rows) * sum(w^2)`. A repeat adds a start."""
    epochs: int = 0
    activation: str = "relu"
    eta: float = 0.02
    is_log: bool = False
    clip: float = 1e30
    is_sparse: bool = False
    """Whether the decay also falls on the sizes of the first layer's weights, as in the lasso."""

    def __str__(self) -> str:
        layers = f"{'x'.join(map(str, self.hidden))} {self.activation}" if self.hidden else "linear"
        layers, target = "sparse " * self.is_sparse + layers, ", log target" * self.is_log
        return f"{layers} on {self.encoding} inputs{target}, by {self.rule}"


@dataclass(frozen=True, eq=False)
class Candidate:
    """One decay of a recipe."""

    recipe: Recipe
    decay: float
    member: Member
    """With a network for each fold and start."""
    held_out: Floats
    """Each judged row's answers, from the network that left it out."""


class Contest:
    """A table, its folds, and the views of it that recipes share."""

    def __init__(self, samples: Samples, folds: Folds, seed: int, run: Run) -> None:
        self.samples, self.folds, self._seed, self._run = samples, folds, seed, run
        self.weights = np.ones(len(samples.y)) if samples.weights is None else samples.weights
        """Of each row in training. A wild one's is 0."""
        self.is_judged = folds.number >= folds.in_time
        self._views: dict[tuple[str, bool], tuple[Encoded, Targets]] = {}
        self._recipes = 0

    def ignore(self, rows: np.ndarray) -> None:
        self.weights = np.where(rows, 0.0, self.weights)
        self._views.clear()

    @cached_property
    def slots(self) -> Integers:
        """The fold that each of a candidate's networks leaves out.

        In time, a network also leaves out all later folds, so only one on every row is shipped.
        """
        return np.array(
            [*range(self.folds.in_time, self.folds.count), *[EVERY_ROW] * self.folds.in_time]
        )

    def trains_on(self, slot: int) -> np.ndarray:
        number = self.folds.number
        is_kept = number < slot if self.folds.in_time else number != slot
        return (is_kept | (slot == EVERY_ROW)) & (self.weights > 0)

    def judge(self) -> Judge:
        rows, is_classes = self.is_judged, self.samples.task == "classification"
        return Judge(self.samples.y[rows], self.weights[rows], self.folds.number[rows], is_classes)

    def on_all_rows(self, judged: Floats) -> Floats:
        """Values of the judged rows, with NaN for the others."""
        found = np.full((len(self.weights), judged.shape[1]), np.nan)
        found[self.is_judged] = judged
        return found

    def view(self, encoding: str, is_log: bool) -> tuple[Encoded, Targets]:
        if (encoding, is_log) not in self._views:
            targets = Targets.of(self.samples, self.weights, is_log)
            inputs = encoded(encoding, self.samples, self.folds, targets.y)
            self._views[encoding, is_log] = inputs, targets
        return self._views[encoding, is_log]

    def network(self, recipe: Recipe) -> Network:
        inputs, targets = self.view(recipe.encoding, recipe.is_log)
        output = "softmax" if self.samples.task == "classification" else "linear"
        sizes = inputs.x.shape[1], *recipe.hidden, targets.y.shape[1]
        return Network(sizes, recipe.activation, output)

    def train(self, recipes: Sequence[Recipe]) -> list[Candidate]:
        """All the recipes run together, so that every thread has work."""
        works = [self._works(recipe) for recipe in recipes]
        results = iter(self._run([work for own in works for work in own]) if any(works) else ())
        found = []
        for recipe, own in zip(recipes, works, strict=True):
            trained = [next(results) for _ in own] or self._solved(recipe)
            weights = np.reshape(trained, (len(self.slots), len(recipe.decays), -1))
            found += self._candidates(recipe, weights.astype(np.float64))
        return found

    def _penalties(self, recipe: Recipe) -> Floats:
        return np.array(recipe.decays) / math.sqrt(len(self.weights))

    def _solved(self, recipe: Recipe) -> list[Floats]:
        inputs, targets = self.view(recipe.encoding, recipe.is_log)
        weights = [self.weights * self.trains_on(slot) for slot in self.slots]
        return [ridge.solve(inputs.x, targets.y, w, self._penalties(recipe)) for w in weights]

    def _works(self, recipe: Recipe) -> list[Work]:
        """Their trials go by slot and then by decay."""
        self._recipes += 1
        if recipe.rule == "lm":
            return [self._by_lm(recipe, place) for place in range(len(self.slots))]
        return [self._by_adam(recipe)] if recipe.rule == "adam" else []

    def _by_lm(self, recipe: Recipe, place: int) -> Work:
        """`lm` cannot leave rows out lane by lane, so each fold is a batch. It weighs no rows."""
        inputs, targets = self.view(recipe.encoding, recipe.is_log)
        rows = self.trains_on(self.slots[place])
        parts = Parts({"train": (inputs.x[rows], targets.y[rows])})
        numbers = LM_SETTINGS | {"decay": self._penalties(recipe) * rows.sum()}
        return self._work(recipe, lm.RULE, "float64", place, parts, numbers)

    def _by_adam(self, recipe: Recipe) -> Work:
        inputs, targets = self.view(recipe.encoding, recipe.is_log)
        keys = np.random.PCG64([self._seed, self._recipes]).random_raw(len(self.weights))
        order, left_out = np.argsort(keys), np.repeat(self.slots, len(recipe.decays))
        first = np.where(left_out == EVERY_ROW, self.folds.count, left_out)
        weights = self.weights / self.weights.mean()
        by_row = {"fold": self.folds.number[order].astype(float), "weight": weights[order]}
        parts = Parts({"train": (inputs.x[order], targets.y[order])}, targets.is_classes, by_row)
        penalties = np.tile(self._penalties(recipe), len(self.slots))
        numbers = {
            "eta": recipe.eta,
            "clip": recipe.clip,
            "epochs": recipe.epochs,
            "penalty": penalties * (0.05 if recipe.is_sparse else 1),
            "lasso": penalties * recipe.is_sparse,
            "first_left_out": first,
            "last_left_out": self.folds.count if self.folds.in_time else first,
        }
        return self._work(recipe, annealed.RULE, "float32", 0, parts, numbers)

    def _work(
        self, recipe: Recipe, rule: Rule, dtype: str, slot: int, parts: Parts, given: dict[str, Any]
    ) -> Work:
        defaults = {name: each.default for name, each in rule.parameters.items()}
        choices = {name: word for name, word in defaults.items() if isinstance(word, str)}
        own = {name: defaults[name] for name, p in rule.parameters.items() if isinstance(p, Number)}
        values: dict[str, Any] = own | {"slope": 1, "init": GLOROT, "init_scale": 1} | given
        columns = np.array(np.broadcast_arrays(*values.values()), np.float64)
        numbers = dict(zip(values, columns, strict=True))
        network, members = self.network(recipe), np.arange(len(numbers["slope"]))
        batch = Batch(
            rule=rule,
            update=rule.update(
                choices, numbers, Shape(network, len(parts.parts["train"][0]), dtype)
            ),
            choices=choices,
            network=network,
            configs=members,
            numbers=numbers,
            patience=0,
            patterns=parts,
            stopping=Stopping("none", 0.0, recipe.epochs),
            recording=Recording(),
            seed=self._seed,
            dtype=dtype,
        )
        starts = (self._recipes << 20) + slot * len(members) + members
        return Work(batch, members, starts, np.ones_like(members))

    def _candidates(self, recipe: Recipe, weights: Floats) -> list[Candidate]:
        """`weights` has axes (slot, decay, weight). A decay whose networks diverged is left out."""
        (inputs, targets), network = self.view(recipe.encoding, recipe.is_log), self.network(recipe)
        outputs = np.zeros((len(recipe.decays), *targets.y.shape))
        for slot, own in zip(self.slots, weights, strict=True):
            if (rows := self.folds.number == slot).any():
                outputs[:, rows] = forward(network, own, inputs.x[rows])
        shipped = 1.0 * (self.slots == EVERY_ROW if self.folds.in_time else self.slots >= 0)
        found = []
        for decay in dict.fromkeys(recipe.decays):
            starts = np.flatnonzero(np.equal(recipe.decays, decay))
            own, judged = weights[:, starts], outputs[starts][:, self.is_judged]
            if not (np.isfinite(own).all() and np.abs(judged).max() < 1e6):
                continue
            unbiased = targets.unbiased(judged.mean(axis=0), self.is_judged, self.weights)
            member = Member(
                label=str(recipe),
                features=inputs.features,
                network=network,
                weights=own.reshape(-1, network.n_weights),
                shares=np.repeat(shipped / shipped.sum() / len(starts), len(starts)),
                offset=unbiased.offset,
                scale=unbiased.scale,
                is_log=unbiased.is_log,
                folds=np.repeat(self.slots, len(starts)),
            )
            answers = np.mean([unbiased.undo(each) for each in judged], axis=0)
            found.append(Candidate(recipe, decay, member, answers))
        return found
