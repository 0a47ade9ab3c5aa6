"""The kernel interface on an NVIDIA GPU: CUDA sources, compiled and launched by CuPy."""

import cupy

from gpusub.kernels.cuda.points import gather_points, split_blocks, sum_moments
from gpusub.kernels.cuda.routing import count_classes, route
from gpusub.kernels.cuda.walk import walk

__all__ = ["count_classes", "gather_points", "route", "split_blocks", "sum_moments", "walk"]

device = "cuda"
engine = "CUDA kernels"
xp = cupy
batch_cells = 1 << 28
to_host = cupy.asnumpy


def describe() -> str:
    return cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()


def synchronize() -> None:
    cupy.cuda.get_current_stream().synchronize()
