"""Keep BLAS on one thread while gpusub runs its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock, Thread

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import LibController, ThreadpoolController

_lock = Lock()
_holders = 0
_threads_before: dict[LibController, int] = {}


@contextmanager
def serial_blas() -> Iterator[None]:
    """Stop BLAS threads from spinning against ours, and from changing the order of sums.

    A limit on the whole process is lifted when its last holder leaves. A limit that only this
    thread can set, as MKL's is, is lifted when this holder leaves.
    """
    global _holders
    with ExitStack() as own_limits:
        with _lock:
            for library in _blas().lib_controllers:
                if (threads := library.num_threads or 1) == 1:
                    continue
                _set_for_the_process(library, 1)
                if library.num_threads == 1:
                    _threads_before[library] = threads
                else:
                    own_limits.enter_context(
                        _blas().select(filepath=library.filepath).limit(limits=1)
                    )
            _holders += 1
        try:
            yield
        finally:
            with _lock:
                _holders -= 1
                while _holders == 0 and _threads_before:
                    library, threads = _threads_before.popitem()
                    if library.num_threads == 1:  # otherwise someone has set it since
                        _set_for_the_process(library, threads)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _set_for_the_process(library: LibController, threads: int) -> None:
    """Use a passing thread: threadpoolctl ignores all others while the one that set it lives."""
    setter = Thread(target=library.set_num_threads, args=[threads])
    setter.start()
    setter.join()
