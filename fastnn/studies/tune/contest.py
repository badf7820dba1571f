"""`fastnn.tune`: a fair contest between rules."""

from dataclasses import replace
from numbers import Real
from typing import Any

from fastnn.api import SweepPlan, plan
from fastnn.errors import FastnnError, InputError, Unsaved, unknown
from fastnn.experiment import Experiment, SweepOptions
from fastnn.experiment.toml import SETTINGS, is_experiment_file, read_experiment
from fastnn.outputs import checked_output, user_path
from fastnn.progress import is_watched, tell
from fastnn.rules.registry import rules_with
from fastnn.store.header import Header
from fastnn.store.saving import require_space
from fastnn.store.stored import require_memory
from fastnn.store.unfinished import folder_of, has_begun
from fastnn.studies.tune.criteria import criterion_for
from fastnn.studies.tune.result import Tuning
from fastnn.studies.tune.search import Tuner
from fastnn.studies.tune.space import Space

TUNE_SETTINGS = [name for name in SETTINGS if name != "resume"]
USUAL_RULES = ("bp", "adam", "rprop", "scg")
LEAST_BUDGET, MOST_BUDGET = 1000, 10**12
# The default budget is this many multiplications' worth of passes, within these bounds.
_DEFAULT_WORK, _DEFAULT_BOUNDS = 4e9, (5e4, 2e7)


def tune(
    problem: Any,
    y: Any = None,
    *,
    criterion: str | None = None,
    budget: int | None = None,
    **settings: Any,
) -> Tuning:
    """Search each rule's parameters on the same `budget` of passes, and rank the winners.

    The problem and the other keywords are those of `fastnn.sweep`. In a `rule`, one value fixes a
    parameter, and `low..high` or a list says where to search. `criterion` is `passes` or `epochs`
    to a success, `success`, or the `validation` or `train` error. The winners are measured on
    `trials` starts that the search never saw, and `output` keeps that sweep.

        fastnn.tune("parity:4", rule=["bp:momentum=0.9", "adam:eta=0.01..10", "lm"])
    """
    return contest(
        problem if y is None else (problem, y), criterion, budget, settings, is_watched()
    )


def contest(
    problem: Any, criterion: str | None, budget: int | None, settings: dict[str, Any], show: bool
) -> Tuning:
    job, spaces, has_trials = _plan(problem, settings)
    experiment = job.experiment
    judge, budget = criterion_for(criterion, experiment), _budget(budget, experiment)

    def report(line: str) -> None:
        if show and not job.quiet:
            tell(line)

    report(f"searching on {budget:,} passes a rule, for the best {judge.title}")
    tuner = Tuner(experiment, judge, budget, job.execution, report)
    searches = [(space, tuner.run(space)) for space in spaces]
    winners = [space.at(found.setting) for space, found in searches]
    trials = experiment.trials
    if not has_trials:
        # Rare failures decide a contest, so cheap trials get up to ten times a sweep's starts.
        affordable = budget / max(found.passes_per_trial for _, found in searches)
        trials *= min(max(int(affordable / trials), 1), 10)
    experiment = experiment.with_rules(winners, trials)
    job = replace(job, experiment=experiment)
    try:
        return Tuning(experiment, job.run(show), judge, budget, searches)
    except FastnnError as error:
        if job.output is None:
            raise
        cause = str(error).partition(";")[0]
    in_memory = replace(job, output=None, quiet=True).run(show)
    rules = " ".join(f"--rule {spec}" for spec in winners)
    raise Unsaved.of(
        Tuning(experiment, in_memory, judge, budget, searches),
        f"{cause}; to keep the winners' trials, run `fastnn sweep` on this problem with {rules} "
        f"--trials {trials}",
    )


def _plan(problem: Any, settings: dict[str, Any]) -> tuple[SweepPlan, list[Space], bool]:
    """Check everything, so that no mistake waits for the end of the search."""
    if "resume" in settings:
        raise unknown("option", "resume", ["criterion", "budget", *TUNE_SETTINGS])
    given = {name: value for name, value in settings.items() if value is not None}
    experiment_file = problem if is_experiment_file(problem) else None
    if experiment_file:
        from_file = read_experiment(user_path(problem))
        # The file's own output is its sweep, which the winners must not replace.
        kept = from_file.keys() - {"output", "overwrite", "resume"}
        given = {name: from_file[name] for name in kept} | given
        problem = given.pop("problem")
    typed = SweepOptions(rule=given.get("rule", ()), plugin=given.get("plugin", ()))
    rules = rules_with(typed.plugin)
    spaces = [Space.parse(spec, rules) for spec in typed.rule]
    job = plan(problem, given, rules=[space.extremes() for space in spaces])
    experiment = job.experiment
    if not spaces:
        names = dict.fromkeys([*USUAL_RULES, *experiment.options.rule])
        spaces = [Space.parse(name, rules) for name in names]
    if experiment.conditions.starts is not None:
        raise InputError("tune needs fresh starts; give --init as uniform:R, normal:SD or a name")
    if experiment.n_configs > sum(map(len, experiment.grid.rules)):
        raise InputError("tune ranks rules on one network; give one --hidden, --slope and --init")
    if job.output:
        checked_output(job.output, job.overwrite, [experiment_file])
        if has_begun(folder_of(job.output)) and not job.overwrite:
            raise InputError(f"{job.output} is an unfinished sweep; add --overwrite to replace it")
    _require_room(job, spaces)
    return job, spaces, "trials" in given


def _require_room(job: SweepPlan, spaces: list[Space]) -> None:
    """For the winners' sweep, which is as large as a sweep of the contestants' defaults."""
    experiment = job.experiment.with_rules([space.at({}) for space in spaces])
    header = Header.of(experiment, job.source)
    if job.output:
        require_space(header, job.output)
    else:
        require_memory(header)


def _budget(budget: int | None, experiment: Experiment) -> int:
    if budget is None:
        shape = experiment.batches[0].shape
        low, high = _DEFAULT_BOUNDS
        passes = min(max(_DEFAULT_WORK / (shape.n_weights * shape.n_patterns), low), high)
        return int(float(f"{passes:.1g}"))
    if not isinstance(budget, Real) or not LEAST_BUDGET <= budget <= MOST_BUDGET:
        raise InputError(
            f"--budget must be from {LEAST_BUDGET:,} to {MOST_BUDGET:,} passes, not {budget!r}"
        )
    return int(budget)
