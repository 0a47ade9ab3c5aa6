"""Launch `walk.cu`."""

import cupy
import numpy as np

from gpusub.kernels.cuda.launch import kernel
from gpusub.kernels.interface import Array, Blocks


def walk(
    points: Array,
    order: Array,
    blocks: Blocks,
    scales: Array,
    starts: np.ndarray,
    spans: np.ndarray,
) -> Array:
    picked = cupy.empty(int(blocks.picks.sum()), np.int64)
    kernel("walk.cu", "walk_blocks", coord=points.dtype)(
        len(starts),
        points,
        points.shape[1],
        order,
        blocks.bounds,
        scales,
        blocks.metric,
        starts,
        spans,
        blocks.pick_bounds,
        len(starts),
        cupy.empty(len(order), np.uint64),
        picked,
    )
    return picked
