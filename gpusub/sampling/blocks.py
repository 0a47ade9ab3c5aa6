"""Standardise groups of points, and order them so that neighbours in the order are near."""

import numpy as np

from gpusub.kernels import Array, Kernels
from gpusub.kernels.interface import Blocks

_DIRECTION_SAMPLE = 32
_POWER_STEPS = 2


def inverse_deviations(kernels: Kernels, points: Array, order: Array, bounds: np.ndarray) -> Array:
    """Return one over each group's standard deviations, and zero for a constant coordinate."""
    xp, sums = kernels.xp, kernels.sum_moments(points, order, bounds)
    means = sums / xp.asarray(np.diff(bounds)[:, None, None])
    variances = means[:, 1] - means[:, 0] ** 2
    varies = variances > 1e-30
    return (varies / xp.sqrt(xp.where(varies, variances, 1))).astype(points.dtype)


def bisect(kernels: Kernels, points: Array, order: Array, blocks: Blocks, scales: Array) -> Array:
    """Reorder each block by cutting it in two across its main direction, again and again.

    Block b ends as `blocks.picks[b]` runs of equal size, each of points that lie near each other.
    """
    xp = kernels.xp
    while (large := blocks.picks > 1).any():
        first_picks = np.where(large, blocks.picks // 2, 0)
        cuts = blocks.sizes * first_picks // blocks.picks
        directions = xp.zeros((len(cuts), points.shape[1]), points.dtype)
        (which,) = np.nonzero(large)
        step = max(1, kernels.batch_cells // (8 * _DIRECTION_SAMPLE * points.shape[1]))
        for some in np.split(which, range(step, len(which), step)):
            directions[xp.asarray(some)] = _main_directions(
                kernels, points, order, blocks, scales, some
            )
        order = kernels.split_blocks(points, order, blocks.bounds, cuts, directions)

        starts = blocks.bounds[:-1]
        picks = np.column_stack([first_picks, blocks.picks - first_picks]).ravel()
        bounds = np.column_stack([starts, starts + cuts]).ravel()[picks > 0]
        metric = np.repeat(blocks.metric, 2)[picks > 0]
        blocks = Blocks(np.append(bounds, len(order)), metric, picks[picks > 0])
    return order


def _main_directions(
    kernels: Kernels, points: Array, order: Array, blocks: Blocks, scales: Array, which: np.ndarray
) -> Array:
    """Estimate first principal directions, by power iteration on a sample of each block."""
    xp = kernels.xp
    offsets = blocks.sizes[which, None] * np.arange(_DIRECTION_SAMPLE) // _DIRECTION_SAMPLE
    scale = scales[xp.asarray(blocks.metric[which])][:, None, :]
    sample = points.take(order[xp.asarray(blocks.bounds[which, None] + offsets)], axis=0)
    # A product is several times quicker than NumPy's mean over a middle axis.
    sample -= xp.full((1, _DIRECTION_SAMPLE), 1 / _DIRECTION_SAMPLE, points.dtype) @ sample
    sample *= scale
    direction = sample[:, :1] - sample[:, -1:] + np.float32(1e-3)
    for _ in range(_POWER_STEPS):
        direction = (direction @ sample.transpose(0, 2, 1)) @ sample
        direction /= xp.abs(direction).max(axis=2, keepdims=True) + np.float32(1e-20)
    return (direction * scale)[:, 0]
