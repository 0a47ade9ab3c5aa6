"""Compile loops and spread them over threads.

Numba's own parallel layer may abort when two callers use it at once, so the loops are serial
and release the GIL, and each call brings its own threads.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event

from gpusub.kernels.layout import steps_of

Item = TypeVar("Item")
Result = TypeVar("Result")


def compiled(loop: Callable[..., Any]) -> Any:
    """Compile a loop on first use, and keep it on disk if there is anywhere to write."""
    # Sums may be reordered and fused, but NaN and infinity keep their meaning.
    jit = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
    kernel: Any = jit(loop)
    # Numba raises the first where no folder is writable. NUMBA_DISABLE_JIT causes the second.
    with suppress(RuntimeError, AttributeError):
        kernel.enable_caching()
    return kernel


# Inner steps per task: long enough to hide the hand-over, short enough to balance the threads
# and to answer Ctrl-C.
_TASK_STEPS = 1 << 21
_MOST_TASKS = 256
_LONG_STEPS = 1 << 30


class _CompilationNotice(event.Listener):
    has_spoken = False

    def on_start(self, compilation: Any) -> None:
        if not self.has_spoken and compilation.data["dispatcher"].__module__.startswith("gpusub."):
            self.has_spoken = True
            logging.getLogger("gpusub").warning(
                "gpusub is compiling its kernels, which it caches where it can."
            )

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())


_is_serial = ContextVar("is_serial", default=False)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep this thread's kernels to itself, where a caller already fills the cores."""
    token = _is_serial.set(True)
    try:
        yield
    finally:
        _is_serial.reset(token)


def thread_count() -> int:
    """Return the number of usable cores, or NUMBA_NUM_THREADS where that is set."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    items = list(items)
    if len(items) < 2 or thread_count() == 1 or _is_serial.get():
        return [function(item) for item in items]
    return in_threads(function, items)


def in_threads(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    """Leave this thread free to answer Ctrl-C, which then waits for no task."""
    pool = ThreadPoolExecutor(min(thread_count(), len(items)))
    try:
        return list(pool.map(partial(_alone, function), items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _alone(function: Callable[[Item], Result], item: Item) -> Result:
    with one_thread():
        return function(item)


def map_ranges(function: Callable[[int, int], Result], count: int, steps: float) -> list[Result]:
    """Call `function(start, stop)` over `count` items that take `steps` inner steps in all.

    The ranges do not depend on the number of threads, so neither does any sum over them.
    """
    tasks = int(max(1, min(count, _MOST_TASKS, steps // _TASK_STEPS)))
    edges = [count * task // tasks for task in range(tasks + 1)]
    run = in_threads if steps > _LONG_STEPS else map_threads
    return run(lambda edge: function(*edge), list(pairwise(edges)))


def flat_view(matrix: np.ndarray) -> tuple[np.ndarray, np.uint64, np.uint64]:
    """Return the matrix's memory and steps, so that one compiled loop serves every layout."""
    row_step, column_step = steps_of(matrix)
    span = (len(matrix) - 1) * row_step + (matrix.shape[1] - 1) * column_step + 1
    flat = np.lib.stride_tricks.as_strided(matrix, (span,), (matrix.itemsize,), writeable=False)
    return flat, np.uint64(row_step), np.uint64(column_step)
