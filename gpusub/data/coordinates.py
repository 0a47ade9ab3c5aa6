"""Choose the coordinates in which rows are compared."""

import numpy as np

from gpusub.data.levels import FEW_LEVELS, LevelOrder, share_components
from gpusub.data.table import Table
from gpusub.data.targets import Labels, Response
from gpusub.kernels.interface import IS_MISSING, NUMBER, TARGET, Array, Coordinates

_SHARE_COORDINATES = 4
_MOST_CLASS_COORDINATES = 64


def coordinates_of(table: Table, levels: LevelOrder) -> Coordinates:
    """Describe the features and the target as points, given the result of `order_levels`.

    A number is one coordinate, and one more flags it where it is often missing. Classes and
    categories of few levels are indicators. A category of many levels is its class shares.
    """
    entries: list[tuple[int, int, float, float]] = []
    lookup: list[np.ndarray] = []

    def add_numbers(column: int) -> None:
        entries.append(
            (column, NUMBER, table.scaling.center[column], 1 / table.scaling.scale[column])
        )
        if table.scaling.has_missing[column]:
            entries.append((column, IS_MISSING, 0, 1))

    def add_codes(column: int, positions: np.ndarray) -> None:
        start = sum(map(len, lookup))
        entries.extend(
            (column, start + axis * len(positions), 0, 1) for axis in range(positions.shape[1])
        )
        lookup.append(positions.T.ravel())

    for index in sorted(set(range(table.values.shape[1])) - table.features.keys):
        counts = levels.counts.get(index)
        if counts is None:
            add_numbers(index)
        elif len(counts) > FEW_LEVELS and counts.shape[1] > 1:
            add_codes(index, share_components(counts, _SHARE_COORDINATES))
        else:
            add_codes(index, _equidistant(len(counts), FEW_LEVELS))
    if isinstance(table.target, Labels):
        add_codes(TARGET, _equidistant(len(table.target.classes), _MOST_CLASS_COORDINATES))
    elif isinstance(table.target, Response):
        entries.append((TARGET, NUMBER, table.target.mean, 1 / (table.target.sd or 1)))

    column, start, center, inverse_scale = np.array(entries).reshape(-1, 4).T.copy()
    return Coordinates(
        column.astype(np.int32),
        start.astype(np.int32),
        center,
        inverse_scale,
        np.concatenate([*lookup, [0.0]]),
    )


def points_of(table: Table, coordinates: Coordinates, rows: Array, dtype: type) -> Array:
    """Return some rows, given on the device, in these coordinates."""
    target = table.kernels.xp.zeros(len(rows)) if table.target is None else table.y[rows]
    return table.kernels.gather_points(
        table.values, rows, target.astype(np.float64), coordinates, dtype
    )


def _equidistant(count: int, most: int) -> np.ndarray:
    """Return indicators, or past `most` codes fixed random signs, which are nearly equidistant."""
    if count <= most:
        return np.eye(count)
    return np.random.default_rng(0).choice([-1.0, 1.0], (count, most))
