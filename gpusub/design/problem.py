"""The public face of the solver."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from gpusub.data.containers import on_host
from gpusub.data.features import refuse_partitioned
from gpusub.data.reading import read_rows
from gpusub.design.bounded import BoundedProblem, Solution
from gpusub.design.criteria import Criterion, power_of
from gpusub.design.exchange import solve_by_exchange
from gpusub.design.projected_gradient import solve_by_projected_gradient
from gpusub.design.rounding import Rounded, efficiency_bound, round_to_rows
from gpusub.errors import InputError
from gpusub.kernels import kernels_for
from gpusub.kernels.blas import serial_blas
from gpusub.models.base import Model, check_model, prepare, terms_of
from gpusub.models.columns import ColumnReader
from gpusub.models.layout import Layout
from gpusub.models.specification import Specification
from gpusub.parameters import checked_rows, generator_from, number_within, one_of, row_count

TOLERANCE = 1e-4
SOLVERS = {"gradient": solve_by_projected_gradient, "yang": solve_by_exchange}
_METHODS = SOLVERS | {"group": solve_by_projected_gradient, "one_row": solve_by_exchange}


@dataclass(frozen=True)
class Design:
    """Weights on the rows, each counted in rows, so that they sum to n.

    Attributes
    ----------
    weights : ndarray of shape (n_rows,)
        The design.
    objective : float
        The criterion f, to be minimised.
    gap : float
        The equivalence-theorem gap, which is zero at the optimum.
    scores : ndarray of shape (n_rows,)
        Each row's gain per unit of weight.
    threshold : float
        At the optimum, rows of a higher score are at their upper bound, and rows of a lower one at
        their lower bound.
    passes : int
        How many times the solver read all rows.

    Examples
    --------
    >>> import gpusub
    >>> design = gpusub.design.Problem(gpusub.LinearModel(), [[-1], [0], [1]]).solve(2)
    >>> design.weights.round(2), design.efficiency > 0.999
    (array([1., 0., 1.]), True)
    """

    weights: np.ndarray
    objective: float
    gap: float
    scores: np.ndarray
    threshold: float
    passes: int

    @property
    def efficiency(self) -> float:
        """A certified lower bound on the efficiency against the best weights."""
        return 1 / (1 + self.gap)


class EfficiencyBounds(NamedTuple):
    """The least and the most that some rows' efficiency can be.

    Examples
    --------
    >>> import gpusub
    >>> lower, upper = gpusub.design.efficiency(gpusub.LinearModel(), [[-1], [0], [1]], [0, 2])
    >>> 0.999 < lower <= upper
    True
    """

    lower: float
    upper: float


class Problem:
    """Minimise a criterion of M = prior + sum_i weight_i I_i, over the rows of X.

    With S = K M^-1 K' for the combinations K, the objective is log(tr S^p) / p, or the mean log
    eigenvalue of S for p = 0.

    Parameters
    ----------
    model : Model
        A fitted model, whose parameters are taken as true. A `LinearModel` needs no fit.
    X : array or data frame
        The candidate rows.
    criterion : {"D", "A", "I"} or float
        "D" is p = 0 and "A" is p = 1. "I" is the mean variance of the predictions at the rows of X.
    combinations : array, optional
        K, with one column per entry of `model.parameters_`. None means all of them.
    prior : array, optional
        A fixed information matrix about `model.parameters_`.
    device : {"auto", "cuda", "cpu"}, optional
        None means the model's.

    Raises
    ------
    InputError
        If X does not suit the model, or an option is not valid.

    References
    ----------
    Kiefer (1974). General equivalence theory for optimum designs (approximate theory).

    Examples
    --------
    >>> import gpusub
    >>> problem = gpusub.design.Problem(gpusub.LinearModel(), [[3], [1], [2], [9]])
    >>> rows, efficiency = problem.best_rows(2)
    >>> rows
    array([1, 3])
    """

    def __init__(
        self,
        model: Model,
        X: Any,
        *,
        criterion: str | float = "D",
        combinations: Any = None,
        prior: Any = None,
        device: str | None = None,
    ) -> None:
        check_model(model)
        refuse_partitioned(X)
        self._kernels = kernels_for(device := device or model.device)
        with self._working():
            if model.needs_pilot or model.__sklearn_is_fitted__():
                check_is_fitted(model)
                terms = model.specification_.layout.basis.columns.terms
                reader = model.specification_.reader(
                    read_rows(X, None, device, "auto", None, terms)
                )
            else:
                model = clone(model)
                reader = prepare(
                    model, read_rows(X, None, device, "auto", None, terms_of(model, X))
                )
            self._criterion = criterion_for(model.specification_, reader, criterion, combinations)
            self._information = model.specification_.information(reader)
        self._prior = _internal_prior(model.specification_.layout, prior)

    def objective(self, weights: Any) -> float:
        """Evaluate the criterion at one weight for all rows, or one for each.

        Returns
        -------
        float
            It is infinite where M is singular.
        """
        with self._working():
            return self._criterion.at(
                self._prior + self._total(self._per_row(weights, "weights"))
            ).objective

    def solve(
        self,
        n: float,
        *,
        lower: Any = 0.0,
        upper: Any = 1.0,
        tolerance: float = TOLERANCE,
        method: str = "gradient",
        random_state: Any = 0,
    ) -> Design:
        """Find weights between the bounds that sum to n.

        Parameters
        ----------
        n : float
            The sum of the weights.
        lower, upper : float or array of shape (n_rows,)
            The bounds.
        tolerance : float
            The equivalence-theorem gap to reach.
        method : {"gradient", "yang"}
            Projected gradient (also called "group"), or Yang's exchange (also called "one_row"),
            which needs about n passes.
        random_state : int, numpy.random.Generator or None
            Chooses the starting rows.

        Returns
        -------
        Design

        Raises
        ------
        InputError
            If no weights meet the bounds, or none estimate all the parameters.
        """
        one_of("method", method, _METHODS)
        number_within("tolerance", tolerance, 1e-12, 1)
        least, most = self._per_row(lower, "lower"), self._per_row(upper, "upper")
        weights = np.full(len(self._information), least)
        total = number_within("n", n, 0, 1e300) - weights.sum()
        free = np.minimum(most - least, max(total, 0))
        room = float(np.broadcast_to(free, len(weights)).sum())
        if (least > most).any() or not 1e-12 * n < total <= room * (1 + 1e-12):
            raise InputError(
                f"No free weights sum to n={n}: the lower bounds sum to {weights.sum():g} and the "
                f"upper to {np.broadcast_to(most, len(weights)).sum():g}. n must exceed the first "
                "and not the second."
            )
        before, closed = self._information.passes, np.flatnonzero(free == 0)
        with self._working():
            prior = self._prior + (self._total(least) if least.any() else 0)
            bounds = free if free.ndim else float(free)
            problem = BoundedProblem(
                self._information, self._criterion, prior, bounds, closed, min(total, room)
            )
            solution = _METHODS[method](problem, tolerance, generator_from(random_state))
        weights[solution.rows] += solution.weights
        scan, passes = solution.scan, self._information.passes - before
        return Design(
            weights,
            solution.objective,
            scan.gap,
            self._kernels.to_host(scan.scores),
            scan.threshold,
            passes,
        )

    def best_rows(self, n: int | float, *, random_state: Any = 0) -> tuple[np.ndarray, float]:
        """Choose exactly n rows, given as a count or a fraction.

        Returns
        -------
        rows : ndarray
            Their ascending positions.
        efficiency : float
            A certified lower bound on their efficiency.
        """
        _, rounded = self._rounded(row_count(n, len(self._information)), random_state)
        return rounded.rows, rounded.efficiency

    def efficiency(self, rows: Any) -> EfficiencyBounds:
        """Bound the efficiency of some rows against the best subset of their size.

        Returns
        -------
        EfficiencyBounds

        Raises
        ------
        InputError
            If the rows are not distinct positions in X.
        """
        positions = np.sort(checked_rows(rows, len(self._information)))
        if (np.diff(positions) == 0).any():
            raise InputError("rows must be distinct.")
        solution, rounded = self._rounded(len(positions), 0)
        with self._working():
            total = self._information.of_rows(positions).total()
        objective = self._criterion.at(self._prior + total).objective
        if not np.isfinite(objective):
            return EfficiencyBounds(0.0, 0.0)
        upper = float(np.exp(min(0.0, rounded.objective - objective)))
        return EfficiencyBounds(min(upper, efficiency_bound(objective, solution)), upper)

    def _rounded(self, n: int, random_state: Any) -> tuple[Solution, Rounded]:
        rng, nothing = generator_from(random_state), np.zeros(0, np.int64)
        problem = BoundedProblem(self._information, self._criterion, self._prior, 1.0, nothing, n)
        with self._working():
            solution = solve_by_projected_gradient(problem, TOLERANCE, rng)
            return solution, round_to_rows(problem, solution, TOLERANCE, rng)

    def _per_row(self, values: Any, name: str) -> np.ndarray:
        array = np.asarray(on_host(values), np.float64)
        if array.shape not in ((), (len(self._information),)) or not (array >= 0).all():
            raise InputError(f"{name} must be a number, or one per row, and not negative.")
        return array

    def _total(self, weights: np.ndarray) -> np.ndarray:
        if not weights.ndim:
            return weights * self._information.total()
        return self._information.total(self._kernels.to_device(weights))

    @contextmanager
    def _working(self) -> Iterator[None]:
        with self._kernels.working(), serial_blas():
            yield


def efficiency(model: Model, X: Any, rows: Any, **options: Any) -> EfficiencyBounds:
    """Bound the efficiency of any rows of X against the best subset of their size.

    Parameters
    ----------
    model : Model
        As for `Problem`.
    X : array or data frame
        The candidate rows.
    rows : array or Subdata
        Distinct positions in X.
    **options
        `Problem`'s.

    Returns
    -------
    EfficiencyBounds

    Raises
    ------
    InputError
        If the rows are not distinct positions in X, or X does not suit the model.

    Examples
    --------
    >>> import gpusub
    >>> bounds = gpusub.design.efficiency(gpusub.LinearModel(), [[-1], [0], [1]], [0, 1])
    >>> round(bounds.upper, 3)
    0.5
    """
    return Problem(model, X, **options).efficiency(rows)


def criterion_for(
    model: Specification, reader: ColumnReader, name: Any, combinations: Any
) -> Criterion:
    """Express a criterion in the model's internal parameters."""
    power, to_public = power_of(name), model.layout.to_public
    if str(name).upper() == "I":
        if combinations is not None:
            raise InputError("Criterion I is about predictions, so it takes no combinations.")
        totals = reader.map(lambda part: model.information(part, "prediction").total())
        mean = np.asarray(sum(totals)) / len(reader.rows)
        if not np.isfinite(mean).all():
            model.reader(reader.rows)  # names the column of a missing value
        variances, axes = eigh(mean)
        return Criterion.of(power, (axes * np.sqrt(np.maximum(variances, 0))).T)
    if combinations is None:
        return Criterion.of(power, to_public[to_public.any(axis=1)])
    given = np.atleast_2d(np.asarray(on_host(combinations), np.float64))
    if (
        given.shape[1:] != (len(to_public),)
        or not np.isfinite(given).all()
        or not (given @ to_public).any()
    ):
        raise InputError(
            f"combinations must be finite and not all zero, with one column for each of the "
            f"{len(to_public)} parameters."
        )
    return Criterion.of(power, given @ to_public)


def _internal_prior(layout: Layout, prior: Any) -> np.ndarray:
    to_public = layout.to_public
    if prior is None:
        return np.zeros((layout.size,) * 2)
    matrix, size = np.asarray(on_host(prior), np.float64), len(to_public)
    if matrix.shape != (size, size) or not np.isfinite(matrix).all():
        raise InputError(f"prior must be a finite {size} by {size} matrix, ordered as parameters_.")
    slack = 1e-9 * np.abs(matrix).max()
    if np.abs(matrix - matrix.T).max() > slack or np.linalg.eigvalsh(matrix)[0] < -slack:
        raise InputError("prior must be symmetric and positive semi-definite.")
    return to_public.T @ matrix @ to_public
