"""The feasible weights: each between zero and its cap, with a fixed sum."""

import numpy as np


def fill_in_order(scores: np.ndarray, caps: np.ndarray, total: float) -> tuple[float, float]:
    """Fill the highest scores first. Return the sum of weight times score, and the last score."""
    count = min(len(scores), int(np.ceil(total / caps.max())))
    best = np.argpartition(scores, -count)[-count:]
    if caps[best].sum() == total:
        return float(scores[best] @ caps[best]), float(scores[best].min())
    order = np.argsort(-scores)
    given = np.diff(np.minimum(np.cumsum(caps[order]), total), prepend=0)
    return float(scores[order] @ given), float(scores[order][given > 0][-1])


def project(wanted: np.ndarray, caps: np.ndarray, total: float) -> np.ndarray:
    """Return the nearest feasible weights, clip(wanted - shift, 0, caps).

    Their sum is piecewise linear in the shift, so Newton's method from zero ends quickly.
    """
    low, high = float((wanted - caps).min()), float(wanted.max())
    shift = min(max(0.0, low), high)
    for _ in range(200):
        weights = np.minimum(np.maximum(wanted - shift, 0), caps)
        excess = weights.sum() - total
        if abs(excess) <= 1e-13 * total or high - low <= 4e-16 * max(abs(low), abs(high)):
            break
        low, high = (shift, high) if excess > 0 else (low, shift)
        moving = np.count_nonzero(weights) - np.count_nonzero(weights == caps)
        shift = shift + excess / moving if moving > 0 else np.inf
        if not low < shift < high:
            shift = (low + high) / 2
    if abs(excess) > 1e-13 * total:
        # A huge step leaves the shift too few digits; rows with room to move take up the rest.
        room = weights if excess > 0 else (caps - weights) * (wanted >= low)
        weights = weights - excess * room / room.sum()
    return weights
