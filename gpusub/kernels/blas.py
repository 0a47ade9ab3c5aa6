"""Keep BLAS on one thread while gpusub runs its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_limit = ExitStack()
_lock = Lock()
_holders = 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """Stop BLAS threads from spinning against ours, and from changing the order of sums.

    The limit is the whole process's, so it is lifted only when its last holder leaves.
    """
    global _holders
    with _lock:
        if _holders == 0:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()
