"""The distribution of y under each expert, at given predictors: experts by predictors by rows.

Scores and information are with respect to the predictors.
"""

import math
from collections.abc import Iterator
from types import ModuleType

import numpy as np

from gpusub.kernels import Array
from gpusub.models.packed import softmax, softmax_information

_QUADRATURE_NODES = 64
# Nodes of smaller weight cannot change a float64 sum.
_SMALLEST_WEIGHT = 1e-18


class MultinomialExperts:
    """Predictors are the log odds against the first class. y is one-hot, classes by rows."""

    def __init__(self, xp: ModuleType, predictors: Array) -> None:
        self._xp = xp
        self.means, self._logs = softmax(xp, predictors)

    def log_likelihood(self, y: Array) -> Array:
        return (self._logs * y).sum(axis=1)

    def score(self, y: Array) -> Array:
        return y[1:] - self.means[:, 1:]

    def information(self) -> Array:
        return softmax_information(self._xp, self.means)

    def curvature(self, y: Array) -> Array:
        return self.information()

    def outcomes(self, gates: Array) -> Iterator[tuple[Array, Array]]:
        """Yield values of y with their probabilities under the mixture."""
        for index, one_hot in enumerate(self._xp.eye(self.means.shape[1])):
            yield one_hot[:, None], (gates * self.means[:, index]).sum(axis=0)

    def mean_slopes(self) -> Iterator[Array]:
        """Yield the derivatives of each of the `means`."""
        for index, one_hot in enumerate(self._xp.eye(self.means.shape[1])):
            yield self.means[:, index : index + 1] * self.score(one_hot[:, None])


class GaussianExperts:
    """Predictors are the mean and the logarithm of the standard deviation."""

    def __init__(self, xp: ModuleType, predictors: Array) -> None:
        self._xp = xp
        self.means, self._log_sigma = predictors[:, :1], predictors[:, 1]
        self._precision = xp.exp(-self._log_sigma)

    def _standardised(self, y: Array) -> Array:
        return (y - self.means[:, 0]) * self._precision

    def log_likelihood(self, y: Array) -> Array:
        return -0.5 * (self._standardised(y) ** 2 + math.log(2 * math.pi)) - self._log_sigma

    def score(self, y: Array) -> Array:
        residual = self._standardised(y)
        return self._xp.stack([residual * self._precision, residual**2 - 1], axis=1)

    def information(self) -> Array:
        zero = self._xp.zeros_like(self._precision)
        return self._xp.stack([self._precision**2, zero, zero + 2], axis=1)

    def curvature(self, y: Array) -> Array:
        residual = self._standardised(y)
        entries = [self._precision**2, 2 * residual * self._precision, 2 * residual**2]
        return self._xp.stack(entries, axis=1)

    def outcomes(self, gates: Array) -> Iterator[tuple[Array, Array]]:
        """Yield Gauss-Hermite nodes around each expert's mean, with their weights."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(_QUADRATURE_NODES)
        for expert, gate in enumerate(gates):
            for node, weight in zip(
                nodes.tolist(), (weights / weights.sum()).tolist(), strict=True
            ):
                if weight > _SMALLEST_WEIGHT:
                    yield self.means[expert, 0] + node / self._precision[expert], weight * gate

    def mean_slopes(self) -> Iterator[Array]:
        yield self._xp.asarray(np.array([[[1.0], [0.0]]]))
