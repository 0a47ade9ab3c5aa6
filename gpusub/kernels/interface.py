"""What a device must provide. Everything else is written once, on `xp` and these kernels.

Arguments typed `Array` live on the device; those typed `np.ndarray` are small and on the host.
`values` is always a rows-by-columns float32 or float64 matrix in any memory order.
"""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol

import numpy as np

Array = Any

TARGET = -1
"""As a coordinate's `column`: read the target, not a feature."""
NUMBER = -1
"""As a coordinate's `lookup_start`: the value itself, centred and scaled; zero if not finite."""
IS_MISSING = -2
"""As a coordinate's `lookup_start`: one where the value is not finite, else zero."""
COORDINATE_LIMIT = 1e15
"""Coordinates are clipped here, so that sums of their squares stay finite in float32."""
LANES = 4
"""Points are padded with zeros to a multiple of this many coordinates, for vector loads."""
SIGN_SWEEPS = 3
"""How often `thin_cells` goes through a cell's pairs, to choose the point that each drops."""
MOST_CELL_POINTS = 2048
"""A cell's distances are held as a matrix, and three numbers per point in shared memory."""


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees as flat node arrays, each tree's nodes in one run and in breadth-first order.

    A row at node i moves to `left[i] + (row[feature[i]] > threshold[i])`, so a missing value
    goes left. A leaf is its own left child and has an infinite threshold, so rows stay there.
    """

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    roots: np.ndarray
    depths: np.ndarray

    def thresholds_for(self, dtype: np.dtype) -> np.ndarray:
        """Round the thresholds down to `dtype`, which moves no value of that type."""
        with np.errstate(over="ignore"):
            nearest = self.threshold.astype(dtype)
            return np.where(nearest > self.threshold, np.nextafter(nearest, -np.inf), nearest)


@dataclass(frozen=True)
class Coordinates:
    """How to turn a row into a point. Each array but `lookup` has one entry per coordinate.

    Where `lookup_start` is not negative, the column holds codes and the coordinate is
    `lookup[lookup_start + code]`.
    """

    column: np.ndarray
    lookup_start: np.ndarray
    center: np.ndarray
    inverse_scale: np.ndarray
    lookup: np.ndarray

    @property
    def width(self) -> int:
        return max(1, -(-len(self.column) // LANES)) * LANES


@dataclass(frozen=True)
class Blocks:
    """Runs of an `order` array: block b holds the points `order[bounds[b]:bounds[b + 1]]`.

    Its distances scale each coordinate by row `metric[b]` of a matrix of scales.
    """

    bounds: np.ndarray
    metric: np.ndarray
    picks: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.bounds)

    @property
    def pick_bounds(self) -> np.ndarray:
        return bounds_of(self.picks)


def bounds_of(sizes: np.ndarray) -> np.ndarray:
    """Return where each of consecutive runs of these sizes starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def cell_draws(cells: Blocks, seed: int) -> np.ndarray:
    """Draw each cell's first point, its offset among the pairs, and its coin: cells by 3."""
    limits = cells.sizes, np.maximum(cells.sizes // 2, 1), np.full(len(cells.picks), 2)
    return np.random.default_rng(seed).integers(np.column_stack(limits))


MOMENT_PIECE = 512
"""Long runs are summed in pieces of this many points, so that many threads share them."""


def pieces_of_runs(bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pieces' bounds, where each piece's run starts, and the runs' bounds in pieces."""
    n_pieces = -(-np.diff(bounds) // MOMENT_PIECE)
    first_piece, origins = bounds_of(n_pieces), np.repeat(bounds[:-1], n_pieces)
    number_in_run = np.arange(len(origins)) - np.repeat(first_piece[:-1], n_pieces)
    return np.append(origins + MOMENT_PIECE * number_in_run, bounds[-1]), origins, first_piece


class Kernels(Protocol):
    device: str
    engine: str
    array_library: str
    xp: ModuleType
    batch_cells: int
    """How many numbers a working buffer should hold."""
    block_cells: int
    """How many numbers a block of rows should hold, for passes made of many array operations."""

    def cache_cells(self) -> int:
        """Say how many numbers may be kept from one such pass to the next."""

    def working(self) -> AbstractContextManager[None]:
        """Surround all work on the device."""

    def map_blocks(self, function: Callable[[Any], Any], blocks: Iterable[Any]) -> list[Any]:
        """Call `function` on each block, at once where that helps, and keep their order."""

    def describe(self) -> str:
        """Name the hardware."""

    def device_count(self) -> int: ...

    def make_room(self, n_bytes: int) -> None:
        """Release idle memory, if another library needs these bytes."""

    def to_device(self, array: Array) -> Array:
        """Bring an array of any size here, from the host or from any GPU."""

    def to_host(self, array: Array) -> np.ndarray: ...

    def synchronize(self) -> None: ...

    def route(self, values: Array, rows: Array | None, forest: Forest) -> Array:
        """Return the leaf of each row (all rows for None) in each tree: int32, rows by trees."""

    def count_classes(
        self, values: Array, rows: Array | None, labels: Array, n_classes: int, forest: Forest
    ) -> Array:
        """Count the rows of each class that end at each node: int64, nodes by classes."""

    def sum_at_leaves(
        self, values: Array, rows: Array | None, addends: Array, forest: Forest
    ) -> Array:
        """Add up `addends[row]` at the nodes where the rows end: int64, nodes by addends."""

    def sum_leaves(self, leaves: Array, votes: Array) -> Array:
        """Add up `votes[leaf]`, float32 nodes by classes, over each row of `route`'s result."""

    def gather_points(
        self, values: Array, rows: Array, target: Array, coordinates: Coordinates, dtype: type
    ) -> Array:
        """Return the rows as C-ordered points. `target` is float64, one per entry of `rows`."""

    def sum_moments(self, points: Array, order: Array, bounds: np.ndarray) -> Array:
        """Sum each run's offsets from its own first point, and their squares.

        Returns float64, runs by 2 by coordinates. A constant coordinate gives exactly zero.
        """

    def split_blocks(
        self, points: Array, order: Array, bounds: np.ndarray, cuts: np.ndarray, directions: Array
    ) -> Array:
        """Reorder each run so that the `cuts[run]` points lowest along its direction come first.

        A run with a cut of zero keeps its order.
        """

    def walk(
        self,
        points: Array,
        order: Array,
        blocks: Blocks,
        scales: Array,
        starts: np.ndarray,
        spans: np.ndarray,
    ) -> Array:
        """Twin every block and return the picks, block by block, as row numbers of `points`.

        The walk begins at the block's point `starts[b]`. After pick k (from 1) it has removed
        `k * spans[b] // picks[b]` points. Ties go to the point that is first in `order`.
        """

    def thin_cells(
        self, points: Array, order: Array, cells: Blocks, scales: Array, seed: int
    ) -> Array:
        """Keep `cells.picks[c]` points of each cell, at least half rounded down, in their order.

        The walk pairs each point with its twin. Evenly spaced pairs then lose one point each, and
        which one is chosen for all pairs together, to keep the energy distance between the kept
        and the dropped points small. A coin toss may swap the two sets, so all of a cell's points
        are kept with the same probability.
        """

    def whiten(self, x: Array, mean: np.ndarray, whitening: np.ndarray, is_passing: bool) -> Array:
        """Return whitening @ (x - mean)', in float64 and C order, for x of rows by columns.

        `whitening` has a multiple of `LANES` rows. A result that `is_passing` may be overwritten
        by the next such result in the same thread.
        """

    def score_rows(self, z: Array, w: Array, forms: np.ndarray) -> Array:
        """Return sum_s w[s, i] z[:, i]' forms[s] z[:, i] for each row i.

        All are float64 and C-ordered. `z` is columns by rows, with a multiple of `LANES` columns,
        and each form is symmetric.
        """

    def sum_information(self, z: Array, w: Array, weights: Array) -> Array:
        """Return sum_i weights[i] w[s, i] z[:, i] z[:, i]' for each s."""
