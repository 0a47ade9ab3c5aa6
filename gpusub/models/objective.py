"""A model's penalised negative log-likelihood on some rows, with its gradient and Hessian."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpusub.data.table import Table
from gpusub.kernels import Array, Kernels, quickest_kernels
from gpusub.models.columns import ColumnReader
from gpusub.models.families import Family, Kind
from gpusub.models.layout import Layout
from gpusub.models.passes import row_blocks, sum_blocks

Block = tuple[Array, Array, Array]
"""z, y and the weights of some rows, each with the rows along its last axis."""


@dataclass(frozen=True)
class Point:
    """Internal parameters with the loss, and its derivatives there."""

    parameters: np.ndarray
    loss: float
    log_likelihood: float
    gradient: np.ndarray
    hessian: np.ndarray


@dataclass(frozen=True)
class Penalty:
    """(t - center)' precision (t - center) / 2, plus floor / (2 sigma^2) for each Gaussian expert.

    The second term stops an expert from collapsing onto a few rows. `unit` is a natural step for
    each parameter.
    """

    center: np.ndarray
    precision: np.ndarray
    unit: np.ndarray
    floor: np.ndarray

    @classmethod
    def of(
        cls, family: Family, layout: Layout, ridge: float, reader: ColumnReader, weights: Array
    ) -> "Penalty":
        table, total, offset = reader.table, float(weights.sum()), layout.basis.columns.offset
        mean = float(weights @ table.y) / total
        sd = (float(weights @ (table.y - mean) ** 2) / total) ** 0.5 or 1.0
        prior, (predictor, column) = family.prior(mean, sd), np.nonzero(layout.free)
        shift = 0.0 if offset is None else float(weights @ table.values[:, offset]) / total
        return cls(
            center=(prior.center[predictor] - shift) * (column == 0),
            precision=ridge
            * prior.precision[np.ix_(predictor, predictor)]
            * (column[:, None] == column),
            unit=prior.unit[predictor],
            floor=prior.is_log_sd[predictor] / max(total, 1),
        )

    def at(self, parameters: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the penalty, its gradient and its Hessian."""
        offset = parameters - self.center
        gradient = self.precision @ offset
        barrier = self.floor * np.exp(-2 * offset * (self.floor > 0))
        value = (offset @ gradient + barrier.sum()) / 2
        return value, gradient - barrier, self.precision + np.diag(2 * barrier)


@dataclass(frozen=True)
class Objective:
    """Sums over rows in memory, whose z it keeps from one evaluation to the next.

    `dtype` is that of each row's terms in `at`. Their sums are always float64.
    """

    family: Family
    layout: Layout
    penalty: Penalty
    reader: ColumnReader
    weights: Array
    dtype: type = np.float64

    @classmethod
    def of(
        cls,
        family: Family,
        layout: Layout,
        reader: ColumnReader,
        weights: Array | None,
        ridge: float,
    ) -> "Objective":
        table = reader.table
        if (kernels := _quickest(family, layout, table.kernels, len(table))) is not table.kernels:
            reader = reader.on(table.take(np.arange(len(table)), kernels))
        weights = kernels.xp.ones(len(table)) if weights is None else kernels.to_device(weights)
        return cls(
            family, layout, Penalty.of(family, layout, ridge, reader, weights), reader, weights
        )

    @property
    def kernels(self) -> Kernels:
        return self.reader.rows.kernels

    def on(self, rows: Array) -> "Objective":
        """Return the objective of these rows alone, on the device where that is quickest."""
        kernels, at = (
            _quickest(self.family, self.layout, self.kernels, len(rows)),
            self.kernels.xp.asarray(rows),
        )
        reader = replace(self.reader, rows=self.reader.table.take(rows, kernels))
        return replace(self, reader=reader, weights=kernels.to_device(self.weights[at]))

    def over(self, reader: ColumnReader) -> "Objective":
        """Return this objective over any other rows, unweighted. It keeps their z if that fits."""
        rows, cells = reader.rows, len(reader.rows) * self.layout.basis.padded_size
        if not isinstance(rows, Table) or cells > rows.kernels.cache_cells():
            return ObjectiveInPasses(self.family, self.layout, self.penalty, reader, None)
        self.family.check(rows.y)
        return replace(self, reader=reader, weights=rows.kernels.xp.ones(len(rows)))

    @cached_property
    def blocks(self) -> list[Block]:
        return self.kernels.map_blocks(self._read, self._spans())

    def sum(self, function: Callable[[Kernels, Array, Array, Array], Sequence[Array]]) -> list[Any]:
        """Add up `function(kernels, z, y, weights)` over the blocks of rows."""
        return sum_blocks(self.kernels, lambda block: function(self.kernels, *block), self.blocks)

    def at(self, parameters: np.ndarray, kind: Kind) -> Point:
        """Evaluate with the Hessian of `kind`. A step too far gives an infinite loss."""
        family, grid, dtype = self.family, self.layout.grid(parameters), self.dtype

        def of_block(kernels: Kernels, z: Array, y: Array, weights: Array) -> Sequence[Array]:
            with np.errstate(all="ignore"):
                predictors = (kernels.xp.asarray(grid) @ z).astype(dtype, copy=False)
                terms = family.derivatives(
                    kernels.xp, predictors, y.astype(dtype, copy=False), kind
                )
                logs, score, packed = (own.astype(np.float64, copy=False) for own in terms)
                score *= weights
                return logs @ weights, score @ z.T, kernels.sum_information(z, packed, weights)

        with np.errstate(all="ignore"):
            log_likelihood, score, packed = self.sum(of_block)
            penalty, gradient, hessian = self.penalty.at(parameters)
            hessian = hessian + self.layout.assemble(packed, family.pairs(kind))
            loss, gradient = penalty - log_likelihood, gradient - score[self.layout.free]
        finite = np.isfinite(loss) and np.isfinite(hessian).all()
        return Point(parameters, loss if finite else np.inf, log_likelihood, gradient, hessian)

    def information(self, parameters: np.ndarray) -> np.ndarray:
        """Return the rows' expected information, for a dispersion of one."""
        family, grid = self.family, self.layout.grid(parameters)

        def of_block(kernels: Kernels, z: Array, y: Array, weights: Array) -> Sequence[Array]:
            packed = family.information(kernels.xp, kernels.xp.asarray(grid) @ z, "exact")
            return [kernels.sum_information(z, packed, weights)]

        return self.layout.assemble(self.sum(of_block)[0], family.pairs("exact"))

    def _spans(self) -> list[slice]:
        cells = len(self.family.pairs("exact")[0]) + self.layout.basis.padded_size
        return row_blocks(self.reader.table, cells)

    def _read(self, span: slice, is_passing: bool = False) -> Block:
        y = self.family.encode(self.kernels.xp, self.reader.table.y[span])
        return self.layout.basis.read(self.reader, span, is_passing), y, self.weights[span]


@dataclass(frozen=True)
class ObjectiveInPasses(Objective):
    """Sums over any `Rows` with weights of one. Each evaluation is a pass, and nothing is kept."""

    def sum(self, function: Callable[[Kernels, Array, Array, Array], Sequence[Array]]) -> list[Any]:
        family, layout, penalty = self.family, self.layout, self.penalty

        def of_partition(reader: ColumnReader) -> list[Any]:
            kernels = reader.table.kernels
            family.check(reader.table.y)
            own = Objective(family, layout, penalty, reader, kernels.xp.ones(len(reader.table)))
            return sum_blocks(
                kernels, lambda span: function(kernels, *own._read(span, True)), own._spans()
            )

        return [sum(entries) for entries in zip(*self.reader.map(of_partition), strict=True)]


def _quickest(family: Family, layout: Layout, kernels: Kernels, n_rows: int) -> Kernels:
    steps = len(family.pairs("exact")[0]) * layout.basis.padded_size**2
    return quickest_kernels(kernels, n_rows, steps)
