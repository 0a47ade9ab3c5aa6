"""What the teacher's and the student's forests share."""

from collections.abc import Iterator

import numpy as np

from gpusub.data.table import Table

_MOST_COUNTS = 1 << 24


def tried_features(table: Table) -> int:
    """Return the features per split of the paper's forest: p / 3, or all when p < 5."""
    p = table.values.shape[1]
    return p if p < 5 else p // 3


def most_rows_per_tree(table: Table, n_trees: int) -> int:
    """Keep a forest's class counts, about one per row, tree and class, in bounded memory."""
    return _MOST_COUNTS // (n_trees * len(table.labels.classes))


def in_blocks(table: Table, rows: np.ndarray, n_trees: int) -> Iterator[np.ndarray]:
    """Cut rows into blocks whose leaves and votes fit a working buffer."""
    step = max(1, table.kernels.batch_cells // (n_trees + 2 * len(table.labels.classes)))
    return (rows[start : start + step] for start in range(0, len(rows), step))
