"""Route rows through flat forests."""

from threading import Lock
from typing import Any

import numpy as np

from gpusub.kernels.cpu.threads import compiled, flat_view, map_ranges
from gpusub.kernels.interface import Forest

# Rows that descend a tree together, so that their memory reads overlap.
_TILE = 64
# Rows whose leaves are held at once while counting.
_COUNT_ROWS = 4096


def route(values: np.ndarray, rows: np.ndarray | None, forest: Forest) -> np.ndarray:
    rows = np.arange(len(values)) if rows is None else rows
    leaves = np.empty((len(rows), len(forest.roots)), np.int32)
    arguments = _arguments(values, forest)
    map_ranges(
        lambda start, stop: _route(*arguments, rows[start:stop], leaves[start:stop]),
        len(rows),
        len(rows) * int(forest.depths.sum()),
    )
    return leaves


def count_classes(
    values: np.ndarray, rows: np.ndarray | None, labels: np.ndarray, n_classes: int, forest: Forest
) -> np.ndarray:
    rows = np.arange(len(values)) if rows is None else rows
    total = np.zeros((len(forest.left), n_classes), np.int64)
    arguments = _arguments(values, forest)
    adding = Lock()

    def count(start: int, stop: int) -> None:
        counts = np.zeros_like(total)
        leaves = np.empty((_COUNT_ROWS, len(forest.roots)), np.int32)
        for first in range(start, stop, _COUNT_ROWS):
            some = rows[first : min(first + _COUNT_ROWS, stop)]
            _route(*arguments, some, leaves)
            _tally(leaves, some, labels, counts)
        with adding:
            np.add(total, counts, out=total)

    map_ranges(count, len(rows), len(rows) * int(forest.depths.sum()))
    return total


def _arguments(values: np.ndarray, forest: Forest) -> tuple[Any, ...]:
    flat, row_step, column_step = flat_view(values)
    offsets = forest.feature.astype(np.uint64) * column_step
    thresholds = forest.thresholds_for(values.dtype)
    left = forest.left.astype(np.uint32)
    return flat, row_step, offsets, thresholds, left, forest.roots, forest.depths


@compiled
def _route(
    flat: np.ndarray,
    row_step: np.uint64,
    offsets: np.ndarray,
    thresholds: np.ndarray,
    left: np.ndarray,
    roots: np.ndarray,
    depths: np.ndarray,
    rows: np.ndarray,
    leaves: np.ndarray,
) -> None:
    # Unsigned indices spare Numba's test for negative ones.
    starts = np.empty(_TILE, np.uint64)
    nodes = np.empty(_TILE, np.uint32)
    for first in range(0, len(rows), _TILE):
        size = min(_TILE, len(rows) - first)
        for i in range(size):
            starts[i] = np.uint64(rows[first + i]) * row_step
        for tree in range(len(roots)):
            for i in range(size):
                nodes[i] = roots[tree]
            for _ in range(depths[tree]):
                for i in range(size):
                    node = nodes[i]
                    nodes[i] = left[node] + (flat[starts[i] + offsets[node]] > thresholds[node])
            for i in range(size):
                leaves[first + i, tree] = nodes[i]


@compiled
def _tally(leaves: np.ndarray, rows: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(rows)):
        label = np.uint32(labels[rows[i]])
        for tree in range(leaves.shape[1]):
            counts[np.uint32(leaves[i, tree]), label] += 1
