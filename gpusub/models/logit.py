"""Multinomial and binary logistic regression."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from gpusub.data.table import spread_rows
from gpusub.data.targets import TargetKind
from gpusub.models.family import MixtureFamily
from gpusub.models.likelihood import LikelihoodModel
from gpusub.models.objective import Objective, Point
from gpusub.models.optimisers import damped_newton

_WARM_UP_ROWS_PER_PARAMETER = 300


class MultinomialLogit(ClassifierMixin, LikelihoodModel):
    """Softmax regression by Newton's method, with the first class as the reference.

    Parameters
    ----------
    ridge : the penalty ridge / 2 times the squared whitened coefficients, added to the summed
        negative log-likelihood. The default leaves a regular fit at the maximum-likelihood
        estimate, and keeps a separated one finite.
    max_iter : the most Newton steps.
    fit_intercept : whether to include intercepts.
    device : "auto", "cuda" or "cpu".

    Attributes
    ----------
    coef_, intercept_ : log odds against `classes_[0]`, one row for each other class.
    coef_se_, intercept_se_ : their standard errors. See `Model` for the rest.
    """

    def __init__(
        self,
        *,
        ridge: float = 1e-6,
        max_iter: int = 200,
        fit_intercept: bool = True,
        device: str = "auto",
    ) -> None:
        self.ridge = ridge
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.device = device

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._mean(X).T

    def predict(self, X: Any) -> np.ndarray:
        best = self._mean(X).argmax(axis=0)
        return self.classes_[best]

    def target_kind(self) -> TargetKind:
        return "classes"

    def _minimise(
        self, objective: Objective, start: np.ndarray | None, tolerance: float
    ) -> tuple[Point, bool]:
        n_rows, few = len(objective.weights), _WARM_UP_ROWS_PER_PARAMETER * self.layout_.size
        start = np.zeros(self.layout_.size) if start is None else start
        if n_rows > 5 * few:
            # The early steps, far from the optimum, need only a sample.
            sample = objective.on(objective.kernels.xp.asarray(spread_rows(n_rows, few)))
            start = damped_newton(sample, start, 6, 0.1)[0].parameters
        return damped_newton(objective, start, self.max_iter, tolerance)

    def _family(self, n_classes: int | None) -> MixtureFamily:
        return MixtureFamily(1, n_classes)

    def _predictor_names(self) -> list[str]:
        return [f"class {name}: " for name in self.classes_[1:]]

    def _name_parts(self, grid: np.ndarray, suffix: str) -> None:
        setattr(self, f"intercept{suffix}_", grid[:, 0])
        setattr(self, f"coef{suffix}_", grid[:, 1:])
