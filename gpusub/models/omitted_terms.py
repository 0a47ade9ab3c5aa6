"""Test whether a fitted model lacks a curve or an interaction.

Rows that were chosen by their features alone may all take part, however they were chosen. So this
sees a misfit that a comparison with a small pilot would miss.
"""

from collections.abc import Sequence
from types import ModuleType

import numpy as np
from scipy.special import ndtr

from gpusub.kernels import Array, Kernels
from gpusub.models.basis import Basis
from gpusub.models.estimation import pearson_dispersion
from gpusub.models.objective import Objective, Point
from gpusub.models.optimisers import solve_positive

_MOST_INTERACTING_COLUMNS = 30
# The model already holds a term, such as a dummy's square, if it leaves less of its variance.
_LEAST_NEW_SHARE = 1e-3


def p_value_of_omitted_terms(objective: Objective, fit: Point) -> float:
    """Make Rao's score test of each term for each predictor, with Bonferroni's correction.

    A row has the scores s and the information W for its m predictors, and the score g for the
    parameters. A term t, added to predictor a, has the score u = t s_a - C H^-1 g, where H is the
    parameters' information and C = sum t (W_a (x) z) is what they share with the term. The variance
    of sum u is the larger of the model's and sum u^2: the first fails if the variance is wrong, and
    the second where events are few.
    """
    family, layout = objective.family, objective.layout
    grid, (first, second) = layout.grid(fit.parameters), family.pairs("exact")
    m, free = len(grid), np.flatnonzero(layout.free)
    packed_at = np.zeros((m, m), np.int64)
    packed_at[first, second] = packed_at[second, first] = np.arange(len(first))

    def parts(xp: ModuleType, z: Array, y: Array) -> tuple[Array, Array, Array]:
        _, s, W = family.derivatives(xp, xp.asarray(grid) @ z, y, "exact")
        return _terms(xp, layout.basis, z), s, W[xp.asarray(packed_at)]

    def times_z(xp: ModuleType, by_predictor: Array, z: Array) -> Array:
        return (by_predictor[:, None] * z).reshape(-1, z.shape[1])[xp.asarray(free)]

    def information(kernels: Kernels, z: Array, y: Array, weights: Array) -> Sequence[Array]:
        xp = kernels.xp
        t, _, W = parts(xp, z, y)
        shared = xp.stack([t @ times_z(xp, W[a], z).T for a in range(m)])
        return shared, xp.stack([t**2 @ W[a, a] for a in range(m)])

    C, own = objective.sum(information)  # predictors by terms, and for C by parameters
    slopes = C @ solve_positive(fit.hessian, np.eye(layout.size))

    def scores(kernels: Kernels, z: Array, y: Array, weights: Array) -> Sequence[Array]:
        xp = kernels.xp
        t, s, _ = parts(xp, z, y)
        g = times_z(xp, s, z)
        each = (t * s[a] - xp.asarray(slopes[a]) @ g for a in range(m))
        return [xp.stack([xp.stack([u.sum(axis=1), (u**2).sum(axis=1)]) for u in each], axis=1)]

    total, squares = objective.sum(scores)[0]
    new = own - (slopes * C).sum(axis=2)
    if not (is_new := new > _LEAST_NEW_SHARE * np.abs(own)).any():
        return np.nan
    dispersion = max(pearson_dispersion(objective, fit.parameters), _rounding(objective))
    variance = np.maximum(dispersion * new, squares)[is_new]
    largest = (np.abs(total[is_new]) / np.sqrt(variance)).max()
    return float(min(1, 2 * is_new.sum() * ndtr(-largest)))


def _rounding(objective: Objective) -> float:
    """Return a dispersion below which the residuals are those of an exact fit."""
    return float(1e-6 * objective.penalty.unit.max()) ** 2


def _terms(xp: ModuleType, basis: Basis, z: Array) -> Array:
    """Return x^2, abs(x) and tanh(x) of the standardised columns, and the first ones' products."""
    spread = np.linalg.norm(basis.colouring, axis=1)
    x = xp.asarray(basis.colouring[spread > 0] / spread[spread > 0, None]) @ z[1 : basis.size]
    left, right = map(xp.asarray, np.triu_indices(min(len(x), _MOST_INTERACTING_COLUMNS), 1))
    return xp.concatenate([x**2, xp.abs(x), xp.tanh(x), x[left] * x[right]])
