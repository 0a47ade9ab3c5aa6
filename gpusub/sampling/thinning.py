"""How large a random part of the rows may be, and one that has every class."""

import numpy as np

from gpusub.data.table import Probability, Rows
from gpusub.data.targets import Labels

SPARE_ROWS = 32
"""A group that expects several times the rows it needs, plus these, falls short once in 10^14."""
_BUDGET_CELLS = 1 << 25
# A row's position, label and working arrays weigh about as much as this many features.
_CELLS_BESIDE_A_ROW = 8


def rows_in_budget(rows: Rows) -> int:
    """Return how many rows a sample may have and still be small: about 130 MB in float32."""
    return _BUDGET_CELLS // (len(rows.features.names) + _CELLS_BESIDE_A_ROW)


def with_every_class(rows: Rows, wanted: int, of_class: int) -> Probability:
    """Return probabilities that keep about `wanted` rows, and about `of_class` of each class."""
    if not isinstance(rows.target, Labels):
        return wanted / len(rows)
    rates = np.maximum(wanted / len(rows), of_class / rows.target.counts).astype(np.float32)
    return lambda part: part.kernels.xp.asarray(rates)[part.y]
