"""Partition a table by the best of some trees (Singh's Algorithm 1)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gpusub.data.table import Table
from gpusub.kernels.interface import Array, Forest
from gpusub.sampling.draws import row_uniforms
from gpusub.trees.tree import Tree, forest_of

MOST_SCORED_ROWS = 5_000_000


@dataclass(frozen=True)
class Strata:
    """A tree's leaves that hold rows, and then a stratum for each class that is set apart.

    `numbers[node, class]` is the stratum of such a row, and `counts` is strata by classes.
    """

    tree: Tree
    numbers: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, tree: Tree, node_counts: np.ndarray, apart: np.ndarray | bool = False) -> "Strata":
        """Number the strata, from the classes' counts at each node and a mask of classes."""
        nodes, classes = np.arange(len(node_counts))[:, None], np.arange(node_counts.shape[1])
        groups = np.where(apart, len(nodes) + classes, nodes)
        counts = np.vstack([np.where(apart, 0, node_counts), np.diag(node_counts.sum(0) * apart)])
        used = counts.any(axis=1)
        return cls(tree, (np.cumsum(used) - 1).astype(np.int32)[groups], counts[used])

    @property
    def sizes(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    def of_rows(self, table: Table) -> Array:
        """Return each row's stratum, on the device."""
        cells = table.kernels.route(table.values, None, forest_of([self.tree])).ravel()
        cells *= self.numbers.shape[1]
        cells += table.labels.values
        return table.kernels.xp.asarray(self.numbers.ravel())[cells]


def total_gini(counts: np.ndarray) -> np.ndarray:
    """Return N_l G_l for each row of class counts, where G_l = 1 - sum_k (N_lk / N_l)^2."""
    sizes = counts.sum(axis=1, keepdims=True)
    return (counts * ((sizes - counts) / np.maximum(sizes, 1))).sum(axis=1)


def purest_tree(
    table: Table, sample: Table, trees: list[Tree], rng: np.random.Generator
) -> tuple[Tree, np.ndarray]:
    """Find the tree of least total Gini on a sample of the table, which may be all of it.

    Also returns the table's rows of each class that end at each of its nodes.
    """
    kernels, rows = sample.kernels, None
    if len(sample) > MOST_SCORED_ROWS:
        draws = row_uniforms(kernels, len(sample), rng)
        rows = kernels.xp.flatnonzero(draws < MOST_SCORED_ROWS / len(sample))[:MOST_SCORED_ROWS]
    forest = forest_of(trees)
    counts = node_counts(forest, sample, rows)
    best = np.add.reduceat(total_gini(counts), forest.roots).argmin()
    counts = counts[forest.roots[best] :][: len(trees[best].left)]
    if counts.sum() < len(table):
        counts = np.asarray(sum(table.map(partial(node_counts, forest_of([trees[best]])))))
    return trees[best], counts


def node_counts(forest: Forest, table: Table, rows: Array | None = None) -> np.ndarray:
    labels = table.labels
    return table.kernels.count_classes(
        table.values, rows, labels.values, len(labels.classes), forest
    )
