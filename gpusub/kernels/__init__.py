"""The hot loops, behind one interface: CUDA sources launched by CuPy, and their Numba twins."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from gpusub.errors import DeviceError, InputError
from gpusub.kernels.interface import Array, Kernels

__all__ = ["Array", "Kernels", "explaining_gpu_memory", "kernels_for"]


def kernels_for(device: str) -> Kernels:
    """Return the kernels of "cpu", of "cuda", or for "auto" the GPU's when one works."""
    if device not in ("auto", "cuda", "cpu"):
        raise InputError(f"device must be 'auto', 'cuda' or 'cpu', not {device!r}.")
    if device != "cpu":
        from gpusub.kernels.probe import gpu_fault

        fault = gpu_fault()
        if fault is None:
            from gpusub.kernels import cuda

            return cast(Kernels, cuda)
        if device == "cuda":
            raise DeviceError(f"device='cuda' needs a working GPU, but {fault}. Use device='cpu'.")
    from gpusub.kernels import cpu

    return cast(Kernels, cpu)


@contextmanager
def explaining_gpu_memory(kernels: Kernels) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        if kernels.device == "cpu":
            raise
        raise DeviceError(
            f"The GPU ran out of memory ({error}). Pass float32 data, free other arrays, "
            "pass a Dask array or DataFrame (--stream in the command), or use device='cpu'."
        ) from error
