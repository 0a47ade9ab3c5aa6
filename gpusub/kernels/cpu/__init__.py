"""The kernel interface on a CPU: Numba loops that release the GIL, run on a pool of threads."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from gpusub.kernels.cpu.information import score_rows, sum_information, whiten
from gpusub.kernels.cpu.points import gather_points, split_blocks, sum_moments
from gpusub.kernels.cpu.routing import count_classes, route, sum_at_leaves, sum_leaves
from gpusub.kernels.cpu.threads import map_threads, thread_count
from gpusub.kernels.cpu.twins import thin_cells
from gpusub.kernels.cpu.walk import walk

__all__ = [
    "count_classes",
    "gather_points",
    "route",
    "score_rows",
    "split_blocks",
    "sum_at_leaves",
    "sum_information",
    "sum_leaves",
    "sum_moments",
    "thin_cells",
    "walk",
    "whiten",
]

device = "cpu"
engine = "Numba"
array_library = "NumPy"
xp = np
batch_cells = 1 << 23
block_cells = 1 << 19
working = nullcontext
map_blocks = map_threads


def cache_cells() -> int:
    return 5 << 23


def to_host(array: Any) -> np.ndarray:
    return array.get() if hasattr(array, "get") else np.asarray(array)


to_device = to_host


def describe() -> str:
    return f"{thread_count()} thread{'s' * (thread_count() > 1)}"


def device_count() -> int:
    return 1


def make_room(n_bytes: int) -> None:
    """Do nothing, since the host keeps no pool."""


def synchronize() -> None:
    """Return at once, since CPU kernels finish before they return."""
