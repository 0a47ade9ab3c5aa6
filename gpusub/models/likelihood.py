"""Models that are fitted by penalised maximum likelihood."""

from abc import abstractmethod
from typing import Self

import numpy as np

from gpusub.kernels import Array
from gpusub.models.base import Model
from gpusub.models.columns import ColumnReader
from gpusub.models.family import MixtureFamily
from gpusub.models.objective import Objective, Point
from gpusub.models.optimisers import solve_positive
from gpusub.parameters import number_within, whole_number

TOLERANCE = 1e-12
"""A fit has converged when a Newton step would add less than this to the log-likelihood."""


class LikelihoodModel(Model):
    ridge: float
    max_iter: int
    family_: MixtureFamily

    def check_parameters(self) -> None:
        super().check_parameters()
        number_within("ridge", self.ridge, 0, 1e12)
        whole_number("max_iter", self.max_iter)

    def table_fit(
        self, reader: ColumnReader, weights: Array | None = None, start: np.ndarray | None = None
    ) -> Self:
        counts = reader.table.kernels.xp.ones(len(reader.table)) if weights is None else weights
        objective = Objective.of(self.family_, self.layout_, reader, counts, self.ridge)
        # Rounding in the gradient grows with the weights, so the tolerance must too.
        best, converged = self._minimise(objective, start, TOLERANCE * max(1, float(counts.max())))
        self.prior_ = objective.penalty.precision
        self._publish(best.parameters, solve_positive(best.curvature, np.eye(self.layout_.size)))
        self._record_fit(best.log_likelihood, self.layout_.size, float(counts.sum()), converged)
        return self

    @abstractmethod
    def _minimise(
        self, objective: Objective, start: np.ndarray | None, tolerance: float
    ) -> tuple[Point, bool]: ...
