"""Twinning (Vakayil and Joseph, 2022)."""

from typing import Any

import numpy as np

from gpusub.data.coordinates import coordinates_of
from gpusub.data.levels import order_levels
from gpusub.errors import InputError
from gpusub.parameters import one_of, whole_number
from gpusub.results.inference import Refused
from gpusub.results.subdata import Choice
from gpusub.sampling.twinning import Groups, Twinner
from gpusub.selectors.base import Run, Selector

WALKED = Refused("The paper's walk keeps central rows, and not each row with a known probability")


class Twinning(Selector):
    """Rows whose joint distribution is close to the data's. Every weight is N / n.

    The target, when given, counts among the coordinates. By default every row is chosen with the
    probability n / N, so weighted means are unbiased.

    Parameters
    ----------
    n, random_state, device
        As for `Selector`.
    exact : bool
        Walk all rows as the paper does. That seldom keeps a rare value, and so its means are biased.
    block_size : int
        Otherwise, the most picks that are balanced together. A larger block, up to 1,024, lowers
        the energy distance and takes longer.
    start : int, optional
        The row where the exact walk begins (u1). None is a random one.
    task : {"auto", "classification", "regression"}
        Whether y is classes or numbers.
    keep_keys : bool
        Count a column that only identifies rows as a feature.

    References
    ----------
    Vakayil and Joseph (2022). Data twinning. Statistical Analysis and Data Mining 15, 598-610.

    Examples
    --------
    >>> import gpusub
    >>> X, _ = gpusub.simulators.twonorm(2000, 3, random_state=0)
    >>> twin, uniform = (make(50, random_state=0).select(X) for make in (gpusub.Twinning, gpusub.Uniform))
    >>> gpusub.energy_distance(X, twin) < gpusub.energy_distance(X, uniform)
    True
    """

    on_gpu = grows_selections = True

    def __init__(
        self,
        n: int | float,
        *,
        exact: bool = False,
        block_size: int = 64,
        start: int | None = None,
        task: str = "auto",
        keep_keys: bool = False,
        random_state: Any = None,
        device: str = "auto",
    ) -> None:
        super().__init__(n, random_state=random_state, device=device)
        self.exact = exact
        self.block_size = block_size
        self.start = start
        self.task = task
        self.keep_keys = keep_keys

    def check_parameters(self) -> None:
        super().check_parameters()
        one_of("exact", self.exact, (True, False))
        whole_number("block_size", self.block_size)
        if self.start is not None:
            whole_number("start", self.start, 0)
            if not self.exact:
                raise InputError("start applies to the exact walk only. Pass exact=True too.")

    def choose(self, run: Run) -> Choice:
        table, n_rows = run.table, len(run.rows)
        if self.start is not None and self.start >= n_rows - len(run.included):
            raise InputError(f"start={self.start} is past the last of the {n_rows:,} rows.")
        with run.stages.run("twin") as report:
            twinner = Twinner(table, coordinates_of(table, order_levels(table)), run.rng, report)
            everything = Groups(
                None,
                table.kernels.xp.zeros(n_rows, np.int32),
                np.array([n_rows]),
                np.array([run.n]),
            )
            group = everything.without(table, run.included)
            new = (
                twinner.exact(group, self.start)
                if self.exact
                else twinner.balanced(group, self.block_size)
            )
        rows, weights = np.concatenate([run.included, new]), np.full(run.n, n_rows / run.n)
        return (
            Choice(rows, weights, ["The walk was exact."], inference=WALKED)
            if self.exact
            else Choice(rows, weights)
        )
