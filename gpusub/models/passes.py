"""Passes over a table: a map over blocks of rows, then a small sum."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpusub.data.table import Table
from gpusub.kernels import Array, Kernels
from gpusub.kernels.interface import bounds_of

_FEWEST_BLOCK_ROWS = 256
# Partial sums held at once. They are added in order, so threads do not change the total.
_BLOCKS_AT_ONCE = 32


def row_blocks(table: Table, cells_per_row: int) -> list[slice]:
    step = max(_FEWEST_BLOCK_ROWS, table.kernels.block_cells // cells_per_row)
    return [slice(start, min(start + step, len(table))) for start in range(0, len(table), step)]


def sum_blocks(
    kernels: Kernels, function: Callable[[Any], Sequence[Array]], blocks: Sequence[Any]
) -> list[Any]:
    """Add up, entry by entry, the device arrays that `function` returns for the blocks.

    The totals reach the host in one copy, so a GPU is waited for once per pass.
    """
    totals: Sequence[Array] = []
    for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
        parts = kernels.map_blocks(function, blocks[first : first + _BLOCKS_AT_ONCE])
        if totals:
            parts.insert(0, totals)
        totals = [sum(others, own) for own, *others in zip(*parts, strict=True)]
    if kernels.xp is np:
        return list(totals)
    flat = kernels.to_host(kernels.xp.concatenate([total.ravel() for total in totals]))
    pieces = np.split(flat, bounds_of(np.array([total.size for total in totals]))[1:-1])
    return [piece.reshape(total.shape)[()] for piece, total in zip(pieces, totals, strict=True)]


def count_by_column(kernels: Kernels, mask: Array) -> Array:
    """Count down a long mask by a product: CuPy would give each column one block of threads."""
    return kernels.xp.ones(len(mask)) @ mask.astype(np.float64)
