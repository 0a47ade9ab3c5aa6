"""Partition a table by the best of some trees (Singh's Algorithm 1)."""

from dataclasses import dataclass

import numpy as np

from gpusub.data.table import Table
from gpusub.kernels import Array
from gpusub.sampling.draws import row_uniforms
from gpusub.trees.tree import Tree, forest_of

MOST_SCORED_ROWS = 5_000_000


@dataclass(frozen=True)
class Strata:
    """Each row's stratum, on the device, and the rows of each class in each. None is empty."""

    of_row: Array
    counts: np.ndarray

    @classmethod
    def count(cls, table: Table, groups: Array, n_groups: int) -> "Strata":
        """Count the classes in numbered groups of rows, and renumber without the empty groups."""
        xp, n_classes = table.kernels.xp, len(table.labels.classes)
        cells = xp.bincount(
            groups.astype(np.int64) * n_classes + table.labels.values,
            minlength=n_groups * n_classes,
        )
        counts = table.kernels.to_host(cells).reshape(n_groups, n_classes)
        used = counts.any(axis=1)
        numbers = (np.cumsum(used) - 1).astype(np.int32)
        return cls(xp.asarray(numbers)[groups], counts[used])

    @property
    def sizes(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    def with_own_strata(self, table: Table, classes: np.ndarray) -> "Strata":
        """Move the rows of each class in the mask `classes` to a stratum of that class alone."""
        xp, labels = table.kernels.xp, table.labels.values
        groups = xp.where(xp.asarray(classes)[labels], labels + len(self.counts), self.of_row)
        return Strata.count(table, groups, len(self.counts) + len(classes))


def total_gini(counts: np.ndarray) -> np.ndarray:
    """Return N_l G_l for each row of class counts, where G_l = 1 - sum_k (N_lk / N_l)^2."""
    sizes = counts.sum(axis=1, keepdims=True)
    return (counts * ((sizes - counts) / np.maximum(sizes, 1))).sum(axis=1)


def purest_tree(table: Table, trees: list[Tree], rng: np.random.Generator) -> Tree:
    """Return the tree whose leaves have the least total Gini on the table."""
    kernels, labels, rows = table.kernels, table.labels, None
    if len(table) > MOST_SCORED_ROWS:
        draws = row_uniforms(kernels, len(table), rng)
        rows = kernels.xp.flatnonzero(draws < MOST_SCORED_ROWS / len(table))[:MOST_SCORED_ROWS]
    forest = forest_of(trees)
    counts = kernels.count_classes(table.values, rows, labels.values, len(labels.classes), forest)
    return trees[np.add.reduceat(total_gini(counts), forest.roots).argmin()]


def strata_of(table: Table, tree: Tree) -> Strata:
    leaves = table.kernels.route(table.values, None, forest_of([tree]))
    return Strata.count(table, leaves.ravel(), len(tree.left))
