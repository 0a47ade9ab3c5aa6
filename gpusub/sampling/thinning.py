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


def rare_class_budget(
    expected: np.ndarray, is_at_risk: np.ndarray, n: int, most_each: int
) -> tuple[np.ndarray, np.ndarray]:
    """Say which classes at risk are made sure of, largest first, and how many rows each then gets.

    `expected` is each class's proportional share of n. Rows beyond it are taken from the other
    classes, so they may add up to a twentieth of n, or to 5 rows of a small n. With a long tail
    of classes, keeping them all would leave the common ones too few.
    """
    budget = max(n / 20, min(n / 2, 5))
    at_risk = np.flatnonzero(is_at_risk)
    at_risk = at_risk[np.argsort(-expected[at_risk], kind="stable")]
    kept = at_risk[np.cumsum(np.maximum(1 - expected[at_risk], 0)) <= budget]
    each = max(
        k
        for k in range(1, most_each + 1)
        if k == 1 or np.maximum(k - expected[kept], 0).sum() <= budget
    )
    return kept, np.maximum(np.rint(expected[kept]), each)
