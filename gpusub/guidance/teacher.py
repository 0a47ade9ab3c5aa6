"""A forest that says how far each row's label can be believed, without having seen that label."""

import math
from dataclasses import dataclass

import numpy as np

from gpusub.data.table import Table, spread_rows
from gpusub.guidance.votes import in_blocks, most_rows_per_tree, tried_features
from gpusub.kernels.interface import Array, Forest
from gpusub.trees.growers import Growth, grow_trees
from gpusub.trees.strata import node_counts
from gpusub.trees.tree import forest_of

_GROUPS = 8
_TREES_PER_GROUP = 4
_TREES = _GROUPS * _TREES_PER_GROUP
_ROWS_PER_TREE = 20_000
_MIN_LEAF = 3
_MOST_TRIED = 20
_TILTS = np.linspace(0, 0.6, 13)
_TILT_CELLS = 1 << 19
# The teacher leans towards small classes until it makes this share more errors than it must.
_TILT_COST = 0.01


@dataclass(frozen=True)
class Verdicts:
    """For each row, the probability of its label and that of the likeliest other class."""

    own: np.ndarray
    rival: np.ndarray

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.own > self.rival))

    def trusting_labels(self, trust: np.ndarray) -> "Verdicts":
        """Mix in each row's label itself, with that row's weight in `trust`."""
        return Verdicts((1 - trust) * self.own + trust, (1 - trust) * self.rival)


@dataclass(frozen=True)
class Teacher:
    """Trees grown on samples, whose leaves then count every row of the table.

    A row is judged by the trees that did not grow on it, with its own count taken out.
    `seen[row]` has a bit for each group of trees that did. `votes` is nodes by classes, plus a
    column for what one row adds to its class, and a last node of no votes.
    """

    table: Table
    forest: Forest
    votes: Array
    seen: np.ndarray

    @classmethod
    def fit(cls, table: Table, rng: np.random.Generator) -> "Teacher":
        size = min(_ROWS_PER_TREE, _MIN_LEAF * most_rows_per_tree(table, _TREES))
        groups: list[list[np.ndarray]] = []
        seen = np.zeros(len(table), np.uint8)
        for _ in range(_GROUPS // 2):
            # Two groups share out the rows, so at least half of the trees can judge any row.
            for half in np.array_split(rng.permutation(len(table)), 2):
                count = min(size, math.ceil(0.8 * len(half)))
                own = [np.sort(rng.choice(half, count, False)) for _ in range(_TREES_PER_GROUP)]
                seen[np.concatenate(own)] |= np.uint8(1 << len(groups))
                groups.append(own)
        tried = min(tried_features(table), max(_MOST_TRIED, math.isqrt(table.values.shape[1])))
        forest = forest_of(grow_trees(table, groups, Growth(None, tried, _MIN_LEAF), rng))

        counts = node_counts(forest, table)
        others = counts.sum(axis=1, keepdims=True) - 1
        votes = np.zeros((len(counts) + 1, counts.shape[1] + 1), np.float32)
        votes[:-1, -1:] = (others > 0) / np.maximum(others, 1)
        votes[:-1, :-1] = counts * votes[:-1, -1:]
        return cls(table, forest, table.kernels.xp.asarray(votes), seen)

    def verdicts(self) -> Verdicts:
        xp, to_host = self.table.kernels.xp, self.table.kernels.to_host
        tilt, own, rival = xp.asarray(self._tilt()), [], []
        for rows in in_blocks(self.table, np.arange(len(self.table)), _TREES):
            shares = self._shares(rows) * tilt
            label = xp.arange(len(rows)), self.table.labels.values[xp.asarray(rows)]
            total = shares.sum(axis=1)
            own.append(to_host(shares[label] / total))
            shares[label] = 0
            rival.append(to_host(shares.max(axis=1) / total))
        return Verdicts(np.concatenate(own), np.concatenate(rival))

    def _shares(self, rows: np.ndarray) -> Array:
        """Return the votes for each class, rows by classes. None is zero."""
        kernels, xp, at = (
            self.table.kernels,
            self.table.kernels.xp,
            self.table.kernels.xp.asarray(rows),
        )
        leaves = kernels.route(self.table.values, at, self.forest)
        bits = xp.asarray((1 << np.arange(_TREES) // _TREES_PER_GROUP).astype(np.uint8))
        has_seen = (xp.asarray(self.seen[rows])[:, None] & bits) > 0
        sums = kernels.sum_leaves(
            xp.where(has_seen, np.int32(len(self.votes) - 1), leaves), self.votes
        )
        sums[xp.arange(len(rows)), self.table.labels.values[at]] -= sums[:, -1]
        return xp.maximum(sums[:, :-1], np.float32(1e-4))

    def _tilt(self) -> np.ndarray:
        """Return a factor for each class. Forests favour large classes more than they should."""
        sizes = self.table.labels.counts
        rows = spread_rows(len(self.table), _TILT_CELLS // max(4, len(sizes)))
        shares = self.table.kernels.to_host(self._shares(rows))
        labels = self.table.on_host(self.table.labels.values, rows)
        factors = ((sizes / sizes.max()) ** -_TILTS[:, None]).astype(np.float32)
        errors = np.array([np.sum((shares * each).argmax(axis=1) != labels) for each in factors])
        return factors[np.flatnonzero(errors <= (1 + _TILT_COST) * errors.min())[-1]]
