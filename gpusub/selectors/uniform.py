"""Uniform sampling."""

from typing import Any

import numpy as np

from gpusub.data.features import first_numbers
from gpusub.data.table import Table
from gpusub.kernels import Kernels
from gpusub.results.subdata import Choice
from gpusub.sampling.draws import draw_rows
from gpusub.selectors.base import Run, Selector
from gpusub.stages import Progress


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

    def scales_out(self) -> bool:
        return True

    def _read(self, X: Any, y: Any, kernels: Kernels, progress: Progress | None) -> Table:
        """Encode only the two columns that the plot shows, since the draw needs none."""
        return super()._read(first_numbers(X, 2), y, kernels, progress)

    def _choose(self, run: Run) -> Choice:
        table, weights = run.table, np.full(run.n, len(run.table) / run.n)
        with run.stages.run("sample", "NumPy"):
            rows = draw_rows(len(table), run.n, run.rng)
            if table.is_split:
                return Choice(np.arange(run.n), weights, source=table.subset(rows))
        return Choice(rows, weights)
