"""One bounded-design problem in the form that the solvers use, and its solution."""

from dataclasses import dataclass

import numpy as np

from gpusub.design.budget import fill_in_order
from gpusub.design.criteria import Criterion
from gpusub.errors import InputError
from gpusub.kernels import Array
from gpusub.models.information import TableInformation
from gpusub.sampling.draws import draw_rows
from gpusub.sampling.extremes import highest

SINGULAR = (
    "No choice of these rows can estimate all the parameters: the information is singular. "
    "Drop constant or redundant columns, use fewer experts, or give a prior."
)


@dataclass(frozen=True)
class Task:
    """Minimise f(prior + sum_i u_i I_i) over 0 <= u <= caps with sum(u) = total.

    Lower bounds are already in the prior. `caps` is on the device, with one entry per row.
    """

    information: TableInformation
    criterion: Criterion
    prior: np.ndarray
    caps: Array
    total: float

    def best_rows(self, scores: Array, count: int) -> np.ndarray:
        """Return at least `count` open rows of the highest scores, with room for the total."""
        xp, to_host = self.information.kernels.xp, self.information.kernels.to_host
        ranked = xp.where(self.caps > 0, scores, -1.0)
        while True:
            count = min(count, len(ranked))
            rows = highest(xp, ranked, count)
            rows = rows[self.caps[rows] > 0]
            if count == len(ranked) or float(self.caps[rows].sum()) >= self.total:
                return to_host(rows)
            count *= 2

    def at_rows(self, array: Array, rows: np.ndarray) -> np.ndarray:
        kernels = self.information.kernels
        return kernels.to_host(array[kernels.xp.asarray(rows)])

    def certify(
        self, scores: Array, best: np.ndarray, rows: np.ndarray, weights: np.ndarray
    ) -> tuple[float, float]:
        """Return the equivalence-theorem gap of some weights, and the threshold score."""
        most, threshold = fill_in_order(
            self.at_rows(scores, best), self.at_rows(self.caps, best), self.total
        )
        return max(0.0, most - float(self.at_rows(scores, rows) @ weights)), threshold

    def random_start(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return random rows and weights that estimate every parameter, adding rows as needed."""
        n_rows, count = len(self.information), int(np.ceil(self.total))
        while True:
            rows = draw_rows(n_rows, min(count, n_rows), rng)
            caps = self.at_rows(self.caps, rows)
            if caps.sum() >= self.total or count >= n_rows:
                break
            count *= 2
        rows = rows[caps > 0]
        for _ in range(len(self.prior) + 1):
            caps = self.at_rows(self.caps, rows)
            weights = caps * min(1.0, self.total / caps.sum())
            matrix = self.prior + self.information.of_rows(rows).total(weights)
            if np.isfinite(self.criterion.at(matrix).objective):
                return rows, weights
            leverages = self.information.scores(leverage_slope(matrix))
            rows, before = (
                np.union1d(rows, self.best_rows(leverages, count + len(matrix))),
                len(rows),
            )
            if len(rows) == before:
                break
        raise InputError(SINGULAR)


def leverage_slope(matrix: np.ndarray) -> np.ndarray:
    """Return a slope under which rows that see what the matrix misses score highest."""
    size = np.where(matrix.diagonal() > 1e-300, matrix.diagonal(), 1e-6)
    return np.linalg.inv(matrix + 1e-9 * np.diag(size))


@dataclass(frozen=True)
class Solution:
    """Ascending candidate rows and their weights. No design beats it by more than 1 + gap."""

    rows: np.ndarray
    weights: np.ndarray
    objective: float
    gap: float
    threshold: float
    scores: Array
