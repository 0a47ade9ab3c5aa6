"""Order each category's levels by their class shares, so that their names do not matter."""

import numpy as np

from gpusub.data.table import Table
from gpusub.data.targets import Labels

FEW_LEVELS = 16
# In a column of many levels, rarer ones are pooled: their shares would only repeat their labels.
_FEWEST_ROWS = 20
_MOST_COUNTERS = 1 << 22


def order_levels(table: Table) -> dict[int, np.ndarray]:
    """Recode the categorical columns in place, so that similar levels have near codes.

    Returns each such column's row counts: new codes by classes (one class without labels).
    """
    return {column: _order_column(table, column) for column in table.features.levels}


def share_components(counts: np.ndarray, most: int) -> np.ndarray:
    """Place each level along the leading principal directions of the class shares."""
    sizes = counts.sum(axis=1, keepdims=True)
    deviations = counts / sizes - counts.sum(axis=0) / counts.sum()
    spreads, directions = np.linalg.eigh(deviations.T @ (sizes * deviations))
    leading = directions[:, spreads > 1e-9][:, ::-1][:, :most]
    return deviations @ leading


def _order_column(table: Table, column: int) -> np.ndarray:
    xp, to_host = table.kernels.xp, table.kernels.to_host
    codes = table.values[:, column].astype(np.int64)
    labels = table.target if isinstance(table.target, Labels) else None
    n_classes = len(labels.classes) if labels else 1

    sizes = to_host(xp.bincount(codes))
    kept = np.argsort(-sizes, kind="stable")[: _MOST_COUNTERS // n_classes]
    if len(sizes) > FEW_LEVELS:
        kept = kept[sizes[kept] >= _FEWEST_ROWS]
    pooled = np.full(len(sizes), len(kept))
    pooled[kept] = np.arange(len(kept))
    n_levels = int(pooled.max()) + 1

    cells = xp.asarray(pooled * n_classes)[codes] + (labels.values if labels else 0)
    counts = to_host(xp.bincount(cells, minlength=n_levels * n_classes)).reshape(n_levels, -1)
    order = np.argsort(share_components(counts, 1).sum(axis=1), kind="stable")
    ranks = np.argsort(order).astype(table.values.dtype)
    table.values[:, column] = xp.asarray(ranks[pooled])[codes]
    return counts[order]
