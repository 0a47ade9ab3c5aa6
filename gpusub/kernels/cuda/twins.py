"""Launch `twins.cu`."""

import cupy
import numpy as np

from gpusub.kernels.cuda.launch import grid_for, kernel
from gpusub.kernels.interface import Array, Blocks, cell_draws

_MOST_SCRATCH_CELLS = 1 << 26


def thin_cells(points: Array, order: Array, cells: Blocks, scales: Array, seed: int) -> Array:
    kept, room = cupy.empty(int(cells.picks.sum()), np.int64), int(cells.sizes.max())
    blocks = grid_for(min(len(cells.picks), max(1, _MOST_SCRATCH_CELLS // room**2)))
    kernel("twins.cu", "thin_cells")(
        blocks,
        points,
        points.shape[1],
        order,
        cells.bounds,
        scales,
        cells.metric,
        cells.pick_bounds,
        cell_draws(cells, seed),
        len(cells.picks),
        room,
        cupy.empty((blocks, room, room), np.float32),
        kept,
        shared_bytes=3 * 4 * room,
    )
    return kept
