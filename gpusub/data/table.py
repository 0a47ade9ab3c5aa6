"""What every method may ask of its data, and the form of it that lies in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from gpusub.data.draws import row_uniforms, spread_rows
from gpusub.data.features import Features, map_columns, read_features
from gpusub.data.scaling import SCALING_ROWS, Scaling
from gpusub.data.target_reading import check_same_index, read_target
from gpusub.data.targets import Labels, Target, Task
from gpusub.errors import InputError
from gpusub.kernels import Array, Kernels

Result = TypeVar("Result")
Probability = float | Callable[["Table"], Array]
"""One probability for all rows, or a function that gives one for each row of a partition."""


class Rows(ABC):
    """All N rows, as one partition or many. A pass over them is a `map`, then a small sum."""

    kernels: Kernels
    features: Features
    target: Target | None

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def map(self, function: Callable[["Table"], Result]) -> Iterable[Result]:
        """Return the function's result for each partition."""

    @abstractmethod
    def pieces(self, choose: Callable[["Table", int], Array]) -> Iterable["Table"]:
        """Copy out the rows `choose(partition, its number)` of each partition."""

    @abstractmethod
    def sample(self, probability: Probability, rng: np.random.Generator) -> "Table":
        """Return rows in memory, each with at least this probability: all, if they are here."""

    @abstractmethod
    def take(self, positions: np.ndarray) -> "Table":
        """Copy out the rows at ascending positions."""

    @abstractmethod
    def including(self, positions: np.ndarray) -> tuple["Table", np.ndarray]:
        """Return rows in memory that include these, and where in them these lie."""

    @abstractmethod
    def glimpse(self) -> "Table":
        """Return rows that cost no pass, to judge what the columns are like."""

    @abstractmethod
    def recode(self, codes: dict[int, np.ndarray]) -> None:
        """From now on, read level c of each given column as `codes[column][c]`."""

    @abstractmethod
    def described_by(self, features: Features) -> Self:
        """Return the same rows under another description of their columns."""

    @property
    def labels(self) -> Labels:
        if not isinstance(self.target, Labels):
            raise InputError("This method needs class labels. Pass them as y.")
        return self.target

    @property
    def lengths(self) -> np.ndarray | None:
        """The rows in each of Dask's partitions, once a pass has counted them."""
        return None

    @property
    def notes(self) -> list[str]:
        """What a summary should say about how the rows were read."""
        return []


@dataclass(frozen=True, eq=False)
class Table(Rows):
    """`values` is rows by columns, and `y` holds class codes or numbers, if there is a target.

    The matrix is float32 or float64 in any memory order, with NaN for a missing number. Only a
    matrix with a categorical column is our own copy; any other may be the caller's memory, and is
    never written. If the rows came from a larger table, `positions` says from where, and `features`
    and `target` still describe that whole table.
    """

    kernels: Kernels
    features: Features
    target: Target | None
    values: Array
    y: Array
    positions: np.ndarray | None = None

    @classmethod
    def read(cls, X: Any, y: Any, kernels: Kernels, task: Task = "auto") -> "Table":
        """Validate and encode the caller's data, and move it to the kernels' device."""
        features, values = read_features(X, kernels)
        if y is None:
            return cls(kernels, features, None, values, None)
        target, y_values = read_target(y, len(values), task, kernels)
        check_same_index(X, y)
        return cls(kernels, features, target, values, y_values)

    @staticmethod
    def join(pieces: Iterable["Table"]) -> "Table":
        """Stack pieces of one table."""
        first, *others = tables = list(pieces)
        if not others:
            return first
        xp = first.kernels.xp
        return replace(
            first,
            values=xp.concatenate([table.values for table in tables]),
            y=None if first.y is None else xp.concatenate([table.y for table in tables]),
            positions=np.concatenate([t.positions for t in tables if t.positions is not None]),
        )

    def __len__(self) -> int:
        return len(self.values)

    def map(self, function: Callable[["Table"], Result]) -> Iterable[Result]:
        return [function(self)]

    def pieces(self, choose: Callable[["Table", int], Array]) -> Iterable["Table"]:
        return [self.take(choose(self, 0))]

    def sample(self, probability: Probability, rng: np.random.Generator) -> "Table":
        return self

    def take(self, positions: Array, kernels: Kernels | None = None) -> "Table":
        """Copy out rows, given on the host or the device in any order, to a table on any device."""
        kernels, at = kernels or self.kernels, self.kernels.xp.asarray(positions)
        y = None if self.y is None else kernels.to_device(self.y[at])
        origins = self.positions_of(self.kernels.to_host(positions))
        return Table(
            kernels, self.features, self.target, kernels.to_device(self.values[at]), y, origins
        )

    def including(self, positions: np.ndarray) -> tuple["Table", np.ndarray]:
        return self, positions

    def glimpse(self) -> "Table":
        return self

    def recode(self, codes: dict[int, np.ndarray]) -> None:
        def recode_column(column: int) -> None:
            new = self.kernels.xp.asarray(codes[column].astype(self.values.dtype))
            self.values[:, column] = new.take(self.values[:, column].astype(np.int64))

        map_columns(self.kernels, recode_column, list(codes), len(self))
        for outdated in ("summary_rows", "scaling"):
            vars(self).pop(outdated, None)

    def described_by(self, features: Features) -> Self:
        return replace(self, features=features)

    @cached_property
    def summary_rows(self) -> np.ndarray:
        """A few fixed rows on the host, in float64."""
        return self.host_rows(spread_rows(len(self), SCALING_ROWS))

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.summary_rows)

    def count_codes(self, codes: Array, size: int) -> np.ndarray:
        return self.kernels.to_host(self.kernels.xp.bincount(codes, minlength=size))

    def extended(self, piece: "Table") -> "Table":
        """Append those rows of another piece of the same table that this one lacks."""
        assert self.positions is not None and piece.positions is not None
        is_new = ~np.isin(piece.positions, self.positions)
        return Table.join([self, piece.take(np.flatnonzero(is_new))])

    def rows_at(self, positions: np.ndarray) -> np.ndarray:
        """Find the rows that came from these positions in the caller's data, if they are here."""
        if self.positions is None:
            return positions
        return np.flatnonzero(np.isin(self.positions, positions))

    def positions_of(self, rows: np.ndarray) -> np.ndarray:
        """Say where these rows are in the caller's data."""
        return rows if self.positions is None else self.positions[rows]

    def on_host(self, array: Array, rows: np.ndarray) -> np.ndarray:
        """Copy a few rows of a device array to the host."""
        return self.kernels.to_host(array[self.kernels.xp.asarray(rows)])

    def host_rows(self, rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.on_host(self.values, rows), np.float64)


def poisson_sample(rows: Rows, probability: Probability, rng: np.random.Generator) -> Table:
    """Keep each row independently with its probability, in one pass."""
    seed = int(rng.integers(2**63))

    def kept(part: Table, number: int) -> Array:
        draws = row_uniforms(part.kernels, len(part), np.random.default_rng([seed, number]))
        limit = probability(part) if callable(probability) else probability
        return part.kernels.xp.flatnonzero(draws < limit)

    return Table.join(rows.pieces(kept))
