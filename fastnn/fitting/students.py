"""Small networks that learn an ensemble's answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.samples import Folds, Samples
from fastnn.engine import Results
from fastnn.engine.batch import Parts, Recording, Stopping, Work
from fastnn.experiment.batching import Conditions
from fastnn.experiment.configurations import Configuration
from fastnn.experiment.running import Runner
from fastnn.fitting.candidates import LM_SETTINGS
from fastnn.fitting.encodings import encoded
from fastnn.fitting.ensemble import Member
from fastnn.fitting.features import Feature, encode
from fastnn.fitting.targets import Targets
from fastnn.network import Network
from fastnn.network.initial import GLOROT
from fastnn.rules import lm, rprop
from fastnn.version import NUMERICS_VERSION

STARTS = 4
LM_EPOCHS, RPROP_EPOCHS = 60, 600
RPROP_SETTINGS = {"step0": 0.01, "step_max": 1.0}
MOST_LM_COST = 300**2
"""Of a row, in outputs times weights squared."""
DECAY, DECAY_FOR_CLASSES = 1e-6, 3e-5
"""For each row. They keep the weights small where the rows leave them free."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """Rows with the ensemble's answers, in one encoding."""

    features: tuple[Feature, ...]
    x: Floats
    targets: Targets

    @classmethod
    def of(cls, answered: Samples, encoding: str, is_log: bool) -> "Lesson":
        count = len(answered.y)
        targets = Targets.of(answered, np.ones(count), is_log)
        features = encoded(encoding, answered, Folds(np.arange(count) % 2), targets.y).features
        return cls(features, encode(features, answered.values), targets)

    def network(self, hidden: tuple[int, ...]) -> Network:
        output = "softmax" if self.targets.is_classes else "linear"
        return Network((len(self.features), *hidden, self.targets.y.shape[1]), "tanh", output)

    def students(self, hidden: tuple[int, ...], runner: Runner) -> list[Member]:
        """A member of one network for each start that did not diverge."""
        network, targets = self.network(hidden), self.targets
        blocks: list[Results] = []
        runner.drain([self._work(network)], blocks.append)
        return [
            Member(
                f"compact {network}", self.features, network, weights[None], np.ones(1),
                targets.offset, targets.scale, targets.is_log, np.array([-1]),
            )
            for weights in np.concatenate([block.weights for block in blocks], dtype=float)
            if np.isfinite(weights).all()
        ]  # fmt: skip

    def _work(self, network: Network) -> Work:
        # lm cannot train a softmax. rprop asks only for the gradient, which holds for probabilities
        # as targets, though the loss that other rules search along does not.
        cost = network.sizes[-1] * network.n_weights**2
        if self.targets.is_classes or cost > MOST_LM_COST:
            rule, epochs, settings = rprop.RULE, RPROP_EPOCHS, RPROP_SETTINGS
        else:
            rule, epochs, settings = lm.RULE, LM_EPOCHS, LM_SETTINGS
        params: dict[str, Any] = {name: each.default for name, each in rule.parameters.items()}
        decay = DECAY_FOR_CLASSES if self.targets.is_classes else DECAY
        params |= settings | {"decay": decay * len(self.x)}
        conditions = Conditions(
            patterns=Parts({"train": (self.x, self.targets.y)}, self.targets.is_classes),
            stopping=Stopping("none", 0.0, epochs),
            recording=Recording(),
            patience=0,
            seed=0,
            dtype="float64",
            starts=(),
            masks={},
            scores_loss=False,
            numerics_version=NUMERICS_VERSION,
        )
        batch = conditions.batch(Configuration(rule, params, network, 1.0, GLOROT, 1.0))
        first = np.zeros(1, np.int64)
        return Work(batch, first, first, first + (STARTS if network.hidden else 1))
