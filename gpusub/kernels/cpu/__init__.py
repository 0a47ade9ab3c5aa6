"""The kernel interface on a CPU: Numba loops that release the GIL, run on a pool of threads."""

import numpy as np

from gpusub.kernels.cpu.points import gather_points, split_blocks, sum_moments
from gpusub.kernels.cpu.routing import count_classes, route
from gpusub.kernels.cpu.threads import thread_count
from gpusub.kernels.cpu.walk import walk

__all__ = ["count_classes", "gather_points", "route", "split_blocks", "sum_moments", "walk"]

device = "cpu"
engine = "Numba"
xp = np
batch_cells = 1 << 23
to_host = np.asarray


def describe() -> str:
    return f"{thread_count()} thread{'s' * (thread_count() > 1)}"


def synchronize() -> None:
    """Return at once, since CPU kernels finish before they return."""
