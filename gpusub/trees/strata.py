"""The strata that a tree makes of the rows, and the rules that describe them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpusub.data.features import Features
from gpusub.data.table import Table
from gpusub.data.targets import Labels, Target
from gpusub.kernels.interface import Array, Forest
from gpusub.printing import listed
from gpusub.trees.tree import Tree, forest_of


@dataclass(frozen=True)
class Strata:
    """A tree's leaves that hold rows, and then a stratum for each class that is set `apart`.

    `sums` has the target's sums for each stratum. `numbers[node, class]` is the stratum of such a
    row, and has one column if no class is apart. `leaves` are the nodes of the first strata.
    """

    target: Target
    tree: Tree
    leaves: np.ndarray
    apart: np.ndarray
    numbers: np.ndarray
    sums: np.ndarray

    @classmethod
    def of(
        cls, target: Target, tree: Tree, node_sums: np.ndarray, apart: np.ndarray | None = None
    ) -> "Strata":
        apart = np.zeros(0, np.int64) if apart is None else apart
        in_tree, of_classes = node_sums.copy(), np.diag(node_sums.sum(axis=0))[apart]
        in_tree[:, apart] = 0
        leaves = np.flatnonzero(target.sizes(in_tree))
        numbers = np.zeros((len(node_sums), target.width if len(apart) else 1), np.int32)
        numbers[leaves], numbers[:, apart] = (
            np.arange(len(leaves))[:, None],
            len(leaves) + np.arange(len(apart)),
        )
        return cls(target, tree, leaves, apart, numbers, np.vstack([in_tree[leaves], of_classes]))

    @property
    def sizes(self) -> np.ndarray:
        """N_l."""
        return self.target.sizes(self.sums)

    @property
    def total_impurity(self) -> np.ndarray:
        """N_l G_l, or N_l V_l."""
        return self.target.total_impurity(self.sums)

    def of_rows(self, table: Table) -> Array:
        """Return each row's stratum, on the device."""
        cells = table.kernels.route(table.values, None, forest_of([self.tree])).ravel()
        if len(self.apart):
            cells *= self.numbers.shape[1]
            cells += table.y
        return table.kernels.xp.asarray(self.numbers.ravel())[cells]

    def as_frame(self, picks: np.ndarray, features: Features, codes: dict[int, np.ndarray]) -> Any:
        """Tabulate the strata. `codes` gives the code of each level, by categorical column."""
        import pandas as pd

        names = self.target.classes[self.apart] if isinstance(self.target, Labels) else []
        unless = f" and y not in {{{listed(names)}}}" if len(names) else ""
        rules = [_rule(self.tree, leaf, features, codes) + unless for leaf in self.leaves]
        means = dict(zip(self.target.mean_names(), self.target.means(np, self.sums).T, strict=True))
        columns = {"rule": rules + [f"y = {str(name)!r}" for name in names], "size": self.sizes}
        return pd.DataFrame(
            columns | means | {"impurity": self.total_impurity / self.sizes, "allocation": picks}
        )


def node_sums(forest: Forest, table: Table, rows: Array | None = None) -> np.ndarray:
    """Return the target's sums over the rows that end at each node."""
    assert table.target is not None
    sums = table.target.sum_by_node(table.kernels, table.values, table.y, forest, rows)
    return table.kernels.to_host(sums)


def _rule(tree: Tree, node: int, features: Features, codes: dict[int, np.ndarray]) -> str:
    """Describe the way to a node. A missing value meets a condition that has no lower limit."""
    limits: dict[int, list[float]] = {}
    parents = np.flatnonzero(~tree.is_leaf)
    while node:
        # In breadth-first order, the k-th split has the children 2k + 1 and 2k + 2.
        parent, went_left = parents[(node - 1) // 2], node % 2
        own = limits.setdefault(int(tree.feature[parent]), [-np.inf, np.inf])
        own[went_left] = (min if went_left else max)(own[went_left], tree.threshold[parent])
        node = parent
    conditions = []
    for column, (low, high) in sorted(limits.items()):
        name = features.names[column]
        if column in codes:
            inside = features.levels[column].filter((low < codes[column]) & (codes[column] <= high))
            conditions.append(f"{name} in {{{listed(inside.to_pylist())}}}")
        else:
            conditions.append(
                f"{low:.10g} < " * int(low > -np.inf)
                + name
                + f" <= {high:.10g}" * int(high < np.inf)
            )
    return " and ".join(conditions) or "all rows"
