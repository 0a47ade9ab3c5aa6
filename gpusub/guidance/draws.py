"""Weighted draws without replacement from Guided's candidates."""

import numpy as np

from gpusub.data.draws import row_uniforms
from gpusub.data.table import Table
from gpusub.kernels import Array
from gpusub.sampling.extremes import highest


class Draws:
    """The rows chosen so far. They and all work on the candidates stay on the table's device."""

    def __init__(self, table: Table, included: np.ndarray, rng: np.random.Generator) -> None:
        self.table, self.rng, self.xp = table, rng, table.kernels.xp
        self.rows, self.is_open = self.xp.asarray(included), self.xp.ones(len(table), bool)
        self.is_open[self.rows] = False

    def pool(self, size: int) -> Array:
        """Return a fresh sample of about this many open rows, or all of them."""
        table, n_open = self.table, len(self.table) - len(self.rows)
        if size >= n_open:
            return self.xp.flatnonzero(self.is_open)
        return self.xp.flatnonzero(
            self.is_open & (row_uniforms(table.kernels, len(table), self.rng) < size / n_open)
        )

    def add(self, pool: Array, weights: Array, count: int) -> None:
        """Draw from the pool in proportion to the weights, by a race of exponential clocks."""
        if count > 0:
            self.take(pool[highest(self.xp, self.speeds(weights), count)])

    def speeds(self, weights: Array) -> Array:
        clocks = self.xp.asarray(self.rng.standard_exponential(len(weights)))
        return (weights.astype(np.float64) + 1e-30) / clocks

    def take(self, rows: Array) -> None:
        self.rows, self.is_open[rows] = self.xp.sort(self.xp.concatenate([self.rows, rows])), False
