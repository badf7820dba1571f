"""A whole fit: from a table and its folds to an ensemble and its held-out answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.samples import Folds, Samples
from fastnn.errors import FastnnError
from fastnn.fitting import targets
from fastnn.fitting.blending import Judge
from fastnn.fitting.candidates import Candidate, Contest, Recipe, Run
from fastnn.fitting.encodings import missing_codes
from fastnn.fitting.ensemble import LEAST_PROBABILITY, Ensemble, Member
from fastnn.fitting.noise import fit_intervals
from fastnn.fitting.options import FitOptions
from fastnn.fitting.outcome import Outcome
from fastnn.fitting.portfolio import Portfolio, usual_folds


def fold_count(samples: Samples, options: FitOptions) -> int:
    return options.folds or usual_folds(len(samples.y), options.effort)


def planned_trials(samples: Samples, folds: Folds, options: FitOptions) -> int:
    return Portfolio(Contest(samples, folds, options.seed, lambda _: []), options).count_trials()


def train(samples: Samples, folds: Folds, options: FitOptions, run: Run) -> Outcome:
    contest = Contest(samples, folds, options.seed, run)
    portfolio, notes = Portfolio(contest, options), _notes_on(samples, folds)
    # The baselines learn from every row, so they show what leaving some out has cost.
    (plain, *baselines), judge_of_all = portfolio.baselines(), contest.judge()
    linear, constant = contest.train([plain]), _constant(contest)
    first = list(linear)
    if portfolio.seeks_wild_targets and (wild := _wild_rows(portfolio, run)).any():
        contest.ignore(wild)
        notes.append(_about_wild(wild))
        first = contest.train([plain])
    judge = replace(contest.judge(), is_relative=targets.spans_decades(samples.y))

    def ranked(candidates: Sequence[Candidate]) -> list[Candidate]:
        losses = judge.losses(_answers(candidates)) if candidates else np.zeros(0)
        return [candidates[number] for number in np.argsort(losses, kind="stable")]

    def least_loss(candidates: Sequence[Candidate]) -> float:
        return float(judge.losses(_answers(candidates)).min()) if candidates else np.inf

    scouts = portfolio.scouts()
    first += contest.train([*baselines, *portfolio.lassos(), *scouts])
    scouted = ranked([each for each in first if each.recipe in scouts])
    candidates = contest.train(portfolio.families(scouted, least_loss(first)))
    if not portfolio.is_by_hand:
        candidates += [each for each in first if each.recipe.is_log in portfolio.links]
    if not (candidates and linear):
        raise FastnnError("every network diverged; try another --activation, or a larger --decay")
    candidates += contest.train(portfolio.finalists(ranked(candidates), least_loss(candidates)))

    answers = _answers(candidates)
    shares, row_shares = judge.blend(answers)
    blend = np.einsum("rc,cro->ro", row_shares, answers)
    ensemble, held_out = _finished(_members(candidates, shares), blend, contest, judge)
    intervals = None
    if not judge.is_classes:
        spread = np.sqrt(np.einsum("rc,cro->ro", row_shares, (answers - blend) ** 2))
        intervals = fit_intervals(contest, judge.y - held_out, spread)
    return Outcome(
        samples=samples,
        folds=folds,
        ensemble=ensemble,
        intervals=intervals,
        held_out=contest.on_all_rows(held_out),
        linear=contest.on_all_rows(_best_without_each_fold(linear, judge_of_all)),
        constant=contest.on_all_rows(constant),
        notes=tuple(notes),
    )


def _answers(candidates: Sequence[Candidate]) -> Floats:
    return np.array([candidate.held_out for candidate in candidates])


def _wild_rows(portfolio: Portfolio, run: Run) -> np.ndarray:
    """Judged by a robust fit to targets that are fenced in, on the scale that suits them."""
    samples, folds = portfolio.contest.samples, portfolio.contest.folds
    y = np.log(samples.y, out=samples.y.copy(), where=targets.suits_log(samples.y))
    fenced = Contest(replace(samples, y=targets.fenced(y)), folds, portfolio.options.seed, run)
    found, wild = fenced.train([portfolio.wild_finder()]), np.zeros(len(y), bool)
    if found:
        wild[fenced.is_judged] = targets.wild_rows(
            y[fenced.is_judged], _answers(found).mean(axis=0)
        )
    return wild if wild.any() and not _follows_inputs(fenced, wild) else np.zeros_like(wild)


def _follows_inputs(contest: Contest, wild: np.ndarray) -> bool:
    """Mistakes fall anywhere. Extreme targets that gather among the inputs are real."""
    flags = replace(contest.samples, y=1.0 * wild[:, None], weights=None)
    second = Contest(flags, contest.folds, 0, lambda _: [])
    (found,) = second.train([Recipe("ridge", "bins8", (), (3.0,))])
    guesses = found.held_out[:, 0] - _constant(second)[:, 0]
    own = wild[second.is_judged]
    return bool(guesses[own].mean() > guesses.mean() + 3 * guesses.std() / np.sqrt(own.sum()))


def _notes_on(samples: Samples, folds: Folds) -> list[str]:
    notes = [
        f"In {column.name!r}, {code:g} lies far from the other values and is treated as a gap."
        for column, values in zip(samples.inputs, samples.values.T, strict=True)
        if not column.categories
        for code in missing_codes(values)
    ][:5]
    if folds.in_time and samples.task == "regression":
        notes.append(
            "A series can move beyond its past, so forecasts may miss by more than the score and "
            "the intervals say."
        )
    return notes


def _about_wild(wild: np.ndarray) -> str:
    return (
        f"Training and the intervals leave out {wild.sum():,} of the {len(wild):,} rows, whose "
        "targets lie so far from the rest that they look like mistakes. The scores count every "
        "row, and a report with --data lists the worst. To learn from them all, add "
        "--wild-targets keep."
    )


def _members(candidates: Sequence[Candidate], shares: Floats) -> tuple[Member, ...]:
    """Those with a share, largest first. Candidates that can run side by side become one member."""
    alike: dict[object, list[Member]] = {}
    for number in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]:
        recipe, member = candidates[number].recipe, candidates[number].member
        weighed = replace(member, shares=member.shares * shares[number])
        alike.setdefault((recipe, member.offset.tobytes()), []).append(weighed)
    return tuple(
        replace(
            group[0],
            weights=np.vstack([member.weights for member in group]),
            shares=np.hstack([member.shares for member in group]),
            folds=np.hstack([member.folds for member in group]),
        )
        for group in alike.values()
    )


def _finished(
    members: tuple[Member, ...], blend: Floats, contest: Contest, judge: Judge
) -> tuple[Ensemble, Floats]:
    """The ensemble with its bounds and its calibration, and the held-out answers under them."""
    if not judge.is_classes:
        ensemble = Ensemble(members, *targets.bounds(contest.samples.y[contest.weights > 0]))
        return ensemble, ensemble.finished(blend)
    ones = np.ones(blend.shape[1])
    power = judge.power(blend, np.ones(len(blend), bool))
    ensemble, held_out = Ensemble(members, LEAST_PROBABILITY * ones, ones, power), blend.copy()
    for fold in np.unique(judge.fold):
        own = judge.fold == fold
        held_out[own] = replace(ensemble, power=judge.power(blend, ~own)).finished(blend[own])
    return ensemble, held_out


def _best_without_each_fold(candidates: Sequence[Candidate], judge: Judge) -> Floats:
    answers = _answers(candidates)
    found = answers[0].copy()
    for fold in np.unique(judge.fold):
        own = judge.fold == fold
        others = (
            replace(judge, weights=judge.weights * ~own) if judge.weights[~own].any() else judge
        )
        found[own] = answers[others.losses(answers).argmin(), own]
    return found


def _constant(contest: Contest) -> Floats:
    y, found = contest.samples.y, np.zeros_like(contest.samples.y)
    for slot in contest.slots:
        weights = contest.weights * contest.trains_on(slot)
        found[contest.folds.number == slot] = np.average(y, axis=0, weights=weights)
    return found[contest.is_judged]
