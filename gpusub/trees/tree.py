"""One decision tree, whatever grew it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpusub.kernels.interface import Forest, bounds_of


@dataclass(frozen=True)
class Tree:
    """Nodes in breadth-first order, as in `Forest`. `source` is each node's id in its grower."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    depth: np.ndarray
    source: np.ndarray

    @classmethod
    def from_links(
        cls, left: np.ndarray, right: np.ndarray, feature: np.ndarray, threshold: np.ndarray
    ) -> "Tree":
        """Renumber nodes that go left at `x <= threshold`, and have no children at leaves."""
        levels = [np.zeros(1, np.int64)]
        while len(parents := levels[-1][left[levels[-1]] >= 0]):
            levels.append(np.column_stack([left[parents], right[parents]]).ravel())
        source = np.concatenate(levels)
        splits = left[source] >= 0
        return cls(
            feature=np.where(splits, feature[source], 0),
            threshold=np.where(splits, threshold[source].astype(np.float64), np.inf),
            left=np.where(splits, 2 * np.cumsum(splits) - 1, np.arange(len(source))),
            depth=np.repeat(np.arange(len(levels)), [len(level) for level in levels]),
            source=source,
        )

    @classmethod
    def from_sklearn(cls, estimator: Any) -> "Tree":
        nodes = estimator.tree_
        return cls.from_links(
            nodes.children_left, nodes.children_right, nodes.feature, nodes.threshold
        )

    @classmethod
    def from_treelite(cls, model: Any, index: int) -> "Tree":
        field = model.get_tree_accessor(index).get_field
        return cls.from_links(*map(field, ("cleft", "cright", "split_index", "threshold")))

    @property
    def is_leaf(self) -> np.ndarray:
        return self.left == np.arange(len(self.left))

    @property
    def n_leaves(self) -> int:
        return (len(self.left) + 1) // 2

    def cut_to(self, most_leaves: int) -> "Tree":
        """Cut at the greatest depth that leaves no more than `most_leaves` leaves."""
        if self.n_leaves <= most_leaves:
            return self
        cap = self.depth[2 * most_leaves - 1] - 1
        size = int(np.searchsorted(self.depth, cap, side="right"))
        splits = self.depth[:size] < cap
        return Tree(
            feature=np.where(splits, self.feature[:size], 0),
            threshold=np.where(splits, self.threshold[:size], np.inf),
            left=np.where(splits, self.left[:size], np.arange(size)),
            depth=self.depth[:size],
            source=self.source[:size],
        )

    def unscaled(self, center: np.ndarray, scale: np.ndarray) -> "Tree":
        """Move thresholds found on `(x - center) / scale` back to x."""
        with np.errstate(over="ignore"):
            threshold = self.threshold * scale[self.feature] + center[self.feature]
        return replace(self, threshold=threshold)


def forest_of(trees: Sequence[Tree]) -> Forest:
    roots = bounds_of(np.array([len(tree.left) for tree in trees]))[:-1]
    return Forest(
        feature=np.concatenate([tree.feature for tree in trees]).astype(np.int32),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        left=np.concatenate(
            [tree.left + root for tree, root in zip(trees, roots, strict=True)]
        ).astype(np.int32),
        roots=roots.astype(np.int32),
        depths=np.array([tree.depth[-1] for tree in trees], np.int32),
    )
