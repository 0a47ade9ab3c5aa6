"""Launch `information.cu`."""

import cupy
import numpy as np

from gpusub.kernels.cuda.launch import blocks_for, kernel
from gpusub.kernels.interface import LANES, Array

_FEWEST_CHUNK_ROWS = 8192
_MOST_PARTIAL_SUMS = 1 << 23


def whiten(x: Array, mean: np.ndarray, whitening: np.ndarray, is_passing: bool) -> Array:
    centred = cupy.subtract(x.T, cupy.asarray(mean[:, None]), dtype=np.float64)
    return cupy.asarray(whitening) @ centred


def score_rows(z: Array, w: Array, forms: np.ndarray) -> Array:
    columns, rows = z.shape
    scores = cupy.empty(rows, np.float64)
    kernel("information.cu", "score_rows")(
        blocks_for(rows), z, columns, w, len(w), rows, forms, scores
    )
    return scores


def sum_information(z: Array, w: Array, weights: Array) -> Array:
    columns, rows = z.shape
    chunks = max(1, min(rows // _FEWEST_CHUNK_ROWS, _MOST_PARTIAL_SUMS // (len(w) * columns**2)))
    side = columns // LANES
    tasks = chunks * len(w) * side * (side + 1) // 2
    sums = cupy.empty((chunks, len(w), columns, columns), np.float64)
    kernel("information.cu", "sum_information")(
        tasks, z, columns, w, len(w), rows, weights, -(-rows // chunks), tasks, sums
    )
    return sums[0] if chunks == 1 else sums.sum(axis=0)
