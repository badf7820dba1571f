"""fastnn's own contenders."""

import pandas as pd

import fastnn
from bench.fitting.catalogue import REGRESSION
from bench.fitting.peers import categories, inputs
from bench.fitting.scoring import INTERVAL, Answers
from bench.fitting.tables import Split


def fit(split: Split, effort: str = "normal") -> Answers:
    train, test, target, task = split
    model = fastnn.fit(_typed(train), target=target, task=task, effort=effort, threads=1)
    new = test.drop(columns=target)
    if task != REGRESSION:
        scores = model.predict(new, scores=True)
        return Answers(_probabilities(scores, split), float(model.scores["log_loss"]))
    answers = model.predict(new, interval=INTERVAL)
    bounds = answers[f"{target} low"], answers[f"{target} high"]
    return Answers(answers[target], float(model.scores["rmse"]), bounds)


def quick(split: Split) -> Answers:
    return fit(split, "quick")


def sweep(split: Split) -> Answers:
    """The best network of a default sweep. A sweep takes no gaps, so they are filled for it."""
    target, task = split.target, split.task
    train, test = inputs(split, fill=True)
    train[target] = split.train[target]
    trials = fastnn.sweep(_typed(train), target=target, task=task, threads=1, quiet=True)
    if task == REGRESSION:
        return Answers(fastnn.predict(trials, test)[target])
    return Answers(_probabilities(fastnn.predict(trials, test, scores=True), split))


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    """The peers are told which columns hold categories, and so is fastnn."""
    return frame.astype(dict.fromkeys(categories(frame), "category"))


def _probabilities(answers: pd.DataFrame, split: Split) -> pd.DataFrame:
    labels = split.train[split.target].unique()
    return pd.DataFrame({label: answers[f"score {split.target}={label}"] for label in labels})
