"""Draw exactly n distinct rows, with probabilities in proportion to their scores."""

from types import ModuleType

import numpy as np

from gpusub.kernels import Array, Kernels

# Closer to one than this, rounding could draw a row twice, so it is simply taken.
_CERTAIN = 1 - 1e-7
_SHUFFLE_RUN = 1 << 14


def inclusion_probabilities(xp: ModuleType, scores: Array, n: int) -> tuple[Array, float]:
    """Return min(1, factor * scores), which sums to n, and the factor."""
    capped, factor = 0, n / float(scores.sum())
    while (count := int((full := factor * scores >= 1).sum())) > capped and count < n:
        capped, factor = count, (n - count) / float(xp.where(full, 0, scores).sum())
    return xp.minimum(factor * scores, 1), factor


def draw_systematically(
    kernels: Kernels, probabilities: Array, n: int, rng: np.random.Generator
) -> np.ndarray:
    """Shuffle the rows, and take one at each whole step along their running probability."""
    xp, certain = kernels.xp, probabilities > _CERTAIN
    sure = kernels.to_host(xp.flatnonzero(certain))[:n]
    order, count = _shuffled(xp, len(probabilities), rng), n - len(sure)
    # In fixed point, since a GPU's running sum of floats differs from one run to the next.
    unit = 2.0 ** (61 - n.bit_length())
    running = xp.cumsum((xp.where(certain, 0, probabilities) * unit).astype(np.int64)[order])
    step = int(running[-1]) // max(1, count)
    steps = step * np.arange(count) + rng.integers(max(1, step))
    drawn = order[xp.searchsorted(running, xp.asarray(steps), side="right")]
    return np.concatenate([sure, kernels.to_host(drawn)])


def _shuffled(xp: ModuleType, n_rows: int, rng: np.random.Generator) -> Array:
    """Shuffle within runs that fit the cache. Any order gives each row its exact probability."""
    size = min(_SHUFFLE_RUN, 1 << n_rows.bit_length())
    starts = np.arange(0, n_rows, size)[:, None]
    masks = starts + rng.integers(size, size=starts.shape)
    order = (xp.asarray(rng.permutation(size)) ^ xp.asarray(masks)).ravel()
    return order[order < n_rows]
