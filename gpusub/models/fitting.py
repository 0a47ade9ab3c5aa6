"""The steps of a fit, which a selector takes one by one: prepare, minimise, estimate and warn."""

import warnings
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from gpusub.data.formulas import Terms
from gpusub.data.table import Rows
from gpusub.data.targets import Labels
from gpusub.errors import InputError
from gpusub.kernels import Array
from gpusub.models.basis import Basis
from gpusub.models.columns import ColumnReader, ModelColumns
from gpusub.models.estimation import Estimate, estimate
from gpusub.models.layout import Layout
from gpusub.models.objective import Objective
from gpusub.models.optimisers import Minimum, solve_positive
from gpusub.models.shrinkage import with_shrunken_slopes
from gpusub.models.specification import Specification
from gpusub.printing import listed

if TYPE_CHECKING:
    from gpusub.models.base import Model

TOLERANCE = 1e-12
"""A fit has converged when a Newton step would add less than this to the log-likelihood."""


def terms_of(model: "Model", X: Any) -> Terms | None:
    """Fix the model's formula, if it has one, on the rows of X."""
    if model.formula is None:
        return None
    return Terms.of(model.formula, X, None if model.offset is None else str(model.offset))


def prepare(
    model: "Model",
    rows: Rows,
    weights: Array | None = None,
    classes: np.ndarray | None = None,
    like: Rows | None = None,
) -> ColumnReader:
    """Fix a model's columns, classes and scaling from some rows, which may be more than it fits.

    Rows without labels take the given classes, or those of the rows `like`.
    """
    target = (rows if like is None else like).target
    classes = target.classes if isinstance(target, Labels) else classes
    if classes is not None:
        if len(classes) < 2:
            raise InputError("The target has only one class, and this model needs two.")
        model.classes_ = classes
    family, terms = model._family(0 if classes is None else len(classes)), rows.features.terms
    has_intercept = model.fit_intercept and (terms is None or terms.has_intercept)
    columns = ModelColumns.of(rows.features, int((~family.constant).sum()), model.offset)
    reader = columns.reader(rows)
    resists_outliers = model.needs_pilot
    layout = Layout(
        Basis.of(columns, reader, has_intercept, weights, resists_outliers),
        family.constant,
        has_intercept,
    )
    if layout.size == 0:
        raise InputError("Every feature is zero and there is no intercept: nothing to estimate.")
    start, prior = np.zeros(layout.size), np.zeros((layout.size,) * 2)
    model.specification_ = Specification(family, layout, model._fisher(), start, prior)
    model.n_features_in_, model.fit_check_ = len(columns.features), None
    if hasattr(model, "feature_names_in_"):
        del model.feature_names_in_
    if rows.features.are_named and terms is None:
        model.feature_names_in_ = np.array(columns.features, object)
    return reader


def minimise(
    model: "Model",
    reader: ColumnReader,
    weights: Array | None = None,
    start: np.ndarray | None = None,
) -> tuple[Objective, Minimum]:
    """Find a prepared model's parameters, trying the internal ones `start` too."""
    own, largest = model.specification_, 1.0 if weights is None else float(weights.max())
    own.family.check(reader.table.y)
    # Tiny weights must not hand the fit to the ridge, and large ones raise the gradient's rounding.
    ridge = model.ridge * min(1, largest)
    objective = Objective.of(
        replace(own.family, dispersion=1.0), own.layout, reader, weights, ridge
    )
    return objective, model._minimise(objective, start, TOLERANCE * largest)


def fit_rows(
    model: "Model",
    reader: ColumnReader,
    weights: Array | None = None,
    start: np.ndarray | None = None,
    strata: np.ndarray | None = None,
) -> None:
    """Fit a prepared model, with the standard errors that its options and the weights call for."""
    objective, minimum = minimise(model, reader, weights, start)
    are_sampled = weights is not None and model.weight_type == "sampling"
    adopt(
        model,
        estimate(objective, minimum, model.errors, are_sampled, strata, model.has_one_optimum),
    )


def fitted_as_guide(
    model: "Model", reader: ColumnReader, start: np.ndarray | None = None, shrinks: bool = False
) -> "Model":
    """Return a copy of a prepared model, fitted on a few rows to guide the choice of more."""
    guide = copy(model).set_params(**model._guide_options(start is not None))
    own = guide.specification_
    if not len(reader.rows):  # with n = 1 there is no pilot
        guide.specification_ = replace(own, prior=guide.ridge * np.eye(own.layout.size))
        return guide
    objective, minimum = minimise(guide, reader, None, start)
    guide.specification_ = replace(own, prior=objective.penalty.precision)
    guide.converged_ = minimum.converged
    parameters = minimum.point.parameters
    covariance = solve_positive(minimum.point.hessian, np.eye(own.layout.size))
    if shrinks and model.has_one_optimum:
        parameters = with_shrunken_slopes(objective, minimum.point, covariance)
    guide._publish(parameters, covariance)
    return guide


def adopt(model: "Model", found: Estimate) -> None:
    """Show an estimate in the model's public attributes."""
    family = replace(model.specification_.family, dispersion=found.dispersion)
    model.specification_ = replace(model.specification_, family=family, prior=found.prior)
    model.estimate_, model.errors_, model.n_iter_ = found, found.errors, max(1, found.n_steps)
    model.converged_, model.log_likelihood_, model.bic_ = (
        found.converged,
        found.log_likelihood,
        found.bic,
    )
    model._publish(found.parameters, found.covariance)


def warn_of_faults(model: Any) -> Any:
    for text, category in faults_of(model):
        warnings.warn(text, category, stacklevel=3)
    return model


def faults_of(model: "Model") -> Iterator[tuple[str, type[Warning]]]:
    layout, found = model.specification_.layout, model.estimate_
    if names := layout.basis.redundant_names:
        yield (
            f"Redundant given the earlier columns, and left at zero: {listed(names)}.",
            UserWarning,
        )
    if (check := model.fit_check_) is not None and check.has_failed and check.remedy is None:
        yield "The model does not fit the designed rows, so its estimates are biased.", UserWarning
    if found.separation is not None:
        # A coefficient runs off if it takes a real share of the direction, in its own units.
        reach = np.abs(layout.to_public @ found.separation).max(axis=1)
        sizes = reach * np.linalg.norm(layout.from_public, axis=0)
        names = [n for n, size in zip(model.parameter_names_, sizes, strict=True) if size > 0.1]
        yield (
            f"The data are separated, so no finite estimate exists for {listed(names)}. "
            "Those values and their errors mean nothing. Merge levels or classes, or raise ridge.",
            ConvergenceWarning,
        )
    elif not found.converged:
        yield (
            "The fit did not reach an optimum. Raise max_iter, or look for extreme values.",
            ConvergenceWarning,
        )
