"""The encoded table that every method works on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from gpusub.data.containers import is_a, is_partitioned
from gpusub.data.features import Features, map_columns, read_features
from gpusub.data.scaling import Scaling
from gpusub.data.targets import Labels, Response, TargetKind, check_same_index, read_target
from gpusub.errors import InputError
from gpusub.kernels import Array, Kernels

_SCALING_ROWS = 512


Result = TypeVar("Result")


@dataclass(frozen=True)
class Table:
    """Rows on one device. If they came from a larger table, `positions` says from where.

    `map` and `pieces` are the passes that a `SplitTable` makes a partition at a time.
    """

    kernels: Kernels
    features: Features
    target: Labels | Response | None
    positions: np.ndarray | None = None

    is_split: ClassVar[bool] = False

    @classmethod
    def read(cls, X: Any, y: Any, kernels: Kernels, kind: TargetKind = "either") -> "Table":
        """Validate and encode the caller's data, and move it to the kernels' device."""
        features = read_features(X, kernels)
        if y is None:
            return cls(kernels, features, None)
        target = read_target(y, len(features.values), kind, kernels)
        check_same_index(X, y)
        return cls(kernels, features, target)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def values(self) -> Array:
        return self.features.values

    @property
    def labels(self) -> Labels:
        if not isinstance(self.target, Labels):
            raise InputError("This method needs class labels. Pass them as y.")
        return self.target

    @property
    def lengths(self) -> np.ndarray | None:
        """The rows in each partition, if there are any and a pass has counted them."""
        return None

    @property
    def notes(self) -> list[str]:
        """What a summary should say about how the table was read."""
        return []

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.host_rows(spread_rows(len(self), _SCALING_ROWS)))

    def map(self, function: Callable[["Table"], Result]) -> Iterable[Result]:
        """Return the function's result for each partition."""
        return [function(self)]

    def pieces(self, choose: Callable[["Table", int], np.ndarray]) -> Iterable["Table"]:
        """Copy out the rows `choose(partition, its number)` of each partition."""
        return [self.subset(choose(self, 0))]

    def recoded(self, codes: dict[int, np.ndarray]) -> "Table":
        """Replace code c of each given column by `codes[column][c]`, in place."""

        def recode(column: int) -> None:
            new = self.kernels.xp.asarray(codes[column].astype(self.values.dtype))
            self.values[:, column] = new.take(self.values[:, column].astype(np.int64))

        self.map_columns(recode, list(codes))
        return self

    def map_columns(self, function: Callable[[int], Result], columns: list[int]) -> list[Result]:
        return map_columns(self.kernels, function, columns, len(self))

    def subset(self, rows: np.ndarray, kernels: Kernels | None = None) -> "Table":
        """Copy some rows, with all the classes and levels, to a table on any device."""
        kernels, at = kernels or self.kernels, self.kernels.xp.asarray(rows)

        def moved(array: Array) -> Array:
            own = array[at]
            return own if kernels is self.kernels else kernels.xp.asarray(self.kernels.to_host(own))

        target = self.target and moved(self.target.values)
        return self.holding(kernels, moved(self.values), target, self.positions_of(rows))

    def holding(
        self, kernels: Kernels, values: Array, y: Array | None, positions: np.ndarray | None
    ) -> "Table":
        """Return a table of other rows, with these columns, levels and classes."""
        target = self.target and replace(self.target, values=y)
        if isinstance(target, Labels):
            counts = np.bincount(kernels.to_host(y), minlength=len(target.classes))
            target = replace(target, counts=counts)
        return Table(kernels, replace(self.features, values=values), target, positions)

    @staticmethod
    def join(pieces: Iterable["Table"]) -> "Table":
        """Stack pieces of one table."""
        first, *others = tables = list(pieces)
        if not others:
            return first
        xp = first.kernels.xp
        y = first.target and xp.concatenate([t.target.values for t in tables if t.target])
        positions = np.concatenate([t.positions for t in tables if t.positions is not None])
        return first.holding(
            first.kernels, xp.concatenate([t.values for t in tables]), y, positions
        )

    def extended(self, piece: "Table") -> "Table":
        """Append those rows of another piece of the same table that this one lacks."""
        assert self.positions is not None and piece.positions is not None
        is_new = ~np.isin(piece.positions, self.positions)
        return Table.join([self, piece.subset(np.flatnonzero(is_new))])

    def positions_of(self, rows: np.ndarray) -> np.ndarray:
        """Say where these rows are in the caller's data."""
        return rows if self.positions is None else self.positions[rows]

    def on_host(self, array: Array, rows: np.ndarray) -> np.ndarray:
        """Copy a few rows of a device array to the host."""
        return self.kernels.to_host(array[self.kernels.xp.asarray(rows)])

    def host_rows(self, rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.on_host(self.values, rows), np.float64)


def spread_rows(n_rows: int, count: int) -> np.ndarray:
    """Return a fixed sample for summaries, which takes nothing from the caller's seed."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(count, n_rows), replace=False))


def holder_name(X: Any, kernels: Kernels) -> str:
    """Name the library that holds the table while it is encoded."""
    if is_partitioned(X):
        return "Dask"
    in_cudf = kernels.device == "cuda" and is_a(X, "cudf", "DataFrame")
    return "cuDF" if in_cudf else kernels.array_library
