"""Bring a random part of a table, which may be split, into memory."""

from collections.abc import Callable

import numpy as np

from gpusub.data.table import Table
from gpusub.data.targets import Labels
from gpusub.kernels import Array
from gpusub.sampling.draws import row_uniforms

SPARE_ROWS = 32
"""A group that expects several times the rows it needs, plus these, falls short once in 10^14."""
_BUDGET_CELLS = 1 << 25
# A row's position, label and working arrays weigh about as much as this many features.
_CELLS_BESIDE_A_ROW = 8


def rows_in_budget(table: Table) -> int:
    """Return how many rows a sample may have and still be small: about 130 MB in float32."""
    return _BUDGET_CELLS // (table.values.shape[1] + _CELLS_BESIDE_A_ROW)


def thinned(
    table: Table, chance: float | Callable[[Table], Array], rng: np.random.Generator
) -> Table:
    """Keep each row with one chance, or with its own, which `chance(partition)` gives."""
    seed = int(rng.integers(2**63))

    def kept(part: Table, number: int) -> np.ndarray:
        draws = row_uniforms(part.kernels, len(part), np.random.default_rng([seed, number]))
        is_kept = draws < (chance(part) if callable(chance) else chance)
        return part.kernels.to_host(part.kernels.xp.flatnonzero(is_kept))

    return Table.join(table.pieces(kept))


def thinned_with_classes(
    table: Table, wanted: int, of_class: int, rng: np.random.Generator
) -> Table:
    """Keep about `wanted` rows, and about `of_class` of every class that has so many."""
    if not isinstance(table.target, Labels):
        return thinned(table, wanted / len(table), rng)
    rates = np.maximum(wanted / len(table), of_class / table.target.counts).astype(np.float32)
    return thinned(table, lambda part: part.kernels.xp.asarray(rates)[part.labels.values], rng)
