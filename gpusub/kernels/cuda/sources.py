"""Assemble the CUDA sources and read their kernels' signatures."""

import re
from importlib.resources import files

import numpy as np

from gpusub.kernels import interface

THREADS = 256
"""Threads per block, in every kernel."""

_C_TYPES: dict[str, np.dtype] = {
    "int": np.dtype(np.int32),
    "i64": np.dtype(np.int64),
    "u64": np.dtype(np.uint64),
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
}
_SHARED_CONSTANTS = ("TARGET", "NUMBER", "COORDINATE_LIMIT", "LANES", "SIGN_SWEEPS")


def source_of(file: str, **types: np.dtype) -> str:
    """Return a `.cu` file after the shared header, with each of `types` as a typedef."""
    folder = files("gpusub.kernels") / "cuda"
    names = {dtype: name for name, dtype in _C_TYPES.items()}
    lines = [f"#define THREADS {THREADS}"]
    lines += [f"#define {name} ({getattr(interface, name)})" for name in _SHARED_CONSTANTS]
    lines += [f"typedef {names[np.dtype(dtype)]} {alias};" for alias, dtype in types.items()]
    return "\n".join([*lines, (folder / "common.cuh").read_text(), (folder / file).read_text()])


def parameters_of(source: str, kernel: str) -> list[tuple[str, np.dtype, bool]]:
    """List a kernel's parameters: the name, the type, and whether it is a pointer."""
    types = _C_TYPES | {
        alias: _C_TYPES[name]
        for name, alias in re.findall(r"typedef (float|double) (\w+);", source)
    }
    (declaration,) = re.findall(rf"KERNEL {kernel}\(([^)]*)\)", source)
    return [
        (name, types[type_name], bool(star))
        for type_name, star, name in re.findall(r"(\w+)(\*?) (\w+)(?:,|$)", declaration)
    ]
