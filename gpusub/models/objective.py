"""A mixture's penalised negative log-likelihood on some rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from gpusub.data.targets import Labels
from gpusub.kernels import Array, Kernels
from gpusub.models.columns import ColumnReader
from gpusub.models.family import Kind, MixtureFamily
from gpusub.models.layout import Layout
from gpusub.models.packed import softmax_ridge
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
    curvature: np.ndarray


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
        cls,
        family: MixtureFamily,
        layout: Layout,
        ridge: float,
        y_mean: float,
        y_sd: float,
        rows: float,
    ) -> "Penalty":
        center, unit, floor = (
            np.zeros(layout.free.shape),
            np.ones(layout.free.shape),
            np.zeros(layout.free.shape),
        )
        if family.n_classes is None:
            means, log_sigmas = slice(family.n_gates, None, 2), slice(family.n_gates + 1, None, 2)
            center[means, 0], center[log_sigmas, 0] = y_mean, np.log(y_sd)
            unit[means], floor[log_sigmas, 0] = y_sd, 1 / max(rows, 1)
        own = (
            np.diag([y_sd**-2, 1]) if family.n_classes is None else softmax_ridge(family.n_classes)
        )
        across = block_diag(softmax_ridge(family.n_experts), *[own] * family.n_experts)
        predictor, column = np.nonzero(layout.free)
        precision = ridge * across[np.ix_(predictor, predictor)] * (column[:, None] == column)
        return cls(center[layout.free], precision, unit[layout.free], floor[layout.free])

    def at(self, parameters: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        offset = parameters - self.center
        pull = self.precision @ offset
        barrier = self.floor * np.exp(-2 * offset * (self.floor > 0))
        return (
            (offset @ pull + barrier.sum()) / 2,
            pull - barrier,
            self.precision + np.diag(2 * barrier),
        )


@dataclass(frozen=True)
class Objective:
    kernels: Kernels
    family: MixtureFamily
    layout: Layout
    penalty: Penalty
    reader: ColumnReader
    weights: Array
    blocks: list[Block]

    @classmethod
    def of(
        cls,
        family: MixtureFamily,
        layout: Layout,
        reader: ColumnReader,
        weights: Array,
        ridge: float,
    ) -> "Objective":
        table, total = reader.table, float(weights.sum())
        assert table.target is not None
        mean, sd = 0.0, 1.0
        if not isinstance(table.target, Labels):
            mean = float(weights @ table.target.values) / total
            sd = (float(weights @ (table.target.values - mean) ** 2) / total) ** 0.5 or 1.0
        penalty = Penalty.of(family, layout, ridge, mean, sd, total)
        empty = cls(table.kernels, family, layout, penalty, reader, weights, [])
        return empty.on(table.kernels.xp.arange(len(table)))

    def on(self, rows: Array) -> "Objective":
        """Return the objective on these rows of the table alone."""
        table, xp = self.reader.table, self.kernels.xp

        def read(span: slice) -> Block:
            assert table.target is not None
            some = rows[span]
            y = table.target.values[some]
            if self.family.n_classes is not None:
                y = (y == xp.arange(self.family.n_classes)[:, None]).astype(np.float64)
            return self.layout.basis.read(self.reader, some), y, self.weights[some]

        cells = len(self.family.pairs("exact")[0]) + self.layout.basis.padded_size
        spans = [span for span in row_blocks(table, cells) if span.start < len(rows)]
        return replace(self, blocks=self.kernels.map_blocks(read, spans))

    def at(self, parameters: np.ndarray, kind: Kind) -> Point:
        """Evaluate with the curvature of `kind`. A step too far gives an infinite loss."""
        kernels, xp = self.kernels, self.kernels.xp
        grid = xp.asarray(self.layout.grid(parameters))

        def sums(block: Block) -> tuple[float, np.ndarray, np.ndarray]:
            z, y, weights = block
            with np.errstate(all="ignore"):
                logs, gradient, curvature = self.family.derivatives(xp, grid @ z, y, kind)
                gradient *= weights
                total, slope = float(logs @ weights), kernels.to_host(gradient @ z.T)
            return total, slope, kernels.sum_information(z, curvature, weights)

        with np.errstate(all="ignore"):
            log_likelihood, slope, packed = sum_blocks(kernels, sums, self.blocks)
            penalty, pull, stiffness = self.penalty.at(parameters)
            gradient = pull - slope[self.layout.free]
            curvature = stiffness + self.layout.assemble(packed, self.family.pairs(kind))
            loss = penalty - log_likelihood
        finite = np.isfinite(loss) and np.isfinite(curvature).all()
        return Point(parameters, loss if finite else np.inf, log_likelihood, gradient, curvature)
