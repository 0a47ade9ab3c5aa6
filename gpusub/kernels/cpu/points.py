"""Turn rows into points, measure their spread, and split them into blocks."""

import numpy as np

from gpusub.kernels.cpu.ranking import key_of, lowest_bound, position_mask
from gpusub.kernels.cpu.threads import compiled, flat_view, map_ranges
from gpusub.kernels.interface import COORDINATE_LIMIT, NUMBER, TARGET, Coordinates, pieces_of_runs

# Rows gathered together, so that either memory order is read a cache line at a time.
_TILE = 64


def gather_points(
    values: np.ndarray, rows: np.ndarray, target: np.ndarray, coordinates: Coordinates, dtype: type
) -> np.ndarray:
    points: np.ndarray = np.empty((len(rows), coordinates.width), dtype)
    source = flat_view(values)

    def gather(start: int, stop: int) -> None:
        _gather(
            *source,
            rows[start:stop],
            target[start:stop],
            coordinates.column,
            coordinates.lookup_start,
            coordinates.center,
            coordinates.inverse_scale,
            coordinates.lookup,
            points[start:stop],
        )

    map_ranges(gather, len(rows), 2 * points.size)
    return points


def sum_moments(points: np.ndarray, order: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    pieces, origins, first_piece = pieces_of_runs(bounds)
    sums = np.zeros((len(origins), 2, points.shape[1]))
    map_ranges(
        lambda first, last: _sum_moments(points, order, pieces, origins, first, last, sums),
        len(origins),
        points.size,
    )
    return np.add.reduceat(sums, first_piece[:-1])


def split_blocks(
    points: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
    cuts: np.ndarray,
    directions: np.ndarray,
) -> np.ndarray:
    reordered = order.copy()
    map_ranges(
        lambda first, last: _split(points, order, bounds, cuts, directions, first, last, reordered),
        len(cuts),
        int(np.diff(bounds)[cuts > 0].sum()) * (points.shape[1] + 16),
    )
    return reordered


@compiled
def _gather(
    flat: np.ndarray,
    row_step: np.uint64,
    column_step: np.uint64,
    rows: np.ndarray,
    target: np.ndarray,
    column: np.ndarray,
    lookup_start: np.ndarray,
    center: np.ndarray,
    inverse_scale: np.ndarray,
    lookup: np.ndarray,
    points: np.ndarray,
) -> None:
    starts = np.empty(_TILE, np.uint64)
    raw = np.empty(_TILE, np.float64)
    # Leading coordinates that are a row's adjacent numbers are done a row at a time, on vectors.
    plain = 0
    while (
        column_step == 1
        and plain < len(column)
        and column[plain] == plain
        and lookup_start[plain] == NUMBER
    ):
        plain += 1
    for first in range(0, len(rows), _TILE):
        size = min(_TILE, len(rows) - first)
        tile = points[first : first + size]
        for i in range(size):
            starts[i] = np.uint64(rows[first + i]) * row_step
            row, point = flat[starts[i] :], tile[i]
            for c in range(plain):
                point[c] = _scaled(row[c], center[c], inverse_scale[c])
        for c in range(plain, len(column)):
            if column[c] == TARGET:
                for i in range(size):
                    raw[i] = target[first + i]
            else:
                offset = np.uint64(column[c]) * column_step
                for i in range(size):
                    raw[i] = flat[starts[i] + offset]
            start, middle, factor = lookup_start[c], center[c], inverse_scale[c]
            if start == NUMBER:
                for i in range(size):
                    tile[i, c] = _scaled(raw[i], middle, factor)
            elif start >= 0:
                for i in range(size):
                    tile[i, c] = lookup[start + int(raw[i])]
            else:
                for i in range(size):
                    tile[i, c] = not abs(raw[i]) < np.inf
        for c in range(len(column), points.shape[1]):
            for i in range(size):
                tile[i, c] = 0


@compiled
def _scaled(raw: float, center: float, factor: float) -> float:
    scaled = (raw - center) * factor if abs(raw) < np.inf else 0.0
    return min(max(scaled, -COORDINATE_LIMIT), COORDINATE_LIMIT)


@compiled
def _sum_moments(
    points: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
    origins: np.ndarray,
    first: int,
    last: int,
    sums: np.ndarray,
) -> None:
    for run in range(first, last):
        origin = points[order[origins[run]]]
        offsets, squares = sums[run, 0], sums[run, 1]
        for position in range(bounds[run], bounds[run + 1]):
            row = np.uint64(order[position])
            for c in range(len(origin)):
                offset = np.float64(points[row, c]) - origin[c]
                offsets[c] += offset
                squares[c] += offset * offset


@compiled
def _split(
    points: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
    cuts: np.ndarray,
    directions: np.ndarray,
    first: int,
    last: int,
    reordered: np.ndarray,
) -> None:
    for run in range(first, last):
        if cuts[run] == 0:
            continue
        start, size = bounds[run], bounds[run + 1] - bounds[run]
        direction, mask = directions[run], position_mask(size)
        keys = np.empty(size, np.int64)
        for i in range(size):
            row = np.uint64(order[start + i])
            along = points.dtype.type(0)
            for c in range(len(direction)):
                along += points[row, c] * direction[c]
            keys[i] = key_of(along, i, mask)
        bound = lowest_bound(keys, size, cuts[run])
        low, high = start, start + cuts[run]
        for i in range(size):
            is_low = keys[i] <= bound
            reordered[low if is_low else high] = order[start + i]
            low += is_low
            high += not is_low
