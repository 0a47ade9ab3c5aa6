"""A bounded design problem in the form that the solvers use, and its solution."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpusub.data.draws import draw_rows, union_of
from gpusub.design.budget import fill_in_order
from gpusub.design.criteria import Criterion
from gpusub.errors import InputError
from gpusub.kernels import Array, kernels_for
from gpusub.models.information import HeldInformation, TableInformation
from gpusub.sampling.extremes import highest

SINGULAR = (
    "No choice of these rows can estimate all the parameters: the information is singular. "
    "Drop constant or redundant columns, use fewer experts, or give a prior."
)


class Scan(NamedTuple):
    """What a pass over all rows says of some weights.

    It holds the scores of all rows (on the device) and of the weighted ones, the best rows with
    their scores, the equivalence-theorem gap, and the last score that fits the total.
    """

    scores: Array
    own_scores: np.ndarray
    best: np.ndarray
    best_scores: np.ndarray
    gap: float
    threshold: float


@dataclass(frozen=True)
class BoundedProblem:
    """Minimise f(prior + sum_i u_i I_i) over 0 <= u <= upper with sum(u) = total.

    Lower bounds are already in the prior. `upper` is one float, or one per row on the host. The
    ascending rows `closed` get no weight.
    """

    information: TableInformation
    criterion: Criterion
    prior: np.ndarray
    upper: float | np.ndarray
    closed: np.ndarray
    total: float

    def upper_at(self, rows: np.ndarray) -> float | np.ndarray:
        return self.upper if isinstance(self.upper, float) else self.upper[rows]

    def room_in(self, rows: np.ndarray) -> float:
        return float(np.broadcast_to(self.upper_at(rows), len(rows)).sum())

    def is_open(self, rows: np.ndarray) -> np.ndarray:
        return np.append(self.closed, -1)[np.searchsorted(self.closed, rows)] != rows

    def scan(
        self, score_matrix: np.ndarray, count: int, rows: np.ndarray, weights: np.ndarray
    ) -> Scan:
        """Score all rows, and find the `count` or more best open ones, with room for the total.

        With d_i the scores, the gap is the most that any feasible weights make of sum u_i d_i, less
        what these make of it.
        """
        kernels, scores = self.information.kernels, self.information.scores(score_matrix)
        xp, count = kernels.xp, count + len(self.closed)
        while True:
            count = min(count, len(scores))
            best = highest(xp, scores, count)
            wanted = xp.concatenate([best, xp.asarray(rows)])
            found = kernels.to_host(xp.concatenate([best, scores[wanted]]))  # in one copy
            best = found[:count].astype(np.int64)
            is_open = self.is_open(best)
            if count == len(scores) or self.room_in(best[is_open]) >= self.total:
                break
            count *= 2
        best, best_scores, own = (
            best[is_open],
            found[count : 2 * count][is_open],
            found[2 * count :],
        )
        most, threshold = fill_in_order(
            kernels_for("cpu"), best_scores, self.upper_at(best), self.total
        )
        return Scan(
            scores, own, best, best_scores, max(0.0, most - float(own @ weights)), threshold
        )

    def random_start(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return random rows and weights that estimate every parameter, and their matrix M."""
        n_rows, count = len(self.information), int(np.ceil(self.total))
        count += 2 * count * len(self.closed) // n_rows
        while True:
            rows = draw_rows(n_rows, min(count, n_rows), rng)
            rows = rows[self.is_open(rows)]
            if self.room_in(rows) >= self.total or count >= n_rows:
                break
            count *= 2
        for _ in range(len(self.prior) + 1):
            weights = (
                np.ones(len(rows)) * self.upper_at(rows) * min(1.0, self.total / self.room_in(rows))
            )
            matrix = self.prior + self.information.of_rows(rows).total(weights)
            if np.isfinite(self.criterion.at(matrix).objective):
                return rows, weights, matrix
            leverage = self.scan(leverage_matrix(matrix), count + len(matrix), rows, weights)
            rows, before = union_of(np, rows, leverage.best), len(rows)
            if len(rows) == before:
                break
        raise InputError(SINGULAR)


def leverage_matrix(matrix: np.ndarray) -> np.ndarray:
    """Return a score matrix under which rows that see what `matrix` misses score highest."""
    size = np.where(matrix.diagonal() > 1e-300, matrix.diagonal(), 1e-6)
    return np.linalg.inv(matrix + 1e-9 * np.diag(size))


@dataclass(frozen=True)
class Solution:
    """Ascending candidate rows and their weights. No design is better by over 1 + `scan.gap`."""

    rows: np.ndarray
    weights: np.ndarray
    held: HeldInformation
    objective: float
    scan: Scan
