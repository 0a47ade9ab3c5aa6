"""Shrink the slopes of a small fit, so that a design does not follow their noise."""

from dataclasses import replace

import numpy as np

from gpusub.models.estimation import pearson_dispersion
from gpusub.models.objective import Objective, Point
from gpusub.models.optimisers import damped_newton, solve_positive

# With a Wald statistic this many times their number, the slopes would shrink by under 1%.
_CLEAR_SIGNAL = 100
# A ridge that holds the slopes at zero, for the fit of the intercepts alone.
_PINNED = 1e12


def with_shrunken_slopes(objective: Objective, fit: Point, V: np.ndarray) -> np.ndarray:
    """Shrink k slopes by the share k / W, as James and Stein do, given the fit's covariance V.

    A pilot with a handful of events has slopes of mostly noise, and a design for those would crowd
    into one corner of the data. W is the slopes' likelihood-ratio statistic over the dispersion.
    Wald's would not do, since it vanishes where the classes are nearly separated. The intercepts
    follow by their regression on the slopes.
    """
    is_slope, theta = np.nonzero(objective.layout.free)[1] > 0, fit.parameters
    if not (k := int(is_slope.sum())):
        return theta
    direction = solve_positive(V[np.ix_(is_slope, is_slope)], theta[is_slope])
    if theta[is_slope] @ direction > _CLEAR_SIGNAL * k:
        return theta
    penalty = objective.penalty
    pinned = replace(penalty, precision=penalty.precision + np.diag(_PINNED * is_slope))
    null = damped_newton(replace(objective, penalty=pinned), penalty.center, 20, 0.01).point
    ratio = 2 * (fit.log_likelihood - null.log_likelihood) / pearson_dispersion(objective, theta)
    return theta - k / max(ratio, k) * (V[:, is_slope] @ direction)
