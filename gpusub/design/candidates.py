"""The rows that a design is solved on: all of them, or a growing part of Dask's.

A design on the part is certified over all rows. A pass under a score matrix G admits the best rows,
so each of the others has tr(G I_i) <= floor. Under a later matrix H <= c G, it has at most
c * floor. While that is below the design's threshold, no row outside the part can improve it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import LinAlgError, eigvalsh

from gpusub.data.table import Table
from gpusub.design.bounded import BoundedProblem, Solution, leverage_matrix
from gpusub.design.criteria import Criterion
from gpusub.kernels import Array
from gpusub.models.columns import ColumnReader
from gpusub.models.specification import Specification
from gpusub.sampling.extremes import highest

_MOST_PASSES = 20
# More rows leave a lower floor, which mostly spares the next pass.
_SPARE = 2


class Candidates:
    """`reader` reads the rows in memory, which begin as the given sample of `everything`."""

    def __init__(self, everything: ColumnReader, sample: Table) -> None:
        self.everything, self.reader = everything, everything.on(sample)
        self._has_leverage = False

    def solve(
        self,
        model: Specification,
        criterion: Criterion,
        taken: np.ndarray,
        size: int,
        solver: Callable[[BoundedProblem, float], Solution],
        tolerance: float,
        certify: bool = True,
    ) -> tuple[BoundedProblem, Solution]:
        """Find the best weights for `size` more rows, given the candidates already `taken`.

        Without `certify` they are the best among the rows in memory, which saves the passes.
        """

        def current_problem() -> BoundedProblem:
            information = model.information(self.reader)
            prior = model.prior + information.of_rows(taken).total()
            return BoundedProblem(information, criterion, prior, 1.0, taken, float(size))

        problem, count = current_problem(), 2 * size + len(taken) + 1000
        if len(self.reader.rows) == len(self.everything.rows):
            return problem, solver(problem, tolerance)
        if not self._has_leverage:
            # The sample may miss a direction altogether, such as a rare dummy's.
            self._admit(model, leverage_matrix(problem.prior + problem.information.total()), count)
            problem, self._has_leverage = current_problem(), True
        if not certify:
            return problem, solver(problem, tolerance)
        last_pass = None
        for _ in range(_MOST_PASSES):
            solution = solver(problem, tolerance / 2)
            value = criterion.at(problem.prior + solution.held.total(solution.weights))
            scan = solution.scan
            if last_pass and last_pass.most_outside(value.score_matrix) <= scan.threshold:
                break
            last_pass = self._admit(model, value.score_matrix, _SPARE * count)
            problem = current_problem()
            scan = problem.scan(value.score_matrix, size, solution.rows, solution.weights)
            if scan.gap <= tolerance:
                break
        return problem, replace(solution, scan=scan)

    def _admit(self, model: Specification, score_matrix: np.ndarray, count: int) -> "_Best":
        """Add the `count` rows of highest score among all rows."""
        best, kept = _Best(model, self.reader.sources, self.reader.codes, score_matrix, count), []
        for piece in self.everything.rows.pieces(best):
            kept += [piece] if len(piece) else []
            if sum(map(len, kept)) > 2 * count:
                kept = [best.narrowed(Table.join(kept))]
        self.reader = self.reader.on(self.reader.table.extended(best.narrowed(Table.join(kept))))
        return best


@dataclass
class _Best:
    """Chooses a partition's best rows. Later ones need send only what beats the `floor`."""

    model: Specification
    sources: np.ndarray
    codes: np.ndarray
    score_matrix: np.ndarray
    count: int
    floor: float = -np.inf

    def __call__(self, part: Table, number: int) -> Array:
        with np.errstate(invalid="ignore"):
            scores = self._scores(part)
        if not np.isfinite(float(scores.sum())):
            self.model.reader(part)  # It refuses missing values, and names their columns.
        rows = highest(part.kernels.xp, scores, min(self.count, len(part)))
        return rows[scores[rows] >= self.floor]

    def narrowed(self, table: Table) -> Table:
        scores = self._scores(table)
        rows = highest(table.kernels.xp, scores, min(self.count, len(table)))
        if len(rows) == self.count:
            # Copies of the last row need not travel, even if a worker rounds their score up.
            self.floor = float(scores[rows].min()) * (1 + 1e-12) + 1e-300
        return table.take(rows)

    def most_outside(self, later: np.ndarray) -> float:
        """Bound the scores, under a later score matrix, of the rows that were not admitted."""
        try:
            return float(eigvalsh(later, self.score_matrix)[-1]) * self.floor
        except LinAlgError:  # A criterion for a few combinations has a singular score matrix.
            return np.inf

    def _scores(self, table: Table) -> Array:
        reader = ColumnReader(table, self.sources, self.codes)
        return self.model.information(reader).scores(self.score_matrix, keep=False)
