"""A mixture's likelihood and information per row, as functions of its predictors.

The predictors are the gates' log odds against the first expert, then each expert's own. A
multinomial logit is the mixture of one expert.
"""

from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Literal

import numpy as np

from gpusub.kernels import Array
from gpusub.models.experts import GaussianExperts, MultinomialExperts
from gpusub.models.layout import Pairs
from gpusub.models.packed import diagonal, outer, softmax, softmax_information

Kind = Literal["complete", "exact", "prediction"]
"""Complete-data and exact Fisher information, and the outer product of the mean's gradient."""


@dataclass(frozen=True)
class LinearFamily:
    """One predictor, the mean of a normal response of known variance."""

    variance: float = 1.0

    @property
    def constant(self) -> np.ndarray:
        return np.array([False])

    def pairs(self, kind: Kind) -> Pairs:
        return np.array([0]), np.array([0])

    def mean(self, xp: ModuleType, predictors: Array) -> Array:
        return predictors

    def information(self, xp: ModuleType, predictors: Array, kind: Kind) -> Array:
        return xp.full(predictors.shape, 1.0 if kind == "prediction" else 1 / self.variance)


@dataclass(frozen=True)
class MixtureFamily:
    """`n_classes` is None for Gaussian experts."""

    n_experts: int
    n_classes: int | None
    constant_gates: bool = False

    @property
    def n_gates(self) -> int:
        return self.n_experts - 1

    @property
    def per_expert(self) -> int:
        return 2 if self.n_classes is None else self.n_classes - 1

    @cached_property
    def constant(self) -> np.ndarray:
        own = [False, True] if self.n_classes is None else [False] * self.per_expert
        return np.array([self.constant_gates] * self.n_gates + own * self.n_experts, bool)

    def pairs(self, kind: Kind) -> Pairs:
        held = self._within_blocks if kind == "complete" else slice(None)
        return self._all_pairs[0][held], self._all_pairs[1][held]

    def mean(self, xp: ModuleType, predictors: Array) -> Array:
        """Return class probabilities, or the mean response: outputs by rows."""
        gates, _, experts = self._parts(xp, predictors)
        return (gates[:, None] * experts.means).sum(axis=0)

    def derivatives(
        self, xp: ModuleType, predictors: Array, y: Array, kind: Kind
    ) -> tuple[Array, Array, Array]:
        """Return the log-likelihood, its gradient, and a curvature packed as `pairs(kind)`.

        The "complete" curvature is EM's, and never negative. The "exact" one is minus the Hessian.
        """
        gates, log_gates, experts = self._parts(xp, predictors)
        log_likelihood, posterior = _posterior(xp, log_gates + experts.log_likelihood(y))
        scores = experts.score(y)
        gradient = _joined(xp, posterior[1:], posterior[:, None] * scores)
        gate_block = softmax_information(xp, gates)
        if kind == "complete":
            curvature = _joined(xp, gate_block, posterior[:, None] * experts.information())
        else:
            # Complete-data curvature, less the variance of its score over the unknown expert.
            curvature = outer(xp, gradient)
            within = posterior[:, None] * (experts.curvature(y) - outer(xp, scores))
            for gate, at in enumerate(diagonal(self.n_gates)):
                gate_block[at] -= posterior[gate + 1]
            curvature[xp.asarray(self._within_blocks)] += _joined(xp, gate_block, within)
            for gate, at in enumerate(diagonal(len(gradient))[: self.n_gates]):
                own = self.n_gates + (gate + 1) * self.per_expert
                start = at + own - gate
                curvature[start : start + self.per_expert] -= gradient[own : own + self.per_expert]
        gradient[: self.n_gates] -= gates[1:]
        return log_likelihood, gradient, curvature

    def information(self, xp: ModuleType, predictors: Array, kind: Kind) -> Array:
        """Return W, packed as `pairs(kind)`."""
        gates, log_gates, experts = self._parts(xp, predictors)
        if kind == "complete":
            return _joined(
                xp, softmax_information(xp, gates), gates[:, None] * experts.information()
            )
        total = xp.zeros((len(self._all_pairs[0]), predictors.shape[1]))
        if kind == "prediction":
            for index, slopes in enumerate(experts.mean_slopes()):
                means = experts.means[:, index]
                above_mean = means - (gates * means).sum(axis=0)
                total += outer(xp, _joined(xp, (gates * above_mean)[1:], gates[:, None] * slopes))
            return total
        for y, probability in experts.outcomes(gates):
            _, posterior = _posterior(xp, log_gates + experts.log_likelihood(y))
            score = _joined(xp, (posterior - gates)[1:], posterior[:, None] * experts.score(y))
            total += outer(xp, probability * score, score)
        return total

    def _parts(
        self, xp: ModuleType, predictors: Array
    ) -> tuple[Array, Array, GaussianExperts | MultinomialExperts]:
        shape = self.n_experts, self.per_expert, predictors.shape[1]
        own = predictors[self.n_gates :].reshape(shape)
        experts = (
            GaussianExperts(xp, own) if self.n_classes is None else MultinomialExperts(xp, own)
        )
        return *softmax(xp, predictors[: self.n_gates]), experts

    @cached_property
    def _all_pairs(self) -> Pairs:
        first, second = np.triu_indices(len(self.constant))
        return first, second

    @cached_property
    def _within_blocks(self) -> np.ndarray:
        """Which of all pairs join two gates, or two predictors of one expert."""
        sizes = [self.n_gates] + [self.per_expert] * self.n_experts
        block = np.repeat(np.arange(len(sizes)), sizes)
        return np.flatnonzero(block[self._all_pairs[0]] == block[self._all_pairs[1]])


def _posterior(xp: ModuleType, joint: Array) -> tuple[Array, Array]:
    """Turn the experts' joint log-likelihoods into the mixture's, and each expert's share."""
    top = joint.max(axis=0)
    shares = xp.exp(joint - top)
    total = shares.sum(axis=0)
    shares /= total
    return top + xp.log(total), shares


def _joined(xp: ModuleType, of_gates: Array, of_experts: Array) -> Array:
    return xp.concatenate([of_gates, *of_experts])
