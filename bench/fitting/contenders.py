"""Who takes part, and how one fit is measured."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from numba.core import event

from bench.fitting import peers, subject
from bench.fitting.catalogue import CLASSIFICATION, REGRESSION
from bench.fitting.scoring import Answers, score
from bench.fitting.synthetic import friedman
from bench.fitting.tables import Split


@dataclass(frozen=True)
class Contender:
    title: str
    answer: Callable[[Split], Answers]
    tasks: tuple[str, ...] = (REGRESSION, CLASSIFICATION)


CONTENDERS = {
    "fit": Contender("`fit`", subject.fit),
    "catboost": Contender("CatBoost", peers.catboost),
    "realmlp": Contender("RealMLP", peers.realmlp),
    "lightgbm": Contender("LightGBM", peers.lightgbm),
    "mlp": Contender("MLP", peers.mlp),
    "linear": Contender("linear", peers.linear),
    "logistic": Contender("logistic", peers.logistic, (CLASSIFICATION,)),
    "realmlp-log-loss": Contender(
        "RealMLP for log loss", peers.realmlp_for_log_loss, (CLASSIFICATION,)
    ),
    "quick": Contender("`quick`", subject.quick),
    "sweep": Contender("`sweep`", subject.sweep),
}
PEERS = ("catboost", "realmlp", "lightgbm", "mlp", "linear")


class Timed(NamedTuple):
    answers: Answers
    # Processor time to prepare the data, fit and predict.
    seconds: float
    has_compiled: bool


def timed(name: str, split: Split) -> Timed:
    with warnings.catch_warnings(action="ignore"), event.install_recorder("numba:compile") as log:
        began = time.process_time()
        answers = CONTENDERS[name].answer(split)
        return Timed(answers, time.process_time() - began, bool(log.buffer))


@cache
def warm_up(name: str, task: str) -> Timed:
    return timed(name, friedman(60, task=task))


def measure(name: str, split: Split) -> dict[str, float]:
    warm_up(name, split.task)
    fit = timed(name, split)
    # A table may need a kernel that the warm-up did not. Compiling is done once for a machine.
    if fit.has_compiled:
        fit = timed(name, split)
    return score(fit.answers, split) | {"seconds": fit.seconds}
