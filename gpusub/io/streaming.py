"""Leave Parquet in its files until a pass reads it: as Dask partitions, or whole into cuDF."""

from functools import partial
from typing import Any

import dask
import numpy as np
import pyarrow as pa

from gpusub.data.columns import is_categorical
from gpusub.data.split.partitions import Partitions
from gpusub.io.columns import Roles, with_text_at
from gpusub.io.cudf_parquet import ParquetInCudf
from gpusub.io.parquet import ParquetSource, Piece
from gpusub.kernels import kernels_for
from gpusub.kernels.rapids import can_use


class StreamedFile:
    """Stands where a `TableFile` would. Arrow reads the chosen rows back, so they are exact."""

    def __init__(self, source: ParquetSource, roles: Roles, device: str, is_whole: bool) -> None:
        self._source, self._pieces = source, list(source.pieces())
        self.column_names, (target, features, categorical) = source.schema.names, roles
        self.has_header, self.notes, self.n_rows = True, (), source.n_rows
        as_text = frozenset(self.column_names[column] for column in categorical)
        names = [self.column_names[column] for column in features]
        self.features = (
            ParquetInCudf(source.files, names, as_text)
            if is_whole
            else self._partitions(names, as_text, device)
        )
        self.target = None
        if target is not None:
            # One column is read as quickly by Arrow, which can also take dates for classes.
            name = [self.column_names[target]]
            whole = (_read(piece, name, as_text, "cpu") for piece in source.files)
            self.target = (
                pa.concat_tables(whole)[0] if is_whole else self._partitions(name, as_text, "cpu")
            )

    def rows(self, indices: np.ndarray, *, as_text: bool) -> pa.Table:
        return self._partitions(self.column_names, frozenset(), "cpu").take(indices, self.n_rows)

    def _partitions(self, names: list[str], as_text: frozenset[str], device: str) -> Partitions:
        def reading(some: list[str]) -> list[Any]:
            read = partial(_read, names=some, as_text=as_text, device=device)
            return [dask.delayed(partial(read, piece), pure=False)() for piece in self._pieces]

        schema, lengths = self._source.schema, np.array([piece.n_rows for piece in self._pieces])
        text = [
            i
            for i, name in enumerate(names)
            if name in as_text or is_categorical(schema.field(name).type)
        ]
        light = reading(names if len(names) == 1 else [names[i] for i in text])
        return Partitions(reading(names), light, names, text, lengths.sum().item, (), lengths)


def _read(piece: Piece, names: list[str], as_text: frozenset[str], device: str) -> Any:
    """Each worker reads with cuDF if it has that, and a GPU."""
    if can_use("cudf", kernels_for(device)):
        return ParquetInCudf([piece], names, as_text)
    return with_text_at(piece.read(names), [i for i, name in enumerate(names) if name in as_text])
