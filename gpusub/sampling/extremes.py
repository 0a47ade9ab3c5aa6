"""Find the largest few of many numbers."""

from types import ModuleType

from gpusub.kernels import Array


def highest(xp: ModuleType, scores: Array, count: int) -> Array:
    """Return the ascending positions of the highest scores. A sample spares a full partition."""
    sample = xp.sort(scores[:: max(1, len(scores) // 4096)])
    expected = count * len(sample) / len(scores)
    floor = sample[max(0, len(sample) - int(expected + 4 * expected**0.5 + 4))]
    near = xp.flatnonzero(scores >= floor)
    if len(near) < count:
        near = xp.arange(len(scores))
    return xp.sort(near[xp.argpartition(scores[near], len(near) - count)[len(near) - count :]])
