"""Stand-ins that let the GPU path run, through its real code, on a machine with no GPU."""

import sys
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType

from scipy.special import gammaln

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

    special = module("special", gammaln=strict_cupy.on_device(gammaln))
    replacements = {"cupy": strict_cupy.as_module(), "cupyx.scipy.special": special}
    replacements |= {} if rapids else {"cudf": None, "cuml": None}
    finders = [rapids_doubles.Finder()] if rapids else []

    def swap(modules):
        ours = [name for name in sys.modules if name.startswith("gpusub.kernels.cuda")]
        names = {*ours, *replacements, *rapids_doubles.Finder.members}
        before = {name: sys.modules.pop(name) for name in names if name in sys.modules}
        sys.modules.update(modules)
        vars(gpusub.kernels).pop("cuda", None)
        gpu_fault.cache_clear()
        return before

    before, sys.meta_path[:0] = swap(replacements), finders
    try:
        yield
    finally:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder not in finders]
        swap(before)
