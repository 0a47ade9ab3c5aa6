"""One student's growing set of rows."""

from dataclasses import dataclass

import numpy as np

from gpusub.guidance.students import Student
from gpusub.guidance.teacher import Verdicts

_FOCUS = 4
_MARGIN_POWER = 0.3
# A forest drifts towards the classes that it sees most, so small ones start above their share.
_START_TILT = 0.3
_START_PER_CLASS = 5
_LEAST_WEIGHT = 1e-12
# Up to about this many rows of a small class are in every pool.
_POOL_PER_CLASS = 100


@dataclass
class Course:
    """Adds rows whose label the verdicts back, and which the student still gets wrong.

    `is_open` marks the rows that may yet be chosen.
    """

    student: Student
    verdicts: Verdicts
    labels: np.ndarray
    is_open: np.ndarray
    rng: np.random.Generator

    def start(self, size: int, n: int) -> None:
        """Take the most typical rows of each class, as n allows, and then believable ones."""
        sizes, margins = np.bincount(self.labels), self.verdicts.own - self.verdicts.rival
        each = np.clip(n // (4 * len(sizes)), 1, _START_PER_CLASS)
        self.rows, open_rows = np.zeros(0, np.int64), np.flatnonzero(self.is_open)
        small_keys = self.labels[open_rows].astype(np.int16)
        by_class = np.split(
            open_rows[np.argsort(small_keys, kind="stable")],
            np.cumsum(np.bincount(small_keys))[:-1],
        )
        for members in sorted(by_class, key=len, reverse=True)[:n]:
            self._draw(members, self.verdicts.own[members] ** 2, min(each, len(members)))
        rest = np.flatnonzero(self.is_open)
        weights = (margins[rest] > 0) * sizes[self.labels[rest]] ** -_START_TILT
        self._draw(rest, weights, size - len(self.rows))
        self.student.learn(self.rows, self.rng)

    def grow_to(self, size: int, pool_size: int) -> None:
        """Draw from a fresh pool where the student falls short of the verdicts, and refit it."""
        if size <= len(self.rows):
            return
        pool = np.flatnonzero(self.is_open)
        if len(pool) > pool_size:
            labels = self.labels[pool]
            rates = np.maximum(pool_size / len(pool), _POOL_PER_CLASS / (np.bincount(labels) + 1))
            pool = pool[self.rng.random(len(pool), np.float32) < rates[labels]]
        learnt, _ = self.student.answer(pool)
        own, rival = self.verdicts.own[pool], self.verdicts.rival[pool]
        shortfall = np.maximum(own - learnt, 0) * (1 - learnt)
        backing = np.maximum(own - rival, 0) ** _MARGIN_POWER
        self._draw(pool, (shortfall**_FOCUS + _LEAST_WEIGHT) * backing, size - len(self.rows))
        self.student.learn(self.rows, self.rng)

    def accuracy(self, rows: np.ndarray) -> float:
        return float(self.student.answer(rows)[1].mean())

    def _draw(self, pool: np.ndarray, weights: np.ndarray, count: int) -> None:
        """Draw in proportion to the weights, by a race of exponential clocks."""
        if count > 0:
            clocks = self.rng.exponential(size=len(pool)) / (weights + _LEAST_WEIGHT**2)
            drawn = pool[np.argpartition(clocks, count - 1)[:count]]
            self.rows, self.is_open[drawn] = np.union1d(self.rows, drawn), False
