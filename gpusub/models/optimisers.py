"""Local minimisation of an objective."""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, eigh, pinvh

from gpusub.models.objective import Objective, Point

_MOST_HALVINGS = 30
_ROUNDING = 1e-13


def damped_newton(
    objective: Objective, start: np.ndarray, most_steps: int, tolerance: float
) -> tuple[Point, bool]:
    """Step by the complete-data curvature: Newton's method for one expert, and EM for several.

    Converged means that a full step would gain less than `tolerance`.
    """
    point, length = objective.at(start, "complete"), 1.0
    for _ in range(most_steps if np.isfinite(point.loss) else 0):
        step = -solve_positive(point.curvature, point.gradient)
        slope = point.gradient @ step
        if -slope / 2 < tolerance:
            return point, True
        for _ in range(_MOST_HALVINGS):
            trial = objective.at(point.parameters + length * step, "complete")
            if trial.loss <= point.loss + 1e-4 * length * slope + _ROUNDING * abs(point.loss):
                break
            length /= 2
        else:
            break
        point, length = trial, min(1.0, 4 * length)
    return point, False


def trust_region(
    objective: Objective, start: np.ndarray, most_steps: int, tolerance: float
) -> tuple[Point, bool]:
    """Minimise with the exact Hessian, which in a mixture need not be positive."""
    unit = objective.penalty.unit
    point, radius = objective.at(start, "exact"), 2.0
    for _ in range(most_steps if np.isfinite(point.loss) else 0):
        bends, axes = eigh(point.curvature * unit * unit[:, None], check_finite=False, driver="evd")
        slopes = axes.T @ (point.gradient * unit)
        flat = _ROUNDING * np.abs(bends).max()
        if bends[0] > -flat and slopes**2 @ (1 / (bends + 2 * flat)) / 2 < tolerance:
            return point, True
        step = _step_within(bends, slopes, radius)
        promised = -(slopes @ step + bends @ step**2 / 2)
        trial = objective.at(point.parameters + unit * (axes @ step), "exact")
        gained = point.loss - trial.loss + _ROUNDING * abs(point.loss)
        length = float(np.linalg.norm(step))
        if gained < promised / 4:
            radius = length / 3
        elif gained > 3 * promised / 4:
            radius = max(radius, 2 * length)
        if gained > 0:
            point = trial
        if radius < 1e-12:
            break
    return point, False


def solve_positive(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve, by least norm where the matrix is singular."""
    try:
        return cho_solve(cho_factor(matrix, check_finite=False), right, check_finite=False)
    except LinAlgError:
        return pinvh(matrix) @ right


def _step_within(bends: np.ndarray, slopes: np.ndarray, radius: float) -> np.ndarray:
    """Minimise the quadratic model within the radius, in the Hessian's own axes."""
    shifted = bends + max(0.0, -bends[0]) + _ROUNDING * np.abs(bends).max()
    for _ in range(30):
        step = -slopes / shifted
        length = np.linalg.norm(step)
        if length < 1.05 * radius:
            break
        shifted = shifted + (length / radius - 1) * length**2 / (step**2 @ (1 / shifted))
    if bends[0] < 0 and length < radius:
        step[0] += np.copysign(radius - length, step[0])  # off a saddle
    return step
