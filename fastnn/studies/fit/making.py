"""`fastnn.fit`: from a table to a model, by way of a study that can be resumed."""

from contextlib import closing
from functools import partial
from typing import Any

from fastnn.analysis.document import counted
from fastnn.api import spell_out
from fastnn.data import Folds, Samples, deal_folds
from fastnn.experiment.running import Runner
from fastnn.fitting.file import write_model
from fastnn.fitting.model import FittedModel
from fastnn.fitting.source import Source
from fastnn.fitting.training import fold_count, planned_trials, train
from fastnn.progress import ProgressBar, is_watched, listed
from fastnn.store.study import Study
from fastnn.studies.fit.settings import FIT_SETTINGS, Request


def fit(table: Any, y: Any = None, **settings: Any) -> FittedModel:
    """Cross-validate many networks on a table, and blend them into one model with honest scores.

    `table` is a data file or a data frame, with the `target` to predict, or else the inputs alone,
    with their targets `y`. The keywords are the command line's options. With an `output` the model
    is also written to that file, and a fit that was cut short goes on with `resume=True`.

        model = fastnn.fit("lab.csv", target="yield")
        model.scores["rmse"]
        model.predict("new.csv", interval=0.9)
    """
    request = Request.of(table if y is None else (table, y), settings)
    return fit_samples(request.read(), request, is_watched())


spell_out(fit, FIT_SETTINGS)


def fit_samples(samples: Samples, request: Request, shows_progress: bool) -> FittedModel:
    options, output = request.options, request.output
    count = fold_count(samples, options)
    folds = deal_folds(samples, request.data, count)
    source = Source.of(request.data, request.weight, count, samples, folds)
    total = planned_trials(samples, folds, options)
    study = Study(request.fixed(samples.task, source), output, request.resume, request.overwrite)
    with study.opened():
        if output and study.is_over:
            model = FittedModel.open(output)
            study.require_same(model.study)
            return model
        preface = _preface(samples, folds, options.effort)
        with closing(ProgressBar(total, preface, shows_progress and not request.quiet)) as bar:
            runner = Runner(request.execution, bar.advance_to)
            runner.start(study.logged)
            outcome = train(samples, folds, options, partial(study.weights, runner))
        model = FittedModel.of(outcome, study.settings, source, bool(request.keep_rows))
        if request.compact:
            model = model.compact(request.compact, threads=request.execution.threads)
        if output:
            with study.writing(output) as draft:
                write_model(model.as_saved(), draft)
    return model


def _preface(samples: Samples, folds: Folds, effort: str) -> str:
    order = ", in order of time" if folds.in_time else ""
    lines = {
        "data": f"{samples.name}, {samples.task}, {counted(len(samples.y), 'row')}",
        "inputs": listed([column.name for column in samples.inputs]),
        "targets": listed([column.name for column in samples.targets]),
        "effort": f"{effort}, in {folds.count} folds{order}",
    }
    return "\n".join(f"{name:<9}{text}" for name, text in lines.items())
