"""The feasible weights: each between zero and its upper bound, with a fixed sum.

`upper` is one float for all rows, or an array like the scores.
"""

import math
from types import ModuleType

import numpy as np

from gpusub.kernels import Array, Kernels


def fill_in_order(
    kernels: Kernels, scores: Array, upper: Array, total: float
) -> tuple[float, float]:
    """Fill the highest scores first. Return the sum of weight times score, and the last score."""
    if isinstance(upper, float):
        count = min(len(scores), math.ceil(total / upper - 1e-12))
        best = kernels.xp.partition(scores, len(scores) - count)[len(scores) - count :]
        last = float(best[0])
        return upper * float(best.sum()) - (upper * count - total) * last, last
    scores, upper = kernels.to_host(scores), kernels.to_host(upper)
    order = np.argsort(-scores)
    given = np.diff(np.minimum(np.cumsum(upper[order]), total), prepend=0)
    return float(scores[order] @ given), float(scores[order][given > 0][-1])


def project(xp: ModuleType, wanted: Array, upper: Array, total: float) -> Array:
    """Return the nearest feasible weights, clip(wanted - shift, 0, upper).

    Their sum is piecewise linear in the shift, so Newton's method from zero ends quickly.
    """
    low, high = float((wanted - upper).min()), float(wanted.max())
    shift = min(max(0.0, low), high)
    for _ in range(200):
        weights = wanted - shift
        xp.clip(weights, 0, upper, out=weights)
        excess = float(weights.sum()) - total
        if abs(excess) <= 1e-13 * total or high - low <= 4e-16 * max(abs(low), abs(high)):
            break
        low, high = (shift, high) if excess > 0 else (low, shift)
        moving = int(xp.count_nonzero((weights > 0) & (weights < upper)))
        shift = shift + excess / moving if moving > 0 else np.inf
        if not low < shift < high:
            shift = (low + high) / 2
    if abs(excess) > 1e-13 * total:
        # A huge step leaves the shift too few digits; rows with room to move take up the rest.
        room = weights if excess > 0 else (upper - weights) * (wanted >= low)
        weights = weights - excess * room / room.sum()
    return weights
