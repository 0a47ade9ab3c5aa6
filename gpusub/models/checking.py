"""Test a fit on designed rows against rows that were not designed, and correct it if it fails.

A design chooses rows by their features alone, so its fit is right if the model is. If the model is
wrong, those rows estimate something else than all rows would, and other rows' scores show it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.special import chdtrc, ndtr, ndtri

from gpusub.models.base import Model, adopt, minimise
from gpusub.models.columns import ColumnReader
from gpusub.models.estimation import Estimate, estimate
from gpusub.models.layout import Layout
from gpusub.models.objective import Objective, Point
from gpusub.models.omitted_terms import p_value_of_omitted_terms
from gpusub.models.optimisers import Minimum, damped_newton, solve_positive, trust_region

LEVEL = 0.01
_MOST_CORRECTIONS = 6
# A Newton step that gains less moves no parameter by a fifth of its standard error.
_CLOSE_ENOUGH = 0.02
# Enough for the largest difference that passes the test.
_MOST_ALLOWANCE = 1 / 3


@dataclass(frozen=True)
class FitCheck:
    """How a model fared on `n_rows` rows that were not chosen by design.

    `p_value` is NaN where there were too few rows to test. `remedy` says what was done about a
    failure: "all rows" for a correction over all of them, "pilot" for a fit on the pilot alone.
    Designed rows that are separated have no estimate to test, and count as a failure with p = 0.
    With labels on demand, the test uses all `n_labelled` rows, of which `n_rows` are the pilot.
    """

    p_value: float
    n_rows: int
    remedy: str | None = None
    passes: int = 0
    is_separated: bool = False
    n_labelled: int = 0

    @property
    def has_failed(self) -> bool:
        return self.p_value < LEVEL

    def describe(self, name: str) -> str:
        if np.isnan(self.p_value):
            return f"There were too few rows to test whether the {name} fits."
        if self.n_labelled:
            return self._describe_on_demand(name)
        test = f"{self.n_rows:,} rows that were not chosen by design (p = {self.p_value:.2g})"
        if not self.has_failed:
            return f"The {name} fits {test}."
        passes = "1 Newton pass" if self.passes == 1 else f"{self.passes} Newton passes"
        if self.is_separated:
            return (
                f"The chosen rows are separated and give no estimate, so the {name} was fitted by "
                f"{passes} over all rows."
            )
        return (
            f"The {name} does not fit {test}, so the model was corrected by {passes} "
            "over all rows. A fit on the chosen rows alone would be biased."
        )

    def _describe_on_demand(self, name: str) -> str:
        test = f"the {self.n_labelled:,} labelled rows (p = {self.p_value:.2g})"
        if not self.has_failed:
            return f"The {name} fits {test}, though so few rows cannot rule out a slight misfit."
        if self.remedy == "pilot":
            return (
                f"The {name} does not fit {test}, so it was fitted on the {self.n_rows:,} of them "
                "that were drawn uniformly."
            )
        return (
            f"The {name} does not fit {test}, and the {self.n_rows:,} that are known to be drawn "
            "uniformly cannot estimate it, so the estimates are biased. Add terms or labels, and "
            "keep the seed with which the rows were chosen."
        )


def robust_estimate(model: Model, objective: Objective, minimum: Minimum) -> Estimate:
    """A test can miss a wrong variance, so the errors are the sandwich unless the user chose."""
    errors = "sandwich" if model.errors == "auto" else model.errors
    return estimate(objective, minimum, errors, False, None, model.has_one_optimum)


def check_for_omitted_terms(model: Model, labelled: ColumnReader) -> float:
    """Return the p-value. A mixture has none, since a local optimum would fail for its own sake."""
    if not model.has_one_optimum or len(labelled.rows) < 2 * model.specification_.layout.size:
        return np.nan
    objective, minimum = minimise(model, labelled)
    return p_value_of_omitted_terms(objective, minimum.point)


def compare_with_other_rows(
    model: Model,
    designed: Objective,
    minimum: Minimum,
    others: ColumnReader,
    fit_on_both: Callable[[], tuple[Objective, Minimum]],
) -> float:
    """Test that other rows would give the same parameters, as Hausman's test does.

    At any parameters, let the two sets' gradients be g and g', and their information H and H'.
    Their estimates lie H'^-1 g' - H^-1 g apart, with the covariance H^-1 + H'^-1 if the model is
    right. The test is first made at the designed rows' estimate. With few events that is too far
    off for one Newton step, so a failure must be confirmed at the estimate from both sets.
    Returns the p-value, and leaves the model's covariance with an allowance for bias.
    """
    layout, own_estimate = designed.layout, minimum.point.parameters
    if min(len(designed.weights), len(others.rows)) < 2 * layout.size:
        return np.nan
    designed.family.check(others.table.y)
    rest = Objective.of(designed.family, layout, others, None, 0.0)
    is_expected = model.has_one_optimum and rest.family.is_canonical
    dispersion = np.nanmax([model.estimate_.pearson, model.estimate_.dispersion])
    unit, identity = designed.penalty.unit, np.eye(layout.size)

    def test_at(own: Point) -> _Outcome:
        other = rest.at(own.parameters, "complete")
        if not np.isfinite(own.loss + other.loss):
            return _Outcome(0.0, 0 * unit, identity)
        information = other.hessian if is_expected else rest.information(own.parameters)
        inverse = solve_positive(information + np.diag(1e-6 * dispersion / unit**2), identity)
        own_inverse = solve_positive(own.hessian, identity)
        pooled = solve_positive(information + own.hessian, identity)
        difference = inverse @ other.gradient - own_inverse @ own.gradient
        return _Outcome(
            _p_value(layout, unit, difference, dispersion * (inverse + own_inverse)),
            own_estimate - own.parameters + pooled @ (own.gradient + other.gradient),
            dispersion * pooled,
        )

    outcome = test_at(minimum.point)
    if outcome.p_value < LEVEL and model.has_one_optimum:
        outcome = test_at(designed.at(fit_on_both()[1].point.parameters, "complete"))
    if model.errors == "auto" and outcome.p_value >= LEVEL:
        _allow_for_bias(model, outcome.shift, outcome.pooled_covariance)
    return outcome.p_value


class _Outcome(NamedTuple):
    """A test, with how far the designed rows' estimate lies from that on both sets of rows."""

    p_value: float
    shift: np.ndarray
    pooled_covariance: np.ndarray


def _p_value(
    layout: Layout, unit: np.ndarray, difference: np.ndarray, covariance: np.ndarray
) -> float:
    """Test a difference as a whole and parameter by parameter, at half the level each."""
    variances, axes = eigh(covariance / unit / unit[:, None])
    statistic = (axes.T @ (difference / unit)) ** 2 @ (1 / np.maximum(variances, 1e-24))
    to_public = layout.to_public[layout.to_public.any(axis=1)]
    spreads = np.maximum(_variances(to_public, covariance), 1e-300)
    largest = np.sqrt(((to_public @ difference) ** 2 / spreads).max())
    return float(min(1, 2 * chdtrc(layout.size, statistic), 4 * len(spreads) * ndtr(-largest)))


def _variances(combinations: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return the diagonal of K V K'."""
    return ((combinations @ covariance) * combinations).sum(axis=1)


def _allow_for_bias(model: Model, shift: np.ndarray, pooled_covariance: np.ndarray) -> None:
    """Add c d d' to the covariance, where a fit with the other rows too would lie d away.

    No test detects a bias of one or two standard errors reliably, yet that much spoils an interval.
    So c is the least, up to a cap, with which each 95% interval reaches as far as that fit's
    one-sided 95% limit. Under a true model c is mostly zero.
    """
    to_public, own = model.specification_.layout.to_public, model.estimate_.covariance
    variances, pooled = _variances(to_public, own), _variances(to_public, pooled_covariance)
    distances = np.abs(to_public @ shift)
    needed = ((distances + ndtri(0.95) * np.sqrt(pooled.clip(0))) / ndtri(0.975)) ** 2
    c = np.clip(((needed - variances) / (distances**2 + 1e-300)).max(), 0, _MOST_ALLOWANCE)
    widen_by(model, np.sqrt(c) * shift)


def widen_by(model: Model, bias: np.ndarray) -> None:
    """Turn the covariance into the mean squared error under this bias."""
    found = model.estimate_
    adopt(model, replace(found, covariance=found.covariance + np.outer(bias, bias)))


def correct(model: Model, near: Objective, minimum: Minimum, everything: ColumnReader) -> int:
    """Move the model from a fit on some rows to that on all rows. Returns the passes."""
    objective = near.over(everything)
    tolerance = _CLOSE_ENOUGH * model.estimate_.dispersion
    if model.has_one_optimum:
        minimum = damped_newton(
            objective, minimum.point.parameters, _MOST_CORRECTIONS, tolerance / 1e4
        )
    else:
        minimum = trust_region(
            objective, minimum.point.parameters, 4 * _MOST_CORRECTIONS, tolerance
        )
    point = minimum.point
    is_close = point.gradient @ solve_positive(point.hessian, point.gradient) / 2 < tolerance
    found = robust_estimate(model, objective, minimum)
    adopt(model, replace(found, converged=bool(is_close) and found.separation is None))
    return minimum.n_steps + 1
