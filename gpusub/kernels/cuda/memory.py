"""Allocate GPU memory from a pool, and copy arrays into it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import cupy
import numpy as np

from gpusub.errors import DeviceError
from gpusub.kernels.interface import Array

_MOST_CACHED_CELLS = 1 << 29


@contextmanager
def working() -> Iterator[None]:
    """Pool this thread's allocations, and explain a lack of memory.

    Importing cuDF or cuML gives CuPy an allocator that asks the driver for every array. A pool
    is laid over it for the length of our work, and then hands back what it holds.
    """
    found = cupy.cuda.get_allocator()
    try:
        if _pool_of(found) is not None:
            yield
            return
        pool = _pool_over(found)
        try:
            with cupy.cuda.using_allocator(pool.malloc):
                yield
        finally:
            pool.free_all_blocks()
    except MemoryError as error:
        raise DeviceError(
            f"The GPU ran out of memory ({error}). Pass float32 data, free other arrays, "
            "stream the data through Dask, or use device='cpu'."
        ) from error


def make_room(n_bytes: int) -> None:
    """Hand the pool's idle memory back, if another library would otherwise lack these bytes."""
    pool = _pool_of(cupy.cuda.get_allocator())
    if pool is not None and _free_bytes() < n_bytes:
        pool.free_all_blocks()


def cache_cells() -> int:
    """Allow a quarter of the free memory, in float64."""
    return min(_MOST_CACHED_CELLS, _free_bytes() // (4 * 8))


def to_device(array: Array) -> Array:
    """Copy from the host or from another GPU. An array that is here already is not copied."""
    if not isinstance(array, np.ndarray):
        return cupy.asarray(array)
    # `asarray` would first pin a copy of the whole array on the host, and keep that memory.
    copy = cupy.empty(array.shape, array.dtype, "F" if array.flags.f_contiguous else "C")
    copy.set(np.asarray(array))
    return copy


def _free_bytes() -> int:
    return cupy.cuda.runtime.memGetInfo()[0]


def _pool_of(allocator: Any) -> Any:
    owner = getattr(allocator, "__self__", None)
    return owner if isinstance(owner, cupy.cuda.MemoryPool) else None


@cache  # an array must not outlive its pool
def _pool_over(allocator: Any) -> Any:
    return cupy.cuda.MemoryPool(allocator)
