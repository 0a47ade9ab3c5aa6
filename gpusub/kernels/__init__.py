"""The hot loops, behind one interface: CUDA sources launched by CuPy, and their Numba twins."""

from typing import cast

from gpusub.errors import DeviceError, InputError
from gpusub.kernels.interface import Array, Kernels

__all__ = ["Array", "Kernels", "kernels_for", "quickest_kernels"]

# Fewer rows leave most of a GPU's threads idle, so each step costs only its launch and its wait.
FEWEST_GPU_ROWS = 1 << 15
# More arithmetic than this outlasts those waits on a CPU, however few the rows.
MOST_HOST_STEPS = 1 << 27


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


def quickest_kernels(kernels: Kernels, n_rows: int, steps_per_row: int) -> Kernels:
    """Return the host's kernels for work that is repeated on too few rows to fill a GPU."""
    is_small = n_rows < FEWEST_GPU_ROWS and n_rows * steps_per_row < MOST_HOST_STEPS
    return kernels_for("cpu") if is_small else kernels
