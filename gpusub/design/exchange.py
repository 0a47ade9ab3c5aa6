"""Yang's exchange: "The Main Group Exchange Algorithm" of the slides, step by step.

The slides sort the rows by their weights: X1 at zero, X2 at the upper bound mu, and X3 between.
Their directional derivative is F(x_i) = sum_j u_j d_j - d_i, where d is our score. So a low F is a
high score, x1^(minF) is the best row of X1, and x2^(maxF) is the worst of X2.

Our weights are u_i = n omega_i, so the slides' bound mu = 1 / n is a bound of one here.

The slides are corrected in three places, each marked below. The exchange needs about n passes over
the rows, and is the reference for `projected_gradient.py`.
"""

from collections.abc import Callable

import numpy as np

from gpusub.data.draws import union_of
from gpusub.design.bounded import BoundedProblem, Solution

_MOST_NEWTON_STEPS = 50


def solve_by_exchange(
    problem: BoundedProblem,
    tolerance: float,
    rng: np.random.Generator,
    report: Callable[[float], None] = lambda share: None,
) -> Solution:
    information, kernels, xp = (
        problem.information,
        problem.information.kernels,
        problem.information.kernels.xp,
    )
    # Step 1: start from a valid bounded design. `rows` are those with weight, X2 and X3 together.
    rows, weights, matrix = problem.random_start(rng)
    for _ in range(20 * len(rows) + 2000):
        # Step 2: form the sets. X1 is every other row that is open.
        upper = np.broadcast_to(problem.upper_at(rows), len(rows))
        X2, X3 = np.flatnonzero(weights == upper), np.flatnonzero(weights < upper)
        score_matrix = problem.criterion.at(matrix).score_matrix
        scores, at = information.scores(score_matrix), xp.asarray(rows)
        own_scores = kernels.to_host(scores[at])
        scores[at] = scores[xp.asarray(problem.closed)] = -np.inf
        x1_min_F = np.array([int(scores.argmax())])
        best_of_X1 = float(scores[int(x1_min_F[0])])
        # Correction: the slides print arg min for x2^(maxF).
        x2_max_F = X2[[own_scores[X2].argmin()]] if len(X2) else X2

        # Step 3: stop if no exchange gains more than the tolerance. The gap measures that, and it
        # is at least this one exchange's gain, so until that is small it need not be computed.
        # It replaces the slides' tests (a) and (b), so x3^(minF) and x3^(maxF) are not needed.
        room = min([problem.room_in(x1_min_F), *upper[x2_max_F]])
        if not (len(X2) and room * (best_of_X1 - own_scores[x2_max_F[0]]) > tolerance):  # noqa: SIM102
            if problem.scan(score_matrix, len(rows), rows, weights).gap <= tolerance:
                break

        # Step 4: move x1^(minF) and x2^(maxF) to X3. Correction: both move, since one row alone
        # cannot change its weight while the sum is fixed.
        X3 = union_of(np, rows[X3], rows[x2_max_F], x1_min_F[: int(best_of_X1 > -np.inf)])
        before, rows = rows, union_of(np, rows, X3)
        weights = np.bincount(np.searchsorted(rows, before), weights, len(rows))

        # Step 5: find the best weights within X3 by Newton's method. Correction: it respects the
        # bounds, and the sets are then formed again, in step 2.
        free, bounds = np.searchsorted(rows, X3), np.ones(len(X3)) * problem.upper_at(X3)
        matrices = information.of_rows(X3).matrices()
        weights[free], matrix = _newton(problem, matrices, weights[free], bounds, matrix, tolerance)
        rows, weights = rows[weights > 0], weights[weights > 0]
    value = problem.criterion.at(matrix)
    scan = problem.scan(value.score_matrix, len(rows), rows, weights)
    return Solution(rows, weights, information.of_rows(rows), value.objective, scan)


def _newton(
    problem: BoundedProblem,
    matrices: np.ndarray,
    weights: np.ndarray,
    upper: np.ndarray,
    matrix: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Equalise the scores within X3, as the equivalence theorem asks. Rows leave at a bound."""
    free = np.flatnonzero(upper > 0)
    value = problem.criterion.at(matrix)
    for _ in range(_MOST_NEWTON_STEPS + len(free)):
        scores = np.tensordot(matrices[free], value.score_matrix, 2)
        if len(free) < 2 or np.ptp(scores) * upper[free].sum() < tolerance / 10:
            break
        hessian = problem.criterion.hessian(value, matrices[free])
        hessian += 1e-9 * hessian.trace() / len(free) * np.eye(len(free))
        uphill, level = np.linalg.solve(
            hessian, np.column_stack([scores - scores.mean(), np.ones(len(free))])
        ).T
        move = uphill - level * uphill.sum() / level.sum()
        bounds = np.where(move > 0, upper[free], 0)
        room = np.abs(bounds - weights[free]) / np.maximum(np.abs(move), 1e-300)
        if room.min() == 0:
            # Of the rows pushed past their bounds, one at a time gives up, the least eager first.
            eagerness = np.sign(move) * (scores.mean() - scores)
            free = np.delete(free, np.where(room == 0, eagerness, np.inf).argmin())
            continue
        length, change = min(1.0, room.min()), np.tensordot(move, matrices[free], 1)
        while (
            trial := problem.criterion.at(matrix + length * change)
        ).objective > value.objective + 1e-14:
            length /= 2
        weights[free] = np.where(room <= length, bounds, weights[free] + length * move)
        matrix, value, free = matrix + length * change, trial, free[room > length]
    return weights, matrix
