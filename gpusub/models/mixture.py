"""Mixtures of experts (Jacobs et al., 1991)."""

from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from gpusub.data.targets import TargetKind
from gpusub.models.family import Kind, MixtureFamily
from gpusub.models.likelihood import LikelihoodModel
from gpusub.models.objective import Objective, Point
from gpusub.models.optimisers import damped_newton, trust_region
from gpusub.models.search import Search
from gpusub.parameters import generator_from, one_of, whole_number
from gpusub.sampling.draws import draw_rows

_SEARCH_ROWS = 20_000
_POLISHED = 3
# Chains whose losses are this close found the same optimum.
_SAME_LOSS = 0.01


class MixtureOfExperts(LikelihoodModel):
    """y comes from one of several experts, which a gate chooses unseen.

    Parameters
    ----------
    n_experts : the number of experts. Compare `bic_` to choose it.
    gates : "softmax" depends on the features, and "constant" does not.
    experts : "multinomial" logits for class labels, or "gaussian" linear regressions. With
        constant gates the latter is clusterwise linear regression.
    fisher : "exact" information, or the "complete"-data upper bound that Yang's slides use.
    ridge : the penalty ridge / 2 times the squared whitened coefficients, added to the summed
        negative log-likelihood.
    n_starts : the number of search chains. They see at most 20,000 rows, and the best are
        then fitted on all rows.
    max_moves : the most split-and-merge moves per chain.
    max_iter : the most steps of a local fit.
    solver : "search", or "em" for plain EM from each start, which often ends at a local optimum.
    fit_intercept : whether the features' predictors include intercepts.
    random_state : a seed, a NumPy generator, or None for fresh randomness.
    device : "auto", "cuda" or "cpu".

    Attributes
    ----------
    gate_coef_, gate_intercept_ : log odds against the first expert, a row for each other one.
    coef_, intercept_ : by expert, and for multinomial experts by class after the first.
    log_sigma_ : the logarithm of each Gaussian expert's standard deviation.
    Each has its standard errors, as in `coef_se_`. See `Model` for the rest.
    """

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
        fit_intercept: bool = True,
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
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.device = device

    @available_if(lambda model: model.experts == "multinomial")
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._mean(X).T

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class, or the mean response."""
        means = self._mean(X)
        return self.classes_[means.argmax(axis=0)] if self.experts == "multinomial" else means[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, or R squared for Gaussian experts."""
        metric = accuracy_score if self.experts == "multinomial" else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def check_parameters(self) -> None:
        super().check_parameters()
        whole_number("n_experts", self.n_experts)
        whole_number("n_starts", self.n_starts)
        whole_number("max_moves", self.max_moves, 0)
        one_of("gates", self.gates, ("softmax", "constant"))
        one_of("experts", self.experts, ("multinomial", "gaussian"))
        one_of("fisher", self.fisher, ("exact", "complete"))
        one_of("solver", self.solver, ("search", "em"))

    def target_kind(self) -> TargetKind:
        return "classes" if self.experts == "multinomial" else "numbers"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if self.experts == "multinomial":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def _minimise(
        self, objective: Objective, start: np.ndarray | None, tolerance: float
    ) -> tuple[Point, bool]:
        rng, xp = generator_from(self.random_state), objective.kernels.xp
        starts = [start] + [None] * (self.n_starts - 1)
        if self.solver == "em":
            draw = Search(objective, 0, 0, rng).random_start
            fits = [
                damped_newton(objective, draw() if s is None else s, self.max_iter, 1e-4)
                for s in starts
            ]
            best, converged = min(fits, key=lambda fit: fit[0].loss)
            return objective.at(best.parameters, "exact"), converged

        searched, weighted = objective, xp.flatnonzero(objective.weights)
        if len(weighted) > _SEARCH_ROWS:
            some = draw_rows(len(weighted), _SEARCH_ROWS, rng)
            searched = objective.on(weighted[xp.asarray(some)])
        search = Search(searched, self.max_moves, self.max_iter, rng)
        found = sorted(map(search.chain, starts), key=lambda point: point.loss)
        distinct = found[:1] + [b for a, b in pairwise(found) if b.loss > a.loss + _SAME_LOSS]
        fits = [
            trust_region(objective, point.parameters, self.max_iter, tolerance)
            for point in distinct[: 1 if searched is objective else _POLISHED]
        ]
        return min(fits, key=lambda fit: fit[0].loss)

    def _family(self, n_classes: int | None) -> MixtureFamily:
        return MixtureFamily(int(self.n_experts), n_classes, self.gates == "constant")

    def _information_kind(self) -> Kind:
        return "exact" if self.fisher == "exact" else "complete"

    def _predictor_names(self) -> list[str]:
        is_gaussian = self.family_.n_classes is None
        own = ["mean", "log sigma"] if is_gaussian else [f"class {c}" for c in self.classes_[1:]]
        experts = range(self.family_.n_experts)
        return [f"gate {k}: " for k in experts[1:]] + [
            f"expert {k}, {o}: " for k in experts for o in own
        ]

    def _name_parts(self, grid: np.ndarray, suffix: str) -> None:
        family = self.family_
        gates = grid[: family.n_gates]
        experts = grid[family.n_gates :].reshape(family.n_experts, family.per_expert, -1)
        if family.n_classes is None:
            setattr(self, f"log_sigma{suffix}_", experts[:, 1, 0])
            experts = experts[:, 0]
        for prefix, part in (("gate_", gates), ("", experts)):
            setattr(self, f"{prefix}intercept{suffix}_", part[..., 0])
            setattr(self, f"{prefix}coef{suffix}_", part[..., 1:])
