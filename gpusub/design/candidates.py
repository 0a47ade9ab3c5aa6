"""The rows that a design is solved on: a whole table, or a growing part of a split one.

A design on the part is certified over all rows, since each pass admits the best of them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gpusub.data.table import Table
from gpusub.design.criteria import Criterion
from gpusub.design.group import solve_by_groups
from gpusub.design.task import Solution, Task, leverage_slope
from gpusub.kernels import Array
from gpusub.models.base import Model
from gpusub.models.columns import ColumnReader
from gpusub.sampling.extremes import highest
from gpusub.sampling.thinning import SPARE_ROWS, thinned_with_classes

_FEWEST_ROWS = 100_000
_MOST_PASSES = 20


class Candidates:
    """`reader` reads the rows in memory, of which the first `n_uniform` are a uniform sample."""

    def __init__(self, everything: ColumnReader, n: int, rng: np.random.Generator) -> None:
        self.everything = self.reader = everything
        if everything.table.is_split:
            sample = thinned_with_classes(
                everything.table, max(_FEWEST_ROWS, 3 * n), SPARE_ROWS, rng
            )
            self.reader = replace(everything, table=sample)
        self.n_uniform = len(self.reader.table)
        self._has_leverage = False

    def solve(
        self,
        model: Model,
        criterion: Criterion,
        taken: np.ndarray,
        size: int,
        tolerance: float,
        rng: np.random.Generator,
        report: Callable[[float], None],
    ) -> tuple[Task, Solution]:
        """Find the best weights for `size` more rows, given the candidates already `taken`."""

        def current_task() -> Task:
            information = model.table_information(self.reader)
            caps = information.kernels.xp.ones(len(information))
            caps[information.kernels.xp.asarray(taken)] = 0
            prior = model.prior_ + information.of_rows(taken).total(np.ones(len(taken)))
            return Task(information, criterion, prior, caps, float(size))

        task, count = current_task(), 2 * size + len(taken) + 1000
        if len(self.reader.table) == len(self.everything.table):
            return task, solve_by_groups(task, tolerance, rng, report)
        if not self._has_leverage:
            # The sample may miss a direction altogether, such as a rare dummy's.
            self._admit(model, leverage_slope(task.prior + task.information.total()), count)
            task, self._has_leverage = current_task(), True
        for _ in range(_MOST_PASSES):
            solution = solve_by_groups(task, tolerance / 2, rng)
            rows, weights = solution.rows, solution.weights
            slope = criterion.at(task.prior + task.information.of_rows(rows).total(weights)).slope
            self._admit(model, slope, count)
            task = current_task()
            scores = task.information.scores(slope)
            gap, threshold = task.certify(scores, task.best_rows(scores, size), rows, weights)
            if gap <= tolerance:
                break
        return task, replace(solution, gap=gap, threshold=threshold, scores=scores)

    def _admit(self, model: Model, slope: np.ndarray, count: int) -> None:
        """Add the `count` rows of highest score in the whole table."""
        best, kept = _Best(model, self.reader.sources, self.reader.codes, slope, count), []
        for piece in self.everything.table.pieces(best):
            kept += [piece] if len(piece) else []
            if sum(map(len, kept)) > 2 * count:
                kept = [best.narrowed(Table.join(kept))]
        self.reader = replace(
            self.reader, table=self.reader.table.extended(best.narrowed(Table.join(kept)))
        )


@dataclass
class _Best:
    """Chooses a partition's best rows. Later ones need send only what beats the `floor`."""

    model: Model
    sources: np.ndarray
    codes: np.ndarray
    slope: np.ndarray
    count: int
    floor: float = -np.inf

    def __call__(self, part: Table, number: int) -> np.ndarray:
        scores = self._scores(part)
        rows = highest(part.kernels.xp, scores, min(self.count, len(part)))
        return part.kernels.to_host(rows[scores[rows] >= self.floor])

    def narrowed(self, table: Table) -> Table:
        scores = table.kernels.to_host(self._scores(table))
        rows = np.argsort(-scores, kind="stable")[: self.count]
        if len(rows) == self.count:
            # Copies of the last row need not travel, even if a worker rounds their score up.
            self.floor = scores[rows[-1]] * (1 + 1e-12) + 1e-300
        return table.subset(np.sort(rows))

    def _scores(self, table: Table) -> Array:
        reader = ColumnReader(table, self.sources, self.codes)
        return self.model.table_information(reader).scores(self.slope, keep=False)
