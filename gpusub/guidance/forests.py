"""What the teacher's and the student's forests share.

Both predict the mean of a row's outcome, which is its one-hot label, or its standardised response.
"""

import numpy as np

from gpusub.data.table import Table
from gpusub.data.targets import Labels
from gpusub.kernels import Array
from gpusub.kernels.interface import Forest

_MOST_SUMS = 1 << 24


def n_outputs(table: Table) -> int:
    return len(table.target.classes) if isinstance(table.target, Labels) else 1


def outcomes(table: Table, rows: Array) -> Array:
    """Return float32, rows by outputs."""
    xp, target, y = table.kernels.xp, table.target, table.y[rows]
    assert target is not None
    own = (
        y[:, None] == xp.arange(n_outputs(table))
        if isinstance(target, Labels)
        else target.standardised(y)[:, None]
    )
    return own.astype(np.float32)


def outcome_sums(table: Table, forest: Forest, rows: Array | None) -> tuple[Array, Array]:
    """Add up the outcomes at each node, and count the rows: nodes by outputs, and nodes by 1."""
    target = table.target
    assert target is not None
    sums = target.sum_by_node(table.kernels, table.values, table.y, forest, rows)
    sizes = target.sizes(sums)[:, None]
    if not isinstance(target, Labels):
        sums = sizes * target.standardised(target.means(table.kernels.xp, sums))
    return sums.astype(np.float32), sizes.astype(np.float32)


def most_leaves_per_tree(table: Table, n_trees: int) -> int:
    """Keep a forest's sums in bounded memory, however many classes there are."""
    return _MOST_SUMS // (n_trees * max(n_outputs(table), 3))


def row_spans(table: Table, n_rows: int, n_trees: int) -> list[slice]:
    """Cut rows into blocks whose leaves and predictions fit a working buffer."""
    step = max(1, table.kernels.batch_cells // (n_trees + 2 * n_outputs(table)))
    return [slice(start, start + step) for start in range(0, n_rows, step)]
