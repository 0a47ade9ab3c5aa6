"""The distribution of y at given linear predictors. A new family is one class here.

A row has m predictors eta = B z. Arrays of them are (..., m, rows), with a mixture's experts in
the leading axis. Scores are (..., m, rows) and are with respect to eta. Information matrices W
are m by m for each row, and packed as their m (m + 1) / 2 entries on and above the diagonal.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from gpusub.errors import InputError
from gpusub.kernels import Array
from gpusub.models.layout import Pairs
from gpusub.models.packed import outer, softmax, softmax_information, softmax_ridge

Kind = Literal["complete", "exact", "prediction"]
"""Complete-data and exact information, and the outer product of the mean's gradient."""

_QUADRATURE_NODES = 64
# Nodes of smaller weight cannot change a float64 sum.
_SMALLEST_WEIGHT = 1e-18


class Fitted(NamedTuple):
    """The mean of y, as (..., outputs, rows), with what else a family computes only once."""

    mean: Array
    log: Array = None
    precision: Array = None


class Prior(NamedTuple):
    """For each predictor: the intercept that the ridge pulls towards, a natural step, and whether
    it is a log standard deviation. `precision` is m by m, for a ridge of one."""

    center: np.ndarray
    unit: np.ndarray
    is_log_sd: np.ndarray
    precision: np.ndarray


@dataclass(frozen=True)
class Family:
    """One predictor, and a variance in proportion to `dispersion`, unless a subclass differs."""

    dispersion: float = 1.0

    estimates_dispersion: ClassVar[bool] = False
    may_be_overdispersed: ClassVar[bool] = False
    is_canonical: ClassVar[bool] = True
    """Whether the covariance may come from the observed information, not the expected."""
    uses_t: ClassVar[bool] = False

    @property
    def constant(self) -> np.ndarray:
        """For each predictor, whether it is an intercept alone."""
        return np.array([False])

    def predictor_names(self, classes: np.ndarray | None) -> list[str]:
        return [""]

    def check(self, y: Array) -> None:
        """Refuse a response that the family cannot give."""

    def encode(self, xp: ModuleType, y: Array) -> Array:
        return y[None]

    def prior(self, y_mean: float, y_sd: float) -> Prior:
        """For a log link."""
        return Prior(np.log([max(y_mean, 1e-8)]), np.ones(1), np.zeros(1, bool), np.eye(1))

    def fitted(self, xp: ModuleType, predictors: Array) -> Fitted:
        return Fitted(xp.exp(predictors), predictors)

    def log_likelihood(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        """Return (..., rows), for a dispersion of one and without terms in y alone."""
        raise NotImplementedError

    def of_y_alone(self, xp: ModuleType, y: Array) -> Array:
        """Return, for each row, the function of y that `full_log_likelihood` needs the sum of."""
        return xp.zeros(y.shape[-1])

    def full_log_likelihood(self, partial: float, of_y_alone: float, n_rows: float) -> float:
        """Put the dispersion and the terms in y alone into a summed `log_likelihood`."""
        return partial + of_y_alone

    def score(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        return y - at.mean

    def fisher(self, xp: ModuleType, at: Fitted) -> Array:
        """Return the expected information, packed."""
        return xp.ones(at.mean.shape)

    def observed(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        """Return minus the Hessian, packed. Under a canonical link it is Fisher's information."""
        return self.fisher(xp, at)

    def mean_gradients(self, xp: ModuleType, at: Fitted) -> Iterator[Array]:
        """Yield the gradient of each output of the mean."""
        yield at.mean

    def outcomes(self, xp: ModuleType, at: Fitted, gates: Array) -> Iterator[tuple[Array, Array]]:
        """For a mixture of such experts, yield values of y with their probabilities."""
        raise NotImplementedError

    def split_expert(self, experts: np.ndarray, split: int, noise: np.ndarray) -> np.ndarray:
        """Return two experts near one, for a mixture's search. It may change `experts`."""
        return experts[split] + noise / 4

    def pairs(self, kind: Kind) -> Pairs:
        first, second = np.triu_indices(len(self.constant))
        return first, second

    def mean(self, xp: ModuleType, predictors: Array) -> Array:
        """Return class probabilities, or the mean response: outputs by rows."""
        return self.fitted(xp, predictors).mean

    def derivatives(
        self, xp: ModuleType, predictors: Array, y: Array, kind: Kind
    ) -> tuple[Array, Array, Array]:
        """Return each row's log-likelihood and score, and minus its Hessian as `pairs(kind)`."""
        at = self.fitted(xp, predictors)
        return self.log_likelihood(xp, at, y), self.score(xp, at, y), self.observed(xp, at, y)

    def row_scores(self, xp: ModuleType, predictors: Array, y: Array) -> Array:
        return self.score(xp, self.fitted(xp, predictors), y)

    def information(self, xp: ModuleType, predictors: Array, kind: Kind) -> Array:
        """Return each row's W, packed as `pairs(kind)`."""
        at = self.fitted(xp, predictors)
        if kind == "prediction":
            return sum(outer(xp, gradient) for gradient in self.mean_gradients(xp, at))
        return (
            self.fisher(xp, at) if self.dispersion == 1 else self.fisher(xp, at) / self.dispersion
        )


@dataclass(frozen=True)
class Normal(Family):
    """The linear model: y ~ N(eta, dispersion)."""

    estimates_dispersion = True
    uses_t = True

    def prior(self, y_mean: float, y_sd: float) -> Prior:
        return Prior(np.array([y_mean]), np.array([y_sd]), np.zeros(1, bool), np.eye(1) / y_sd**2)

    def fitted(self, xp: ModuleType, predictors: Array) -> Fitted:
        return Fitted(predictors)

    def log_likelihood(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        return -0.5 * (y - at.mean)[..., 0, :] ** 2

    def full_log_likelihood(self, partial: float, of_y_alone: float, n_rows: float) -> float:
        return -n_rows / 2 * (math.log(2 * math.pi * max(-2 * partial / n_rows, 1e-300)) + 1)

    def mean_gradients(self, xp: ModuleType, at: Fitted) -> Iterator[Array]:
        yield xp.ones(at.mean.shape)


@dataclass(frozen=True)
class Poisson(Family):
    """Counts with mean mu = exp(eta)."""

    may_be_overdispersed = True

    def check(self, y: Array) -> None:
        if float(y.min()) < 0:
            raise InputError(
                f"A Poisson response cannot be negative, but y holds {float(y.min()):g}."
            )

    def log_likelihood(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        return (y * at.log - at.mean)[..., 0, :]

    def of_y_alone(self, xp: ModuleType, y: Array) -> Array:
        return -_log_gamma(xp, y[0] + 1)

    def fisher(self, xp: ModuleType, at: Fitted) -> Array:
        return at.mean

    def outcomes(self, xp: ModuleType, at: Fitted, gates: Array) -> Iterator[tuple[Array, Array]]:
        """Yield counts around each expert's mean. Around a large mean, one stands for several."""
        for gate, mean, log_mean in zip(gates, at.mean[:, 0], at.log[:, 0], strict=True):
            step = xp.maximum(xp.floor(xp.sqrt(mean) / 2), 1)
            lowest = xp.maximum(xp.floor(mean) - 28 * step, 0)
            for node in range(_QUADRATURE_NODES):
                y = lowest + node * step
                yield y[None], gate * step * xp.exp(y * log_mean - mean - _log_gamma(xp, y + 1))


@dataclass(frozen=True)
class Gamma(Family):
    """Positive amounts with mean mu = exp(eta) and variance dispersion * mu^2."""

    estimates_dispersion = True
    is_canonical = False

    def check(self, y: Array) -> None:
        if float(y.min()) <= 0:
            raise InputError(f"A Gamma response must be positive, but y holds {float(y.min()):g}.")

    def log_likelihood(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        return -(y / at.mean + at.log)[..., 0, :]

    def of_y_alone(self, xp: ModuleType, y: Array) -> Array:
        return xp.log(y[0])

    def full_log_likelihood(self, partial: float, of_y_alone: float, n_rows: float) -> float:
        shape = 1 / self.dispersion
        per_row = shape * math.log(shape) - math.lgamma(shape)
        return shape * partial + (shape - 1) * of_y_alone + n_rows * per_row

    def score(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        return y / at.mean - 1

    def observed(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        return y / at.mean


@dataclass(frozen=True)
class Multinomial(Family):
    """The predictors are the log odds against the first class. y is one-hot, classes by rows."""

    n_classes: int = 2

    @property
    def constant(self) -> np.ndarray:
        return np.zeros(self.n_classes - 1, bool)

    def predictor_names(self, classes: np.ndarray | None) -> list[str]:
        return [f"class {name}" for name in np.asarray(classes)[1:]]

    def encode(self, xp: ModuleType, y: Array) -> Array:
        return (y == xp.arange(self.n_classes)[:, None]).astype(np.float64)

    def prior(self, y_mean: float, y_sd: float) -> Prior:
        zeros = np.zeros(self.n_classes - 1)
        return Prior(zeros, zeros + 1, zeros > 0, softmax_ridge(self.n_classes))

    def fitted(self, xp: ModuleType, predictors: Array) -> Fitted:
        return Fitted(*softmax(xp, predictors))

    def log_likelihood(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        return (at.log * y).sum(axis=-2)

    def score(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        return y[1:] - at.mean[..., 1:, :]

    def fisher(self, xp: ModuleType, at: Fitted) -> Array:
        return softmax_information(xp, at.mean)

    def mean_gradients(self, xp: ModuleType, at: Fitted) -> Iterator[Array]:
        for k, one_hot in enumerate(xp.eye(self.n_classes)):
            yield at.mean[..., k : k + 1, :] * self.score(xp, at, one_hot[:, None])

    def outcomes(self, xp: ModuleType, at: Fitted, gates: Array) -> Iterator[tuple[Array, Array]]:
        for k, one_hot in enumerate(xp.eye(self.n_classes)):
            yield one_hot[:, None], (gates * at.mean[:, k]).sum(axis=0)

    def split_expert(self, experts: np.ndarray, split: int, noise: np.ndarray) -> np.ndarray:
        experts /= 2  # softens sharp boundaries, so that they can move again
        return experts[split] + noise


@dataclass(frozen=True)
class Gaussian(Family):
    """An expert with a standard deviation of its own. The predictors are mu and log sigma."""

    @property
    def constant(self) -> np.ndarray:
        return np.array([False, True])

    def predictor_names(self, classes: np.ndarray | None) -> list[str]:
        return ["mean", "log sigma"]

    def prior(self, y_mean: float, y_sd: float) -> Prior:
        center = np.array([y_mean, np.log(y_sd)])
        return Prior(center, np.array([y_sd, 1]), self.constant, np.diag([y_sd**-2, 1]))

    def fitted(self, xp: ModuleType, predictors: Array) -> Fitted:
        log_sigma = predictors[..., 1:, :]
        return Fitted(predictors[..., :1, :], log_sigma, xp.exp(-log_sigma))

    def log_likelihood(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        residual = (y - at.mean) * at.precision
        return (-0.5 * (residual**2 + math.log(2 * math.pi)) - at.log)[..., 0, :]

    def score(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        residual = (y - at.mean) * at.precision
        return xp.concatenate([residual * at.precision, residual**2 - 1], axis=-2)

    def fisher(self, xp: ModuleType, at: Fitted) -> Array:
        zero = xp.zeros_like(at.precision)
        return xp.concatenate([at.precision**2, zero, zero + 2], axis=-2)

    def observed(self, xp: ModuleType, at: Fitted, y: Array) -> Array:
        residual = (y - at.mean) * at.precision
        entries = [at.precision**2, 2 * residual * at.precision, 2 * residual**2]
        return xp.concatenate(entries, axis=-2)

    def mean_gradients(self, xp: ModuleType, at: Fitted) -> Iterator[Array]:
        yield xp.concatenate([xp.ones_like(at.log), xp.zeros_like(at.log)], axis=-2)

    def outcomes(self, xp: ModuleType, at: Fitted, gates: Array) -> Iterator[tuple[Array, Array]]:
        """Yield Gauss-Hermite nodes around each expert's mean, with their weights."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(_QUADRATURE_NODES)
        for gate, mean, precision in zip(gates, at.mean, at.precision, strict=True):
            for node, weight in zip(
                nodes.tolist(), (weights / weights.sum()).tolist(), strict=True
            ):
                if weight > _SMALLEST_WEIGHT:
                    yield mean + node / precision, weight * gate

    def split_expert(self, experts: np.ndarray, split: int, noise: np.ndarray) -> np.ndarray:
        sigma = np.exp(experts[split, 1, 0])
        return experts[split] + noise * np.array([[sigma / 2], [0]])


def _log_gamma(xp: ModuleType, x: Array) -> Array:
    return import_module("scipy.special" if xp is np else "cupyx.scipy.special").gammaln(x)
