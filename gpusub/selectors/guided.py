"""Guided selection: the rows that a learner gets wrong, and need not."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from gpusub.data.levels import order_levels
from gpusub.data.targets import TargetKind
from gpusub.errors import InputError
from gpusub.guidance.course import Course
from gpusub.guidance.enrolment import enrolled
from gpusub.guidance.students import ForestStudent, Student
from gpusub.guidance.teacher import Teacher, Verdicts
from gpusub.parameters import number_within, whole_number
from gpusub.printing import printable
from gpusub.results.subdata import Choice
from gpusub.sampling.draws import draw_rows
from gpusub.sampling.thinning import thinned_with_classes
from gpusub.selectors.base import Run, Selector
from gpusub.trees.growers import grower_name

_FEWEST_CANDIDATES = 500_000
_CANDIDATES_PER_PICK = 30
_CANDIDATES_PER_CLASS = 200
_SMALL_CLASS = 100
_POOL_PER_PICK = 12
_START_SHARE = 0.15
_TRUSTS = 0.0, 0.45
_MOST_HELD_OUT = 30_000
# Halfway, a course that is this much less accurate than the other is given up.
_CLEAR_LEAD = 0.01


class Guided(Selector):
    """Choose the rows that a student gets wrong although a teacher can predict them.

    It selects on the labels, so it serves prediction, not inference, and defines no weights.
    Where labels are noisy the teacher should veto the rows that it disbelieves, and where they are
    clean it should not. Both are tried, and the student's accuracy on held-out rows decides.

    Parameters
    ----------
    n : a row count, or a fraction of the rows.
    estimator : the scikit-learn classifier that you mean to train. None is the paper's forest.
        It gets rows of X as they are, or standardised numbers if it refuses those.
    rounds : how often the student is fitted. None means 16 for the forest, and otherwise 8.
    label_trust : how far a label outweighs the teacher, from 0 to 1. None tries 0 and 0.45.
    random_state : a seed, a NumPy generator, or None for fresh randomness.
    device : "auto", "cuda" or "cpu".
    """

    def __init__(
        self,
        n: int | float,
        estimator: Any = None,
        *,
        rounds: int | None = None,
        label_trust: float | None = None,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        self.n = n
        self.estimator = estimator
        self.rounds = rounds
        self.label_trust = label_trust
        self.random_state = random_state
        self.device = device

    def target_kind(self) -> TargetKind:
        return "classes"

    def scales_out(self) -> bool:
        return True

    def check_parameters(self) -> None:
        if self.rounds is not None:
            whole_number("rounds", self.rounds)
        if self.label_trust is not None:
            number_within("label_trust", self.label_trust, 0, 1)
        given = self.estimator
        is_instance = hasattr(given, "__sklearn_tags__") and not isinstance(given, type)
        if given is not None and not (is_instance and is_classifier(given)):
            raise InputError(f"estimator must be a scikit-learn classifier, not {given!r}.")

    def _choose(self, run: Run) -> Choice:
        with run.stages.run("encode"):
            wanted = max(_FEWEST_CANDIDATES, _CANDIDATES_PER_PICK * run.n)
            table = thinned_with_classes(run.table, wanted, _CANDIDATES_PER_CLASS, run.rng)
            levels = order_levels(table)
        if run.n in (1, len(table)) or len(table.labels.classes) == 1:
            rows = run.rng.choice(len(table), run.n, replace=False)
            return Choice(rows, None, ["There was nothing to learn from.", _CAVEAT], table)
        with run.stages.run("teacher", f"{grower_name(table)}, {table.kernels.engine}"):
            verdicts = Teacher.fit(table, run.rng).verdicts()

        notes = [f"The teacher predicts {verdicts.accuracy:.2%} of {len(table):,} candidate rows."]
        teach = partial(self._teach, replace(run, table=table), verdicts)
        if self.estimator is None:
            rows, trust = teach(partial(ForestStudent, table))
        else:
            student, remarks = enrolled(
                self.estimator, run.X, run.table, table, levels, run.n, run.rng
            )
            rows, trust = teach(partial(replace, student))
            notes += remarks
            if student.failures:
                notes.append(
                    f"The estimator failed {len(student.failures)} times, so those rounds drew "
                    f"without it. The last error was: {printable(student.failures[-1])[:200]}"
                )
        say = "vetoed the labels that it disbelieved" if trust == 0 else "gave way to the labels"
        notes += [f"It {say} (label_trust={trust:g}).", _CAVEAT]
        return Choice(rows, None, notes, table, teacher_accuracy=verdicts.accuracy)

    def _teach(
        self, run: Run, verdicts: Verdicts, new_student: Callable[[], Student]
    ) -> tuple[np.ndarray, float]:
        """Run a course for each degree of trust, and return the best one's rows and trust."""
        labels = run.table.kernels.to_host(run.table.labels.values)
        trusts = _TRUSTS if self.label_trust is None else [float(self.label_trust)]
        held_out = _held_out(labels, run.n if len(trusts) > 1 else len(labels), run.rng)
        # The teacher cannot learn a class of very few rows, so it has no veto there.
        is_rare = run.table.labels.counts[labels] <= min(_SMALL_CLASS, run.n / 20)
        courses = {}
        for trust in trusts if len(held_out) else trusts[-1:]:
            is_open = np.ones(len(labels), bool)
            is_open[held_out] = False
            own = verdicts.trusting_labels(
                np.maximum(trust, is_rare * _TRUSTS[-1], dtype=np.float32)
            )
            courses[trust] = Course(new_student(), own, labels, is_open, run.rng)

        rounds = self.rounds or (16 if self.estimator is None else 8)
        sizes = np.linspace(_START_SHARE * run.n, run.n, rounds + 1).round().astype(int)
        ran_on = None if self.estimator is None else type(self.estimator).__name__
        with run.stages.run("student", ran_on) as report:
            for course in courses.values():
                course.start(sizes[0], run.n)
            for done, size in enumerate(sizes[1:], 1):
                for course in courses.values():
                    course.grow_to(size, _POOL_PER_PICK * run.n + 1000)
                if len(courses) > 1 and done in (rounds // 2, rounds):
                    scores = {trust: c.accuracy(held_out) for trust, c in courses.items()}
                    least = max(scores.values()) - (_CLEAR_LEAD if done < rounds else 0)
                    courses = {trust: c for trust, c in courses.items() if scores[trust] >= least}
                report(done / rounds)
        return courses[max(courses)].rows, max(courses)


_CAVEAT = "The rows were chosen by their labels: they serve prediction, not inference."


def _held_out(labels: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Set aside rows to compare the courses on, but none of a small class."""
    count = min(_MOST_HELD_OUT, (len(labels) - n) // 5)
    rows = draw_rows(len(labels), count, rng)
    return rows[np.bincount(labels)[labels[rows]] >= _SMALL_CLASS]
