"""Route rows through flat forests."""

from collections.abc import Callable
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np

from gpusub.kernels.cpu.threads import compiled, flat_view, map_ranges
from gpusub.kernels.interface import Forest

# Rows that descend a tree together, so that their memory reads overlap.
_TILE = 64
# A forest of more nodes leaves the cache, so more rows share each visit to a tree.
_CACHED_NODES = 1 << 14
_LARGE_TILE = 1024
# Below this level many rows have reached a leaf, and only the others go on.
_SHALLOW = 10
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
    return _tally(values, rows, forest, _count, labels, n_classes)


def sum_at_leaves(
    values: np.ndarray, rows: np.ndarray | None, addends: np.ndarray, forest: Forest
) -> np.ndarray:
    return _tally(values, rows, forest, _add, addends, addends.shape[1])


def _tally(
    values: np.ndarray,
    rows: np.ndarray | None,
    forest: Forest,
    add: Callable[..., None],
    of_row: np.ndarray,
    width: int,
) -> np.ndarray:
    rows = np.arange(len(values)) if rows is None else rows
    arguments, shape = _arguments(values, forest), (len(forest.left), width)
    # A task adds to any idle tally, so there are only as many as there are threads.
    idle = [np.zeros(shape, np.int64)]

    def count(start: int, stop: int) -> None:
        try:
            counts = idle.pop()
        except IndexError:
            counts = np.zeros(shape, np.int64)
        leaves = np.empty((_COUNT_ROWS, len(forest.roots)), np.int32)
        for first in range(start, stop, _COUNT_ROWS):
            some = rows[first : min(first + _COUNT_ROWS, stop)]
            _route(*arguments, some, leaves)
            add(leaves, some, of_row, counts)
        idle.append(counts)

    map_ranges(count, len(rows), len(rows) * int(forest.depths.sum()))
    return reduce(iadd, idle)


def sum_leaves(leaves: np.ndarray, votes: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(leaves), votes.shape[1]), np.float32)
    map_ranges(
        lambda start, stop: _sum_leaves(leaves[start:stop], votes, sums[start:stop]),
        len(leaves),
        leaves.size * (4 + votes.shape[1]),
    )
    return sums


def _arguments(values: np.ndarray, forest: Forest) -> tuple[Any, ...]:
    flat, row_step, column_step = flat_view(values)
    offsets = forest.feature.astype(np.uint64) * column_step
    thresholds = forest.thresholds_for(values.dtype)
    left = forest.left.astype(np.uint32)
    tile = _TILE if len(left) <= _CACHED_NODES else _LARGE_TILE
    return flat, row_step, offsets, thresholds, left, forest.roots, forest.depths, tile


@compiled
def _route(
    flat: np.ndarray,
    row_step: np.uint64,
    offsets: np.ndarray,
    thresholds: np.ndarray,
    left: np.ndarray,
    roots: np.ndarray,
    depths: np.ndarray,
    tile: int,
    rows: np.ndarray,
    leaves: np.ndarray,
) -> None:
    # Unsigned indices spare Numba's test for negative ones.
    starts = np.empty(tile, np.uint64)
    nodes = np.empty(tile, np.uint32)
    moving = np.empty(tile, np.uint32)
    for first in range(0, len(rows), tile):
        size = min(tile, len(rows) - first)
        for i in range(size):
            starts[i] = np.uint64(rows[first + i]) * row_step
        for tree in range(len(roots)):
            for i in range(size):
                nodes[i], moving[i] = roots[tree], i
            for _ in range(min(depths[tree], _SHALLOW)):
                for i in range(size):
                    node = nodes[i]
                    nodes[i] = left[node] + (flat[starts[i] + offsets[node]] > thresholds[node])
            count = size
            for _ in range(_SHALLOW, depths[tree]):
                kept = np.uint32(0)
                for j in range(count):
                    row = moving[j]
                    node = nodes[row]
                    nodes[row] = left[node] + (flat[starts[row] + offsets[node]] > thresholds[node])
                    moving[kept] = row
                    kept = np.uint32(kept + (left[node] != node))
                count = int(kept)
            for i in range(size):
                leaves[first + i, tree] = nodes[i]


@compiled
def _count(leaves: np.ndarray, rows: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(rows)):
        label = np.uint32(labels[rows[i]])
        for tree in range(leaves.shape[1]):
            counts[np.uint32(leaves[i, tree]), label] += 1


@compiled
def _add(leaves: np.ndarray, rows: np.ndarray, addends: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(rows)):
        for tree in range(leaves.shape[1]):
            for k in range(addends.shape[1]):
                sums[np.uint32(leaves[i, tree]), k] += addends[rows[i], k]


@compiled
def _sum_leaves(leaves: np.ndarray, votes: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(leaves)):
        for tree in range(leaves.shape[1]):
            leaf = np.uint32(leaves[i, tree])
            for k in range(votes.shape[1]):
                sums[i, k] += votes[leaf, k]
