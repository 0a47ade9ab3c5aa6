"""Answer Ctrl-C and SIGTERM at once, whatever compiled code the work is in."""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

Result = TypeVar("Result")

_STOPPING = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Interrupted(BaseException):
    """A signal came, perhaps while the work was still running. `status` is the shell's for it."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Raise `Interrupted`, so that drafts are removed. Ignored signals, as under nohup, stay so."""

    def stop(number: int, frame: object) -> None:
        raise Interrupted(number)

    heeded = [number for number in _STOPPING if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def interruptibly(work: Callable[[], Result]) -> Result:
    """Work in another thread, since only the main one hears signals."""
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(copy_context().run, work).result()
    finally:
        pool.shutdown(wait=False)
