"""The public face of the solver."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh
from sklearn.base import clone

from gpusub.data.table import Table
from gpusub.design.criteria import Criterion, power_of
from gpusub.design.group import solve_by_groups
from gpusub.design.one_row import solve_one_row_at_a_time
from gpusub.design.rounding import Rounded, efficiency_bound, round_to_rows
from gpusub.design.task import Solution, Task
from gpusub.errors import InputError
from gpusub.kernels import explaining_gpu_memory, kernels_for
from gpusub.kernels.blas import serial_blas
from gpusub.models.base import Model
from gpusub.models.columns import ColumnReader
from gpusub.models.linear import LinearModel
from gpusub.parameters import checked_rows, generator_from, number_within, one_of, row_count

TOLERANCE = 1e-4


@dataclass(frozen=True)
class Design:
    """Weights on the rows, each counted in rows, so that they sum to n.

    Attributes
    ----------
    objective : the criterion f, to be minimised.
    gap : the equivalence-theorem gap, which is zero at the optimum.
    scores : each row's gain per unit of weight. At the optimum, rows above `threshold` are at
        their upper bound, and rows below it at their lower bound.
    passes : how many times the solver read all rows.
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
    lower: float
    upper: float


class Problem:
    """Minimise a criterion of M = prior + sum_i weight_i I_i, over the rows of X.

    With S = K M^-1 K' for the combinations K, the objective is log(tr S^p) / p, or the mean log
    eigenvalue of S for p = 0.

    Parameters
    ----------
    model : a fitted model, whose parameters are taken as true. A `LinearModel` needs no fit.
    X : the candidate rows.
    criterion : "D" (p = 0), "A" (p = 1), any p >= 0, or "I" for the mean variance of the
        predictions at the rows of X.
    combinations : K, with one column per entry of `model.parameters_`. None means all of them.
    prior : a fixed information matrix about `model.parameters_`.
    device : "auto", "cuda" or "cpu". None means the model's.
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
        self._kernels = kernels_for(device or model.device)
        with explaining_gpu_memory(self._kernels), serial_blas():
            table = Table.read(X, None, self._kernels)
            if isinstance(model, LinearModel) and not hasattr(model, "layout_"):
                model = clone(model)
                reader = model.table_prepare(table)
            else:
                reader = model.table_reader(table)
            self._criterion = criterion_for(model, reader, criterion, combinations)
            self._information = model.table_information(reader)
        self._prior = _internal_prior(model, prior)

    def objective(self, weights: Any) -> float:
        """Return the objective of one weight per row. It is infinite where M is singular."""
        on_device = self._kernels.xp.asarray(self._per_row(weights, "weights"))
        with serial_blas():
            return self._criterion.at(self._prior + self._information.total(on_device)).objective

    def solve(
        self,
        n: float,
        *,
        lower: Any = 0.0,
        upper: Any = 1.0,
        tolerance: float = TOLERANCE,
        method: str = "group",
        random_state: Any = 0,
    ) -> Design:
        """Find weights between the bounds that sum to n, to a gap of `tolerance`.

        Each bound is one number, or one per row. `method` is "group", or "one_row" for the slides'
        exchange, which needs about n passes.
        """
        one_of("method", method, ("group", "one_row"))
        number_within("tolerance", tolerance, 1e-12, 1)
        least, most = self._per_row(lower, "lower"), self._per_row(upper, "upper")
        total = number_within("n", n, 0, 1e300) - least.sum()
        caps = np.minimum(most - least, max(total, 0))
        if (least > most).any() or not 1e-12 * n < total <= caps.sum() * (1 + 1e-12):
            raise InputError(
                f"No free weights sum to n={n}: the lower bounds sum to {least.sum():g} and the "
                f"upper to {most.sum():g}. n must exceed the first and not the second."
            )
        xp, rng, before = self._kernels.xp, generator_from(random_state), self._information.passes
        with explaining_gpu_memory(self._kernels), serial_blas():
            prior = self._prior + (self._information.total(xp.asarray(least)) if least.any() else 0)
            task = Task(
                self._information, self._criterion, prior, xp.asarray(caps), min(total, caps.sum())
            )
            if method == "group":
                solution = solve_by_groups(task, tolerance, rng)
            else:
                solution = solve_one_row_at_a_time(task, tolerance, rng)
        weights = least.copy()
        weights[solution.rows] += solution.weights
        scores, passes = self._kernels.to_host(solution.scores), self._information.passes - before
        return Design(weights, solution.objective, solution.gap, scores, solution.threshold, passes)

    def best_rows(self, n: int | float, *, random_state: Any = 0) -> tuple[np.ndarray, float]:
        """Return exactly n rows, and a certified lower bound on their efficiency."""
        _, rounded = self._rounded(row_count(n, len(self._information)), random_state)
        return rounded.rows, rounded.efficiency

    def efficiency(self, rows: Any) -> EfficiencyBounds:
        """Bound the efficiency of some rows against the best subset of their size."""
        positions = np.sort(checked_rows(rows, len(self._information)))
        if (np.diff(positions) == 0).any():
            raise InputError("rows must be distinct.")
        solution, rounded = self._rounded(len(positions), 0)
        with serial_blas():
            total = self._information.of_rows(positions).total(np.ones(len(positions)))
        objective = self._criterion.at(self._prior + total).objective
        if not np.isfinite(objective):
            return EfficiencyBounds(0.0, 0.0)
        upper = float(np.exp(min(0.0, rounded.objective - objective)))
        return EfficiencyBounds(min(upper, efficiency_bound(objective, solution)), upper)

    def _rounded(self, n: int, random_state: Any) -> tuple[Solution, Rounded]:
        caps, rng = self._kernels.xp.ones(len(self._information)), generator_from(random_state)
        task = Task(self._information, self._criterion, self._prior, caps, n)
        with explaining_gpu_memory(self._kernels), serial_blas():
            solution = solve_by_groups(task, TOLERANCE, rng)
            return solution, round_to_rows(task, solution, TOLERANCE, rng)

    def _per_row(self, values: Any, name: str) -> np.ndarray:
        array, n_rows = (
            np.asarray(self._kernels.to_host(values), np.float64),
            len(self._information),
        )
        if array.shape not in ((), (n_rows,)) or not (array >= 0).all():
            raise InputError(f"{name} must be a number, or one per row, and not negative.")
        return array if array.ndim else np.full(n_rows, array)


def efficiency(model: Model, X: Any, rows: Any, **options: Any) -> EfficiencyBounds:
    """Return lower and upper bounds on the efficiency of any rows of X. Options are `Problem`'s."""
    return Problem(model, X, **options).efficiency(rows)


def check_model(model: Any) -> None:
    if not isinstance(model, Model):
        raise InputError(
            f"model must be a LinearModel, MultinomialLogit or MixtureOfExperts, not {model!r}."
        )
    model.check_parameters()


def criterion_for(model: Model, reader: ColumnReader, name: Any, combinations: Any) -> Criterion:
    """Express a criterion in the model's internal parameters."""
    power, to_public = power_of(name), model.layout_.to_public
    if str(name).upper() == "I":
        if combinations is not None:
            raise InputError("Criterion I is about predictions, so it takes no combinations.")
        totals = reader.map(lambda part: model.table_information(part, "prediction").total())
        mean = np.asarray(sum(totals)) / len(reader.table)
        variances, axes = eigh(mean)
        return Criterion.of(power, (axes * np.sqrt(np.maximum(variances, 0))).T)
    if combinations is None:
        return Criterion.of(power, to_public[to_public.any(axis=1)])
    given = np.atleast_2d(np.asarray(combinations, np.float64))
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


def _internal_prior(model: Model, prior: Any) -> np.ndarray:
    to_public = model.layout_.to_public
    if prior is None:
        return np.zeros((model.layout_.size,) * 2)
    matrix, size = np.asarray(prior, np.float64), len(to_public)
    if matrix.shape != (size, size) or not np.isfinite(matrix).all():
        raise InputError(f"prior must be a finite {size} by {size} matrix, ordered as parameters_.")
    slack = 1e-9 * np.abs(matrix).max()
    if np.abs(matrix - matrix.T).max() > slack or np.linalg.eigvalsh(matrix)[0] < -slack:
        raise InputError("prior must be symmetric and positive semi-definite.")
    return to_public.T @ matrix @ to_public
