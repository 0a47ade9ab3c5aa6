"""Models of one optimum, which Newton's method finds: linear, logit, Poisson and Gamma."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from gpusub.data.draws import spread_rows
from gpusub.errors import InputError
from gpusub.models.base import Model
from gpusub.models.families import Family, Gamma, Multinomial, Normal, Poisson
from gpusub.models.objective import Objective, Point
from gpusub.models.optimisers import Minimum, damped_newton, solve_positive
from gpusub.parameters import one_of, whole_number

FAMILIES = {"poisson": Poisson, "gamma": Gamma}
_WARM_UP_ROWS_PER_PARAMETER = 300
_LEAST_PILOT_RIDGE = 0.05


class LinearModel(RegressorMixin, Model):
    """Least squares. Its information does not depend on the coefficients, so designs need no fit.

    Parameters
    ----------
    formula : str, optional
        The right side of a formula, such as "age * sex + bs(income, df=4)". None takes all columns.
    fit_intercept : bool
        Whether to include an intercept.
    errors : {"auto", "model", "sandwich"}
        The standard errors. "auto" is the sandwich (HC3) with sampling weights, else the model's.
    weight_type : {"sampling", "frequency"}
        What `sample_weight` means: rows of a population that each row stands for, or copies of it.
    device : {"auto", "cuda", "cpu"}
        Where to work.

    Attributes
    ----------
    coef_, intercept_, coef_se_, intercept_se_ : ndarray or float
        The coefficients and their standard errors. `Model` lists the other attributes.
    sigma_ : float
        The residual standard deviation.

    Examples
    --------
    >>> import gpusub
    >>> model = gpusub.LinearModel().fit([[0], [1], [2], [3]], [1.0, 3.5, 4.5, 7.0])
    >>> model.parameters_.round(2)
    array([1.15, 1.9 ])
    """

    score = Model.score  # scikit-learn's own cannot read y from a GPU

    def __init__(
        self,
        *,
        formula: str | None = None,
        fit_intercept: bool = True,
        errors: str = "auto",
        weight_type: str = "sampling",
        device: str = "auto",
    ) -> None:
        self.formula = formula
        self.fit_intercept = fit_intercept
        self.errors = errors
        self.weight_type = weight_type
        self.device = device

    @property
    def needs_pilot(self) -> bool:
        return False

    @property
    def sigma_(self) -> float:
        return float(np.sqrt(self.estimate_.pearson))

    def _family(self, n_classes: int) -> Family:
        return Normal()

    def _minimise(
        self, objective: Objective, start: np.ndarray | None, tolerance: float
    ) -> Minimum:
        """One Newton step solves it. A second measures the residuals, and mends the rounding."""
        parameters = objective.penalty.center
        for _ in range(2):
            point = objective.at(parameters, "complete")
            parameters = parameters - solve_positive(point.hessian, point.gradient)
        solved = Point(parameters, point.loss, point.log_likelihood, 0 * parameters, point.hessian)
        return Minimum(solved, bool(np.isfinite(point.loss)), 2)


class _NewtonModel(Model):
    max_iter: int

    def _guide_options(self, has_start: bool) -> dict[str, Any]:
        """A small pilot is often separated, and a free fit would see information in no row."""
        return {"ridge": max(self.ridge, _LEAST_PILOT_RIDGE)}

    def check_parameters(self) -> None:
        super().check_parameters()
        whole_number("max_iter", self.max_iter)

    def _minimise(
        self, objective: Objective, start: np.ndarray | None, tolerance: float
    ) -> Minimum:
        n_rows, few = len(objective.weights), _WARM_UP_ROWS_PER_PARAMETER * objective.layout.size
        first = start = objective.penalty.center if start is None else start
        if n_rows > 5 * few:
            # The early steps, far from the optimum, need only a sample.
            sample = objective.on(spread_rows(n_rows, few))
            first = damped_newton(sample, start, 6, 0.1).point.parameters
        minimum = damped_newton(objective, first, self.max_iter, tolerance)
        if minimum.converged or first is start:
            return minimum
        # An extreme row that the sample lacked can make its fit a hopeless start.
        return damped_newton(objective, start, self.max_iter, tolerance)


class MultinomialLogit(ClassifierMixin, _NewtonModel):
    """Softmax regression by Newton's method, with the first class as the reference.

    Parameters
    ----------
    formula : str, optional
        The right side of a formula, such as "age * sex + bs(income, df=4)". None takes all columns.
    ridge : float
        The penalty ridge / 2 times the squared whitened coefficients, added to the summed negative
        log-likelihood. The default leaves a regular fit at the maximum-likelihood estimate, and
        keeps a separated one finite.
    max_iter : int
        The most Newton steps.
    fit_intercept, errors, weight_type, device
        As for `LinearModel`.

    Attributes
    ----------
    coef_, intercept_, coef_se_, intercept_se_ : ndarray
        Log odds against `classes_[0]`, one row for each other class, and their standard errors.
        `Model` lists the other attributes.

    Examples
    --------
    >>> import gpusub
    >>> X, y = gpusub.simulators.twonorm(2000, 2, random_state=0)
    >>> model = gpusub.MultinomialLogit(formula="x0 * x1").fit(X, y)
    >>> model.parameter_names_
    ['class 1: intercept', 'class 1: x0', 'class 1: x1', 'class 1: x0:x1']
    """

    score = Model.score  # scikit-learn's own cannot read y from a GPU

    def __init__(
        self,
        *,
        formula: str | None = None,
        ridge: float = 1e-6,
        max_iter: int = 200,
        fit_intercept: bool = True,
        errors: str = "auto",
        weight_type: str = "sampling",
        device: str = "auto",
    ) -> None:
        self.formula = formula
        self.ridge = ridge
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.errors = errors
        self.weight_type = weight_type
        self.device = device

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each class's probability.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return self._mean(X).T

    def _family(self, n_classes: int) -> Family:
        return Multinomial(n_classes=n_classes)


class GLM(RegressorMixin, _NewtonModel):
    """A generalised linear model with a log link, for counts or positive amounts.

    Parameters
    ----------
    family : {"poisson", "gamma"}
        The distribution of y.
    formula : str, optional
        The right side of a formula, such as "age * sex + bs(income, df=4)". None takes all columns.
    offset : str or int, optional
        The name or position of a column of X that is added to the predictor with a coefficient of
        one, such as the logarithm of an exposure.
    ridge, max_iter
        As for `MultinomialLogit`.
    errors : {"auto", "model", "sandwich"}
        The standard errors. "auto" is the sandwich for sampling weights and for counts that
        Pearson's test finds overdispersed, and otherwise the model's.
    fit_intercept, weight_type, device
        As for `LinearModel`.

    Attributes
    ----------
    coef_, intercept_, coef_se_, intercept_se_ : ndarray or float
        The coefficients and their standard errors. `Model` lists the other attributes.
    dispersion_ : float
        Pearson's statistic over its degrees of freedom.

    References
    ----------
    McCullagh and Nelder (1989). Generalized Linear Models, 2nd edition.

    Examples
    --------
    >>> import gpusub
    >>> model = gpusub.GLM("poisson").fit([[0], [0], [1], [1]], [1, 3, 5, 7])
    >>> model.predict([[0], [1]]).round(3)
    array([2., 6.])
    """

    score = Model.score  # scikit-learn's own cannot read y from a GPU

    def __init__(
        self,
        family: str = "poisson",
        *,
        formula: str | None = None,
        offset: str | int | None = None,
        ridge: float = 1e-6,
        max_iter: int = 200,
        fit_intercept: bool = True,
        errors: str = "auto",
        weight_type: str = "sampling",
        device: str = "auto",
    ) -> None:
        self.family = family
        self.formula = formula
        self.offset = offset
        self.ridge = ridge
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.errors = errors
        self.weight_type = weight_type
        self.device = device

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.family == "binomial":
            raise InputError("For a binomial family, use MultinomialLogit.")
        one_of("family", self.family, FAMILIES)

    @property
    def dispersion_(self) -> float:
        return self.estimate_.pearson

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    def _family(self, n_classes: int) -> Family:
        return FAMILIES[self.family]()
