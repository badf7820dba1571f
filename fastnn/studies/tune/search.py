"""The search of one rule's settings, on a budget of passes.

Each round splits an equal part of the budget evenly among its settings. A setting runs trials end
to end until its share is spent, so a poor one costs no more than a good one. The best go on to a
smaller round, with new settings near them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.engine.batch import Recording, Work
from fastnn.experiment import Experiment
from fastnn.experiment.rule_specs import ParameterValues
from fastnn.experiment.running import Runner
from fastnn.store.log import TrialRows
from fastnn.store.study import Study
from fastnn.studies.tune.criteria import TRIAL, Criterion, Sample, sample_of
from fastnn.studies.tune.space import Space

SPREADS = (0.15, 0.08, 0.04, 0.0)
"""For each round after the first, how far its new settings stray, as a share of each range."""
ROUNDS = 1 + len(SPREADS)
FEWEST, MOST, FINALISTS = 8, 1024, 4
FIRST_SHARE = 1000
"""Passes for each setting of the first round, unless that leaves too few or too many of them."""
MOST_TRIALS = 1 << 21
"""In one round. A huge budget on very short trials stops here, and the rest is not spent."""


@dataclass(frozen=True)
class Found:
    setting: ParameterValues
    tried: int
    spent: int
    passes_per_trial: float


@dataclass(frozen=True, eq=False)
class Tuner:
    experiment: Experiment
    criterion: Criterion
    budget: int
    study: Study
    runner: Runner
    tell: Callable[[str], None]

    def run(self, space: Space) -> Found:
        from scipy.stats import qmc

        seed = self.experiment.options.seed
        random = np.random.default_rng(seed)
        # Every rule meets the same starts in a round, and none of them is a start of `seed`.
        seeds = random.integers(2**62, 2**63 - 1, ROUNDS).tolist()
        if not space.free:
            alone = self.experiment.with_rules([space.at({})], seed=seeds[0])
            (pilot,), spent = self._race(alone, self.budget // (ROUNDS * FINALISTS))
            return Found({}, 1, spent, pilot["passes"].mean())
        first = np.clip(self.budget // (ROUNDS * FIRST_SHARE), FEWEST, MOST)
        sizes = np.geomspace(first, FINALISTS, ROUNDS).round().astype(int).tolist()
        defaults = self.experiment.with_rules([space.at({})]).configuration(0).params
        spread_out = qmc.Halton(len(space.free), seed=random).random(sizes[0] - 1)
        points = np.vstack([space.nearest(defaults), spread_out])
        tried: set[tuple[float | str, ...]] = set()
        spent = 0
        for number, size in enumerate(sizes):
            if number:
                points = _next_round(points, size, SPREADS[number - 1], random)
            # Settings are rounded, so points that are near each other may be one setting.
            distinct = {tuple(space.setting(point).values()): point for point in points}
            rules = [space.at(space.setting(point)) for point in distinct.values()]
            experiment = self.experiment.with_rules(rules, seed=seeds[number])
            trials, passes = self._race(experiment, self.budget // (ROUNDS * len(rules)))
            ranking = sorted(range(len(trials)), key=lambda i: self.criterion.key(trials[i]))
            points = np.array(list(distinct.values()))[ranking]
            tried |= distinct.keys()
            spent += passes
            leader = rules[ranking[0]]
            self.tell(f"round {number + 1} of {ROUNDS}: {leader} leads {len(rules):,} settings")
        return Found(
            space.setting(points[0]), len(tried), spent, trials[ranking[0]]["passes"].mean()
        )

    def _race(self, experiment: Experiment, share: int) -> tuple[list[Sample], int]:
        """Each setting's trials, up to the one that its share ran out in, and the passes spent."""
        count = experiment.n_configs
        parts: list[list[Sample]] = [[] for _ in range(count)]
        done, spent = np.zeros(count, np.int64), np.zeros(count, np.int64)
        while True:
            left = share - spent
            # A few cheap trials can mislead, so a wave has at most three times the trials so far.
            wanted = np.minimum(-(-left * done // np.maximum(spent, 1)), 3 * done)
            wanted = np.minimum(np.maximum(wanted, left > 0), MOST_TRIALS // count - done)
            if not wanted.any():
                return [np.concatenate(part) for part in parts], int(spent.sum())
            wave = np.split(self._wave(experiment, done, wanted, left), np.cumsum(wanted)[:-1])
            for config in np.flatnonzero(wanted):
                trials = self._within(wave[config], int(left[config]), is_first=not done[config])
                parts[config].append(trials)
                spent[config] += min(int(wave[config]["passes"].sum()), left[config])
            done += wanted

    def _wave(
        self, experiment: Experiment, first: Integers, count: Integers, left: Integers
    ) -> Sample:
        """`count[config]` trials from `first[config]` on, in that order."""
        limit = min(experiment.stopping.max_passes, int(left.max()) + 1)
        stopping = replace(experiment.stopping, max_passes=limit)
        works = []
        for batch in experiment.batches:
            members = np.flatnonzero(count[batch.configs])
            configs = batch.configs[members]
            limited = replace(batch, stopping=stopping, recording=Recording())
            works.append(Work(limited, members, first[configs], count[configs]))
        part = self.criterion.part or "train"
        offset = np.cumsum(count) - count - first
        trials = np.empty(count.sum(), TRIAL)

        def take(rows: TrialRows) -> None:
            trials[offset[rows["config"]] + rows["trial"]] = sample_of(experiment, part, rows)

        self.study.run(self.runner, works, take, warn=self.tell)
        return trials

    def _within(self, trials: Sample, passes: int, is_first: bool) -> Sample:
        """What fits in `passes`. The trial that they run out in is a failure that cost the rest.

        Its error is that of an unfinished fit, and counts only where there is no other.
        """
        ends = np.cumsum(trials["passes"])
        whole = int(np.searchsorted(ends, passes, side="right"))
        rest = passes - (ends[whole - 1] if whole else 0)
        if whole == len(trials) or not rest or (self.criterion.part and (whole or not is_first)):
            return trials[:whole]
        kept = trials[: whole + 1].copy()
        kept["epochs"][-1] *= rest / kept["passes"][-1]
        kept["passes"][-1], kept["success"][-1] = rest, False
        return kept


def _next_round(ranked: Floats, size: int, spread: float, random: np.random.Generator) -> Floats:
    """The best half of the places go to the leaders, and the rest to new settings near them."""
    if not spread:
        return ranked[:size]
    leaders = ranked[: -(-size // 2)]
    parents = leaders[(len(leaders) * random.random(size - len(leaders)) ** 2).astype(int)]
    return np.vstack([leaders, np.clip(random.normal(parents, spread), 0, 1)])
