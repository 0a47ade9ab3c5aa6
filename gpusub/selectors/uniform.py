"""Uniform sampling."""

from typing import Any

import numpy as np

from gpusub.data.containers import is_on_gpu
from gpusub.data.draws import draw_other_rows
from gpusub.data.features import first_numbers
from gpusub.data.reading import read_rows
from gpusub.data.table import Rows
from gpusub.results.subdata import Choice
from gpusub.selectors.base import Run, Selector
from gpusub.stages import Progress


class Uniform(Selector):
    """A simple random sample without replacement. Every weight is N / n.

    Parameters
    ----------
    n, random_state, device
        As for `Selector`. Both devices choose the same rows.

    Examples
    --------
    >>> import gpusub
    >>> gpusub.Uniform(0.5, random_state=0).select([[0.5], [1.5], [2.5], [3.5]]).weights
    array([2., 2.])
    """

    on_gpu = on_dask = grows_selections = True

    def choose(self, run: Run) -> Choice:
        with run.stages.run("sample", "NumPy"):
            new = draw_other_rows(len(run.rows), run.n - len(run.included), run.included, run.rng)
        return Choice(np.concatenate([run.included, new]), np.full(run.n, len(run.rows) / run.n))

    def _read(self, X: Any, y: Any, progress: Progress | None) -> tuple[Rows, None]:
        """The draw needs no column, so only two are read for the plot, wherever they are."""
        device = self.device if is_on_gpu(X) else "cpu"
        return read_rows(first_numbers(X, 2), y, device, "auto", progress), None
