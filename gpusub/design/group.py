"""The default solver, which moves many rows at once.

It solves on a small working set by spectral projected gradient, scores all rows, lets the best
of them into the set, and repeats until the gap over all rows is small.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from gpusub.design.budget import fill_in_order, project
from gpusub.design.criteria import Value
from gpusub.design.task import Solution, Task
from gpusub.models.information import HeldInformation

_FEWEST_CANDIDATES = 2000
_MOST_PASSES = 60
_MOST_STEPS = 3000
_REMEMBERED_VALUES = 8


def solve_by_groups(
    task: Task,
    tolerance: float,
    rng: np.random.Generator,
    report: Callable[[float], None] = lambda share: None,
) -> Solution:
    rows, weights = task.random_start(rng)
    held = task.information.of_rows(rows)
    value = task.criterion.at(task.prior + held.total(weights))
    wanted = max(3 * int(np.ceil(task.total)), _FEWEST_CANDIDATES)
    for passes in range(1, _MOST_PASSES + 1):
        scores = task.information.scores(value.slope)
        best = task.best_rows(scores, wanted)
        gap, threshold = task.certify(scores, best, rows, weights)
        if gap <= tolerance or passes == _MOST_PASSES:
            break
        report(np.log1p(1 / gap) / np.log1p(1 / max(tolerance, 1e-16)))

        # Near misses stay, or the set would swing between two groups of rows.
        own = task.at_rows(scores, rows)
        recent = np.argsort(own)[-2 * wanted // 3 :]
        if passes > 1 and task.at_rows(scores, best).min() > (level := np.median(own[weights > 0])):
            # The best rows may all be copies of a few, so a sample of the other good ones joins.
            good = task.information.kernels.xp.flatnonzero((scores > level) & (task.caps > 0))
            some = rng.choice(len(good), min(wanted, len(good)), replace=False)
            best = np.concatenate([best, task.at_rows(good, some)])
        working = np.union1d(np.concatenate([rows[weights > 0], rows[recent]]), best)
        start = np.zeros(len(working))
        start[np.searchsorted(working, rows[weights > 0])] = weights[weights > 0]
        rows, held = working, task.information.of_rows(working)
        goal = max(tolerance / 2, min(gap, 1) / 100)
        weights, value = _descend(task, held, task.at_rows(task.caps, rows), start, goal)
    return Solution(rows, weights, value.objective, gap, threshold, scores)


def _descend(
    task: Task, held: HeldInformation, caps: np.ndarray, weights: np.ndarray, goal: float
) -> tuple[np.ndarray, Value]:
    """Take projected gradient steps of Barzilai-Borwein length until the set's gap is small."""
    matrix = task.prior + held.total(weights)
    value = task.criterion.at(matrix)
    scores = held.scores(value.slope)
    recent = deque([value.objective], _REMEMBERED_VALUES)
    length = first_length = caps.max() / (scores.std() + 1e-12 * scores.max() + 1e-300)
    for _ in range(_MOST_STEPS):
        most, threshold = fill_in_order(scores, caps, task.total)
        if most - scores @ weights <= goal:
            break
        excess = scores - threshold
        target = project(weights + length * excess, caps, task.total)
        move = target - weights
        change, promised, share = held.total(move), excess @ move, 1.0
        ceiling = max(recent) + 1e-14 * (1 + abs(value.objective))
        while (
            trial := task.criterion.at(matrix + share * change)
        ).objective > ceiling - 1e-4 * share * promised:
            share /= 2
            if share < 1e-12:
                return weights, value
        weights = target if share == 1 else weights + share * move
        matrix, value, before = matrix + share * change, trial, scores
        scores = held.scores(value.slope)
        recent.append(value.objective)
        bend = move @ (before - scores)
        length = (
            min(share * (move @ move) / bend, 1e7 * first_length) if bend > 0 else 10 * first_length
        )
    return weights, task.criterion.at(task.prior + held.total(weights))
