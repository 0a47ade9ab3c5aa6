"""Local minimisation of an objective."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, eigh, pinvh

from gpusub.models.objective import Objective, Point

_MOST_HALVINGS = 60
_ROUNDING = 1e-13
# So short a last step doubles the digits of the parameters, and needs no pass to check it.
_NEGLIGIBLE_STEP = 1e-3


class Minimum(NamedTuple):
    """Where an optimiser stopped. It `converged` if a Newton step gains under the tolerance."""

    point: Point
    converged: bool
    n_steps: int


def damped_newton(
    objective: Objective, start: np.ndarray, most_steps: int, tolerance: float
) -> Minimum:
    """Step by the complete-data Hessian: Newton's method for one expert, and EM for several."""
    point, length, n_steps = objective.at(start, "complete"), 1.0, 0
    while np.isfinite(point.loss):
        step = -solve_positive(point.hessian, point.gradient)
        derivative = point.gradient @ step
        if -derivative / 2 < tolerance or n_steps == most_steps:
            return Minimum(point, bool(-derivative / 2 < tolerance), n_steps)
        for _ in range(_MOST_HALVINGS):
            trial = objective.at(point.parameters + length * step, "complete")
            if trial.loss <= point.loss + 1e-4 * length * derivative + _ROUNDING * abs(point.loss):
                break
            length /= 2
        else:
            break
        point, length, n_steps = trial, min(1.0, 4 * length), n_steps + 1
    return Minimum(point, False, n_steps)


def trust_region(
    objective: Objective, start: np.ndarray, most_steps: int, tolerance: float
) -> Minimum:
    """Minimise with the exact Hessian, which in a mixture need not be positive."""
    unit = objective.penalty.unit
    point, radius, n_steps = objective.at(start, "exact"), 2.0, 0
    while np.isfinite(point.loss) and n_steps < most_steps and radius >= 1e-12:
        eigenvalues, axes = eigh(
            point.hessian * unit * unit[:, None], check_finite=False, driver="evd"
        )
        gradient = axes.T @ (point.gradient * unit)
        flat = _ROUNDING * np.abs(eigenvalues).max()
        step = _step_within(eigenvalues, gradient, radius)
        if eigenvalues[0] > -flat and gradient**2 @ (1 / (eigenvalues + 2 * flat)) / 2 < tolerance:
            if np.linalg.norm(step) < _NEGLIGIBLE_STEP:
                point = replace(point, parameters=point.parameters + unit * (axes @ step))
            return Minimum(point, True, n_steps)
        predicted = -(gradient @ step + eigenvalues @ step**2 / 2)
        trial = objective.at(point.parameters + unit * (axes @ step), "exact")
        actual = point.loss - trial.loss + _ROUNDING * abs(point.loss)
        length = float(np.linalg.norm(step))
        if actual < predicted / 4:
            radius = length / 3
        elif actual > 3 * predicted / 4:
            radius = max(radius, 2 * length)
        point, n_steps = trial if actual > 0 else point, n_steps + 1
    return Minimum(point, False, n_steps)


def solve_positive(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve, by least norm where the matrix is singular."""
    try:
        return cho_solve(cho_factor(matrix, check_finite=False), right, check_finite=False)
    except LinAlgError:
        return pinvh(matrix) @ right


def _step_within(eigenvalues: np.ndarray, gradient: np.ndarray, radius: float) -> np.ndarray:
    """Minimise the quadratic model within the radius, in the Hessian's own axes.

    The step is -gradient / (eigenvalues + shift), and Newton's method finds the shift.
    """
    shifted = eigenvalues + max(0.0, -eigenvalues[0]) + _ROUNDING * np.abs(eigenvalues).max()
    for _ in range(30):
        step = -gradient / shifted
        length = np.linalg.norm(step)
        if length < 1.05 * radius:
            break
        shifted = shifted + (length / radius - 1) * length**2 / (step**2 @ (1 / shifted))
    if eigenvalues[0] < 0 and length < radius:
        step[0] += np.copysign(radius - length, step[0])  # off a saddle
    return step
