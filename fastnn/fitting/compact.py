"""The smallest single network whose error is within a margin of a full model's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.dataset import Column, Task
from fastnn.data.samples import Input, Samples
from fastnn.errors import InputError
from fastnn.experiment.running import Runner
from fastnn.fitting import made_up
from fastnn.fitting.compaction import Compaction, errors_after, loss_of_accuracy
from fastnn.fitting.ensemble import Ensemble, Member
from fastnn.fitting.profile import Profile
from fastnn.fitting.scores import Scores
from fastnn.fitting.students import Lesson

LADDER = ((), (1,), (2,), (3,), (4,), (6,), (8,), (12,), (16,), (10, 10), (14, 14), (24, 24))
OPEN_RUNGS = 4
"""On so many, every encoding is tried. The best of them goes on alone."""
MOST_WEIGHTS = 1500
ENCODINGS = ("linear", "standard")
TRAINING_ROWS, CHOOSING_ROWS = 2000, 1000
FEWEST_JUDGES, MOST_JUDGES = 100, 2000
FEWEST_ROWS = 4


class Rows(NamedTuple):
    """The networks train on some, the best start is chosen on others, and the rest judge it."""

    training: Floats
    choosing: Floats
    judging: Floats
    real_judges: int

    @classmethod
    def of_table(cls, values: Floats, inputs: Sequence[Input]) -> "Rows":
        """A quarter of the rows judge, and no row that is made up for training comes from them."""
        if len(values) < FEWEST_ROWS:
            raise InputError(
                f"--compact needs at least {FEWEST_ROWS} rows, and the table has {len(values)}"
            )
        random = np.random.default_rng(0)
        judges, others = np.split(random.permutation(values), [min(len(values) // 4, MOST_JUDGES)])
        own = others[: TRAINING_ROWS + CHOOSING_ROWS]
        both = made_up.filled_up(own, TRAINING_ROWS + CHOOSING_ROWS, inputs, random)
        judging = made_up.filled_up(judges, FEWEST_JUDGES, inputs, random)
        return cls(both[:TRAINING_ROWS], both[TRAINING_ROWS:], judging, len(judges))

    @classmethod
    def of_profiles(cls, profiles: Sequence[Profile]) -> "Rows":
        random = np.random.default_rng(0)
        training, choosing, judging = (
            made_up.from_profiles(profiles, count, random)
            for count in (TRAINING_ROWS, CHOOSING_ROWS, MOST_JUDGES)
        )
        return cls(training, choosing, judging, 0)


@dataclass(frozen=True, eq=False)
class Teacher:
    """A full model."""

    ensemble: Ensemble
    inputs: tuple[Input, ...]
    targets: tuple[Column, ...]
    scores: Scores

    @property
    def is_classes(self) -> bool:
        return bool(self.targets[0].categories)

    @property
    def measure(self) -> str:
        return "log_loss" if self.is_classes else "rmse"

    @property
    def errors(self) -> Floats:
        return np.array([measures[self.measure] for measures in self.scores.by_target.values()])

    def alone(self, student: Member) -> Ensemble:
        """The answers that the student learnt from were calibrated already."""
        power = 1.0 if self.is_classes else None
        return replace(self.ensemble, members=(student,), power=power)

    def lessons(self, values: Floats) -> list[Lesson]:
        task: Task = "classification" if self.is_classes else "regression"
        answers, numbers = self.ensemble.answers(values), np.arange(len(values))
        answered = Samples("", values, answers, task, self.inputs, self.targets, numbers)
        has_logs = any(member.is_log.any() for member in self.ensemble.members)
        return [
            Lesson.of(answered, encoding, is_log)
            for encoding in ENCODINGS
            for is_log in sorted({False, has_logs})
        ]


class Exam:
    """Rows with a teacher's answers."""

    def __init__(self, teacher: Teacher, values: Floats) -> None:
        self._teacher, self._values = teacher, values
        self._answers = teacher.ensemble.answers(values)

    def errors(self, student: Member) -> Floats:
        teacher = self._teacher
        with np.errstate(over="ignore"):
            answers = teacher.alone(student).answers(self._values)
        return errors_after(teacher.errors, self._answers, answers, teacher.is_classes)

    def loss(self, student: Member) -> float:
        return loss_of_accuracy(self._teacher.errors, self.errors(student))


def compact(
    teacher: Teacher, rows: Rows, margin: float, runner: Runner
) -> tuple[Ensemble, Compaction]:
    """The first network up the ladder that meets `margin` or, if none does, the closest."""
    judges, tried = Exam(teacher, rows.judging), []
    for student in _climb(teacher, rows, runner):
        tried.append(student)
        if judges.loss(student) <= margin:
            break
    best = min(tried, key=judges.loss)
    return teacher.alone(best), Compaction(
        margin=margin,
        measure=teacher.measure,
        errors=judges.errors(best),
        full_errors=teacher.errors,
        full_weights=sum(member.weights.size for member in teacher.ensemble.members),
        real_rows=rows.real_judges,
        made_up_rows=len(rows.judging) - rows.real_judges,
    )


def _climb(teacher: Teacher, rows: Rows, runner: Runner) -> Iterator[Member]:
    """The best network of each size, from the smallest up."""
    lessons, exam = teacher.lessons(rows.training), Exam(teacher, rows.choosing)
    for rung, hidden in enumerate(LADDER, 1):
        if rung > OPEN_RUNGS and lessons[0].network(hidden).n_weights > MOST_WEIGHTS:
            return
        trained = [(s, lesson) for lesson in lessons for s in lesson.students(hidden, runner)]
        student, lesson = min(trained, key=lambda pair: exam.loss(pair[0]))
        lessons = [lesson] if rung >= OPEN_RUNGS else lessons
        yield student
