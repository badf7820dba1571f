"""What a table's common faults cost a fit. Every error is in the clean target's units."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from bench.fitting.catalogue import Table
from bench.fitting.contenders import timed
from bench.fitting.peers import categories
from bench.fitting.tables import Split, splits
from bench.markdown import figure, table

BAD_CELLS, WILD_SHARE = 5, 0.05


def _numeric_inputs(split: Split) -> list[str]:
    return list(split.train.columns.drop([split.target, *categories(split.train)]))


def _stretched(split: Split, names: list[str]) -> Split:
    """A normal column becomes log-normal, over about five powers of ten."""
    mean, spread = split.train[names].mean(), split.train[names].std()

    def stretch(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(**np.exp(2 * (frame[names] - mean) / spread))

    return split._replace(train=stretch(split.train), test=stretch(split.test))


def skewed_inputs(split: Split) -> Split:
    return _stretched(split, _numeric_inputs(split))


def log_scale_target(split: Split) -> Split:
    return _stretched(split, [split.target])


def unstretched(answers: np.ndarray, clean: pd.Series) -> np.ndarray:
    """An answer that is not positive has no logarithm, and counts as the least clean target."""
    is_positive = answers > 0
    restored = clean.mean() + clean.std() * np.log(np.where(is_positive, answers, 1)) / 2
    return np.where(is_positive, restored, clean.min())


def bad_cells(split: Split) -> Split:
    generator, train = np.random.RandomState(0), split.train.copy()
    for row in generator.choice(len(train), BAD_CELLS, replace=False):
        train.loc[row, generator.choice(_numeric_inputs(split))] = -9999
    return split._replace(train=train)


def wild_targets(split: Split) -> Split:
    """As if the decimal point had slipped."""
    train = split.train.copy()
    train.loc[train.sample(frac=WILD_SHARE, random_state=0).index, split.target] *= 10
    return split._replace(train=train)


FAULTS: dict[str, Callable[[Split], Split]] = {
    "none": lambda split: split,
    "skewed inputs": skewed_inputs,
    f"{BAD_CELLS} training cells of -9999": bad_cells,
    f"{WILD_SHARE:.0%} of the training targets ten times too large": wild_targets,
    "a log-scale target": log_scale_target,
}


def markdown(chosen: Table, folder: Path | None, name: str) -> str:
    errors, not_positive = {}, dict.fromkeys(FAULTS, 0)
    for fault, spoil in FAULTS.items():
        misses = []
        for split in splits(chosen, folder):
            answers = np.ravel(timed(name, spoil(split)).answers.values)
            not_positive[fault] += np.sum(answers <= 0)
            if spoil is log_scale_target:
                answers = unstretched(answers, split.train[split.target])
            misses.extend(answers - split.test[split.target])
        errors[fault] = np.sqrt(np.mean(np.square(misses)))
    header = (f"fault in {chosen.name}", "test RMSE", "against clean", "answers not above 0")
    lines = [
        (fault, figure(error), f"{error / errors['none']:.2f}x", str(not_positive[fault]))
        for fault, error in errors.items()
    ]
    return table(header, lines)
