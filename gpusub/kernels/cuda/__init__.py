"""The kernel interface on an NVIDIA GPU: CUDA sources, compiled and launched by CuPy."""

from collections.abc import Callable, Iterable
from typing import Any

import cupy

from gpusub.kernels.cuda.information import score_rows, sum_information, whiten
from gpusub.kernels.cuda.memory import cache_cells, make_room, to_device, working
from gpusub.kernels.cuda.points import gather_points, split_blocks, sum_moments
from gpusub.kernels.cuda.routing import count_classes, route, sum_at_leaves, sum_leaves
from gpusub.kernels.cuda.twins import thin_cells
from gpusub.kernels.cuda.walk import walk

__all__ = [
    "cache_cells",
    "count_classes",
    "gather_points",
    "make_room",
    "route",
    "score_rows",
    "split_blocks",
    "sum_at_leaves",
    "sum_information",
    "sum_leaves",
    "sum_moments",
    "thin_cells",
    "to_device",
    "walk",
    "whiten",
    "working",
]

device = "cuda"
engine = "CUDA kernels"
array_library = "CuPy"
xp = cupy
batch_cells = 1 << 28
block_cells = 1 << 26
to_host = cupy.asnumpy


def map_blocks(function: Callable[[Any], Any], blocks: Iterable[Any]) -> list[Any]:
    return [function(block) for block in blocks]


def describe() -> str:
    return cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()


def device_count() -> int:
    return cupy.cuda.runtime.getDeviceCount()


def synchronize() -> None:
    cupy.cuda.get_current_stream().synchronize()
