"""Round a solution's weights to whole rows, and certify the result."""

from dataclasses import dataclass

import numpy as np

from gpusub.design.bounded import BoundedProblem, Solution
from gpusub.design.criteria import Value
from gpusub.models.information import HeldInformation

_SYSTEMATIC_TRIES = 3
_CANDIDATES_PER_SIDE = 1500
_SCORING_WORK = 10_000_000  # multiplications per side, which leaves wide models fewer candidates
_MOST_SWAPS = 400
_SWAPS_PER_REVIEW = 10  # so many must gain the tolerance, or the search ends
_ENTRANTS_TRIED = 12
_LEAVERS_TRIED = 3
# This much of the optimum's information steers the search while the rows chosen are singular.
_STEADYING = 1e-7


@dataclass(frozen=True)
class Rounded:
    rows: np.ndarray
    matrix: np.ndarray
    objective: float
    efficiency: float


def efficiency_bound(objective: float, solution: Solution) -> float:
    """No subset beats the best weights, and those beat the solution by at most 1 + gap."""
    return float(min(1.0, np.exp(solution.objective - objective) / (1 + solution.scan.gap)))


def round_to_rows(
    problem: BoundedProblem, solution: Solution, tolerance: float, rng: np.random.Generator
) -> Rounded:
    """Take exactly `problem.total` rows, for upper bounds of zero or one."""
    held, weights = solution.held, solution.weights
    prior = problem.prior + _STEADYING * held.total(weights)

    # Only the fractional rows are in question, and they are few.
    (fractional,) = np.nonzero((weights > 0) & (weights < 1))
    chosen, few = (weights >= 1).astype(np.float64), held.subset(fractional)
    of_whole, owed = prior + held.total(chosen), round(problem.total - chosen.sum())
    # The slides take the largest weights, which fails where copies of a row share their weight.
    largest = np.zeros(len(fractional))
    largest[np.argsort(-weights[fractional], kind="stable")[:owed]] = 1
    tries = [
        largest,
        *(_systematic(few, weights[fractional], rng) for _ in range(_SYSTEMATIC_TRIES)),
    ]
    chosen[fractional] = min(
        tries, key=lambda each: problem.criterion.at(of_whole + few.total(each)).objective
    )

    chosen = _swap(problem, held, prior, chosen, solution.objective, tolerance)
    matrix = problem.prior + held.total(chosen)
    objective = problem.criterion.at(matrix).objective
    return Rounded(
        solution.rows[chosen > 0], matrix, objective, efficiency_bound(objective, solution)
    )


def _systematic(held: HeldInformation, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Line up like rows, and take one each time their running weight passes a whole number."""
    z, chosen = held.kernels.to_host(held.z), np.zeros(len(weights))
    order = np.argsort(rng.standard_normal(len(z)) @ z, kind="stable")
    chosen[order] = np.diff(np.floor(np.cumsum(weights[order]) + 0.5), prepend=0)
    return chosen


def _swap(
    problem: BoundedProblem,
    held: HeldInformation,
    prior: np.ndarray,
    chosen: np.ndarray,
    optimum: float,
    tolerance: float,
) -> np.ndarray:
    """Add a row of high score, then drop one that it has made less useful, while that helps."""
    matrix = prior + held.total(chosen)
    value, good_enough = problem.criterion.at(matrix), optimum + tolerance
    if not good_enough < value.objective < np.inf:
        return chosen
    scores = _scores(held, value)
    ranked = np.argsort(scores, kind="stable")
    inside, outside = ranked[chosen[ranked] > 0], ranked[chosen[ranked] == 0]
    side = int(np.clip(_SCORING_WORK // len(matrix) ** 2, 100, _CANDIDATES_PER_SIDE))
    near = np.concatenate([inside[:side], outside[_distinct(scores[outside])[-side:]]])
    few, taken = held.subset(near), chosen[near] > 0
    reviewed = value.objective

    def information_of(row: int) -> np.ndarray:
        return few.subset(np.array([row])).matrices()[0]

    def lowest(scores: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
        rows = np.flatnonzero(among)
        rows = rows[np.argsort(scores[rows], kind="stable")]
        return rows[_distinct(scores[rows])[:count]]

    for done in range(1, _MOST_SWAPS + 1):
        swaps = (
            (entering, leaving, larger - information_of(leaving))
            for entering in lowest(-_scores(few, value), ~taken, _ENTRANTS_TRIED)
            for larger in [matrix + information_of(entering)]
            for leaving in lowest(_scores(few, problem.criterion.at(larger)), taken, _LEAVERS_TRIED)
        )
        for entering, leaving, swapped in swaps:
            if (trial := problem.criterion.at(swapped)).objective < value.objective - 1e-12:
                matrix, value, taken[entering], taken[leaving] = swapped, trial, True, False
                break
        else:
            break
        if value.objective <= good_enough:
            break
        if done % _SWAPS_PER_REVIEW == 0:
            if reviewed - value.objective < tolerance:
                break
            reviewed = value.objective
    chosen[near] = taken
    return chosen


def _scores(held: HeldInformation, value: Value) -> np.ndarray:
    return held.kernels.to_host(held.scores(value.score_matrix))


def _distinct(sorted_scores: np.ndarray) -> np.ndarray:
    """Return the positions that are not copies of the one before."""
    return np.flatnonzero(np.diff(sorted_scores, prepend=-np.inf) > 1e-7 * np.abs(sorted_scores))
