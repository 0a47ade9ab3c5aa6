"""Order each category's levels by their class shares, so that their names do not matter."""

from functools import partial
from typing import NamedTuple

import numpy as np

from gpusub.data.features import map_columns
from gpusub.data.table import Rows, Table
from gpusub.kernels import Array

FEW_LEVELS = 16
# In a column of many levels, rarer ones are pooled: their shares would only repeat their labels.
_FEWEST_ROWS = 20
# CuPy counts into at most 2,097,151 bins.
_MOST_COUNTERS = 2_000_000


class LevelOrder(NamedTuple):
    """By categorical column: each level's new code, and the rows of each new code by class.

    A numeric response counts as a low and a high class, between which each row is shared.
    """

    codes: dict[int, np.ndarray]
    counts: dict[int, np.ndarray]


def order_levels(sample: Table, rows: Rows | None = None) -> LevelOrder:
    """Give similar levels near codes, in a sample and in the rows that it came from."""
    order, columns = LevelOrder({}, {}), list(sample.features.levels)
    found = map_columns(sample.kernels, partial(_order_column, sample), columns, len(sample))
    for column, own in zip(columns, found, strict=True):
        order.codes[column], order.counts[column] = own
    for each in {sample, rows or sample} if columns else ():
        each.recode(order.codes)
    return order


def share_components(counts: np.ndarray, most: int) -> np.ndarray:
    """Place each level along the leading principal directions of the class shares."""
    sizes = counts.sum(axis=1, keepdims=True)
    deviations = counts / np.maximum(sizes, 1) - counts.sum(axis=0) / counts.sum()
    spreads, directions = np.linalg.eigh(deviations.T @ (sizes * deviations))
    leading = directions[:, spreads > 1e-9][:, ::-1][:, :most]
    return deviations @ leading


def _order_column(table: Table, column: int) -> tuple[np.ndarray, np.ndarray]:
    xp, target = table.kernels.xp, table.target
    codes = table.values[:, column].astype(np.int64)
    n_levels, width = len(table.features.levels[column]), target.width if target else 1

    def count(codes: Array, n_levels: int) -> np.ndarray:
        if target is None:
            return table.count_codes(codes, n_levels)[:, None]
        return table.kernels.to_host(target.shares_by_level(xp, codes, table.y, n_levels))

    by_level = count(codes, n_levels) if n_levels * width <= _MOST_COUNTERS else None
    sizes = table.count_codes(codes, n_levels) if by_level is None else by_level.sum(axis=1)
    kept = np.argsort(-sizes, kind="stable")[: _MOST_COUNTERS // width]
    kept = kept[sizes[kept] >= (_FEWEST_ROWS if len(sizes) > FEW_LEVELS else 1)]
    pooled = np.full(len(sizes), len(kept))
    pooled[kept] = np.arange(len(kept))
    if by_level is None:
        counts = count(xp.asarray(pooled)[codes], int(pooled.max()) + 1)
    else:
        counts = np.zeros((pooled.max() + 1, by_level.shape[1]), by_level.dtype)
        np.add.at(counts, pooled, by_level)
    order = np.argsort(share_components(counts, 1).sum(axis=1), kind="stable")
    return np.argsort(order)[pooled], counts[order]
