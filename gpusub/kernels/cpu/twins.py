"""Pair each cell's points with their twins, and drop one of a pair so that the rest balance."""

import numpy as np

from gpusub.kernels.cpu.ranking import position_mask
from gpusub.kernels.cpu.threads import compiled, map_ranges
from gpusub.kernels.cpu.walk import transpose
from gpusub.kernels.interface import LANES, SIGN_SWEEPS, Blocks, cell_draws

_PAIRED = np.int32(2**31 - 1)


def thin_cells(
    points: np.ndarray, order: np.ndarray, cells: Blocks, scales: np.ndarray, seed: int
) -> np.ndarray:
    kept = np.empty(cells.picks.sum(), np.int64)
    layout = cells.bounds, cells.metric, cells.pick_bounds, cell_draws(cells, seed)
    map_ranges(
        lambda first, last: _thin_cells(points, order, scales, *layout, first, last, kept),
        len(cells.picks),
        float(cells.sizes @ cells.sizes) * (points.shape[1] + 24) / 8,
    )
    return kept


@compiled
def _thin_cells(
    points: np.ndarray,
    order: np.ndarray,
    scales: np.ndarray,
    bounds: np.ndarray,
    metric: np.ndarray,
    kept_bounds: np.ndarray,
    draws: np.ndarray,
    first: int,
    last: int,
    kept: np.ndarray,
) -> None:
    room = _padded((bounds[first + 1 : last + 1] - bounds[first:last]).max())
    axes, distances = (
        np.zeros((points.shape[1], room), np.float32),
        np.empty((room, room), np.float32),
    )
    path, is_dropped = np.empty(room, np.int32), np.empty(room, np.int32)
    signs, field = np.empty(room, np.float32), np.empty(room, np.float32)
    for cell in range(first, last):
        members = order[bounds[cell] : bounds[cell + 1]]
        size = len(members)
        n_dropped = size - (kept_bounds[cell + 1] - kept_bounds[cell])
        start, offset, coin = draws[cell]
        if n_dropped:
            used = transpose(points, members, scales[metric[cell]], axes)
            _measure_all(used, size, distances)
            _walk_in_pairs(distances, size, start, path, is_dropped)
        is_dropped[:size] = 0
        if 2 * n_dropped > size:
            is_dropped[start], n_dropped = 1, n_dropped - 1
        _choose_signs(distances, path[:size], n_dropped, offset, signs, field)
        for k in range(n_dropped):
            step = _first_of_pair(size, k, n_dropped, offset)
            is_dropped[path[step + ((signs[k] > 0) == (coin > 0))]] = 1
        at = kept_bounds[cell]
        for i in range(size):
            if not is_dropped[i]:
                kept[at], at = members[i], at + 1


@compiled
def _padded(size: int) -> int:
    """Loops run over whole vectors, since a remainder would be done one point at a time."""
    return (size + 31) & ~31


@compiled
def _measure_all(axes: np.ndarray, size: int, distances: np.ndarray) -> None:
    padded = _padded(size)
    for i in range(size):
        for j in range(padded):
            distances[i, j] = 0
        for c in range(0, len(axes), LANES):
            a, b, d, e = np.uint64(c), np.uint64(c + 1), np.uint64(c + 2), np.uint64(c + 3)
            p, q, r, s = axes[a, i], axes[b, i], axes[d, i], axes[e, i]
            for j in range(padded):
                w, x, y, z = axes[a, j] - p, axes[b, j] - q, axes[d, j] - r, axes[e, j] - s
                distances[i, j] += w * w + x * x + y * y + z * z
        for j in range(padded):
            distances[i, j] = np.sqrt(distances[i, j])


@compiled
def _walk_in_pairs(
    distances: np.ndarray, size: int, start: int, path: np.ndarray, floor: np.ndarray
) -> None:
    """Twin with r = 2, which is to step to the nearest point left, again and again.

    A key is a distance with the position in its last bits. `floor` lifts those of visited points.
    """
    high_bits, keys = np.int32(~position_mask(size)), distances.view(np.int32)
    floor[:size], floor[size:], path[0], padded = 0, _PAIRED, start, _padded(size)
    for step in range(1, size):
        here, nearest = np.uint32(path[step - 1]), _PAIRED
        floor[here] = _PAIRED
        for j in range(padded):
            key = np.int32(np.int32(keys[here, j] & high_bits) | np.int32(j) | floor[j])
            nearest = key if key < nearest else nearest
        path[step] = nearest & ~high_bits


@compiled
def _first_of_pair(size: int, k: int, count: int, offset: int) -> int:
    """Space `count` pairs evenly along the path. On an odd path, the random start has no twin."""
    return size % 2 + 2 * (k if count == size // 2 else (k * (size // 2) + offset) // count)


@compiled
def _choose_signs(
    distances: np.ndarray,
    path: np.ndarray,
    count: int,
    offset: int,
    signs: np.ndarray,
    field: np.ndarray,
) -> None:
    """Choose between the twins (a_k, b_k) of `count` pairs of the path.

    With s_k = 1 to keep a_k and -1 to keep b_k, the energy distance between the kept and the
    dropped points is in proportion to s' K s, where K_kl = |a_k - b_l| + |b_k - a_l| - |a_k - a_l|
    - |b_k - b_l|. The signs are set greedily, and then flipped while that lowers it.
    """
    # With field(x) = sum_l s_l (|b_l - x| - |a_l - x|), (K s)_k = field(a_k) - field(b_k).
    padded = _padded(len(path))
    signs[:count], field[:padded] = 0, 0
    for _ in range(SIGN_SWEEPS):
        for k in range(count):
            step = _first_of_pair(len(path), k, count, offset)
            a, b = np.uint32(path[step]), np.uint32(path[step + 1])
            pull = field[a] - field[b] - np.float32(2) * signs[k] * distances[a, b]
            change = np.float32(-1 if pull > 0 else 1) - signs[k]
            if change != 0:
                signs[k] += change
                for j in range(padded):
                    field[j] += change * (distances[b, j] - distances[a, j])
