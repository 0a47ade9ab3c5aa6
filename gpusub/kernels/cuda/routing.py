"""Launch `routing.cu`."""

import cupy
import numpy as np

from gpusub.kernels.cuda.launch import SHARED_BYTES, blocks_for, kernel
from gpusub.kernels.cuda.sources import THREADS
from gpusub.kernels.interface import Array, Forest
from gpusub.kernels.layout import steps_of

_MOST_COPIES = 32
_MOST_COUNTERS = 1 << 21
_FEWEST_STAGED_ROWS = 16
# Memory moves 32 bytes at a time, so a lone read costs about as much as this many in a run.
_COST_OF_LONE_READ = 8


def route(values: Array, rows: Array | None, forest: Forest) -> Array:
    leaves = cupy.empty((len(values if rows is None else rows), len(forest.roots)), np.int32)
    _launch(values, rows, forest, leaves, None, 0, None, 0, 1)
    return leaves


def count_classes(
    values: Array, rows: Array | None, labels: Array, n_classes: int, forest: Forest
) -> np.ndarray:
    size = len(forest.left) * n_classes
    copies = min(_MOST_COPIES, max(1, _MOST_COUNTERS // size))
    counts = cupy.zeros((copies, len(forest.left), n_classes), np.uint64)
    _launch(values, rows, forest, None, labels, n_classes, counts, size, copies)
    return cupy.asnumpy(counts.sum(axis=0)).astype(np.int64)


def sum_leaves(leaves: Array, votes: Array) -> Array:
    sums = cupy.empty((len(leaves), votes.shape[1]), np.float32)
    kernel("routing.cu", "sum_leaves", real=votes.dtype)(
        blocks_for(sums.size), leaves, *leaves.shape, votes, votes.shape[1], sums
    )
    return sums


def _launch(values: Array, rows: Array | None, forest: Forest, *outputs: object) -> None:
    n_rows, columns = len(values if rows is None else rows), values.shape[1]
    pitch = columns | 1  # odd, so that a column of the tile lies in different banks
    tile = min(THREADS, SHARED_BYTES // (pitch * values.itemsize))
    if tile < _FEWEST_STAGED_ROWS or _COST_OF_LONE_READ * forest.depths.sum() < columns:
        tile, pitch = THREADS, 0
    tile_bits = tile.bit_length() - 1
    kernel("routing.cu", "route_rows", real=values.dtype)(
        -(-n_rows >> tile_bits),
        values,
        *steps_of(values),
        columns,
        rows,
        n_rows,
        tile_bits,
        pitch,
        forest.feature,
        forest.thresholds_for(values.dtype),
        forest.left,
        forest.roots,
        len(forest.roots),
        *outputs,
        shared_bytes=(pitch * values.itemsize) << tile_bits,
    )
