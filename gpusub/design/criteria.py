"""Kiefer's Phi_p criteria, of which D, A and I are cases."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from gpusub.errors import InputError
from gpusub.parameters import number_within

_NAMED_POWERS = {"D": 0.0, "A": 1.0, "I": 1.0}
# M is singular if the other parameters explain all but this share of one's information.
_SINGULAR = 1e-13


def power_of(criterion: Any) -> float:
    if isinstance(criterion, str):
        if criterion.upper() not in _NAMED_POWERS:
            raise InputError(f"criterion must be 'D', 'A', 'I' or a power p, not {criterion!r}.")
        return _NAMED_POWERS[criterion.upper()]
    return number_within("criterion", criterion, 0, 1e6)


@dataclass(frozen=True)
class Value:
    """The objective f at M, and the score matrix G = -df/dM, so that a row's score is tr(G I_i).

    tr(G M) = 1. At a singular M the objective is infinite and the matrices are empty.
    """

    objective: float
    score_matrix: np.ndarray
    inverse_factor: np.ndarray


@dataclass(frozen=True)
class Criterion:
    """With S = K M^-1 K' of size k: f = log(tr S^p) / p, or log(det S) / k for p = 0.

    exp(-f) is concave and grows in proportion to M, which the certificate relies on.
    `combinations` is K, or None for the identity. `offset` is added to f.
    """

    power: float
    combinations: np.ndarray | None
    offset: float = 0.0

    @classmethod
    def of(cls, power: float, combinations: np.ndarray) -> "Criterion":
        if power > 0:
            return cls(power, combinations)
        # D depends only on K's span, so an orthonormal K loses no digits to the features' scales.
        lengths = np.linalg.norm(combinations, axis=1)
        span, triangle = np.linalg.qr(combinations.T / np.maximum(lengths, 1e-300))
        heights = np.abs(np.diag(triangle))
        if len(heights) < len(lengths) or heights.min() < 1e-14:
            raise InputError("For criterion D, the combinations must be linearly independent.")
        offset = 2 * float(np.log(heights * lengths).mean())
        return cls(0.0, None if len(span) == len(heights) else span.T, offset)

    def at(self, information: np.ndarray) -> Value:
        factor, failed = dpotrf(information, lower=True)
        pivots = factor.diagonal()
        if failed or not (pivots**2 > _SINGULAR * information.diagonal()).all():
            return Value(np.inf, np.empty((0, 0)), np.empty((0, 0)))
        inverse, _ = dtrtri(factor, lower=True)
        if self.combinations is None:
            objective, root = -2 * np.log(pivots).mean(), inverse / np.sqrt(len(pivots))
        elif self.power == 1:
            whitened = self.combinations @ inverse.T
            trace = np.vdot(whitened, whitened)
            objective, root = np.log(trace), whitened @ inverse / np.sqrt(trace)
        else:
            _, roots, axes = np.linalg.svd(self.combinations @ inverse.T, full_matrices=False)
            shares = (roots / roots[0]) ** (2 * self.power)
            if self.power == 0:
                objective = 2 * np.log(roots).mean()
            else:
                objective = 2 * np.log(roots[0]) + np.log(shares.sum()) / self.power
            root = np.sqrt(shares / shares.sum())[:, None] * axes @ inverse
        return Value(float(objective) + self.offset, root.T @ root, inverse)

    def hessian(self, value: Value, matrices: np.ndarray) -> np.ndarray:
        """Approximate f's second derivatives in the weights of a few rows. Exact for plain D."""
        left = (value.inverse_factor.T @ value.inverse_factor @ matrices).reshape(len(matrices), -1)
        right = (matrices @ value.score_matrix).reshape(len(matrices), -1)
        return (1 if self.combinations is None else max(2, 1 + self.power)) * left @ right.T
