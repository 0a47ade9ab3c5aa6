"""The information of many rows, held as z and packed W and never as a matrix per row."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gpusub.kernels import Array, Kernels, quickest_kernels
from gpusub.models.columns import ColumnReader
from gpusub.models.layout import Layout, Pairs
from gpusub.models.passes import row_blocks, sum_blocks


@dataclass(frozen=True)
class HeldInformation:
    """The information of rows that fit in memory. Matrices are over the internal parameters."""

    kernels: Kernels
    layout: Layout
    pairs: Pairs
    z: Array
    w: Array

    def scores(self, matrix: np.ndarray) -> Array:
        """Return tr(matrix I_i) for each row, on the device that holds the rows."""
        return self.kernels.score_rows(self.z, self.w, self.layout.forms(matrix, self.pairs))

    def total(self, weights: Array | None = None) -> np.ndarray:
        """Return sum_i weights_i I_i."""
        xp = self.kernels.xp
        weights = xp.ones(self.z.shape[1]) if weights is None else xp.asarray(weights)
        sums = self.kernels.sum_information(self.z, self.w, weights)
        return self.layout.assemble(self.kernels.to_host(sums), self.pairs)

    def where_quickest(self) -> "HeldInformation":
        """Move to the host, if these rows are too few to fill a GPU."""
        kernels = quickest_kernels(self.kernels, self.z.shape[1], len(self.w) * len(self.z) ** 2)
        if kernels is self.kernels:
            return self
        both = kernels.to_device(self.kernels.xp.concatenate([self.z, self.w]))
        return replace(self, kernels=kernels, z=both[: len(self.z)], w=both[len(self.z) :])

    def subset(self, positions: np.ndarray) -> "HeldInformation":
        at = self.kernels.xp.asarray(positions)
        z, w = self.z.take(at, axis=1), self.w.take(at, axis=1)
        return replace(self, z=z, w=w).where_quickest()

    def matrices(self) -> np.ndarray:
        to_host = self.kernels.to_host
        return self.layout.matrices(to_host(self.z), to_host(self.w), self.pairs)


class TableInformation:
    """The information of a whole table, a block at a time. Blocks are kept while room lasts."""

    def __init__(
        self,
        layout: Layout,
        reader: ColumnReader,
        pairs: Pairs,
        packed: Callable[[Array, slice | Array], Array],
    ) -> None:
        """`packed(z, rows)` gives those rows' W."""
        self.kernels, self.layout, self.pairs = reader.table.kernels, layout, pairs
        self.passes = 0
        self._reader, self._packed = reader, packed
        cells = len(pairs[0]) + layout.basis.padded_size
        self._spans = row_blocks(reader.table, cells)
        self._kept_rows = self.kernels.cache_cells() // cells
        self._kept: dict[int, tuple[Array, Array]] = {}

    def __len__(self) -> int:
        return len(self._reader.table)

    def scores(self, matrix: np.ndarray, keep: bool = True) -> Array:
        """Return tr(matrix I_i) for every row, on the device. `keep` expects another pass."""
        forms = self.layout.forms(matrix, self.pairs)
        self.passes += 1
        parts = self.kernels.map_blocks(
            lambda span: self.kernels.score_rows(*self._block(span, keep), forms), self._spans
        )
        return parts[0] if len(parts) == 1 else self.kernels.xp.concatenate(parts)

    def total(self, weights: Array | None = None) -> np.ndarray:
        xp = self.kernels.xp

        def add(span: slice) -> tuple[Array]:
            own = xp.ones(span.stop - span.start) if weights is None else weights[span]
            return (self.kernels.sum_information(*self._block(span, keep=False), own),)

        self.passes += 1
        return self.layout.assemble(sum_blocks(self.kernels, add, self._spans)[0], self.pairs)

    def of_rows(self, rows: np.ndarray) -> HeldInformation:
        """Hold the information of some rows, which are given in ascending order."""
        xp = self.kernels.xp

        def fetch(span: slice) -> tuple[Array, Array]:
            own = rows[slice(*np.searchsorted(rows, [span.start, span.stop]))]
            at = xp.asarray(own - span.start)
            z, w = self._kept[span.start]
            return z.take(at, axis=1), w.take(at, axis=1)

        if len(self) <= self._kept_rows:
            # A solver will score all rows next, so they are read once, now.
            self.kernels.map_blocks(
                lambda span: self._block(span, keep=True),
                [s for s in self._spans if s.start not in self._kept],
            )
            parts = [fetch(span) for span in self._spans]
        else:
            step = self._spans[0].stop
            chunks = np.split(rows, range(step, len(rows), step))
            parts = self.kernels.map_blocks(lambda chunk: self._read(xp.asarray(chunk)), chunks)
        z, w = (
            parts[0]
            if len(parts) == 1
            else (xp.concatenate(own, axis=1) for own in zip(*parts, strict=True))
        )
        return HeldInformation(self.kernels, self.layout, self.pairs, z, w).where_quickest()

    def _block(self, span: slice, keep: bool) -> tuple[Array, Array]:
        keep = keep and span.stop <= self._kept_rows
        block = self._kept.get(span.start) or self._read(span, is_passing=not keep)
        if keep:
            self._kept[span.start] = block
        return block

    def _read(self, rows: slice | Array, is_passing: bool = False) -> tuple[Array, Array]:
        z = self.layout.basis.read(self._reader, rows, is_passing)
        return z, self._packed(z, rows)
