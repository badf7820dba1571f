"""What `fastnn.fit` returns, and what a model file holds."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastnn.analysis.document import Block, Document, Location
from fastnn.array_types import Floats, Integers
from fastnn.data import read_new_values
from fastnn.data.dataset import Column, Task
from fastnn.data.marks import Survey, mark_name
from fastnn.data.new_rows import class_values
from fastnn.data.samples import Input, Samples
from fastnn.engine import Execution
from fastnn.errors import InputError
from fastnn.experiment.running import Runner
from fastnn.exports.formats import Destination
from fastnn.fitting.basis import Basis
from fastnn.fitting.compact import Rows, Teacher, compact
from fastnn.fitting.compaction import (
    DEFAULT_MARGIN,
    Compaction,
    CompactSummary,
    MarginMissed,
    margin_of,
)
from fastnn.fitting.ensemble import Ensemble
from fastnn.fitting.explanation import Explanation, explain
from fastnn.fitting.file import read_model, write_model
from fastnn.fitting.graph import portable
from fastnn.fitting.intervals import Intervals
from fastnn.fitting.outcome import Outcome
from fastnn.fitting.profile import Profile, shown
from fastnn.fitting.reading import reading_options
from fastnn.fitting.scores import Scores, score
from fastnn.fitting.source import Source
from fastnn.fitting.summary import ModelSummary
from fastnn.outputs import checked_output, user_path, whole_file
from fastnn.wording import worded

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 16_384
_Columns = list[tuple[str, np.ndarray]]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """For each of a model's `rows`: its fold, and its answers from outside that fold, or NaN."""

    folds: Integers
    answers: Floats


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel(Document):
    """The result of `fastnn.fit`, which is a blend of networks. It prints as its summary.

    A new model holds the table's rows. A saved or pickled one holds them only if it was fitted with
    `keep_rows=True`.
    """

    name: str
    """That of the fitted table."""
    task: Task
    """Either `"regression"` or `"classification"`."""
    inputs: tuple[Input, ...]
    """The input columns, each with its `name` and any `categories`."""
    targets: tuple[Column, ...]
    """The target columns, in the same form."""
    profiles: tuple[Profile, ...]
    """One for each input."""
    ensemble: Ensemble
    intervals: Intervals | None
    scores: Scores
    """The cross-validated scores by name, such as `scores["rmse"]`."""
    basis: Basis
    study: dict[str, Any]
    """The settings that fix the fit, with digests of its data."""
    source: Source | None = None
    keeps_rows: bool = False
    rows: Samples | None = None
    held_out: HeldOut | None = None
    stored_explanation: Explanation | None = None
    """That of a model that was saved. Ask for `explanation`."""
    compaction: Compaction | None = None
    """For a compact model, its estimated `loss` of accuracy and whether the margin `is_met`."""

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        study: dict[str, Any],
        source: Source | None = None,
        keeps_rows: bool = False,
    ) -> Self:
        samples = outcome.samples
        return cls(
            name=samples.name,
            task=samples.task,
            inputs=samples.inputs,
            targets=samples.targets,
            profiles=tuple(map(Profile.of, samples.inputs, samples.values.T)),
            ensemble=outcome.ensemble,
            intervals=outcome.intervals,
            scores=score(outcome),
            basis=Basis.of(outcome),
            study=study,
            source=source,
            keeps_rows=keeps_rows,
            rows=samples,
            held_out=HeldOut(outcome.folds.number, outcome.held_out),
        )

    @classmethod
    def open(cls, path: Location) -> Self:
        """Read the whole of a model file, and check it."""
        return read_model(user_path(path), cls)

    def save(self, path: Location, overwrite: bool = False) -> None:
        """Write the file that `fastnn fit -o` would have written."""
        with whole_file(checked_output(path, overwrite, form="HDF5"), overwrite) as draft:
            write_model(self.as_saved(), draft)

    def as_saved(self) -> Self:
        """With its explanation worked out and, unless it `keeps_rows`, without them."""
        saved = self if self.compaction else replace(self, stored_explanation=self.explanation)
        return saved if self.keeps_rows else replace(saved, rows=None, held_out=None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.as_saved())

    @cached_property
    def explanation(self) -> Explanation:
        """Each input's `importance`, and the `responses` of the answer to the main inputs."""
        if self.stored_explanation:
            return self.stored_explanation
        self.require_full("explanation")
        assert self.rows and self.held_out
        folds, answers = self.held_out.folds, self.held_out.answers
        return explain(self.rows, folds, answers, self.ensemble, self.profiles)

    @property
    def classes(self) -> np.ndarray:
        """The classes of a classification, in the type that they had in the table."""
        return class_values(self.targets[0])

    def summary(self) -> ModelSummary:
        networks = sum(len(member.weights) for member in self.ensemble.members)
        facts = self.name, self.task, len(self.inputs), networks, self.basis, self.scores
        if self.compaction:
            return CompactSummary(*facts, self.ensemble.members[0].network, self.compaction)
        return ModelSummary(*facts)

    def export(
        self, path: Location, *, format: str | None = None, dtype: str | None = None,
        overwrite: bool = False,
    ) -> None:  # fmt: skip
        """Write the model as `.onnx`, `.py`, `.c` or, if it is compact, `.xlsx`.

        `format` is `onnx`, `python`, `c` or `xlsx`, for another ending. ONNX takes a `dtype`.
        """
        destination = Destination.checked(path, format, dtype, overwrite)
        if destination.form == "xlsx" and not self.compaction:
            refusal = "a full model is too large for a spreadsheet; "
            raise InputError(
                worded(refusal + "add --compact", python=refusal + "export model.compact() instead")
            )
        description = " ".join(self.summary().verdict())
        destination.write(portable(self.ensemble, self.inputs, self.targets, description))

    def compact(
        self, margin: float | str = DEFAULT_MARGIN, *, data: Any = None, threads: int | None = None,
        **reading: Any,
    ) -> Self:  # fmt: skip
        """Return the smallest single network whose error is within `margin` of this model's.

        It learns this model's answers on the rows of `data`, or else on the model's own rows, or
        else on made-up ones. If no network is close enough, the closest comes with a warning.
        """
        if self.compaction:
            raise InputError("this model is compact already; use --compact on the full model")
        share, options = margin_of(margin), reading_options(reading, ("margin", "data", "threads"))
        if data is not None:
            rows = Rows.of_table(read_new_values(data, self.inputs, options), self.inputs)
        elif self.rows:
            rows = Rows.of_table(self.rows.values, self.inputs)
        else:
            rows = Rows.of_profiles(self.profiles)
        teacher = Teacher(self.ensemble, self.inputs, self.targets, self.scores)
        ensemble, compaction = compact(teacher, rows, share, Runner(Execution(threads)))
        if not compaction.is_met:
            warnings.warn(compaction.verdict(), MarginMissed, stacklevel=2)
        return replace(
            self, ensemble=ensemble, compaction=compaction, scores=compaction.scores(self.targets),
            intervals=None, keeps_rows=False, rows=None, held_out=None, stored_explanation=None,
        )  # fmt: skip

    def require_full(self, wanted: str) -> None:
        if self.compaction:
            raise InputError(f"a compact model has no {wanted}; use the full model")

    def blocks(self) -> list[Block]:
        return self.summary().blocks()

    def predict(
        self, data: Any, *, interval: float | None = None, scores: bool = False, **reading: Any
    ) -> "pd.DataFrame":
        """Return a data frame of answers for a file, a data frame, an array or one dict.

        `interval=0.9` adds the columns "TARGET low" and "TARGET high", between which 90% of the
        true values should lie. `scores=True` adds each class's probability. `header`, `decimal` and
        `encoding` say how to read a file. If any row lies outside the fitted data, a last column
        names the inputs at fault.
        """
        import pandas as pd

        if scores and self.task != "classification":
            raise InputError("--scores is for classes, and this model has amounts; leave it out")
        if interval is not None and self.task == "classification":
            raise InputError("--interval is for amounts, and this model has classes; use --scores")
        options = reading_options(reading, ("interval", "scores"))
        values = read_new_values(data, self.inputs, options)
        if self.task == "classification":
            columns = _on_threads(partial(self._class_columns, scores=scores), values)
        else:
            columns = _on_threads(partial(self._amount_columns, level=interval), values)
        if (marks := self._survey(values).marks()) is not None:
            columns.append((mark_name(self.targets), marks))
        is_indexed = isinstance(data, pd.DataFrame) and len(data) == len(values)
        return pd.DataFrame(dict(columns), index=data.index if is_indexed else None)

    def bounds(
        self, values: Floats, interval: float, answers: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The low and the high ends of a regression's intervals, for rows of `Samples.values`."""
        self.require_full("intervals")
        assert self.intervals
        if not isinstance(interval, Real) or not 0 < float(interval) < 1:
            raise InputError(
                f"--interval must be a share between 0 and 1, such as 0.9, not {interval!r}"
            )
        return self.intervals.bounds(self.ensemble, values, float(interval), answers)

    def _class_columns(self, values: Floats, scores: bool) -> _Columns:
        (target,), probabilities = self.targets, self.ensemble.answers(values)
        columns = [(target.name, self.classes[probabilities.argmax(axis=1)])]
        names = [f"score {name}" for name in target.unit_names]
        return [*columns, *zip(names, probabilities.T, strict=True)] if scores else columns

    def _amount_columns(self, values: Floats, level: float | None) -> _Columns:
        tables = {"": self.ensemble.answers(values)}
        if level is not None:
            tables[" low"], tables[" high"] = self.bounds(values, level, tables[""])
        names, columns = {target.name for target in self.targets}, []
        for unit, target in enumerate(self.targets):
            for ending, table in tables.items():
                name = target.name + ending
                while ending and name in names:  # as with the targets "price" and "price low"
                    name += "_"
                columns.append((name, table[:, unit]))
        return columns

    def _survey(self, values: Floats) -> Survey:
        survey = Survey(self.targets)
        for column, profile, cells in zip(self.inputs, self.profiles, values.T, strict=True):
            rows = profile.is_outside(cells)
            if not rows.any():
                continue
            row = int(rows.argmax())
            remark = f"is {shown(column, cells[row])} in row {row + 1:,}"
            if np.isnan(cells[row]):
                remark += ", which it never was in the fitted table"
            elif len(profile.quantiles):
                low, high = (shown(column, end) for end in profile.quantiles[[0, -1]])
                known = f"ran from {low} to {high}" if profile.varies else f"was always {low}"
                remark += f", and {known}"
            if profile.varies:
                survey.add(column.name, rows, remark)
            else:
                survey.ignore(column.name, remark)
        return survey


def _on_threads(answer: Callable[[Floats], _Columns], values: Floats) -> _Columns:
    """The rows are cut at the same places for any number of threads."""
    if len(values) <= _ROWS_AT_ONCE:
        return answer(values)
    pieces = np.split(values, range(_ROWS_AT_ONCE, len(values), _ROWS_AT_ONCE))
    with ThreadPoolExecutor(Execution().thread_count) as threads:
        found = list(threads.map(answer, pieces))
    return [
        (name, np.concatenate([columns[place][1] for columns in found]))
        for place, (name, _) in enumerate(found[0])
    ]
