"""Round a solution's weights to whole rows, and certify the result."""

from dataclasses import dataclass

import numpy as np

from gpusub.design.task import Solution, Task
from gpusub.models.information import HeldInformation

_SYSTEMATIC_TRIES = 3
_CANDIDATES_PER_SIDE = 1500
_MOST_SWAPS = 400
_ENTRANTS_TRIED = 12
_LEAVERS_TRIED = 3
# This much of the optimum's information steers the search while the rows chosen are singular.
_STEADYING = 1e-7


@dataclass(frozen=True)
class Rounded:
    rows: np.ndarray
    objective: float
    efficiency: float


def efficiency_bound(objective: float, solution: Solution) -> float:
    """No subset beats the best weights, and those beat the solution by at most 1 + gap."""
    return float(min(1.0, np.exp(solution.objective - objective) / (1 + solution.gap)))


def round_to_rows(
    task: Task, solution: Solution, tolerance: float, rng: np.random.Generator
) -> Rounded:
    """Take exactly `task.total` rows, for caps of zero or one."""
    held, weights = task.information.of_rows(solution.rows), solution.weights
    prior = task.prior + _STEADYING * held.total(weights)

    # The slides take the largest weights, which fails where copies of a row share their weight.
    largest = np.zeros(len(weights))
    largest[np.argsort(-weights, kind="stable")[: round(task.total)]] = 1
    tries = [largest, *(_systematic(held, weights, rng) for _ in range(_SYSTEMATIC_TRIES))]
    chosen = min(tries, key=lambda each: task.criterion.at(prior + held.total(each)).objective)

    chosen = _swap(task, held, prior, chosen, solution.objective + tolerance)
    objective = task.criterion.at(task.prior + held.total(chosen)).objective
    return Rounded(solution.rows[chosen > 0], objective, efficiency_bound(objective, solution))


def _systematic(held: HeldInformation, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Line up like rows, and take one each time their running weight passes a whole number."""
    chosen = (weights >= 1).astype(np.float64)
    (fractional,) = np.nonzero((weights > 0) & (weights < 1))
    z = held.kernels.to_host(held.subset(fractional).z)
    order = fractional[np.argsort(rng.standard_normal(len(z)) @ z, kind="stable")]
    chosen[order] = np.diff(np.floor(np.cumsum(weights[order]) + 0.5), prepend=0)
    return chosen


def _swap(
    task: Task, held: HeldInformation, prior: np.ndarray, chosen: np.ndarray, good_enough: float
) -> np.ndarray:
    """Add a row of high score, then drop one that it has made less useful, while that helps."""
    matrix = prior + held.total(chosen)
    value = task.criterion.at(matrix)
    if not good_enough < value.objective < np.inf:
        return chosen
    ranked = np.argsort(held.scores(value.slope), kind="stable")
    inside, outside = ranked[chosen[ranked] > 0], ranked[chosen[ranked] == 0]
    near = np.concatenate(
        [
            inside[:_CANDIDATES_PER_SIDE],
            outside[_distinct(held.subset(outside).scores(value.slope))[-_CANDIDATES_PER_SIDE:]],
        ]
    )
    few, taken = held.subset(near), chosen[near] > 0

    def information_of(row: int) -> np.ndarray:
        return few.subset(np.array([row])).matrices()[0]

    def lowest(scores: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
        rows = np.flatnonzero(among)
        rows = rows[np.argsort(scores[rows], kind="stable")]
        return rows[_distinct(scores[rows])[:count]]

    for _ in range(_MOST_SWAPS):
        swaps = (
            (entering, leaving, larger - information_of(leaving))
            for entering in lowest(-few.scores(value.slope), ~taken, _ENTRANTS_TRIED)
            for larger in [matrix + information_of(entering)]
            for leaving in lowest(
                few.scores(task.criterion.at(larger).slope), taken, _LEAVERS_TRIED
            )
        )
        for entering, leaving, swapped in swaps:
            if (trial := task.criterion.at(swapped)).objective < value.objective - 1e-12:
                matrix, value, taken[entering], taken[leaving] = swapped, trial, True, False
                break
        else:
            break
        if value.objective <= good_enough:
            break
    chosen[near] = taken
    return chosen


def _distinct(sorted_scores: np.ndarray) -> np.ndarray:
    """Return the positions that are not copies of the one before."""
    return np.flatnonzero(np.diff(sorted_scores, prepend=-np.inf) > 1e-7 * np.abs(sorted_scores))
