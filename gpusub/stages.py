"""Time the stages of a selection, and tell a listener how far they are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter

Progress = Callable[[str, float], None]
"""Called with a stage's name and the share of that stage which is done."""


@dataclass
class Stage:
    ran_on: str
    seconds: float = 0.0


class Stages:
    """The stages of one run, in order. A stage that is entered again adds to its time."""

    def __init__(
        self, ran_on: str, synchronize: Callable[[], None], progress: Progress | None = None
    ) -> None:
        self.finished: dict[str, Stage] = {}
        self._ran_on = ran_on
        self._synchronize = synchronize
        self._progress = progress

    @contextmanager
    def run(self, name: str, ran_on: str | None = None) -> Iterator[Callable[[float], None]]:
        """Time the block, which may call the yielded function with the share it has done."""

        def report(share: float) -> None:
            if self._progress is not None:
                self._progress(name, share)

        report(0.0)
        started = perf_counter()
        yield report
        self._synchronize()
        stage = self.finished.setdefault(name, Stage(ran_on or self._ran_on))
        stage.seconds += perf_counter() - started
        report(1.0)
