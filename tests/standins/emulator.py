"""Compile a CUDA source with the host's C++ compiler, and launch its kernels on the CPU."""

import ctypes
import hashlib
import os
import re
import subprocess
from functools import cache
from pathlib import Path
from threading import Lock

import numpy as np

HEADER = Path(__file__).with_name("cuda_on_cpu.h")
BUILDS = Path(__file__).with_name("__pycache__")
FAULTS = {1: "a barrier or shuffle was not reached by all threads", 2: "shared memory overrun"}
_one_at_a_time = Lock()


@cache
def build(source):
    exports = "".join(f"EXPORT({name})\n" for name in re.findall(r"^KERNEL (\w+)", source, re.M))
    program = f"{HEADER.read_text()}\n{source}\n{exports}"
    library = BUILDS / f"{hashlib.sha256(program.encode()).hexdigest()[:16]}.so"
    if not library.exists():
        BUILDS.mkdir(exist_ok=True)
        draft = library.with_suffix(f".{os.getpid()}")
        # Fortified longjmp refuses to change stacks. Unique symbols would be shared by libraries.
        flags = (
            "-std=c++17 -O1 -shared -fPIC -U_FORTIFY_SOURCE -fvisibility=default -fno-gnu-unique"
        )
        checks = "-fsanitize=alignment,bounds,shift,integer-divide-by-zero -fno-sanitize-recover"
        command = ["g++", *flags.split(), *checks.split(), "-x", "c++", "-", "-o", draft]
        subprocess.run(command, input=program, text=True, check=True)
        draft.replace(library)
    return ctypes.CDLL(str(library))


def launch(source, name, grid, block, arguments, shared_bytes):
    """Arrays are passed by address, and NumPy scalars by value, as CuPy does."""
    (blocks,), (threads,) = grid, block
    assert type(blocks) is int and 0 < blocks < 2**31
    assert threads % 32 == 0 and 0 < threads <= 1024 and 0 <= shared_bytes <= 48 * 1024
    cells = [np.array(a.ctypes.data if isinstance(a, np.ndarray) else a) for a in arguments]
    sizes = (ctypes.c_int * len(cells))(*(cell.itemsize for cell in cells))
    addresses = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
    with _one_at_a_time:
        library = build(source)
        if not library[f"sizes_match_{name}"](sizes, len(cells)):
            raise TypeError(f"{name}: the arguments' sizes differ from the parameters'")
        if status := library[f"launch_{name}"](blocks, threads, int(shared_bytes), addresses):
            raise RuntimeError(f"{name}: {FAULTS[status]}")
