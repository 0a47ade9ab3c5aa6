"""Order each category's levels by their class shares, so that their names do not matter."""

from functools import partial
from typing import NamedTuple

import numpy as np

from gpusub.data.table import Table
from gpusub.data.targets import Labels
from gpusub.kernels import Array

FEW_LEVELS = 16
# In a column of many levels, rarer ones are pooled: their shares would only repeat their labels.
_FEWEST_ROWS = 20
_MOST_COUNTERS = 1 << 22


class LevelOrder(NamedTuple):
    """By categorical column: each level's new code, and the rows of each new code by class."""

    codes: dict[int, np.ndarray]
    counts: dict[int, np.ndarray]


def order_levels(table: Table) -> LevelOrder:
    """Recode the categorical columns in place, so that similar levels have near codes."""
    order, columns = LevelOrder({}, {}), list(table.features.levels)
    for column, own in zip(
        columns, table.map_columns(partial(_order_column, table), columns), strict=True
    ):
        order.codes[column], order.counts[column] = own
    table.recoded(order.codes)
    return order


def share_components(counts: np.ndarray, most: int) -> np.ndarray:
    """Place each level along the leading principal directions of the class shares."""
    sizes = counts.sum(axis=1, keepdims=True)
    deviations = counts / np.maximum(sizes, 1) - counts.sum(axis=0) / counts.sum()
    spreads, directions = np.linalg.eigh(deviations.T @ (sizes * deviations))
    leading = directions[:, spreads > 1e-9][:, ::-1][:, :most]
    return deviations @ leading


def _order_column(table: Table, column: int) -> tuple[np.ndarray, np.ndarray]:
    xp, to_host = table.kernels.xp, table.kernels.to_host
    codes = table.values[:, column].astype(np.int64)
    labels = table.target if isinstance(table.target, Labels) else None
    n_classes = len(labels.classes) if labels else 1

    def count(codes: Array, n_levels: int) -> np.ndarray:
        codes *= n_classes
        codes += labels.values if labels else 0
        return to_host(xp.bincount(codes, minlength=n_levels * n_classes)).reshape(n_levels, -1)

    n_levels = len(table.features.levels[column])
    by_level = count(codes, n_levels) if n_levels * n_classes <= _MOST_COUNTERS else None
    sizes = to_host(xp.bincount(codes, minlength=n_levels)) if by_level is None else by_level.sum(1)
    kept = np.argsort(-sizes, kind="stable")[: _MOST_COUNTERS // n_classes]
    kept = kept[sizes[kept] >= (_FEWEST_ROWS if len(sizes) > FEW_LEVELS else 1)]
    pooled = np.full(len(sizes), len(kept))
    pooled[kept] = np.arange(len(kept))
    if by_level is None:
        counts = count(xp.asarray(pooled)[codes], int(pooled.max()) + 1)
    else:
        counts = np.zeros((pooled.max() + 1, n_classes), np.int64)
        np.add.at(counts, pooled, by_level)
    order = np.argsort(share_components(counts, 1).sum(axis=1), kind="stable")
    return np.argsort(order)[pooled], counts[order]
