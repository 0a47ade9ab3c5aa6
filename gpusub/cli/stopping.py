"""Answer Ctrl-C at once, whatever compiled code the work is in."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Result = TypeVar("Result")


class Interrupted(BaseException):
    """Ctrl-C came while the work, which writes nothing, was still running."""


def interruptibly(work: Callable[[], Result]) -> Result:
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(copy_context().run, work).result()
    except KeyboardInterrupt:
        raise Interrupted from None
    finally:
        pool.shutdown(wait=False)
