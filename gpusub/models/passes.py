"""Passes over a table: a map over blocks of rows, then a small sum."""

from collections.abc import Callable, Sequence
from typing import Any

from gpusub.data.table import Table
from gpusub.kernels import Kernels

_FEWEST_BLOCK_ROWS = 256
# Partial sums held at once. They are added in order, so threads do not change the total.
_BLOCKS_AT_ONCE = 32


def row_blocks(table: Table, cells_per_row: int) -> list[slice]:
    step = max(_FEWEST_BLOCK_ROWS, table.kernels.block_cells // cells_per_row)
    return [slice(start, min(start + step, len(table))) for start in range(0, len(table), step)]


def sum_blocks(
    kernels: Kernels, function: Callable[[Any], Sequence[Any]], blocks: Sequence[Any]
) -> list[Any]:
    """Add up, entry by entry, the tuples that `function` returns for the blocks."""
    totals: list[Any] = []
    for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
        parts = kernels.map_blocks(function, blocks[first : first + _BLOCKS_AT_ONCE])
        if totals:
            parts.insert(0, totals)
        totals = [sum(entries) for entries in zip(*parts, strict=True)]
    return totals
