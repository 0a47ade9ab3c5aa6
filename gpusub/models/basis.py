"""Whiten a model's columns, so that fits and designs do not depend on their scales.

The covariance squares the columns' condition number, so one factorisation of it cannot tell a
redundant column from one that differs little but truly. Where it leaves any doubt, the columns are
whitened as far as it allows and measured again, which is as accurate as a QR factorisation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpotrf

from gpusub.kernels import Array
from gpusub.kernels.interface import LANES
from gpusub.models.columns import ColumnReader, ModelColumns
from gpusub.models.passes import row_blocks, sum_blocks

# A pass measures what the earlier columns leave of a variance, down to this share of it.
_RESOLUTION = 1e-10
_MOST_PASSES = 5
# A column has outliers if its standard deviation is this many typical deviations.
_INFLATED = 8
_FAR_OUT = 30

Weigh = Callable[[ColumnReader, slice], Array]


@dataclass(frozen=True)
class Basis:
    """Maps x = (1, columns) to z = (1, whitening @ (columns - mean)), without redundant columns.

    `colouring` leads back, to the redundant columns too. Without an intercept `mean` is zero.
    An offset, if there is one, follows z as one more entry.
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
        resists_outliers: bool = False,
    ) -> "Basis":
        """A ridge acts on whitened coefficients, so its model `resists_outliers`.

        One huge value would otherwise inflate its column's scale, and have the ridge flatten it.
        """
        weigh: Weigh = partial(_given_weights, weights)
        mean, covariance, precision, typical = _moments(reader, centred, weigh, None)
        if (
            resists_outliers
            and (far := np.flatnonzero(covariance.diagonal() > (_INFLATED * typical[1]) ** 2)).size
        ):
            weigh = partial(_without_outliers, weigh, far, typical[:, far, None])
            mean, covariance, *_ = _moments(reader, centred, weigh, None)
        variances = covariance.diagonal()
        rounding = precision * np.sqrt(variances + mean**2)

        # Row j of `triangle` combines columns 0 to j: into an entry of z, or else into zero.
        triangle, kept = np.eye(len(mean)), np.arange(len(mean))
        for _ in range(_MOST_PASSES):
            is_redundant, is_resolved = _orthonormalise(
                triangle, kept, covariance, variances, rounding
            )
            kept = kept[~is_redundant]
            if is_resolved:
                break
            covariance = _moments(reader, centred, weigh, (mean, triangle[kept]))[1]
        return cls(columns, mean, triangle[kept], _lower_inverse(triangle)[:, kept])

    @property
    def size(self) -> int:
        return 1 + len(self.whitening)

    @property
    def padded_size(self) -> int:
        return -(-(self.size + (self.columns.offset is not None)) // LANES) * LANES

    @property
    def redundant_names(self) -> list[str]:
        is_left_out = ~self.whitening.any(axis=0) & ~self.columns.is_key
        return [name for name, out in zip(self.columns.names, is_left_out, strict=True) if out]

    @property
    def z_from_x(self) -> np.ndarray:
        return _bordered(self.whitening, -self.whitening @ self.mean)

    @property
    def x_from_z(self) -> np.ndarray:
        return _bordered(self.colouring, self.mean)

    def read(self, reader: ColumnReader, rows: slice | Array, is_passing: bool = False) -> Array:
        """Return z, columns by rows, padded with zeros for the kernels.

        If it `is_passing`, it lasts only until this thread reads another such block.
        """
        x = reader.table.values[rows] if reader.is_plain else reader.read(rows).T
        padded = np.zeros((self.padded_size, len(self.mean)))
        padded[1 : self.size] = self.whitening
        z = reader.table.kernels.whiten(x, self.mean, padded, is_passing)
        z[0] = 1
        if self.columns.offset is not None:
            z[self.size] = reader.table.values[:, self.columns.offset][rows]
        return z


def _bordered(matrix: np.ndarray, first_column: np.ndarray) -> np.ndarray:
    return np.vstack([np.eye(1, matrix.shape[1] + 1), np.column_stack([first_column, matrix])])


def _lower_inverse(triangle: np.ndarray) -> np.ndarray:
    return solve_triangular(triangle, np.eye(len(triangle)), lower=True)


def _orthonormalise(
    triangle: np.ndarray,
    kept: np.ndarray,
    covariance: np.ndarray,
    variances: np.ndarray,
    rounding: np.ndarray,
) -> tuple[np.ndarray, bool]:
    """Whiten the rows `kept` of the triangle in place, given the covariance of what they give now.

    Returns which of them are redundant, and whether the pass left no doubt about any. A column is
    redundant if what the earlier ones leave of it is tiny, and within the `rounding` of its terms.
    """
    is_redundant, before = np.zeros(len(kept), bool), triangle[kept]
    factor, failed = dpotrf(covariance, lower=True) if len(kept) else (covariance, True)
    if not failed and (factor.diagonal() ** 2 > 100 * _RESOLUTION * covariance.diagonal()).all():
        least = _RESOLUTION / 10 * variances[kept] * before[:, kept].diagonal() ** 2
        if (factor.diagonal() ** 2 > least).all():
            triangle[kept] = solve_triangular(factor, before, lower=True)
            return is_redundant, True

    # Gram-Schmidt, in which `units` are the combinations that are known to be orthonormal.
    units, n_units, is_resolved = np.zeros_like(covariance), 0, True
    for j, column in enumerate(kept):
        shares = units[:n_units, :j] @ covariance[:j, j]
        residual = np.append(-shares @ units[:n_units, :j], 1.0)
        own, left = covariance[j, j], covariance[j, j] - shares @ shares
        triangle[column] = combination = residual @ before[: j + 1]
        at_most = max(left, 1e-14 * own)
        is_tiny = at_most <= _RESOLUTION / 10 * variances[column] * combination[column] ** 2
        if own <= 0 or (is_tiny and at_most <= (np.abs(combination) @ rounding) ** 2):
            is_redundant[j] = True
            continue
        triangle[column] /= np.sqrt(max(left, _RESOLUTION * own))
        if left > _RESOLUTION * own:
            units[n_units, : j + 1], n_units = residual / np.sqrt(left), n_units + 1
        else:
            is_resolved = False
    return is_redundant, is_resolved


def _given_weights(weights: Array | None, reader: ColumnReader, rows: slice) -> Array | None:
    return None if weights is None else weights[rows]


def _without_outliers(
    weigh: Weigh, far: np.ndarray, typical: np.ndarray, reader: ColumnReader, rows: slice
) -> Array:
    """Weigh a row that lies far out so that it counts as if it lay only moderately far."""
    xp, weights = reader.table.kernels.xp, weigh(reader, rows)
    center, scale = xp.asarray(typical)
    distances = (xp.abs(reader.read(rows)[xp.asarray(far)] - center) / scale).max(axis=0)
    return xp.maximum(distances / _FAR_OUT, 1) ** -2 * (1 if weights is None else weights)


def _moments(
    reader: ColumnReader,
    centred: bool,
    weigh: Weigh,
    whitened: tuple[np.ndarray, np.ndarray] | None,
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
    """Return the mean and covariance, or zero and the second moments, of the (whitened) columns.

    Also returns the relative rounding of their values, and their medians and typical deviations.
    """
    parts = iter(reader.map(partial(_partition_moments, centred, weigh, whitened)))
    total, mean, moments, precision, typical = next(parts)
    for size, own_mean, own_moments, *_ in parts:
        total += size
        share, shift = size / total, own_mean - mean
        moments = moments + share * (own_moments - moments + (1 - share) * np.outer(shift, shift))
        mean = mean + share * shift
    return mean, moments, precision, typical


def _partition_moments(
    centred: bool,
    weigh: Weigh,
    whitened: tuple[np.ndarray, np.ndarray] | None,
    reader: ColumnReader,
) -> tuple[float, np.ndarray, np.ndarray, float, np.ndarray]:
    table, kernels, xp = reader.table, reader.table.kernels, reader.table.kernels.xp
    blocks = row_blocks(table, min(len(reader.sources) + 1, 128))
    if whitened is None:
        # Offsets from a real row make a constant column exactly zero.
        weights = weigh(reader, blocks[0])
        first = 0 if weights is None else int(weights.argmax())
        origin, whitening = reader.read(slice(first, first + 1)) * centred, None
    else:
        origin, whitening = xp.asarray(whitened[0][:, None]), xp.asarray(whitened[1])

    def sums(rows: slice) -> tuple[Array, ...]:
        x, weights = reader.read(rows, origin), weigh(reader, rows)
        x = x if whitening is None else whitening @ x
        weighted = x if weights is None else x * weights
        weights = xp.ones(x.shape[1]) if weights is None else weights
        return weights.sum(), x @ weights, xp.dot(weighted, x.T)

    total, offsets, products = sum_blocks(kernels, sums, blocks)
    offsets = offsets * centred / total
    mean = offsets + (kernels.to_host(origin[:, 0]) if whitened is None else 0)
    precision = 3e-8 if table.values.dtype == np.float32 else 2e-15
    return total, mean, products / total - np.outer(offsets, offsets), precision, reader.typical()
