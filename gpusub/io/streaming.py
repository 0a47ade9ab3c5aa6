"""Present Parquet that is too large for memory as Dask partitions."""

from collections.abc import Sequence

import dask
import numpy as np
import pyarrow as pa

from gpusub.data.columns import is_categorical
from gpusub.data.split.partitions import Partitions
from gpusub.io.parquet import ParquetSource
from gpusub.io.roles import Roles


class StreamedFile:
    """Stands where a `TableFile` would, but reads nothing until a pass asks."""

    has_header = True
    notes = ()

    def __init__(self, source: ParquetSource, roles: Roles) -> None:
        self._source, self._pieces = source, list(source.pieces())
        self.column_names = source.schema.names
        as_text = [self.column_names[index] for index in roles.categorical]
        self.features = self._partitions(roles.features, as_text)
        self.target = None if roles.target is None else self._partitions([roles.target], as_text)

    def rows(self, indices: np.ndarray, *, as_text: bool) -> pa.Table:
        stored = self._partitions(range(len(self.column_names)), [])
        return stored.take(indices, self._source.n_rows)

    def _partitions(self, columns: Sequence[int], as_text: list[str]) -> Partitions:
        def reading(names: list[str]) -> list[pa.Table]:
            return [dask.delayed(piece.read, pure=False)(names, as_text) for piece in self._pieces]

        fields = [self._source.schema.field(index) for index in columns]
        names = [field.name for field in fields]
        text = [i for i, f in enumerate(fields) if f.name in as_text or is_categorical(f.type)]
        light = reading(names if len(names) == 1 else [names[i] for i in text])
        lengths = np.array([piece.n_rows for piece in self._pieces])
        return Partitions(
            reading(names), light, names, text, lambda: int(sum(lengths)), (), lengths
        )
