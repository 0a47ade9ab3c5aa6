"""The energy distance, which twinning tries to make small."""

from typing import Any

import numpy as np

from gpusub.data.coordinates import coordinates_of, points_of
from gpusub.data.levels import order_levels
from gpusub.data.table import Table
from gpusub.kernels import kernels_for
from gpusub.parameters import checked_rows
from gpusub.sampling.blocks import inverse_deviations

_TILE_ROWS = 1024


def energy_distance(X: Any, rows: Any, y: Any = None, *, device: str = "auto") -> float:
    """Measure how well some rows represent all of them.

    It is `2 E|x - s| - E|s - s'| - E|x - x'|`, for rows x of the data and s of the subset, in
    twinning's z-scored coordinates. The result is exact and takes time in N squared, but the
    distances are held a tile at a time.

    Parameters
    ----------
    X : array or data frame
        The features.
    rows : array of int, or Subdata
        Positions in X.
    y : array or column, optional
        A target, which then counts among the coordinates.
    device : {"auto", "cuda", "cpu"}
        Where to work.

    Returns
    -------
    float

    Raises
    ------
    InputError
        If the rows are not positions in X.

    References
    ----------
    Szekely and Rizzo (2013). Energy statistics: a class of statistics based on distances.

    Examples
    --------
    >>> import gpusub
    >>> gpusub.energy_distance([[-1.0], [1.0]], [0])
    1.0
    """
    with (kernels := kernels_for(device)).working():
        return _energy_distance(Table.read(X, y, kernels), rows)


def _energy_distance(table: Table, rows: Any) -> float:
    kernels, xp, n_rows = table.kernels, table.kernels.xp, len(table)
    chosen = checked_rows(rows, n_rows)
    everything = xp.arange(n_rows)
    points = points_of(table, coordinates_of(table, order_levels(table)), everything, np.float64)
    points *= inverse_deviations(kernels, points, everything, np.array([0, n_rows]))
    squares = xp.einsum("ij,ij->i", points, points)

    # With w the subset's weights less the data's, the distance is -sum_ij w_i w_j |x_i - x_j|.
    weights = xp.asarray(np.bincount(chosen, minlength=n_rows) / len(chosen) - 1 / n_rows)
    tiles = [slice(start, start + _TILE_ROWS) for start in range(0, n_rows, _TILE_ROWS)]
    total = 0.0
    for index, a in enumerate(tiles):
        for b in tiles[index:]:
            squared = squares[a, None] + squares[None, b] - 2 * points[a] @ points[b].T
            distances = xp.sqrt(xp.maximum(squared, 0))
            total = total - (1 if a == b else 2) * (weights[a] @ distances @ weights[b])
    return float(total)
