"""Yang's exchange as the slides give it: the reference for the default solver.

Each pass frees the best row at its lower bound and the worst at its upper bound, and Newton's
method then settles the free rows' weights.
"""

import numpy as np

from gpusub.design.budget import fill_in_order
from gpusub.design.task import Solution, Task

_MOST_NEWTON_STEPS = 50


def solve_one_row_at_a_time(task: Task, tolerance: float, rng: np.random.Generator) -> Solution:
    information, to_host = task.information, task.information.kernels.to_host
    caps = to_host(task.caps)
    weights = np.zeros(len(caps))
    rows, weights[rows] = task.random_start(rng)
    matrix = task.prior + information.of_rows(rows).total(weights[rows])
    for _ in range(20 * len(rows) + 2000):
        value = task.criterion.at(matrix)
        on_device = information.scores(value.slope)
        scores = to_host(on_device)
        full, fractional = rows[weights[rows] == caps[rows]], rows[weights[rows] < caps[rows]]
        entering = np.where((weights == 0) & (caps > 0), scores, -np.inf).argmax()
        leaving = full[[scores[full].argmin()]] if len(full) else full
        # The gap is at least this one exchange's gain, so it need not be computed until then.
        gain = min(caps[entering], *caps[leaving], np.inf) * (
            scores[entering] - scores[leaving].sum()
        )
        if not (len(leaving) and weights[entering] == 0 and gain > tolerance):
            most, threshold = fill_in_order(scores, caps, task.total)
            if most - scores[rows] @ weights[rows] <= tolerance:
                break
        free = np.unique(np.concatenate([fractional, [entering], leaving]))
        matrices = information.of_rows(free).matrices()
        weights[free], matrix = _settle(
            task, matrices, weights[free], caps[free], matrix, tolerance
        )
        rows = np.union1d(rows, free)
        rows = rows[weights[rows] > 0]
    else:
        value = task.criterion.at(matrix)
        on_device = information.scores(value.slope)
    best = task.best_rows(on_device, len(rows))
    gap, threshold = task.certify(on_device, best, rows, weights[rows])
    return Solution(rows, weights[rows], value.objective, gap, threshold, on_device)


def _settle(
    task: Task,
    matrices: np.ndarray,
    weights: np.ndarray,
    caps: np.ndarray,
    matrix: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Equalise the free rows' scores. A row that reaches a bound is no longer free."""
    free = np.flatnonzero(caps > 0)
    value = task.criterion.at(matrix)
    for _ in range(_MOST_NEWTON_STEPS + len(free)):
        scores = np.tensordot(matrices[free], value.slope, 2)
        if len(free) < 2 or np.ptp(scores) * caps[free].sum() < tolerance / 10:
            break
        hessian = task.criterion.hessian(value, matrices[free])
        hessian += 1e-9 * hessian.trace() / len(free) * np.eye(len(free))
        uphill, level = np.linalg.solve(
            hessian, np.column_stack([scores - scores.mean(), np.ones(len(free))])
        ).T
        move = uphill - level * uphill.sum() / level.sum()
        bounds = np.where(move > 0, caps[free], 0)
        room = np.abs(bounds - weights[free]) / np.maximum(np.abs(move), 1e-300)
        if room.min() == 0:
            # Of the rows pushed past their bounds, one at a time gives up, the least eager first.
            eagerness = np.sign(move) * (scores.mean() - scores)
            free = np.delete(free, np.where(room == 0, eagerness, np.inf).argmin())
            continue
        length, change = min(1.0, room.min()), np.tensordot(move, matrices[free], 1)
        while (
            trial := task.criterion.at(matrix + length * change)
        ).objective > value.objective + 1e-14:
            length /= 2
        weights[free] = np.where(room <= length, bounds, weights[free] + length * move)
        matrix, value, free = matrix + length * change, trial, free[room > length]
    return weights, matrix
