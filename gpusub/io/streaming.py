"""Present Parquet that is too large for memory as Dask partitions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import dask
import numpy as np
import pyarrow as pa

from gpusub.data.columns import is_categorical
from gpusub.data.split.partitions import Partitions
from gpusub.io.parquet_pieces import Piece
from gpusub.io.reading import naming_errors
from gpusub.io.roles import Roles


@dataclass(frozen=True)
class StreamedFile:
    """Stands where a `TableFile` would, but reads nothing until a pass asks."""

    features: Partitions
    target: Partitions | None
    column_names: list[str]
    _stored: Partitions
    has_header: bool = True
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        path: Path,
        pieces: list[Piece],
        target: str | None,
        drop: Sequence[str],
        categorical: Sequence[str],
    ) -> "StreamedFile":
        schema, lengths = pieces[0].schema, np.array([piece.n_rows for piece in pieces])
        with naming_errors(path):
            roles = Roles.of_schema(schema, int(lengths.sum()), target, drop, categorical)
        as_text = [schema.names[index] for index in roles.categorical]

        def partitions(columns: Sequence[int], as_text: list[str]) -> Partitions:
            def reading(names: list[str]) -> list[pa.Table]:
                return [dask.delayed(piece.read, pure=False)(names, as_text) for piece in pieces]

            names = [schema.names[index] for index in columns]
            text = [
                i
                for i, n in enumerate(names)
                if n in as_text or is_categorical(schema.field(n).type)
            ]
            light = names if len(names) == 1 else [names[i] for i in text]
            return Partitions(
                reading(names), reading(light), names, text, lambda: int(lengths.sum()), (), lengths
            )

        return cls(
            partitions(roles.features, as_text),
            None if roles.target is None else partitions([roles.target], as_text),
            schema.names,
            partitions(range(len(schema)), []),
        )

    def rows(self, indices: np.ndarray, *, as_text: bool) -> pa.Table:
        return self._stored.take(indices, self._stored.count_rows())
