"""Twinning (Vakayil and Joseph, 2022)."""

from typing import Any

import numpy as np

from gpusub.data.coordinates import coordinates_of
from gpusub.data.levels import order_levels
from gpusub.errors import InputError
from gpusub.parameters import one_of, whole_number
from gpusub.results.subdata import Choice
from gpusub.sampling.twinning import Groups, Twinner
from gpusub.selectors.base import Run, Selector


class Twinning(Selector):
    """Rows whose joint distribution is close to the data's. Every weight is N / n.

    The target, when given, counts among the coordinates.

    Parameters
    ----------
    n : a row count, or a fraction of the rows.
    exact : walk all rows as one block, as the paper does. The time then grows as N times n.
    block_size : the most picks per block otherwise. Larger blocks are closer to the exact walk.
    start : the row where the exact walk begins (u1), or None for a random one.
    random_state : a seed, a NumPy generator, or None for fresh randomness.
    device : "auto", "cuda" or "cpu".
    """

    def __init__(
        self,
        n: int | float,
        *,
        exact: bool = False,
        block_size: int = 64,
        start: int | None = None,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        self.n = n
        self.exact = exact
        self.block_size = block_size
        self.start = start
        self.random_state = random_state
        self.device = device

    def check_parameters(self) -> None:
        one_of("exact", self.exact, (True, False))
        whole_number("block_size", self.block_size)
        if self.start is not None:
            whole_number("start", self.start, 0)
            if not self.exact:
                raise InputError("start applies to the exact walk only. Pass exact=True too.")

    def _choose(self, run: Run) -> Choice:
        table, n_rows = run.table, len(run.table)
        if self.start is not None and self.start >= n_rows:
            raise InputError(f"start={self.start} is past the last of the {n_rows:,} rows.")
        with run.stages.run("twin") as report:
            twinner = Twinner(table, coordinates_of(table, order_levels(table)), run.rng, report)
            one_group = table.kernels.xp.zeros(n_rows, np.int32)
            groups = Groups(one_group, np.array([n_rows]), np.array([run.n]))
            if self.exact:
                rows = twinner.exact(groups, self.start)
            else:
                rows = twinner.blocked(groups, self.block_size)
        walk = "exact" if self.exact else f"in blocks of at most {self.block_size} picks"
        return Choice(rows, np.full(run.n, n_rows / run.n), notes=[f"The walk was {walk}."])
