"""From an optimum to an estimate: its covariance, its BIC, and whether it can be believed."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import eigh
from scipy.special import chdtrc

from gpusub.kernels import Array, Kernels
from gpusub.models.objective import Objective, Point
from gpusub.models.optimisers import Minimum, solve_positive
from gpusub.models.variance import sandwich

# Along an axis of less information, a whitened coefficient's standard error exceeds 10.
_FLAT = 0.01
_OVERDISPERSION_LEVEL = 0.001


@dataclass(frozen=True)
class Estimate:
    """All in the internal parameters. `separation` holds the axes along which no optimum exists."""

    parameters: np.ndarray
    covariance: np.ndarray
    errors: str
    prior: np.ndarray
    dispersion: float
    pearson: float
    log_likelihood: float
    bic: float
    n_rows: float
    degrees_of_freedom: float
    converged: bool
    separation: np.ndarray | None
    n_steps: int
    notes: list[str] = field(default_factory=list)


def estimate(
    objective: Objective,
    minimum: Minimum,
    errors: str,
    are_sampled: bool,
    strata: np.ndarray | None,
    has_one_optimum: bool,
) -> Estimate:
    """The weights are frequencies unless they `are_sampled`."""
    point, family, size = minimum.point, objective.family, len(minimum.point.parameters)
    total, squares, positive, of_y_alone, statistic = _totals(objective, point.parameters)
    n_rows, effective = (positive, total**2 / squares) if are_sampled else (total, total)
    statistic *= n_rows / total
    pearson, notes = statistic / (n_rows - size) if n_rows > size else np.nan, []
    dispersion = pearson if family.estimates_dispersion else 1.0
    if errors == "auto":
        if family.may_be_overdispersed and chdtrc(n_rows - size, statistic) < _OVERDISPERSION_LEVEL:
            notes.append(f"The counts are overdispersed by a factor of {pearson:.3g}.")
        errors = "sandwich" if are_sampled or notes else "model"

    if errors == "sandwich":
        bread = solve_positive(point.hessian, np.eye(size))
        covariance = sandwich(objective, point.parameters, bread, are_sampled, strata)
    else:
        information = (
            point.hessian if family.is_canonical else objective.information(point.parameters)
        )
        covariance = dispersion * solve_positive(information * (effective / total), np.eye(size))

    dispersed = replace(family, dispersion=dispersion if dispersion > 0 else 1.0)
    log_likelihood = (
        dispersed.full_log_likelihood(point.log_likelihood, of_y_alone, total) * effective / total
    )
    can_separate = has_one_optimum and not family.estimates_dispersion
    separation = separated_axes(objective, point, min(1, total / n_rows)) if can_separate else None
    return Estimate(
        parameters=point.parameters,
        covariance=covariance,
        errors=errors,
        prior=objective.penalty.precision,
        dispersion=dispersed.dispersion,
        pearson=pearson,
        log_likelihood=float(log_likelihood),
        bic=float((size + family.estimates_dispersion) * np.log(effective) - 2 * log_likelihood),
        n_rows=n_rows,
        degrees_of_freedom=n_rows - size if family.uses_t else np.inf,
        converged=minimum.converged and separation is None and _is_level(objective, point, total),
        separation=separation,
        n_steps=minimum.n_steps,
        notes=notes,
    )


def pearson_dispersion(objective: Objective, parameters: np.ndarray) -> float:
    """Return Pearson's estimate from unweighted rows, or at least one for counts and classes."""
    n_rows, *_, statistic = _totals(objective, parameters)
    least = 1e-300 if objective.family.estimates_dispersion else 1.0
    return max(statistic / max(n_rows - len(parameters), 1), least)


def _totals(objective: Objective, parameters: np.ndarray) -> list[float]:
    """Sum w, w^2, w > 0, the terms in y alone, and if it applies, w (y - mu)^2 / V(mu)."""
    family, grid = objective.family, objective.layout.grid(parameters)

    def of_block(kernels: Kernels, z: Array, y: Array, weights: Array) -> list[Array]:
        xp, squares = kernels.xp, 0 * weights
        if family.estimates_dispersion or family.may_be_overdispersed:
            at = family.fitted(xp, xp.asarray(grid) @ z)
            squares = (family.score(xp, at, y) ** 2 / xp.maximum(family.fisher(xp, at), 1e-300))[0]
        counted = weights.sum(), weights @ weights, xp.count_nonzero(weights) * 1.0
        return [*counted, family.of_y_alone(xp, y) @ weights, squares @ weights]

    return list(map(float, objective.sum(of_block)))


def separated_axes(objective: Objective, point: Point, weight: float = 1.0) -> np.ndarray | None:
    """Find the flat axes along which a Newton step without the ridge would go on growing."""
    _, ridge_gradient, ridge_hessian = objective.penalty.at(point.parameters)
    if not np.isfinite(point.hessian).all():
        return None
    eigenvalues, axes = eigh(
        point.hessian - ridge_hessian, subset_by_value=(-np.inf, _FLAT * weight)
    )
    step = np.abs(axes.T @ (point.gradient - ridge_gradient)) / np.maximum(eigenvalues, 1e-300)
    grows = step > 0.01 * np.abs(axes.T @ (point.parameters - objective.penalty.center))
    return axes[:, grows] if grows.any() else None


def _is_level(objective: Objective, point: Point, total: float) -> bool:
    """One extreme row can make a Newton step look useless, but it cannot hide the gradient."""
    if objective.family.estimates_dispersion:
        return True
    scale = total + abs(point.log_likelihood)
    return bool(np.abs(point.gradient * objective.penalty.unit).max() < 1e-4 * scale)
