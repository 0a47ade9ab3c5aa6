"""Stand-ins that let the GPU path run, through its real code, on a machine with no GPU."""

import sys
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType

import gpusub.kernels
from gpusub.kernels.probe import gpu_fault


def module(name, **members):
    made = ModuleType(name)
    made.__spec__ = ModuleSpec(name, None)
    vars(made).update(members)
    return made


@contextmanager
def installed(*, rapids):
    """Make `import cupy` find the strict stand-in, and cuDF and cuML the doubles or nothing."""
    from tests.standins import rapids_doubles, strict_cupy

    replacements = {"cupy": strict_cupy.as_module()}
    replacements |= rapids_doubles.modules() if rapids else {"cudf": None, "cuml": None}

    def swap(modules):
        ours = [name for name in sys.modules if name.startswith("gpusub.kernels.cuda")]
        before = {
            name: sys.modules.pop(name) for name in [*ours, *replacements] if name in sys.modules
        }
        sys.modules.update(modules)
        vars(gpusub.kernels).pop("cuda", None)
        gpu_fault.cache_clear()
        return before

    before = swap(replacements)
    try:
        yield
    finally:
        swap(before)
