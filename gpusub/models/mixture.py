"""Mixtures of experts (Jacobs et al., 1991)."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, cast

import numpy as np
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from gpusub.data.draws import draw_rows
from gpusub.models.base import Model
from gpusub.models.families import Gaussian, Kind, Multinomial, Poisson
from gpusub.models.mixture_family import Mixture
from gpusub.models.objective import Objective
from gpusub.models.optimisers import Minimum, damped_newton, trust_region
from gpusub.models.search import Search
from gpusub.parameters import generator_from, one_of, whole_number

_SEARCH_ROWS = 20_000
_POLISHED = 3
# Chains whose losses are this close found the same optimum.
_SAME_LOSS = 0.01


class MixtureOfExperts(Model):
    """y comes from one of several experts, which a gate chooses unseen.

    Parameters
    ----------
    n_experts : int
        The number of experts. Compare `bic_` to choose it.
    gates : {"softmax", "constant"}
        Whether the gates depend on the features.
    experts : {"multinomial", "gaussian", "poisson"}
        Logits for class labels, linear regressions, or log-linear models for counts. Gaussian
        experts with constant gates are clusterwise linear regression.
    fisher : {"exact", "complete"}
        The exact information, or the complete-data upper bound that Yang's slides use.
    ridge : float
        The penalty ridge / 2 times the squared whitened coefficients, added to the summed negative
        log-likelihood.
    n_starts : int
        The number of search chains. They see at most 20,000 rows, and the best are then fitted on
        all rows.
    max_moves : int
        The most split-and-merge moves per chain.
    max_iter : int
        The most steps of a local fit.
    solver : {"search", "em"}
        "em" is plain EM from each start, which often ends at a local optimum.
    random_state : int, numpy.random.Generator or None
        None gives fresh randomness.
    formula, fit_intercept, errors, weight_type, device
        As for `LinearModel`. The gates and the experts share the formula.

    Attributes
    ----------
    gate_coef_, gate_intercept_ : ndarray
        Log odds against the first expert, a row for each other one.
    coef_, intercept_ : ndarray
        By expert, and for multinomial experts by class after the first.
    log_sigma_ : ndarray
        The logarithm of each Gaussian expert's standard deviation. Each of these attributes has
        its standard errors, as in `coef_se_`. `Model` lists the others.

    References
    ----------
    Jacobs, Jordan, Nowlan and Hinton (1991). Adaptive mixtures of local experts.

    Examples
    --------
    >>> import gpusub
    >>> X, y = gpusub.simulators.slides_mixture(1000, random_state=0)
    >>> model = gpusub.MixtureOfExperts(3, n_starts=1, random_state=0).fit(X, y)
    >>> model.coef_.shape, model.gate_coef_.shape
    ((3, 2, 3), (2, 3))
    """

    has_one_optimum = False

    def __init__(
        self,
        n_experts: int = 2,
        *,
        gates: str = "softmax",
        experts: str = "multinomial",
        fisher: str = "exact",
        ridge: float = 1e-3,
        n_starts: int = 4,
        max_moves: int = 30,
        max_iter: int = 300,
        solver: str = "search",
        formula: str | None = None,
        fit_intercept: bool = True,
        errors: str = "auto",
        weight_type: str = "sampling",
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        self.n_experts = n_experts
        self.gates = gates
        self.experts = experts
        self.fisher = fisher
        self.ridge = ridge
        self.n_starts = n_starts
        self.max_moves = max_moves
        self.max_iter = max_iter
        self.solver = solver
        self.formula = formula
        self.fit_intercept = fit_intercept
        self.errors = errors
        self.weight_type = weight_type
        self.random_state = random_state
        self.device = device

    @available_if(lambda model: model.experts == "multinomial")
    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each class's probability, for multinomial experts.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return self._mean(X).T

    def check_parameters(self) -> None:
        super().check_parameters()
        whole_number("n_experts", self.n_experts)
        whole_number("max_iter", self.max_iter)
        whole_number("n_starts", self.n_starts)
        whole_number("max_moves", self.max_moves, 0)
        one_of("gates", self.gates, ("softmax", "constant"))
        one_of("experts", self.experts, ("multinomial", "gaussian", "poisson"))
        one_of("fisher", self.fisher, ("exact", "complete"))
        one_of("solver", self.solver, ("search", "em"))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.target_tags.positive_only = True, self.experts == "poisson"
        if self.experts == "multinomial":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def _minimise(
        self, objective: Objective, start: np.ndarray | None, tolerance: float
    ) -> Minimum:
        rng, xp, family = generator_from(self.random_state), objective.kernels.xp, self._mixture
        starts = [start] + [None] * (self.n_starts - 1)
        if self.solver == "em":
            draw = Search(family, objective, 0, 0, rng).random_start
            fits = [
                damped_newton(objective, draw() if s is None else s, self.max_iter, 1e-4)
                for s in starts
            ]
            best = min(fits, key=lambda fit: fit.point.loss)
            return best._replace(point=objective.at(best.point.parameters, "exact"))

        searched = objective
        if len(objective.weights) > _SEARCH_ROWS:
            weighted = xp.flatnonzero(objective.weights)
            some = draw_rows(len(weighted), min(len(weighted), _SEARCH_ROWS), rng)
            searched = objective.on(weighted[xp.asarray(some)])
        # Probabilities need no more digits for a search, and float32's exponential is far quicker.
        rough = replace(searched, dtype=np.float32) if self.experts == "multinomial" else searched
        searches = [
            Search(family, rough, self.max_moves, self.max_iter, own)
            for own in rng.spawn(len(starts))
        ]
        chains = rough.kernels.map_blocks(
            lambda k: searches[k].chain(starts[k]), range(len(starts))
        )
        found = sorted(chains, key=lambda point: point.loss)
        distinct = found[:1] + [b for a, b in pairwise(found) if b.loss > a.loss + _SAME_LOSS]
        fits = [
            trust_region(objective, point.parameters, self.max_iter, tolerance)
            for point in distinct[: 1 if searched is objective else _POLISHED]
        ]
        return min(fits, key=lambda fit: fit.point.loss)

    def _family(self, n_classes: int) -> Mixture:
        experts = {
            "multinomial": Multinomial(n_classes=n_classes),
            "gaussian": Gaussian(),
            "poisson": Poisson(),
        }
        return Mixture(1.0, experts[self.experts], int(self.n_experts), self.gates == "constant")

    @property
    def _mixture(self) -> Mixture:
        return cast(Mixture, self.specification_.family)

    def _guide_options(self, has_start: bool) -> dict[str, Any]:
        """Between rounds one chain goes on from the last fit. The final fit searches afresh."""
        return {"n_starts": 1} if has_start else {}

    def _fisher(self) -> Kind:
        return "exact" if self.fisher == "exact" else "complete"

    def _name_parts(self, grid: np.ndarray, suffix: str) -> None:
        family = self._mixture
        gates = grid[: family.n_gates]
        experts = grid[family.n_gates :].reshape(family.n_experts, family.per_expert, -1)
        if self.experts == "gaussian":
            setattr(self, f"log_sigma{suffix}_", experts[:, 1, 0])
        if self.experts != "multinomial":
            experts = experts[:, 0]
        for prefix, part in (("gate_", gates), ("", experts)):
            setattr(self, f"{prefix}intercept{suffix}_", part[..., 0])
            setattr(self, f"{prefix}coef{suffix}_", part[..., 1:])
