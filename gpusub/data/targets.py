"""The two kinds of target, each with what a group of rows adds up, and its impurity.

Class labels add up counts, whose impurity is Gini's. A numeric response adds up moments, whose
impurity is the variance. All sums are whole numbers, so their order cannot change them.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import ClassVar, Literal

import numpy as np

from gpusub.kernels import Array, Kernels
from gpusub.kernels.interface import Forest

Task = Literal["auto", "classification", "regression"]
TASKS = "auto", "classification", "regression"


@dataclass(frozen=True)
class Labels:
    """y holds int32 codes into the sorted `classes`, which have `counts` rows in the whole data.

    `could_be_numbers` says that the labels came as plain numbers.
    """

    classes: np.ndarray
    counts: np.ndarray
    could_be_numbers: bool = False

    task: ClassVar[Task] = "classification"
    impurity_name: ClassVar[str] = "Gini"

    @property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    @property
    def width(self) -> int:
        """The number of sums that describe a group of rows."""
        return len(self.classes)

    def sum_by_node(
        self, kernels: Kernels, values: Array, y: Array, forest: Forest, rows: Array | None = None
    ) -> Array:
        """Count the rows of each class that end at each node: nodes by classes."""
        return kernels.count_classes(values, rows, y, len(self.classes), forest)

    def shares_by_level(self, xp: ModuleType, codes: Array, y: Array, n_levels: int) -> Array:
        """Count the rows of each level in each class: levels by classes."""
        cells = codes * len(self.classes) + y
        return xp.bincount(cells, minlength=n_levels * len(self.classes)).reshape(n_levels, -1)

    def sizes(self, sums: Array) -> Array:
        return sums.sum(axis=1)

    def total_impurity(self, sums: np.ndarray) -> np.ndarray:
        """Return N_l G_l for each group l, where G_l = 1 - sum_k (N_lk / N_l)^2."""
        sizes = sums.sum(axis=1, keepdims=True)
        return (sums * ((sizes - sums) / np.maximum(sizes, 1))).sum(axis=1)

    def means(self, xp: ModuleType, sums: Array) -> Array:
        """Return each group's class shares: groups by classes."""
        return sums / xp.maximum(sums.sum(axis=1, keepdims=True), 1)

    def mean_names(self) -> list[str]:
        return [f"share of {name}" for name in self.classes]


@dataclass(frozen=True)
class Response:
    """y holds finite float64 numbers, with this mean and standard deviation in all `n_rows`."""

    mean: float
    sd: float
    n_rows: int

    task: ClassVar[Task] = "regression"
    impurity_name: ClassVar[str] = "Variance"
    width: ClassVar[int] = 3

    @property
    def _unit(self) -> float:
        """The scores u = (y - mean) / sd have sum u^2 = N, so in this unit no sum overflows."""
        return 2.0 ** (61 - self.n_rows.bit_length())

    def standardised(self, y: Array) -> Array:
        return (y - self.mean) / (self.sd or 1.0)

    def sum_by_node(
        self, kernels: Kernels, values: Array, y: Array, forest: Forest, rows: Array | None = None
    ) -> Array:
        """Add up 1, u and u^2 in fixed point for the rows that end at each node: nodes by 3."""
        scores, addends = self.standardised(y), kernels.xp.ones((len(y), 3), np.int64)
        addends[:, 1] = (scores * self._unit).astype(np.int64)
        addends[:, 2] = (scores * scores * self._unit).astype(np.int64)
        return kernels.sum_at_leaves(values, rows, addends, forest)

    def shares_by_level(self, xp: ModuleType, codes: Array, y: Array, n_levels: int) -> Array:
        """Share each row between a low and a high class by its y, and count those: levels by 2."""
        high = xp.rint(xp.clip(self.standardised(y) / 8 + 0.5, 0, 1) * 2**16) / 2**16
        shares = [xp.bincount(codes, weights, n_levels) for weights in (1 - high, high)]
        return xp.stack(shares, axis=1)

    def sizes(self, sums: Array) -> Array:
        return sums[:, 0]

    def total_impurity(self, sums: np.ndarray) -> np.ndarray:
        """Return N_l V_l for each group l, where V_l is the variance of y within it."""
        sizes, first, second = sums[:, 0], sums[:, 1] / self._unit, sums[:, 2] / self._unit
        squares = second - first**2 / np.maximum(sizes, 1)
        rounding = 1e-12 * second + 4 * (sizes + np.abs(first)) / self._unit
        return np.where(squares > rounding, squares, 0) * self.sd**2

    def means(self, xp: ModuleType, sums: Array) -> Array:
        """Return each group's mean of y: groups by 1."""
        return self.mean + self.sd * (sums[:, 1:2] / self._unit) / xp.maximum(sums[:, :1], 1)

    def mean_names(self) -> list[str]:
        return ["mean"]


Target = Labels | Response
