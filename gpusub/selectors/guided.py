"""Guided selection: the rows that bring a student's predictions nearest to a teacher's."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from gpusub.data.draws import draw_other_rows, grouped_order
from gpusub.data.levels import LevelOrder, order_levels
from gpusub.data.table import Table, poisson_sample
from gpusub.data.targets import Labels, Task
from gpusub.errors import InputError
from gpusub.guidance.draws import Draws
from gpusub.guidance.forests import n_outputs, outcomes
from gpusub.guidance.inputs import student_of
from gpusub.guidance.leans import LEANS, Lean
from gpusub.guidance.students import EstimatorStudent, ForestStudent, Student
from gpusub.guidance.teacher import FOLDS, teach
from gpusub.guidance.weights import draw_weights, level_errors
from gpusub.kernels import Array
from gpusub.kernels.interface import bounds_of
from gpusub.parameters import number_within, one_of, whole_number
from gpusub.printing import printable
from gpusub.results.subdata import Choice
from gpusub.sampling.thinning import rare_class_budget, with_every_class
from gpusub.selectors.base import Run, Selector
from gpusub.trees.growers import grower_name

FEWEST_CANDIDATES = 500_000
_CANDIDATES_PER_PICK = 30
_CANDIDATES_PER_CLASS = 200
_MOST_PREDICTIONS = 1 << 26
_LEAST_EFFORT = 600_000
_START_PER_CLASS = 5
_FEWEST_ROUNDS = 5
_LARGE_SHARE = 0.1
# The teacher cannot learn a class of fewer rows, so their labels count for half.
_SMALL_CLASS = 100


class Guided(Selector):
    """Choose the rows that lead a student to the predictions of a teacher who saw all the rows.

    It selects on the labels, so it serves prediction, not inference, and defines no weights. The
    result's `teacher_accuracy`, or for numbers `teacher_r2`, is the teacher's score on rows that it
    did not see.

    Parameters
    ----------
    n, random_state, device
        As for `Selector`.
    estimator : scikit-learn classifier or regressor, optional
        The learner that you mean to train. None is the paper's forest. It gets rows of X as they
        are, or standardised numbers if it refuses those.
    scoring : str, optional
        The metric to lean towards, by scikit-learn's name. None is safe for accuracy, AUC and
        log-loss alike. "roc_auc" overstates rare classes, and "accuracy", "balanced_accuracy" and
        "f1" give up the probabilities.
    rounds : int, optional
        How often the student is fitted. None chooses by `scoring` and the size of n.
    label_trust : float, optional
        How far a row's own label is mixed into the teacher's prediction, from 0 to 1.
    task : {"auto", "classification", "regression"}
        Whether y is classes or numbers. "auto" goes by `estimator` or `scoring`, or else by y.
    keep_keys : bool
        Count a column that only identifies rows as a feature.

    Examples
    --------
    >>> import gpusub
    >>> X, y = gpusub.simulators.twonorm(3000, 2, random_state=0)
    >>> sub = gpusub.Guided(100, scoring="roc_auc", random_state=0).select(X, y)
    >>> len(sub), sub.teacher_accuracy > 0.95
    (100, True)
    """

    needs_target = on_gpu = on_dask = grows_selections = True

    def __init__(
        self,
        n: int | float,
        estimator: Any = None,
        *,
        scoring: str | None = None,
        rounds: int | None = None,
        label_trust: float | None = None,
        task: str = "auto",
        keep_keys: bool = False,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        super().__init__(n, random_state=random_state, device=device)
        self.estimator = estimator
        self.scoring = scoring
        self.rounds = rounds
        self.label_trust = label_trust
        self.task = task
        self.keep_keys = keep_keys

    def choose(self, run: Run) -> Choice:
        # 1. The candidates.
        with run.stages.run("encode"):
            table, included = run.with_included(_candidates(run))
            levels = order_levels(table)
        target, kernels, count = table.target, table.kernels, run.n - len(included)
        assert target is not None
        if run.n in (1, len(table), len(included)) or len(table) < 2 * FOLDS or (target.width == 1):
            rows = np.concatenate([included, draw_other_rows(len(table), count, included, run.rng)])
            return Choice(rows, None, ["There was nothing to learn from."], source=table)
        lean = LEANS[target.task][self.scoring]
        if self.estimator is not None:
            lean = lean.for_estimator(hasattr(self.estimator, "predict_proba"))

        # 2. The teacher's predictions t.
        with run.stages.run("teacher", f"{grower_name(kernels)}, {kernels.engine}"):
            effort = min(lean.effort, max(_LEAST_EFFORT, lean.effort * len(table) // 200_000))
            t = teach(table, effort, run.rng)
            details, notes = _teacher_score(table, t)
            t = self._aim(table, t, lean)
            corrections = level_errors(table, t) if lean.calibration else None

        student, remarks = self._student(run, table, levels, lean)
        with run.stages.run(
            "student", None if self.estimator is None else type(self.estimator).__name__
        ) as report:
            # 3. The start.
            draws = Draws(table, included, run.rng)
            _start(draws, t, run.n, lean)
            # 4. The rounds: fit the student, and draw rows that would move it towards the teacher.
            rounds = self._round_count(run.n, len(table), lean)
            sizes = np.linspace(len(draws.rows), run.n, rounds + 1)[1:].round()
            for done, size in enumerate(sizes):
                if count := int(size) - len(draws.rows):
                    student.learn(draws.rows, run.rng)
                    pool = draws.pool(lean.pool * count + 2000)
                    e, s = outcomes(table, pool), student.predict(pool)
                    weights = draw_weights(draws, e, t[pool], s, count, lean, corrections)
                    draws.add(pool, weights, count)
                report((done + 1) / rounds)

        if isinstance(student, EstimatorStudent) and student.failures:
            remarks.append(
                f"The estimator failed {len(student.failures)} times, so those rounds drew "
                f"without it. The last error was: {printable(student.failures[-1])[:200]}"
            )
        notes += remarks
        if lean.cost:
            notes.append(f"The rows lean towards {self.scoring}. {lean.cost}")
        notes.append("The rows were chosen by their labels: they serve prediction, not inference.")
        return Choice(kernels.to_host(draws.rows), None, notes, details, source=table)

    def _aim(self, table: Table, t: Array, lean: Lean) -> Array:
        """Turn the teacher's predictions into those that the student should make."""
        xp, target, trust = table.kernels.xp, table.target, self.label_trust or 0.0
        if isinstance(target, Labels):
            if lean.balance:
                tilt = ((target.counts / target.counts.min()) ** -lean.balance).astype(np.float32)
                t *= xp.asarray(tilt)
                t /= (t @ xp.ones(t.shape[1], np.float32))[:, None]
            is_small = target.counts <= min(_SMALL_CLASS, len(table) / (20 * len(target.counts)))
            if is_small.any():
                by_row = xp.asarray(np.maximum(trust, is_small / 2).astype(np.float32))[table.y]
                return t + by_row[:, None] * (outcomes(table, slice(None)) - t)
        return t + np.float32(trust) * (outcomes(table, slice(None)) - t) if trust else t

    def _student(
        self, run: Run, table: Table, levels: LevelOrder, lean: Lean
    ) -> tuple[Student, list[str]]:
        if self.estimator is None:
            is_large = run.n > 2 * _LARGE_SHARE * len(table)
            return ForestStudent(table, lean.student_trees // (1 + is_large)), []
        # Class weights would bend the student away from the teacher, and starve a rare class.
        plain = clone(self.estimator)
        plain.set_params(
            **{key: None for key in plain.get_params() if key.endswith("class_weight")}
        )
        return student_of(plain, run.given_X, run.rows, table, levels, run.n, run.rng)

    def _round_count(self, n: int, n_candidates: int, lean: Lean) -> int:
        """A large share leaves less to choose and costs more to fit, so it gets fewer rounds."""
        affordable = lean.rounds * _LARGE_SHARE * n_candidates / n
        return self.rounds or int(np.clip(affordable, _FEWEST_ROUNDS, lean.rounds))

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.rounds is not None:
            whole_number("rounds", self.rounds)
        if self.label_trust is not None:
            number_within("label_trust", self.label_trust, 0, 1)
        one_of("scoring", self.scoring, LEANS["classification"] | LEANS["regression"])
        given = self.estimator
        is_instance = hasattr(given, "__sklearn_tags__") and not isinstance(given, type)
        if given is not None and not (
            is_instance and (is_classifier(given) or is_regressor(given))
        ):
            raise InputError(
                f"estimator must be a scikit-learn classifier or regressor, not {given!r}."
            )
        self._reading_options(None)

    def _reading_options(self, X: Any) -> tuple[Task, None]:
        tasks: set[Any] = {self.task} - {"auto"}
        tasks |= {task for task, leans in LEANS.items() if self.scoring and self.scoring in leans}
        if self.estimator is not None:
            tasks.add("classification" if is_classifier(self.estimator) else "regression")
        if len(tasks) > 1:
            raise InputError(
                "task, scoring and estimator must all be for classes, or all for numbers."
            )
        return tasks.pop() if tasks else "auto", None


def _candidates(run: Run) -> Table:
    rows = run.rows
    assert rows.target is not None
    wanted = max(FEWEST_CANDIDATES, _CANDIDATES_PER_PICK * run.n)
    wanted = min(wanted, max(_MOST_PREDICTIONS // rows.target.width, 4 * run.n))
    if wanted >= len(rows):
        return rows.sample(1.0, run.rng)
    return poisson_sample(
        rows,
        with_every_class(
            rows, wanted, min(_CANDIDATES_PER_CLASS, wanted // (4 * rows.target.width))
        ),
        run.rng,
    )


def _start(draws: Draws, t: Array, n: int, lean: Lean) -> None:
    """Take typical rows of each class as the budget for rare ones allows, and then draw uniformly.

    For numbers, and where the labels are all that matters, the draw prefers rows near the teacher.
    """
    table, xp = draws.table, draws.xp
    pool = draws.pool(len(table))
    errors = ((t[pool] - outcomes(table, pool)) ** 2) @ xp.ones(n_outputs(table), np.float32)
    if isinstance(table.target, Labels):
        counts, labels = table.target.counts, table.y[pool]
        is_missing = table.count_codes(table.y[draws.rows], len(counts)) == 0
        kept, reserved = rare_class_budget(
            n * counts / counts.sum(), is_missing, n, _START_PER_CLASS
        )
        sizes = table.count_codes(labels, len(counts))
        each = np.minimum(
            np.minimum(reserved, max(1, min(_START_PER_CLASS, n // (8 * len(counts))))), sizes[kept]
        ).astype(np.int64)
        by_speed = xp.argsort(-draws.speeds((2 - errors) ** 2))
        by_class = by_speed[grouped_order(table.kernels, labels[by_speed], len(counts))]
        firsts = np.repeat(bounds_of(sizes)[kept] - bounds_of(each)[:-1], each) + np.arange(
            each.sum()
        )
        draws.take(pool[by_class[xp.asarray(firsts[: n - len(draws.rows)])]])
        weights = xp.ones(len(pool)) if lean.honesty else errors < 0.5
    else:
        weights = 1 / (errors + 0.05 * errors.mean() + 1e-12)
    is_open = draws.is_open[pool]
    draws.add(pool[is_open], weights[is_open], max(1, round(lean.start * n)) - len(draws.rows))


def _teacher_score(table: Table, t: Array) -> tuple[dict[str, float], list[str]]:
    if isinstance(table.target, Labels):
        accuracy = float((t.argmax(axis=1) == table.y).mean())
        return {"teacher_accuracy": accuracy}, [
            f"The teacher predicts {accuracy:.2%} of {len(table):,} candidate rows."
        ]
    e = outcomes(table, slice(None))
    r2 = 1 - float(((t - e) ** 2).mean()) / max(float(e.var()), 1e-30)
    return {"teacher_r2": r2}, [
        f"The teacher's R squared is {r2:.3f} on {len(table):,} candidate rows."
    ]
