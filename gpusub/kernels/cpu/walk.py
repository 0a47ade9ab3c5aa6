"""The twinning walk, by brute force on a transposed copy of each block, or through a k-d tree."""

import numpy as np

from gpusub.kernels.cpu.ranking import key_of, lowest_bound, position_mask
from gpusub.kernels.cpu.threads import compiled, map_ranges
from gpusub.kernels.cpu.tree_walk import tree_is_quicker, walk_through_tree
from gpusub.kernels.interface import LANES, Blocks

# Points transposed together, few enough to stay in the first-level cache.
_TILE = 16


def walk(
    points: np.ndarray,
    order: np.ndarray,
    blocks: Blocks,
    scales: np.ndarray,
    starts: np.ndarray,
    spans: np.ndarray,
) -> np.ndarray:
    pick_bounds = blocks.pick_bounds
    picked = np.empty(pick_bounds[-1], np.int64)
    arguments = points, order, blocks.bounds, scales, blocks.metric, starts, spans, pick_bounds
    is_stopped = np.zeros(1, bool)
    try:
        map_ranges(
            lambda first, last: _walk_blocks(*arguments, first, last, is_stopped, picked),
            len(starts),
            float(blocks.sizes @ (blocks.picks / 8 + 1)) * (points.shape[1] + 16),
        )
    finally:
        is_stopped[0] = True  # after Ctrl-C, an exact walk could go on for minutes
    return picked


@compiled
def _walk_blocks(
    points: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
    scales: np.ndarray,
    metric: np.ndarray,
    starts: np.ndarray,
    spans: np.ndarray,
    pick_bounds: np.ndarray,
    first: int,
    last: int,
    is_stopped: np.ndarray,
    picked: np.ndarray,
) -> None:
    longest = 0
    for block in range(first, last):
        longest = max(longest, bounds[block + 1] - bounds[block])
    # An odd number of cache lines per axis keeps the axes out of each other's cache sets.
    scratch = np.empty((points.shape[1], (longest // _TILE + 1 | 1) * _TILE), points.dtype)
    for block in range(first, last):
        members = order[bounds[block] : bounds[block + 1]]
        picks = picked[pick_bounds[block] : pick_bounds[block + 1]]
        axes = transpose(points, members, scales[metric[block]], scratch)
        used = max(1, np.count_nonzero(scales[metric[block]]))
        if tree_is_quicker(len(members), len(picks), used):
            walk_through_tree(
                axes[:used], len(members), starts[block], spans[block], is_stopped, picks
            )
        else:
            _walk(axes, len(members), starts[block], spans[block], is_stopped, picks)
        if is_stopped[0]:
            return
        for k in range(len(picks)):
            picks[k] = members[picks[k]]


@compiled
def transpose(
    points: np.ndarray, members: np.ndarray, scale: np.ndarray, scratch: np.ndarray
) -> np.ndarray:
    """Lay the block out one axis per row, scaled, without the axes that have no spread."""
    used = np.empty(len(scale), np.uint64)
    count = 0
    for c in range(len(scale)):
        used[count] = c
        count += scale[c] != 0
    for first in range(0, len(members), _TILE):
        rows = members[first : first + _TILE]
        for axis in range(count):
            c = used[axis]
            factor, line = scale[c], scratch[axis, first:]
            for i in range(len(rows)):
                line[i] = points[np.uint64(rows[i]), c] * factor
    padded = max(1, -(-count // LANES)) * LANES
    for axis in range(count, padded):
        for i in range(len(members)):
            scratch[axis, i] = 0
    return scratch[:padded]


@compiled
def _walk(
    axes: np.ndarray, size: int, start: int, span: int, is_stopped: np.ndarray, picks: np.ndarray
) -> None:
    """Fill `picks` with positions in the block. The points left are the first `left` columns."""
    mask = position_mask(size)
    position = np.empty(size, np.int64)
    column = np.empty(size, np.int64)
    for i in range(size):
        position[i] = column[i] = i
    near = np.empty(size + 1, np.int64)
    keys = np.empty(size, np.int64)
    distances = np.empty(size, axes.dtype)
    center = np.empty(len(axes), axes.dtype)
    _copy_point(axes, start, center)
    left, radius = size, 1.0
    for k in range(len(picks)):
        _measure(axes, left, center, distances)
        nearest = key_of(distances[0], position[0], mask)
        for i in range(left):
            nearest = min(nearest, key_of(distances[i], position[i], mask))
        picks[k] = nearest & mask
        if k + 1 == len(picks) or is_stopped[0]:
            break

        group = (k + 1) * span // len(picks) - (size - left)
        _copy_point(axes, column[picks[k]], center)
        _measure(axes, left, center, distances)
        radius = _radius_holding(distances, left, group, radius)
        found = 0
        for i in range(left):
            near[found] = i
            found += distances[i] <= radius
        lowest = key_of(np.inf, 0, mask)
        for j in range(found):
            keys[j] = key_of(distances[near[j]], position[near[j]], mask)
            lowest = min(lowest, keys[j])
        # Should a neighbour's distance underflow to zero, the pick is still in its own group.
        picks[k] = lowest & mask
        bound = lowest_bound(keys, found, group)
        farthest = lowest
        for j in range(found):
            farthest = max(farthest, keys[j] if keys[j] <= bound else lowest)
        _copy_point(axes, column[farthest & mask], center)

        # Fill the holes from the end, highest first, so that no removed point is moved.
        for j in range(found - 1, -1, -1):
            if keys[j] <= bound:
                left -= 1
                hole = near[j]
                for axis in range(len(axes)):
                    axes[axis, np.uint64(hole)] = axes[axis, np.uint64(left)]
                position[hole] = position[left]
                column[position[hole]] = hole


@compiled
def _copy_point(axes: np.ndarray, column: int, point: np.ndarray) -> None:
    for axis in range(len(axes)):
        point[axis] = axes[axis, column]


@compiled
def _measure(axes: np.ndarray, size: int, center: np.ndarray, distances: np.ndarray) -> None:
    """Write the squared distances from `center`, adding four axes per sweep."""
    for i in range(size):
        distances[i] = 0
    for axis in range(0, len(axes), LANES):
        a, b, c, d = axes[axis], axes[axis + 1], axes[axis + 2], axes[axis + 3]
        p, q, r, s = center[axis], center[axis + 1], center[axis + 2], center[axis + 3]
        for i in range(size):
            w, x, y, z = a[i] - p, b[i] - q, c[i] - r, d[i] - s
            distances[i] += w * w + x * x + y * y + z * z


@compiled
def _radius_holding(distances: np.ndarray, size: int, count: int, guess: float) -> float:
    """Find a squared radius that holds at least `count` points, and if it can not many more."""
    low, high = 0.0, np.inf
    for _ in range(16):
        radius = distances.dtype.type(guess if guess < np.inf else 1.0)
        inside = np.int32(0)
        for i in range(size):
            inside = np.int32(inside + np.int32(distances[i] <= radius))
        if inside < count:
            low = radius
        else:
            high = radius
            if inside <= 2 * count + 4:
                break
        guess = 2 * low + 1e-3 if high == np.inf else (low + high) / 2
    return high
