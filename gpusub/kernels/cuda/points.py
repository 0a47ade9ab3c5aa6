"""Launch `points.cu`."""

import cupy
import numpy as np

from gpusub.kernels.cuda.launch import blocks_for, kernel
from gpusub.kernels.interface import Array, Coordinates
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


def sum_moments(points: Array, order: Array, bounds: np.ndarray, origins: np.ndarray) -> np.ndarray:
    runs, width = len(origins), points.shape[1]
    sums = cupy.empty((runs, 2, width), np.float64)
    kernel("points.cu", "sum_moments", real=points.dtype, coord=points.dtype)(
        blocks_for(runs * width), points, width, order, bounds, origins, runs, sums
    )
    return cupy.asnumpy(sums)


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
