"""A model whose columns are fixed, as the selectors and the solver use it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpusub.data.table import Rows
from gpusub.kernels import Array
from gpusub.models.columns import ColumnReader
from gpusub.models.families import Family, Kind
from gpusub.models.information import TableInformation
from gpusub.models.layout import Layout
from gpusub.models.passes import row_blocks


@dataclass(frozen=True)
class Specification:
    """`parameters` are the internal ones, of the whitened columns. `prior` is their ridge."""

    family: Family
    layout: Layout
    fisher: Kind
    parameters: np.ndarray
    prior: np.ndarray

    def reader(self, rows: Rows) -> ColumnReader:
        return self.layout.basis.columns.reader(rows)

    def information(self, reader: ColumnReader, kind: Kind | None = None) -> TableInformation:
        family, kind = self.family, kind or self.fisher
        xp = reader.table.kernels.xp
        grid = xp.asarray(self.layout.grid(self.parameters))
        return TableInformation(
            self.layout,
            reader,
            family.pairs(kind),
            lambda z, _: family.information(xp, grid @ z, kind),
        )

    def map_predictors(self, reader: ColumnReader, function: Callable[[Array], Array]) -> Array:
        """Apply a function to the predictors of all rows, which lie along the last axis."""
        kernels, layout = reader.table.kernels, self.layout
        grid = kernels.xp.asarray(layout.grid(self.parameters))
        parts = kernels.map_blocks(
            lambda rows: function(grid @ layout.basis.read(reader, rows, is_passing=True)),
            row_blocks(reader.table, sum(layout.free.shape)),
        )
        return kernels.xp.concatenate(parts, axis=1)
