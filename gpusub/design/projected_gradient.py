"""The default solver: spectral projected gradient, which moves many rows at once.

It solves on a small working set, scores all rows, lets the best of them into the set, and repeats
until the gap over all rows is small. `exchange.py` has Yang's own algorithm for the same problem.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from gpusub.data.draws import draw_rows, union_of
from gpusub.design.bounded import BoundedProblem, Scan, Solution
from gpusub.design.budget import fill_in_order, project
from gpusub.design.criteria import Value
from gpusub.kernels import Array
from gpusub.models.information import HeldInformation

_FEWEST_CANDIDATES = 2000
_MOST_PASSES = 60
_MOST_STEPS = 3000
_REMEMBERED_VALUES = 8


def solve_by_projected_gradient(
    problem: BoundedProblem,
    tolerance: float,
    rng: np.random.Generator,
    report: Callable[[float], None] = lambda share: None,
) -> Solution:
    rows, weights, matrix = problem.random_start(rng)
    value, held = problem.criterion.at(matrix), None
    # A large design's boundary moves by a small share of its rows, so few more need enter.
    size = int(np.ceil(problem.total))
    wanted = size + max(_FEWEST_CANDIDATES, min(2 * size, 20_000 + size // 4))
    for passes in range(1, _MOST_PASSES + 1):
        scan = problem.scan(value.score_matrix, wanted, rows, weights)
        if scan.gap <= tolerance or passes == _MOST_PASSES:
            break
        report(np.log1p(1 / scan.gap) / np.log1p(1 / max(tolerance, 1e-16)))

        # Near misses stay, or the set would swing between two groups of rows.
        stays = scan.own_scores >= np.quantile(
            scan.own_scores, max(0, 1 - 2 * wanted / (3 * len(rows)))
        )
        entering = (
            [scan.best, _other_good_rows(problem, scan, weights, rng)]
            if passes > 1
            else [scan.best]
        )
        working = union_of(np, rows[stays | (weights > 0)], *entering)
        start = np.zeros(len(working))
        start[np.searchsorted(working, rows[weights > 0])] = weights[weights > 0]
        rows, held = working, problem.information.of_rows(working)
        goal = max(tolerance / 2, min(scan.gap, 1) / 100)
        weights, value = _descend(problem, held, problem.upper_at(rows), start, goal)
    return Solution(rows, weights, held or problem.information.of_rows(rows), value.objective, scan)


def _other_good_rows(
    problem: BoundedProblem, scan: Scan, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The best rows may all be copies of a few, and then a sample of the other good ones joins."""
    kernels, level = problem.information.kernels, float(np.median(scan.own_scores[weights > 0]))
    if scan.best_scores.min() <= level:
        return scan.best[:0]
    good = kernels.xp.flatnonzero(scan.scores > level)
    some = draw_rows(len(good), min(len(scan.best), len(good)), rng)
    rows = kernels.to_host(good[kernels.xp.asarray(some)])
    return rows[problem.is_open(rows)]


def _descend(
    problem: BoundedProblem, held: HeldInformation, bounds: Array, start: np.ndarray, goal: float
) -> tuple[np.ndarray, Value]:
    """Take projected gradient steps of Barzilai-Borwein length until the set's gap is small."""
    kernels, xp, criterion = held.kernels, held.kernels.xp, problem.criterion
    weights, upper = xp.asarray(start), bounds if isinstance(bounds, float) else xp.asarray(bounds)
    matrix = problem.prior + held.total(weights)
    value = criterion.at(matrix)
    scores = held.scores(value.score_matrix)
    recent = deque([value.objective], _REMEMBERED_VALUES)
    length = first_length = float(np.max(bounds)) / float(
        scores.std() + 1e-12 * scores.max() + 1e-300
    )
    for _ in range(_MOST_STEPS):
        most, threshold = fill_in_order(kernels, scores, upper, problem.total)
        if most - float(scores @ weights) <= goal:
            break
        excess = scores - threshold
        target = project(xp, weights + length * excess, upper, problem.total)
        move = target - weights
        change, predicted, share = held.total(move), float(excess @ move), 1.0
        # Armijo's rule, against the worst of the last few values.
        ceiling = max(recent) + 1e-14 * (1 + abs(value.objective))
        while (
            trial := criterion.at(matrix + share * change)
        ).objective > ceiling - 1e-4 * share * predicted:
            share /= 2
            if share < 1e-12:
                return kernels.to_host(weights), value
        weights = target if share == 1 else weights + share * move
        matrix, value, before = matrix + share * change, trial, scores
        scores = held.scores(value.score_matrix)
        recent.append(value.objective)
        curvature = float(move @ (before - scores))
        length = (
            min(share * float(move @ move) / curvature, 1e7 * first_length)
            if curvature > 0
            else 10 * first_length
        )
    return kernels.to_host(weights), criterion.at(problem.prior + held.total(weights))
