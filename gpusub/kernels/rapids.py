"""Import cuDF and cuML without letting them replace the caller's CuPy allocator."""

import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from gpusub.kernels.interface import Kernels


def can_use(library: str, kernels: Kernels) -> bool:
    return kernels.device == "cuda" and find_spec(library) is not None


def import_rapids(name: str) -> Any:
    if name in sys.modules:
        return import_module(name)
    # CuPy refuses a new global allocator in a thread that has its own, as this one may.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_import_keeping_allocator, name).result()


def _import_keeping_allocator(name: str) -> Any:
    import cupy

    allocator = cupy.cuda.get_allocator()
    try:
        return import_module(name)
    finally:
        cupy.cuda.set_allocator(allocator)
