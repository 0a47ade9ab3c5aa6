"""Present Parquet that is too large for memory as Dask partitions."""

import dask
import numpy as np
import pyarrow as pa

from gpusub.data.columns import is_categorical
from gpusub.data.split.partitions import Partitions
from gpusub.io.columns import Roles, with_text_at
from gpusub.io.parquet import ParquetSource


class StreamedFile:
    """Stands where a `TableFile` would, but reads nothing until a pass asks."""

    def __init__(self, source: ParquetSource, roles: Roles) -> None:
        self._source, self._pieces = source, list(source.pieces())
        self.column_names, (target, features, categorical) = source.schema.names, roles
        self.has_header, self.notes = True, ()
        self.features = self._partitions(features, categorical)
        self.target = None if target is None else self._partitions([target], categorical)

    def rows(self, indices: np.ndarray, *, as_text: bool) -> pa.Table:
        stored = self._partitions(list(range(len(self.column_names))), set())
        return stored.take(indices, self._source.n_rows)

    def _partitions(self, columns: list[int], as_text: set[int]) -> Partitions:
        def reading(some: list[int]) -> list[pa.Table]:
            names, cast = [schema[c].name for c in some], [*map(some.index, as_text & {*some})]
            tables = (dask.delayed(piece.read, pure=False)(names) for piece in self._pieces)
            return [dask.delayed(with_text_at, pure=False)(table, cast) for table in tables]

        schema, lengths = self._source.schema, np.array([piece.n_rows for piece in self._pieces])
        text = [i for i, c in enumerate(columns) if c in as_text or is_categorical(schema[c].type)]
        light = reading(columns if len(columns) == 1 else [columns[i] for i in text])
        names = [schema[column].name for column in columns]
        return Partitions(reading(columns), light, names, text, lengths.sum().item, (), lengths)
