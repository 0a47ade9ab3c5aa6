"""Launch a kernel, checking what CuPy does not: the arguments' number, types and layout."""

from functools import cache
from typing import Any

import cupy
import numpy as np

from gpusub.kernels.cuda.sources import THREADS, parameters_of, source_of

SHARED_BYTES = 48 * 1024
"""The shared memory that every supported GPU gives a block without opting in."""
_BLOCKS_PER_MULTIPROCESSOR = 8


class Kernel:
    """One kernel of a `.cu` file, compiled for the given element types."""

    def __init__(self, file: str, name: str, **types: np.dtype) -> None:
        source = source_of(file, **types)
        self._name = name
        self._parameters = parameters_of(source, name)
        self._function = cupy.RawKernel(source, name, options=("--std=c++17",))

    def __call__(self, tasks: int, *arguments: Any, shared_bytes: int = 0) -> None:
        """Run on at most `tasks` blocks. Every kernel strides over the tasks left.

        Host arrays are copied to the device, and None is a null pointer.
        """
        if tasks > 0:
            pairs = zip(arguments, self._parameters, strict=True)
            checked = tuple(self._checked(value, *parameter) for value, parameter in pairs)
            self._function((grid_for(tasks),), (THREADS,), checked, shared_mem=shared_bytes)

    def _checked(self, value: Any, name: str, dtype: np.dtype, is_pointer: bool) -> Any:
        if not is_pointer:
            return dtype.type(value)
        if value is None:
            return np.uint64(0)
        if isinstance(value, np.ndarray):
            return cupy.asarray(np.ascontiguousarray(value, dtype))
        # Only `values` comes with its own steps.
        if value.dtype != dtype or not (name == "values" or value.flags.c_contiguous):
            raise TypeError(f"{self._name} needs {name} as a C-ordered {dtype} array.")
        return value


kernel = cache(Kernel)


def grid_for(tasks: int) -> int:
    """Return the number of blocks that a launch over `tasks` tasks uses."""
    multiprocessors = _multiprocessors(cupy.cuda.runtime.getDevice())
    return int(min(tasks, multiprocessors * _BLOCKS_PER_MULTIPROCESSOR))


def blocks_for(threads: int) -> int:
    return -(-threads // THREADS)


@cache
def _multiprocessors(device: int) -> int:
    return int(cupy.cuda.runtime.getDeviceProperties(device)["multiProcessorCount"])
