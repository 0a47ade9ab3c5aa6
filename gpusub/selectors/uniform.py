"""Uniform sampling."""

from typing import Any

import numpy as np

from gpusub.results.subdata import Choice
from gpusub.selectors.base import Run, Selector


class Uniform(Selector):
    """A simple random sample without replacement. Every weight is N / n.

    Parameters
    ----------
    n : a row count, or a fraction of the rows.
    random_state : a seed, a NumPy generator, or None for fresh randomness.
    device : "auto", "cuda" or "cpu". Both devices choose the same rows.
    """

    def __init__(self, n: int | float, *, random_state: Any = None, device: str = "auto") -> None:
        self.n = n
        self.random_state = random_state
        self.device = device

    def _choose(self, run: Run) -> Choice:
        with run.stages.run("sample", "NumPy"):
            rows = run.rng.choice(len(run.table), run.n, replace=False)
        return Choice(rows, np.full(run.n, len(run.table) / run.n))
