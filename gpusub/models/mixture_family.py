"""A mixture's likelihood and information per row, as functions of its predictors.

With K experts, the predictors are the K - 1 log odds of the gates g against the first expert, and
then each expert's own. f_k is expert k's density of y, s_k its score, and h_k = g_k f_k / sum g f
the posterior probability that it gave the row.
"""

from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType

import numpy as np
from scipy.linalg import block_diag

from gpusub.kernels import Array
from gpusub.models.families import Family, Fitted, Kind, Multinomial, Prior
from gpusub.models.layout import Pairs
from gpusub.models.packed import diagonal, outer, softmax, softmax_information


@dataclass(frozen=True)
class Mixture(Family):
    expert: Family = field(default_factory=Multinomial)
    n_experts: int = 2
    constant_gates: bool = False

    @property
    def n_gates(self) -> int:
        return self.n_experts - 1

    @property
    def per_expert(self) -> int:
        return len(self.expert.constant)

    @cached_property
    def constant(self) -> np.ndarray:
        gates = np.full(self.n_gates, self.constant_gates)
        return np.concatenate([gates, np.tile(self.expert.constant, self.n_experts)])

    def predictor_names(self, classes: np.ndarray | None) -> list[str]:
        own, experts = self.expert.predictor_names(classes), range(self.n_experts)
        of_experts = [f"expert {k}, {name or 'log mean'}" for k in experts for name in own]
        return [f"gate {k}" for k in experts[1:]] + of_experts

    def check(self, y: Array) -> None:
        self.expert.check(y)

    def encode(self, xp: ModuleType, y: Array) -> Array:
        return self.expert.encode(xp, y)

    def prior(self, y_mean: float, y_sd: float) -> Prior:
        gates = Multinomial(n_classes=self.n_experts).prior(y_mean, y_sd)
        *vectors, precisions = zip(
            gates, *[self.expert.prior(y_mean, y_sd)] * self.n_experts, strict=True
        )
        return Prior._make([*map(np.concatenate, vectors), block_diag(*precisions)])

    def of_y_alone(self, xp: ModuleType, y: Array) -> Array:
        return self.expert.of_y_alone(xp, y)

    def pairs(self, kind: Kind) -> Pairs:
        held = self._within_blocks if kind == "complete" else slice(None)
        return self._all_pairs[0][held], self._all_pairs[1][held]

    def mean(self, xp: ModuleType, predictors: Array) -> Array:
        gates, _, at = self._parts(xp, predictors)
        return (gates[:, None] * at.mean).sum(axis=0)

    def derivatives(
        self, xp: ModuleType, predictors: Array, y: Array, kind: Kind
    ) -> tuple[Array, Array, Array]:
        """The score is h_k - g_k for gate k, and h_k s_k for expert k.

        The "complete" Hessian is EM's, with the blocks diag(g) - g g' and h_k W_k, and is never
        negative. The "exact" one is the observed information, by Louis's formula. With
        c = (h_2, ..., h_K, h_1 s_1, ..., h_K s_K), it is c c' plus these blocks:

            gates with gates        diag(g) - g g' - diag(h)
            expert k with itself    h_k (observed_k - s_k s_k')
            gate k with expert k    -h_k s_k
        """
        expert, (gates, log_gates, at) = self.expert, self._parts(xp, predictors)
        log_likelihood, posterior = _posterior(xp, log_gates + expert.log_likelihood(xp, at, y))
        expert_scores = expert.score(xp, at, y)
        score = _joined(xp, posterior[1:], posterior[:, None] * expert_scores)
        gate_block = softmax_information(xp, gates)
        if kind == "complete":
            hessian = _joined(xp, gate_block, posterior[:, None] * expert.fisher(xp, at))
        else:
            hessian = outer(xp, score)
            own = posterior[:, None] * (expert.observed(xp, at, y) - outer(xp, expert_scores))
            for gate, entry in enumerate(diagonal(self.n_gates)):
                gate_block[entry] -= posterior[gate + 1]
            hessian[xp.asarray(self._within_blocks)] += _joined(xp, gate_block, own)
            for gate, entry in enumerate(diagonal(len(score))[: self.n_gates]):
                # Packed, the entry (a, b) lies b - a places after the entry (a, a).
                first = self.n_gates + (gate + 1) * self.per_expert
                start = entry + first - gate
                hessian[start : start + self.per_expert] -= score[first : first + self.per_expert]
        score[: self.n_gates] -= gates[1:]
        return log_likelihood, score, hessian

    def row_scores(self, xp: ModuleType, predictors: Array, y: Array) -> Array:
        return self.derivatives(xp, predictors, y, "complete")[1]

    def information(self, xp: ModuleType, predictors: Array, kind: Kind) -> Array:
        """The complete-data W has the blocks diag(g) - g g' and g_k W_k, as on Yang's slides.

        The exact W is the expectation over y of the score's outer product.
        """
        expert, (gates, log_gates, at) = self.expert, self._parts(xp, predictors)
        if kind == "complete":
            return _joined(
                xp, softmax_information(xp, gates), gates[:, None] * expert.fisher(xp, at)
            )
        total = xp.zeros((len(self._all_pairs[0]), predictors.shape[1]))
        if kind == "prediction":
            for output, gradients in enumerate(expert.mean_gradients(xp, at)):
                means = at.mean[:, output]
                of_gates = (gates * (means - (gates * means).sum(axis=0)))[1:]
                total += outer(xp, _joined(xp, of_gates, gates[:, None] * gradients))
            return total
        for y, probability in expert.outcomes(xp, at, gates):
            _, posterior = _posterior(xp, log_gates + expert.log_likelihood(xp, at, y))
            score = _joined(
                xp, (posterior - gates)[1:], posterior[:, None] * expert.score(xp, at, y)
            )
            total += outer(xp, probability * score, score)
        return total

    def _parts(self, xp: ModuleType, predictors: Array) -> tuple[Array, Array, Fitted]:
        """Return the gates and their logarithms, both experts by rows, and the experts' fits."""
        own = predictors[self.n_gates :].reshape(
            self.n_experts, self.per_expert, predictors.shape[1]
        )
        return *softmax(xp, predictors[: self.n_gates]), self.expert.fitted(xp, own)

    @cached_property
    def _all_pairs(self) -> Pairs:
        return super().pairs("exact")

    @cached_property
    def _within_blocks(self) -> np.ndarray:
        """Which of all pairs join two gates, or two predictors of one expert."""
        sizes = [self.n_gates] + [self.per_expert] * self.n_experts
        block = np.repeat(np.arange(len(sizes)), sizes)
        return np.flatnonzero(block[self._all_pairs[0]] == block[self._all_pairs[1]])


def _posterior(xp: ModuleType, joint: Array) -> tuple[Array, Array]:
    """Turn log(g_k f_k), experts by rows, into the mixture's log-likelihood and h."""
    top = joint.max(axis=0)
    shares = xp.exp(joint - top)
    total = shares.sum(axis=0)
    shares /= total
    return top + xp.log(total), shares


def _joined(xp: ModuleType, of_gates: Array, of_experts: Array) -> Array:
    return xp.concatenate([of_gates, *of_experts])
