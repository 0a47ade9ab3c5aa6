"""A forest that predicts every candidate row from all the others, without its own label."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from gpusub.data.draws import grouped_order, row_uniforms, spread_rows
from gpusub.data.table import Table
from gpusub.data.targets import Labels
from gpusub.guidance.forests import (
    most_leaves_per_tree,
    n_outputs,
    outcome_sums,
    outcomes,
    row_spans,
)
from gpusub.kernels import Array
from gpusub.kernels.interface import Forest, bounds_of
from gpusub.trees.growers import Growth, grow_trees, tried_features
from gpusub.trees.tree import Tree, forest_of

FOLDS = 4
_MOST_ROWS_PER_TREE = 150_000
_MOST_TREES_PER_FOLD = 12
_MIN_LEAF = 2
_MOST_TRIED = 20
_SHRINKAGES = 0.25, 1, 4, 16, 64
_TEMPERATURES = 0.8, 1, 1.25, 1.6, 2, 2.6
_TILTS = 0, 0.1, 0.2, 0.35, 0.5
_TUNING_CELLS = 1 << 16
_LEAST_SHARE = 1e-4


def teach(table: Table, effort: float, rng: np.random.Generator) -> Array:
    """Return t, the predicted outcome of every row: float32, rows by outputs.

    The rows are dealt into folds, and each tree is grown on one fold. Its nodes then add up all
    rows. A row is predicted by the trees of the other folds, with its own outcome taken out.
    `effort` is about how many rows the trees may be grown on, all together.
    """
    kernels, xp, n_features = table.kernels, table.kernels.xp, table.values.shape[1]
    fold = (row_uniforms(kernels, len(table), rng) * FOLDS).astype(np.int32)
    fold[:FOLDS] = xp.arange(min(FOLDS, len(table)))  # so that none is empty
    order, bounds = grouped_order(kernels, fold, FOLDS), bounds_of(table.count_codes(fold, FOLDS))
    size = min(_MOST_ROWS_PER_TREE, len(table) // FOLDS + 1)
    per_fold = int(np.clip(effort / (FOLDS * size), 2, _MOST_TREES_PER_FOLD))
    size = min(size, _MIN_LEAF * most_leaves_per_tree(table, FOLDS * per_fold))
    tried = min(tried_features(n_features), max(_MOST_TRIED, math.isqrt(n_features)))
    trees: list[Tree] = []
    for start, stop in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        # A tree sees most of its fold, so that the trees differ even if they try every feature.
        count = max(1, min(size, math.floor(0.9 * (stop - start))))
        samples = [
            order[xp.asarray(start + np.sort(rng.choice(stop - start, count, False)))]
            for _ in range(per_fold)
        ]
        trees += grow_trees(table, samples, Growth(None, tried, _MIN_LEAF), rng)
    return _Teacher.of(table, trees, fold).predictions()


@dataclass(frozen=True)
class _Teacher:
    """`sums` and `sizes` cover the rows that pass each node. `levels` has the splits by depth."""

    table: Table
    forest: Forest
    fold: Array
    levels: list[np.ndarray]
    sums: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, table: Table, trees: list[Tree], fold: Array) -> "_Teacher":
        forest, depth = forest_of(trees), np.concatenate([tree.depth for tree in trees])
        sums, sizes = map(table.kernels.to_host, outcome_sums(table, forest, None))
        splits = np.flatnonzero(forest.left != np.arange(len(depth)))
        by_depth = splits[np.argsort(depth[splits].astype(np.uint16), kind="stable")]
        levels = np.split(by_depth, np.cumsum(np.bincount(depth[splits]))[:-1])
        for parents in reversed(levels):
            for total in (sums, sizes):
                total[parents] = total[forest.left[parents]] + total[forest.left[parents] + 1]
        return cls(table, forest, fold, levels, sums, sizes)

    def predictions(self) -> Array:
        """Choose the shrinkage and the calibration on a sample, and then predict every row."""
        table, kernels, xp = self.table, self.table.kernels, self.table.kernels.xp
        some = xp.asarray(spread_rows(len(table), _TUNING_CELLS // max(4, n_outputs(table)) + 500))
        leaves, truth = self._leaves(some), kernels.to_host(outcomes(table, some))
        best = None
        for shrinkage in _SHRINKAGES:
            votes = xp.asarray(self._votes(shrinkage))
            loss, calibration = self._calibration(
                kernels.to_host(self._mean_vote(some, leaves, votes)), truth
            )
            if best is not None and loss > best[0]:
                break
            best = loss, calibration, votes
        assert best is not None
        _, (power, factors), votes = best
        predicted, rows = (
            xp.empty((len(table), n_outputs(table)), np.float32),
            xp.arange(len(table)),
        )
        for span in row_spans(table, len(table), len(self.forest.roots)):
            means = self._mean_vote(rows[span], self._leaves(rows[span]), votes)
            predicted[span] = self._calibrated(means, power, xp.asarray(factors))
        return predicted

    def _votes(self, shrinkage: float) -> np.ndarray:
        """Shrink each node's mean towards its parent's, as if by `shrinkage` more rows.

        Without one row of outcome e, a node of S in sum and m rows predicts
        (S - e + shrinkage * its parent's prediction) / (m - 1 + shrinkage) = A - b e.
        Returns A and b side by side, nodes by outputs + 1, and a last node that gives no vote.
        """
        votes = np.zeros((len(self.sums) + 1, self.sums.shape[1] + 1), np.float32)
        votes[:-1, :-1], votes[:-1, -1], roots = self.sums, 1, self.forest.roots
        votes[roots] /= np.maximum(self.sizes[roots] - 1, 1)
        divisors = np.maximum(self.sizes - 1, 0) + np.float32(shrinkage)
        for parents in self.levels:
            inherited = np.float32(shrinkage) * votes[parents]
            for child in (self.forest.left[parents], self.forest.left[parents] + 1):
                votes[child] = (votes[child] + inherited) / divisors[child]
        return votes

    def _leaves(self, rows: Array) -> Array:
        """Route rows, but in the trees of their own fold to the node that gives no vote."""
        kernels, n_trees = self.table.kernels, len(self.forest.roots)
        is_own = self.fold[rows][:, None] == kernels.xp.asarray(
            np.arange(n_trees) * FOLDS // n_trees
        )
        return kernels.xp.where(
            is_own, np.int32(len(self.sums)), kernels.route(self.table.values, rows, self.forest)
        )

    def _mean_vote(self, rows: Array, leaves: Array, votes: Array) -> Array:
        sums, voters = (
            self.table.kernels.sum_leaves(leaves, votes),
            leaves.shape[1] * (FOLDS - 1) // FOLDS,
        )
        return (sums[:, :-1] - sums[:, -1:] * outcomes(self.table, rows)) / np.float32(voters)

    def _calibration(
        self, means: np.ndarray, truth: np.ndarray
    ) -> tuple[float, tuple[float, np.ndarray]]:
        """An average of trees is too unsure, and favours large classes. Find what undoes that."""
        if not isinstance(self.table.target, Labels):
            slope = np.clip(np.vdot(means, truth) / (np.vdot(means, means) + 1e-9), 0.5, 1.5)
            return float(((slope * means - truth) ** 2).mean()), (
                1.0,
                np.array([slope], np.float32),
            )
        counts, label = self.table.target.counts, truth.argmax(axis=1)
        options = [
            (power, ((counts / counts.max()) ** -(tilt + (power - 1) / 2)).astype(np.float32))
            for power, tilt in product(_TEMPERATURES, (-0.3, -0.15, *_TILTS))
        ]
        powered = {
            power: np.maximum(means, _LEAST_SHARE) ** np.float32(power) for power in _TEMPERATURES
        }
        losses = [
            np.log(powered[power] @ factors).mean()
            - np.log(powered[power][np.arange(len(label)), label] * factors[label]).mean()
            for power, factors in options
        ]
        return float(min(losses)), options[int(np.argmin(losses))]

    def _calibrated(self, means: Array, power: float, factors: Array) -> Array:
        if not isinstance(self.table.target, Labels):
            return means * factors
        shares = (
            self.table.kernels.xp.maximum(means, np.float32(_LEAST_SHARE)) ** np.float32(power)
            * factors
        )
        return shares / (shares @ self.table.kernels.xp.ones_like(factors))[:, None]
