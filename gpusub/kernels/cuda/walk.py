"""Launch `walk.cu`."""

import cupy
import numpy as np

from gpusub.kernels.cuda.launch import blocks_for, kernel
from gpusub.kernels.interface import Array, Blocks

# A larger block is walked sooner by all multiprocessors, with a few launches for each pick.
MOST_BLOCK_POINTS = 1 << 15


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
        MOST_BLOCK_POINTS,
        cupy.empty(len(order), np.uint64),
        picked,
    )
    for b in np.flatnonzero(blocks.sizes > MOST_BLOCK_POINTS).tolist():
        members = order[int(blocks.bounds[b]) : int(blocks.bounds[b + 1])]
        picks = picked[int(blocks.pick_bounds[b]) : int(blocks.pick_bounds[b + 1])]
        scale = scales[int(blocks.metric[b])]
        _walk_with_whole_grid(points, members, scale, int(starts[b]), int(spans[b]), picks)
    return picked


def _walk_with_whole_grid(
    points: Array, members: Array, scale: Array, start: int, span: int, picks: Array
) -> None:
    """Fill `picks`. The current point stays on the device as its key, so the host never waits."""
    size, count = len(members), len(picks)
    mask, keys = (1 << size.bit_length()) - 1, cupy.zeros(size, np.uint64)
    measure = kernel("walk.cu", "measure_from", coord=points.dtype)

    def nearest_to(center: Array, removes: bool) -> Array:
        block = points, points.shape[1], members, size, scale, mask
        measure(blocks_for(size), *block, center, removes, keys)
        return keys.min()

    anchor, chosen = cupy.full(1, start, np.uint64), cupy.empty(count, np.uint64)
    for k in range(count):
        chosen[k] = pick = nearest_to(anchor, removes=k > 0)
        if k + 1 < count:
            chosen[k] = nearest_to(pick, removes=False)
            last = (k + 1) * span // count - k * span // count - 1
            anchor = cupy.partition(keys, last)[last]
    picks[:] = members[(chosen & np.uint64(mask)).astype(np.int64)]
