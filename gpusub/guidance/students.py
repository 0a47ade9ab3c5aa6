"""The learner that the rows are chosen for: the paper's forest, or the user's estimator."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from gpusub.data.draws import draw_rows
from gpusub.data.table import Table
from gpusub.data.targets import Labels
from gpusub.guidance.forests import most_leaves_per_tree, n_outputs, outcome_sums, row_spans
from gpusub.kernels import Array
from gpusub.trees.growers import Growth, grow_trees, tried_features
from gpusub.trees.tree import Tree, forest_of

_MOST_ROWS_PER_TREE = 50_000


class Student(Protocol):
    def learn(self, rows: Array, rng: np.random.Generator) -> None: ...

    def predict(self, rows: Array) -> Array:
        """Return s, the predicted outcome of each row: rows by outputs, on the table's device."""


@dataclass
class ForestStudent:
    """Each lesson replaces only the oldest third of the trees, but recounts the leaves of all of them."""

    table: Table
    n_trees: int
    trees: list[Tree] = field(default_factory=list)

    def learn(self, rows: Array, rng: np.random.Generator) -> None:
        table, xp = self.table, self.table.kernels.xp
        # As many distinct rows as a bootstrap sample has.
        size = min(
            max(1, round(0.632 * len(rows))),
            _MOST_ROWS_PER_TREE,
            most_leaves_per_tree(table, self.n_trees),
        )
        count = self.n_trees // 3 if self.trees else self.n_trees
        samples = [rows[xp.asarray(draw_rows(len(rows), size, rng))] for _ in range(count)]
        new = grow_trees(
            table, samples, Growth(max_features=tried_features(table.values.shape[1])), rng
        )
        self.trees = [*self.trees, *new][-self.n_trees :]
        self._forest = forest_of(self.trees)
        sums, sizes = outcome_sums(table, self._forest, rows)
        self._votes = sums / (np.float32(self.n_trees) * xp.maximum(sizes, 1))

    def predict(self, rows: Array) -> Array:
        table, kernels = self.table, self.table.kernels
        return kernels.xp.concatenate(
            [
                kernels.sum_leaves(
                    kernels.route(table.values, rows[span], self._forest), self._votes
                )
                for span in row_spans(table, len(rows), self.n_trees)
            ]
        )


@dataclass
class EstimatorStudent:
    """A scikit-learn estimator, to which `inputs(rows)` gives its features.

    The first rounds have few rows, which an estimator may refuse. It then predicts the overall
    mean, and its error joins `failures`.
    """

    table: Table
    estimator: Any
    inputs: Callable[[np.ndarray], Any]
    failures: list[Exception] = field(default_factory=list)

    def fitted(self, rows: np.ndarray, rng: np.random.Generator) -> Any:
        fresh = clone(self.estimator)
        options = fresh.get_params()
        unseeded = [
            name for name in options if name.endswith("random_state") and options[name] is None
        ]
        fresh.set_params(**dict.fromkeys(unseeded, int(rng.integers(2**31))))
        y = self.table.on_host(self.table.y, rows)
        return fresh.fit(
            self.inputs(rows), self._names[y] if isinstance(self.table.target, Labels) else y
        )

    def learn(self, rows: Array, rng: np.random.Generator) -> None:
        try:
            self._fitted = self.fitted(self.table.kernels.to_host(rows), rng)
        except ValueError as error:
            self._fitted = None
            self.failures.append(error)

    def predict(self, rows: Array) -> Array:
        target, kernels = self.table.target, self.table.kernels
        predicted = np.zeros((len(rows), n_outputs(self.table)), np.float32)
        try:
            if self._fitted is not None and target is not None:
                X = self.inputs(kernels.to_host(rows))
                if isinstance(target, Labels):
                    predicted[:, np.searchsorted(self._names, self._fitted.classes_)] = _shares(
                        self._fitted, X
                    )
                else:
                    predicted[:, 0] = target.standardised(np.ravel(self._fitted.predict(X)))
                return kernels.to_device(np.nan_to_num(predicted))
        except ValueError as error:
            self.failures.append(error)
        predicted[:] = target.counts / target.n_rows if isinstance(target, Labels) else 0
        return kernels.to_device(predicted)

    @property
    def _names(self) -> np.ndarray:
        """Give the classes by name, for options such as class_weight, where scikit-learn can."""
        classes = self.table.labels.classes
        is_plain = all(
            isinstance(c, str | int | float) and (not isinstance(c, float) or c.is_integer())
            for c in classes.tolist()
        )
        return classes if is_plain and classes.dtype.kind not in "mM" else np.arange(len(classes))


def _shares(fitted: Any, X: Any) -> np.ndarray:
    """Return probabilities, or else what decision values or bare predictions make of them."""
    is_pairwise = {"ovo", "one_vs_one"} & set(map(str, fitted.get_params().values()))
    if hasattr(fitted, "predict_proba") and not is_pairwise:
        return np.asarray(fitted.predict_proba(X))[:, : len(fitted.classes_)]
    if hasattr(fitted, "decision_function") and not is_pairwise:
        scores = np.asarray(fitted.decision_function(X))
        return softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores, 1)
    return np.ravel(fitted.predict(X))[:, None] == fitted.classes_
