"""Search for a mixture's best optimum, which few random starts reach on their own."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from gpusub.models.mixture_family import Mixture
from gpusub.models.objective import Objective, Point
from gpusub.models.optimisers import damped_newton, trust_region

_FIRST_EM_STEPS = 20
_EM_STEPS_AFTER_MOVE = 8
_SEARCH_TOLERANCE = 1e-3
_SEARCH_STEPS = 100
# A smaller gain in log-likelihood is the same optimum again.
_REAL_GAIN = 0.02


@dataclass(frozen=True)
class Search:
    family: Mixture
    objective: Objective
    most_moves: int
    most_steps: int
    rng: np.random.Generator

    def chain(self, start: np.ndarray | None) -> Point:
        """Fit from a start, then replace one expert by half of another while that helps."""
        best = (
            self._descend(self.random_start(), _FIRST_EM_STEPS)
            if start is None
            else self._descend(start, 0)
        )
        pairs = list(permutations(range(self.family.n_experts), 2))
        order, failures = self.rng.permutation(len(pairs)), 0
        for move in range(self.most_moves if pairs else 0):
            moved = self._split_and_merge(best.parameters, *pairs[order[move % len(pairs)]])
            trial = self._descend(moved, _EM_STEPS_AFTER_MOVE)
            failures = 0 if trial.loss < best.loss - _REAL_GAIN else failures + 1
            best = trial if trial.loss < best.loss else best
            if failures == len(pairs):
                break
        return best

    def random_start(self) -> np.ndarray:
        penalty = self.objective.penalty
        return penalty.center + self._noise()[self.objective.layout.free] * penalty.unit * (
            penalty.floor == 0
        )

    def _descend(self, start: np.ndarray, em_steps: int) -> Point:
        if em_steps:
            start = damped_newton(
                self.objective, start, em_steps, _SEARCH_TOLERANCE
            ).point.parameters
        steps = min(self.most_steps, _SEARCH_STEPS)
        return trust_region(self.objective, start, steps, _SEARCH_TOLERANCE).point

    def _noise(self, predictors: int | None = None) -> np.ndarray:
        layout = self.objective.layout
        shape = predictors or len(layout.free), layout.free.shape[1]
        return self.rng.standard_normal(shape) * min(1, 2 / np.sqrt(layout.basis.size))

    def _split_and_merge(self, parameters: np.ndarray, dropped: int, split: int) -> np.ndarray:
        family, layout = self.family, self.objective.layout
        grid, both = layout.grid(parameters), [dropped, split]
        # Halving softens sharp boundaries, so that they can move again.
        gates = np.vstack([np.zeros(grid.shape[1]), grid[: family.n_gates]]) / 2
        gates[both] = gates[split] + np.array([[1], [-1]]) * self._noise(1)
        experts = grid[family.n_gates :].reshape(family.n_experts, family.per_expert, -1)
        noise = self._noise(2 * family.per_expert).reshape(2, family.per_expert, -1)
        experts[both] = family.expert.split_expert(experts, split, noise)
        return np.vstack([gates[1:] - gates[0], *experts])[layout.free]
