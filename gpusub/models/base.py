"""What all models share: validation, parameters in the user's units, errors and information."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import stdtr, stdtrit
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted, column_or_1d

from gpusub.data.containers import on_host
from gpusub.data.features import refuse_partitioned
from gpusub.data.formulas import Terms
from gpusub.data.reading import read_rows
from gpusub.data.table import Rows
from gpusub.data.target_reading import read_weights
from gpusub.data.targets import Labels, Task
from gpusub.errors import InputError
from gpusub.kernels import Array, kernels_for
from gpusub.kernels.blas import serial_blas
from gpusub.models.basis import Basis
from gpusub.models.coefficients import CoefficientTable
from gpusub.models.columns import ColumnReader, ModelColumns
from gpusub.models.estimation import Estimate, estimate
from gpusub.models.families import Family, Kind
from gpusub.models.layout import Layout
from gpusub.models.objective import Objective
from gpusub.models.optimisers import Minimum, solve_positive
from gpusub.models.shrinkage import with_shrunken_slopes
from gpusub.models.specification import Specification
from gpusub.parameters import number_within, one_of
from gpusub.printing import listed

TOLERANCE = 1e-12
"""A fit has converged when a Newton step would add less than this to the log-likelihood."""
_MOST_ROW_INFORMATION = 1 << 27


class Model(BaseEstimator, ABC):
    """A model whose predictors are linear in the features.

    Attributes
    ----------
    parameters_ : ndarray of shape (n_parameters,)
        All parameters, predictor by predictor, each intercept first. A column that the earlier
        ones determine gets zero.
    parameter_names_ : list of str
        Their names.
    standard_errors_ : ndarray of shape (n_parameters,)
        Their standard errors, which are NaN for a redundant column.
    covariance_ : ndarray of shape (n_parameters, n_parameters)
        Their covariance.
    errors_ : {"model", "sandwich"}
        Which kind of standard errors these are.
    log_likelihood_, bic_ : float
        On the rows fitted. Of two models, prefer the lower BIC. Sampling weights w are scaled to
        sum to the effective number of rows, (sum w)^2 / sum w^2.
    converged_ : bool
        Whether the fit is at an optimum. It is False under separation, where there is none.
    fit_check_ : FitCheck or None
        For a fit on designed rows, the outcome of its test against other rows.
    n_iter_ : int
        The steps of the last optimisation.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of str
        Their names, if X had any.
    """

    formula: str | None
    fit_intercept: bool
    errors: str
    weight_type: str
    device: str
    offset: str | int | None = None
    ridge: float = 0.0
    specification_: Specification
    fit_check_: Any

    has_one_optimum: ClassVar[bool] = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Estimate the parameters and their standard errors.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            The features. Categories become dummies, with the first level in sorted order left out.
        y : array or column of shape (n_rows,)
            The target.
        sample_weight : array of shape (n_rows,), optional
            Sampling weights, such as `Subdata.weights`, unless `weight_type` is "frequency".

        Returns
        -------
        self

        Raises
        ------
        InputError
            If a feature or the target is missing anywhere, or an option is not valid.

        Warns
        -----
        ConvergenceWarning
            If the fit did not reach an optimum, as under separation.
        UserWarning
            If a column is redundant.
        """
        self.check_parameters()
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        with self._reading(X, y, terms_of(self, X)) as rows:
            weights = read_weights(sample_weight, len(rows), rows.kernels, "sample_weight")
            fit_rows(self, prepare(self, rows, weights), weights)
        return warn_of_faults(self)

    def assume(self, X: Any, parameters: Any, classes: Any = None) -> Self:
        """Take given parameters in place of a fit, as for a locally optimal design.

        Parameters
        ----------
        X : array or data frame
            Rows that set the columns.
        parameters : array
            Ordered as `parameters_`.
        classes : array, optional
            The labels, for a model of classes.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If the number of parameters does not suit the columns and classes.
        """
        self.check_parameters()
        if (classes is None) == is_classifier(self):
            raise InputError("Pass classes for a model of class labels, and only for such a model.")
        with self._reading(X, None, terms_of(self, X)) as rows:
            prepare(self, rows, classes=None if classes is None else np.asarray(on_host(classes)))
        layout, given = (
            self.specification_.layout,
            np.asarray(on_host(parameters), np.float64).ravel(),
        )
        if len(given) != layout.public.sum() or not np.isfinite(given).all():
            raise InputError(
                f"parameters must be {layout.public.sum()} finite numbers, ordered as parameters_."
            )
        self._publish(layout.from_public @ given, np.full((layout.size,) * 2, np.nan))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target.

        Returns
        -------
        ndarray of shape (n_rows,)
            The likeliest class, or the mean response.

        Raises
        ------
        InputError
            If X has other columns than the model, or a level that it has not seen.
        """
        means = self._mean(X)
        return self.classes_[means.argmax(axis=0)] if is_classifier(self) else means[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score the predictions for X against y.

        Returns
        -------
        float
            The accuracy for class labels, and otherwise R squared.
        """
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(on_host(y), self.predict(X), sample_weight=on_host(sample_weight)))

    def conf_int(self, level: float = 0.95, *, alpha: float | None = None) -> Any:
        """Give Wald confidence intervals for `parameters_`.

        Parameters
        ----------
        level : float
            The confidence level.
        alpha : float, optional
            One less the level, as statsmodels takes it.

        Returns
        -------
        ndarray or pandas.DataFrame of shape (n_parameters, 2)
            The lower and upper limits. As in statsmodels, it is a frame with the parameters' names
            if the columns had names.

        Raises
        ------
        InputError
            If the level is not between 0.5 and 1.
        """
        level = level if alpha is None else 1 - number_within("alpha", alpha, 1e-15, 0.5)
        limits = self.summary(level).table.iloc[:, -2:]
        is_named = hasattr(self, "feature_names_in_") or self.formula is not None
        return limits.set_axis([0, 1], axis=1) if is_named else limits.to_numpy()

    def summary(self, level: float = 0.95) -> CoefficientTable:
        """Tabulate the coefficients, with their errors, tests and confidence intervals.

        Returns
        -------
        CoefficientTable
            It prints as text and shows in a notebook. Its `table` is a pandas DataFrame.

        Raises
        ------
        InputError
            If `level` is not between 0.5 and 1.
        """
        import pandas as pd

        check_is_fitted(self, "errors_")
        tail = (1 - number_within("level", level, 1e-9, 1 - 1e-15)) / 2
        if level < 0.5:
            raise InputError(
                f"level is the confidence level, not alpha. For alpha={level:g}, pass "
                f"level={1 - level:g}."
            )
        freedom, errors = self.estimate_.degrees_of_freedom, self.standard_errors_
        name, reach = "z" if np.isinf(freedom) else "t", -stdtrit(freedom, tail) * errors
        with np.errstate(all="ignore"):
            statistic = self.parameters_ / errors
        columns = {
            "coef": self.parameters_,
            "std err": errors,
            name: statistic,
            f"P>|{name}|": 2 * stdtr(freedom, -np.abs(statistic)),
            f"[{tail:g}": self.parameters_ - reach,
            f"{1 - tail:g}]": self.parameters_ + reach,
        }
        title = (
            f"{type(self).__name__} on {self.estimate_.n_rows:,.0f} rows, with {self.errors_} "
            f"standard errors. Log-likelihood {self.log_likelihood_:.2f}, BIC {self.bic_:.2f}."
        )
        notes = [title, *self.estimate_.notes, *(text for text, _ in _faults(self))]
        known = self.specification_.layout.basis.columns
        if keys := [known.features[column] for column in sorted(known.keys)]:
            notes.append(f"Left at zero as keys, which only identify rows: {listed(keys)}.")
        return CoefficientTable(pd.DataFrame(columns, self.parameter_names_), notes)

    def information(self, X: Any, weights: Any = None) -> np.ndarray:
        """Add up the rows' Fisher information about `parameters_`, each times its weight.

        Returns
        -------
        ndarray of shape (n_parameters, n_parameters)
        """
        with self._reading_like_fit(X) as reader:
            given = read_weights(weights, len(reader.rows), reader.rows.kernels, "weights")
            total = self.specification_.information(reader).total(given)
        return self.specification_.layout.public_information(total)

    def row_information(self, X: Any) -> np.ndarray:
        """Give each row's Fisher information about `parameters_`.

        Returns
        -------
        ndarray of shape (n_rows, n_parameters, n_parameters)

        Raises
        ------
        InputError
            If the result would take over 1 GB.
        """
        with self._reading_like_fit(X) as reader:
            if len(reader.rows) * len(self.parameters_) ** 2 > _MOST_ROW_INFORMATION:
                raise InputError("That would take over 1 GB. Pass fewer rows, or use information.")
            held = self.specification_.information(reader).of_rows(np.arange(len(reader.rows)))
            return self.specification_.layout.public_information(held.matrices())

    def check_parameters(self) -> None:
        """Refuse a bad option with an `InputError`, before any work."""
        one_of("fit_intercept", self.fit_intercept, (True, False))
        one_of("errors", self.errors, ("auto", "model", "sandwich"))
        one_of("weight_type", self.weight_type, ("sampling", "frequency"))
        number_within("ridge", self.ridge, 0, 1e12)
        if not isinstance(self.offset, str | Integral | None):
            raise InputError(
                "offset must name a column of X, such as one that holds the log of the exposure."
            )
        if not isinstance(self.formula, str | None):
            raise InputError(f"formula must be text such as 'age * sex', not {self.formula!r}.")

    @property
    def task(self) -> Task:
        """What y must be: "classification" or "regression"."""
        return "classification" if is_classifier(self) else "regression"

    @property
    def needs_pilot(self) -> bool:
        """Whether the information depends on the parameters, so that a design needs a fit first."""
        return True

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "parameters_")

    @abstractmethod
    def _family(self, n_classes: int) -> Family: ...

    @abstractmethod
    def _minimise(
        self, objective: Objective, start: np.ndarray | None, tolerance: float
    ) -> Minimum: ...

    def _guide_options(self, has_start: bool) -> dict[str, Any]:
        """Return the options that differ for a fit which only guides the choice of more rows."""
        return {}

    def _fisher(self) -> Kind:
        return "complete"

    def _name_parts(self, grid: np.ndarray, suffix: str) -> None:
        """Set `coef_` and its like from predictors by (1, columns), with `suffix` before the _."""
        setattr(
            self, f"intercept{suffix}_", grid[:, 0] if is_classifier(self) else float(grid[0, 0])
        )
        setattr(self, f"coef{suffix}_", grid[:, 1:] if is_classifier(self) else grid[0, 1:])

    def _publish(self, internal: np.ndarray, covariance: np.ndarray) -> None:
        self.specification_ = own = replace(self.specification_, parameters=internal)
        layout, to_public = own.layout, own.layout.to_public
        self.parameters_, self.covariance_ = (
            to_public @ internal,
            to_public @ covariance @ to_public.T,
        )
        variances = np.diag(self.covariance_)
        self.standard_errors_ = np.sqrt(
            np.where(to_public.any(axis=1) & (variances >= 0), variances, np.nan)
        )
        predictors = own.family.predictor_names(getattr(self, "classes_", None))
        columns = ["intercept", *layout.basis.columns.names]
        self.parameter_names_ = [
            f"{predictors[a]}: {columns[j]}".removeprefix(": ")
            for a, j in np.argwhere(layout.public)
        ]
        for values, suffix in ((self.parameters_, ""), (self.standard_errors_, "_se")):
            grid = np.zeros(layout.public.shape)
            grid[layout.public] = values
            self._name_parts(grid, suffix)

    def _mean(self, X: Any) -> np.ndarray:
        """Return class probabilities or the mean response, outputs by rows."""
        with self._reading_like_fit(X) as reader:
            own, kernels = self.specification_, reader.rows.kernels
            return kernels.to_host(own.map_predictors(reader, partial(own.family.mean, kernels.xp)))

    @contextmanager
    def _reading(self, X: Any, y: Any, terms: Terms | None) -> Iterator[Rows]:
        refuse_partitioned(X)
        with kernels_for(self.device).working(), serial_blas():
            yield read_rows(X, y, self.device, self.task, None, terms)

    @contextmanager
    def _reading_like_fit(self, X: Any) -> Iterator[ColumnReader]:
        check_is_fitted(self)
        with self._reading(X, None, self.specification_.layout.basis.columns.terms) as rows:
            yield self.specification_.reader(rows)

    estimate_: Estimate
    classes_: np.ndarray
    n_features_in_: int
    feature_names_in_: np.ndarray
    errors_: str
    converged_: bool
    n_iter_: int
    log_likelihood_: float
    bic_: float


def check_model(model: Any) -> None:
    if not isinstance(model, Model):
        raise InputError(
            f"model must be a LinearModel, MultinomialLogit, GLM or MixtureOfExperts, "
            f"not {model!r}."
        )
    model.check_parameters()


def copy_of(model: Any) -> Model:
    check_model(model)
    return clone(model)


def terms_of(model: Model, X: Any) -> Terms | None:
    """Fix the model's formula, if it has one, on the rows of X."""
    if model.formula is None:
        return None
    return Terms.of(model.formula, X, None if model.offset is None else str(model.offset))


def prepare(
    model: Model,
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
    model: Model,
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
    model: Model,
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
    model: Model, reader: ColumnReader, start: np.ndarray | None = None, shrinks: bool = False
) -> Model:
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


def adopt(model: Model, found: Estimate) -> None:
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
    for text, category in _faults(model):
        warnings.warn(text, category, stacklevel=3)
    return model


def _faults(model: Model) -> Iterator[tuple[str, type[Warning]]]:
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
