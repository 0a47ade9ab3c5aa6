"""Find out whether CuPy can run a kernel here."""

from functools import cache


@cache
def gpu_fault() -> str | None:
    """Say why no GPU can be used, or return None when one can."""
    try:
        import cupy
    except ImportError:
        return "CuPy is not installed (it comes with the extras cuda12 and cuda13)"
    try:
        if not cupy.is_available():
            return "CuPy finds no NVIDIA device or driver"
        # CuPy imports without a driver or a compiler, so only a launch proves anything.
        # A matrix product needs cuBLAS, which is installed apart.
        float((cupy.ones((2, 2)) @ cupy.ones((2, 2))).sum())
    except Exception as error:
        return f"CuPy could not run a kernel ({error})"
    return None
