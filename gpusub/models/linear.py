"""Linear regression."""

from typing import Any, Self

import numpy as np
from scipy.linalg import pinvh
from sklearn.base import RegressorMixin

from gpusub.data.targets import TargetKind
from gpusub.kernels import Array
from gpusub.models.base import Model
from gpusub.models.columns import ColumnReader
from gpusub.models.family import LinearFamily
from gpusub.models.passes import row_blocks, sum_blocks


class LinearModel(RegressorMixin, Model):
    """Least squares. Its information does not depend on the coefficients, so designs need no fit.

    Parameters
    ----------
    fit_intercept : whether to include an intercept.
    device : "auto", "cuda" or "cpu".

    Attributes
    ----------
    coef_, intercept_, and their standard errors coef_se_ and intercept_se_.
    sigma_ : the residual standard deviation. See `Model` for the rest.
    """

    def __init__(self, *, fit_intercept: bool = True, device: str = "auto") -> None:
        self.fit_intercept = fit_intercept
        self.device = device

    def predict(self, X: Any) -> np.ndarray:
        return self._mean(X)[0]

    def target_kind(self) -> TargetKind:
        return "numbers"

    def table_fit(
        self, reader: ColumnReader, weights: Array | None = None, start: np.ndarray | None = None
    ) -> Self:
        table, kernels, layout = reader.table, reader.table.kernels, self.layout_
        assert table.target is not None
        y, free = table.target.values, layout.free[0]
        counts = kernels.xp.ones(len(table)) if weights is None else weights
        blocks = row_blocks(table, min(len(free), 128))

        def sums_at(parameters: np.ndarray) -> list[Any]:
            line = kernels.xp.asarray(layout.grid(parameters)[0])

            def sums(rows: slice) -> tuple[np.ndarray, np.ndarray, float]:
                z = layout.basis.read(reader, rows)
                residuals, weighted = y[rows] - line @ z, z * counts[rows]
                gram, slope = kernels.to_host(weighted @ z.T), kernels.to_host(weighted @ residuals)
                return gram[np.ix_(free, free)], slope[free], float(counts[rows] @ residuals**2)

            return sum_blocks(kernels, sums, blocks)

        gram, slope, _ = sums_at(np.zeros(layout.size))
        inverse, rank = pinvh(gram, rtol=1e-12, return_rank=True)
        # A second pass measures the residuals directly, and mends the rounding of the first.
        _, correction, squares = sums_at(inverse @ slope)
        rows = float(counts.sum())
        variance = squares / (rows - rank) if rows > rank else np.nan
        self.sigma_ = float(np.sqrt(variance))
        self.family_ = LinearFamily(variance if variance > 0 else 1.0)
        self._publish(inverse @ (slope + correction), variance * inverse)
        log_likelihood = -rows / 2 * (np.log(2 * np.pi * max(squares / rows, 1e-300)) + 1)
        self._record_fit(log_likelihood, rank + 1, rows, converged=True)
        return self

    def _family(self, n_classes: int | None) -> LinearFamily:
        return LinearFamily()

    def _predictor_names(self) -> list[str]:
        return [""]

    def _name_parts(self, grid: np.ndarray, suffix: str) -> None:
        setattr(self, f"intercept{suffix}_", float(grid[0, 0]))
        setattr(self, f"coef{suffix}_", grid[0, 1:])
