"""Launch `routing.cu`."""

from weakref import WeakKeyDictionary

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

_uploads: WeakKeyDictionary[Forest, dict[object, list[Array]]] = WeakKeyDictionary()


def route(values: Array, rows: Array | None, forest: Forest) -> Array:
    leaves = cupy.empty((len(values if rows is None else rows), len(forest.roots)), np.int32)
    _launch(values, rows, forest, leaves, None, None, 0, None, 0, 1)
    return leaves


def count_classes(
    values: Array, rows: Array | None, labels: Array, n_classes: int, forest: Forest
) -> Array:
    return _tally(values, rows, forest, labels, None, n_classes)


def sum_at_leaves(values: Array, rows: Array | None, addends: Array, forest: Forest) -> Array:
    return _tally(values, rows, forest, None, addends, addends.shape[1])


def _tally(
    values: Array, rows: Array | None, forest: Forest, labels: Array, addends: Array, width: int
) -> Array:
    size = len(forest.left) * width
    copies = min(_MOST_COPIES, max(1, _MOST_COUNTERS // size))
    counts = cupy.zeros((copies, len(forest.left), width), np.uint64)
    _launch(values, rows, forest, None, labels, addends, width, counts, size, copies)
    return counts.view(np.int64).sum(axis=0)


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
        *_uploaded(forest, values.dtype),
        len(forest.roots),
        *outputs,
        shared_bytes=(pitch * values.itemsize) << tile_bits,
    )


def _uploaded(forest: Forest, dtype: np.dtype) -> list[Array]:
    """Copy a forest to the current GPU once, however many passes use it."""
    copies, key = _uploads.setdefault(forest, {}), (dtype, cupy.cuda.runtime.getDevice())
    if key not in copies:
        arrays = forest.feature, forest.thresholds_for(dtype), forest.left, forest.roots
        copies[key] = list(map(cupy.asarray, arrays))
    return copies[key]
