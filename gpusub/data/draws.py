"""Random draws that both devices agree on."""

from functools import lru_cache
from types import ModuleType

import numpy as np

from gpusub.kernels import Array, Kernels
from gpusub.kernels.interface import bounds_of


def row_uniforms(kernels: Kernels, n_rows: int, rng: np.random.Generator) -> Array:
    """Return one uniform float32 in [0, 1) per row, by hashing its position on the device."""
    xp, salts = kernels.xp, rng.integers(2**32, size=2, dtype=np.uint32)
    draws, step = xp.empty(n_rows, np.float32), kernels.block_cells

    def fill(start: int) -> None:
        block = draws[start : start + step]
        bits = xp.arange(start, start + len(block), dtype=np.uint32)
        for salt, multiplier in zip(salts, (0x85EBCA6B, 0xC2B2AE35), strict=True):
            bits += salt
            bits ^= bits >> np.uint32(16)
            bits *= np.uint32(multiplier)
        bits ^= bits >> np.uint32(13)
        bits *= np.uint32(0x9E3779B1)
        bits >>= np.uint32(8)
        block[:] = bits.astype(np.float32) * np.float32(2.0**-24)

    kernels.map_blocks(fill, range(0, n_rows, step))
    return draws


def grouped_order(kernels: Kernels, groups: Array, n_groups: int) -> Array:
    """Return the positions sorted by group, in their own order within each."""
    # NumPy sorts keys of up to 16 bits by radix.
    return kernels.xp.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")


def draw_rows(n_rows: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return a simple random sample in ascending order, which reads the table forwards."""
    return np.sort(rng.choice(n_rows, count, replace=False))


def draw_other_rows(
    n_rows: int, count: int, taken: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw uniformly from the rows that are not among the ascending rows `taken`."""
    ranks = draw_rows(n_rows - len(taken), count, rng)
    return ranks + np.searchsorted(taken - np.arange(len(taken)), ranks, side="right")


@lru_cache(maxsize=16)
def spread_rows(n_rows: int, count: int) -> np.ndarray:
    """Return a fixed sample for summaries, which takes nothing from the caller's seed."""
    rows = draw_rows(n_rows, min(count, n_rows), np.random.default_rng(0))
    rows.flags.writeable = False
    return rows


def union_of(xp: ModuleType, *rows: Array) -> Array:
    """Return the distinct rows in ascending order. NumPy's `union1d` is many times slower."""
    merged = xp.sort(xp.concatenate(rows))
    is_first = xp.ones(len(merged), bool)
    is_first[1:] = merged[1:] != merged[:-1]
    return merged[is_first]


def draw_positions(sizes: np.ndarray, picks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw `picks[g]` distinct positions from each of consecutive runs of `sizes[g]`."""
    runs = zip(bounds_of(sizes), sizes, picks, strict=False)
    drawn = [start + rng.choice(size, k, replace=False) for start, size, k in runs]
    return np.concatenate([picks[:0], *drawn])
