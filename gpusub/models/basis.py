"""Whiten a model's columns, so that fits and designs do not depend on their scales."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from gpusub.kernels import Array
from gpusub.kernels.interface import LANES
from gpusub.models.columns import ColumnReader, ModelColumns
from gpusub.models.passes import row_blocks, sum_blocks

# A column is redundant if the earlier ones leave less than this share of its variance.
_REDUNDANT = 1e-11


@dataclass(frozen=True)
class Basis:
    """Maps x = (1, columns) to z = (1, whitening @ (columns - mean)), without redundant columns.

    `colouring` leads back, to the redundant columns too. Without an intercept `mean` is zero.
    """

    columns: ModelColumns
    mean: np.ndarray
    whitening: np.ndarray
    colouring: np.ndarray

    @classmethod
    def of(
        cls,
        columns: ModelColumns,
        reader: ColumnReader,
        centred: bool,
        weights: Array | None = None,
    ) -> "Basis":
        mean, moments = _moments(reader, centred, weights)
        factor, kept = _cholesky_skipping(moments)
        whitening = np.zeros((len(kept), len(mean)))
        whitening[:, kept] = solve_triangular(factor[kept], np.eye(len(kept)), lower=True)
        return cls(columns, mean, whitening, factor)

    @property
    def size(self) -> int:
        return 1 + len(self.whitening)

    @property
    def padded_size(self) -> int:
        return -(-self.size // LANES) * LANES

    @property
    def z_from_x(self) -> np.ndarray:
        return _bordered(self.whitening, -self.whitening @ self.mean)

    @property
    def x_from_z(self) -> np.ndarray:
        return _bordered(self.colouring, self.mean)

    def read(self, reader: ColumnReader, rows: slice | Array) -> Array:
        """Return z, columns by rows, padded with zeros for the kernels."""
        xp, x = reader.table.kernels.xp, reader.read(rows)
        x -= xp.asarray(self.mean)[:, None]
        padded = np.zeros((self.padded_size, len(self.mean)))
        padded[1 : self.size] = self.whitening
        z = xp.asarray(padded) @ x
        z[0] = 1
        return z


def _bordered(matrix: np.ndarray, first_column: np.ndarray) -> np.ndarray:
    return np.vstack([np.eye(1, matrix.shape[1] + 1), np.column_stack([first_column, matrix])])


def _moments(
    reader: ColumnReader, centred: bool, weights: Array | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and covariance, or zero and the second moments."""
    parts = iter(reader.map(partial(_partition_moments, centred=centred, weights=weights)))
    total, mean, moments = next(parts)
    for size, own_mean, own_moments in parts:
        total += size
        share, shift = size / total, own_mean - mean
        moments = moments + share * (own_moments - moments + (1 - share) * np.outer(shift, shift))
        mean = mean + share * shift
    return mean, moments


def _partition_moments(
    reader: ColumnReader, centred: bool, weights: Array | None
) -> tuple[float, np.ndarray, np.ndarray]:
    kernels, xp = reader.table.kernels, reader.table.kernels.xp
    # Offsets from a real row make a constant column exactly zero.
    first = 0 if weights is None else int(weights.argmax())
    origin = reader.read(slice(first, first + 1)) * centred

    def sums(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        x = reader.read(rows)
        x -= origin
        weighted = x if weights is None else x * weights[rows]
        return kernels.to_host(weighted.sum(axis=1)), kernels.to_host(xp.dot(weighted, x.T))

    total = len(reader.table) if weights is None else float(weights.sum())
    blocks = row_blocks(reader.table, min(len(reader.sources) + 1, 128))
    offsets, products = (part / total for part in sum_blocks(kernels, sums, blocks))
    offsets = offsets * centred
    return total, kernels.to_host(origin[:, 0]) + offsets, products - np.outer(offsets, offsets)


def _cholesky_skipping(moments: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Factor column by column, and pass over each one that the earlier ones determine."""
    factor = np.zeros_like(moments)
    kept: list[int] = []
    for column in range(len(moments)):
        done = factor[column:, : len(kept)]
        residual = moments[column:, column] - done @ done[0]
        if residual[0] > _REDUNDANT * moments[column, column] > 0:
            factor[column:, len(kept)] = residual / np.sqrt(residual[0])
            kept.append(column)
    return factor[:, : len(kept)], kept
