"""The learner that the rows are chosen for: the paper's forest, or the user's classifier."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from gpusub.data.table import Table
from gpusub.guidance.votes import in_blocks, most_rows_per_tree, tried_features
from gpusub.trees.growers import Growth, grow_trees
from gpusub.trees.strata import node_counts
from gpusub.trees.tree import Tree, forest_of

_TREES = 30
_NEW_TREES = 10


class Student(Protocol):
    def learn(self, rows: np.ndarray, rng: np.random.Generator) -> None: ...

    def answer(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the probability of each row's label, and whether it is the likeliest class."""


@dataclass
class ForestStudent:
    """Each lesson replaces only the oldest trees, but recounts the leaves of all of them."""

    table: Table
    trees: list[Tree] = field(default_factory=list)

    def learn(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        table, xp = self.table, self.table.kernels.xp
        # As many distinct rows as a bootstrap sample has.
        size = min(max(1, round(0.632 * len(rows))), most_rows_per_tree(table, _TREES))
        count = _NEW_TREES if self.trees else _TREES
        samples = [np.sort(rng.choice(rows, size, replace=False)) for _ in range(count)]
        new = grow_trees(table, [samples], Growth(max_features=tried_features(table)), rng)
        self.trees = [*self.trees, *new][-_TREES:]
        self._forest = forest_of(self.trees)
        counts = node_counts(self._forest, table, xp.asarray(rows))
        shares = counts / (_TREES * np.maximum(counts.sum(axis=1, keepdims=True), 1))
        self._votes = xp.asarray(shares.astype(np.float32))

    def answer(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        kernels, xp, own, right = self.table.kernels, self.table.kernels.xp, [], []
        for block in map(xp.asarray, in_blocks(self.table, rows, _TREES)):
            leaves = kernels.route(self.table.values, block, self._forest)
            shares, labels = (
                kernels.sum_leaves(leaves, self._votes),
                self.table.labels.values[block],
            )
            own.append(kernels.to_host(shares[xp.arange(len(block)), labels]))
            right.append(kernels.to_host(shares.argmax(axis=1) == labels))
        return np.concatenate(own), np.concatenate(right)


@dataclass
class EstimatorStudent:
    """A scikit-learn classifier, to which `inputs(rows)` gives its features.

    The first rounds have few rows, which an estimator may refuse. It then counts as knowing
    nothing, and its error joins `failures`.
    """

    table: Table
    estimator: Any
    inputs: Callable[[np.ndarray], Any]
    failures: list[Exception]

    def fitted(self, rows: np.ndarray, rng: np.random.Generator) -> Any:
        fresh = clone(self.estimator)
        options = fresh.get_params()
        unseeded = [
            name for name in options if name.endswith("random_state") and options[name] is None
        ]
        fresh.set_params(**dict.fromkeys(unseeded, int(rng.integers(2**31))))
        return fresh.fit(self.inputs(rows), self._labels(rows))

    def learn(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        try:
            self._fitted = self.fitted(rows, rng)
        except ValueError as error:
            self._fitted = None
            self.failures.append(error)

    def answer(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            if self._fitted is not None:
                return _answer(self._fitted, self.inputs(rows), self._labels(rows))
        except ValueError as error:
            self.failures.append(error)
        return np.zeros(len(rows)), np.zeros(len(rows), bool)

    def _labels(self, rows: np.ndarray) -> np.ndarray:
        """Give the classes by name, for options such as class_weight, where scikit-learn can."""
        classes, codes = (
            self.table.labels.classes,
            self.table.on_host(self.table.labels.values, rows),
        )
        is_plain = all(
            isinstance(c, str | int | float) and (not isinstance(c, float) or c.is_integer())
            for c in classes.tolist()
        )
        return classes[codes] if is_plain and classes.dtype.kind not in "mM" else codes


def _answer(fitted: Any, X: Any, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    is_pairwise = {"ovo", "one_vs_one"} & set(map(str, fitted.get_params().values()))
    if hasattr(fitted, "predict_proba") and not is_pairwise:
        shares = np.asarray(fitted.predict_proba(X))
    elif hasattr(fitted, "decision_function") and not is_pairwise:
        scores = np.asarray(fitted.decision_function(X))
        shares = softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores, 1)
    else:
        right = np.asarray(fitted.predict(X)) == labels
        return right.astype(np.float32), right
    is_label = labels[:, None] == fitted.classes_
    return (shares * is_label).sum(axis=1), fitted.classes_[shares.argmax(axis=1)] == labels
