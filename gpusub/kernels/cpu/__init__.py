"""The kernel interface on a CPU: Numba loops that release the GIL, run on a pool of threads."""

import numpy as np

from gpusub.kernels.cpu.information import score_rows, sum_information
from gpusub.kernels.cpu.points import gather_points, split_blocks, sum_moments
from gpusub.kernels.cpu.routing import count_classes, route, sum_leaves
from gpusub.kernels.cpu.threads import map_threads, thread_count
from gpusub.kernels.cpu.walk import walk

__all__ = [
    "count_classes",
    "gather_points",
    "route",
    "score_rows",
    "split_blocks",
    "sum_information",
    "sum_leaves",
    "sum_moments",
    "walk",
]

device = "cpu"
engine = "Numba"
array_library = "NumPy"
xp = np
batch_cells = 1 << 23
block_cells = 1 << 19
cache_cells = 5 << 23
map_blocks = map_threads
to_host = np.asarray


def describe() -> str:
    return f"{thread_count()} thread{'s' * (thread_count() > 1)}"


def device_count() -> int:
    return 1


def free_bytes() -> int:
    import psutil
    from distributed.system import memory_limit  # knows the limits of containers and jobs

    return min(psutil.virtual_memory().available, memory_limit())


def synchronize() -> None:
    """Return at once, since CPU kernels finish before they return."""
