"""Launch `points.cu`."""

import cupy
import numpy as np

from gpusub.kernels.cuda.launch import blocks_for, kernel
from gpusub.kernels.interface import Array, Coordinates, pieces_of_runs
from gpusub.kernels.layout import steps_of


def gather_points(
    values: Array, rows: Array, target: Array, coordinates: Coordinates, dtype: type
) -> Array:
    points = cupy.empty((len(rows), coordinates.width), dtype)
    kernel("points.cu", "gather_points", real=values.dtype, coord=points.dtype)(
        blocks_for(len(rows)),
        values,
        *steps_of(values),
        rows,
        len(rows),
        target,
        coordinates.column,
        coordinates.lookup_start,
        coordinates.center,
        coordinates.inverse_scale,
        coordinates.lookup,
        len(coordinates.column),
        coordinates.width,
        points,
    )
    return points


def sum_moments(points: Array, order: Array, bounds: np.ndarray) -> Array:
    piece_bounds, origins, first_piece = pieces_of_runs(bounds)
    pieces, runs, width = len(origins), len(bounds) - 1, points.shape[1]
    of_pieces = cupy.empty((pieces, 2, width), np.float64)
    sums = cupy.empty((runs, 2, width), np.float64)
    kernel("points.cu", "sum_moments", real=points.dtype, coord=points.dtype)(
        blocks_for(pieces * width), points, width, order, piece_bounds, origins, pieces, of_pieces
    )
    kernel("points.cu", "add_pieces", real=points.dtype, coord=points.dtype)(
        blocks_for(sums.size), of_pieces, 2 * width, first_piece, runs, sums
    )
    return sums


def split_blocks(
    points: Array, order: Array, bounds: np.ndarray, cuts: np.ndarray, directions: Array
) -> Array:
    keys = cupy.empty(len(order), np.uint64)
    kernel("points.cu", "rank_points", real=points.dtype, coord=points.dtype)(
        blocks_for(len(order)),
        points,
        points.shape[1],
        order,
        bounds,
        cuts,
        directions,
        len(cuts),
        keys,
    )
    # One sort of everything splits all runs at once, however uneven their sizes.
    return order[cupy.argsort(keys, kind="stable")]
