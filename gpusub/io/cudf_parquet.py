"""Read Parquet straight into cuDF, a few columns at a time."""

import glob
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from gpusub.data.columns import Column, DeviceFrame, encode_column
from gpusub.data.cudf_frames import encode_cudf_column
from gpusub.io.parquet import Piece
from gpusub.kernels.rapids import import_rapids
from gpusub.printing import listed

# So that cuDF's own copy of the columns stays small beside the encoded table.
_READS = 16


@dataclass(frozen=True)
class ParquetInCudf(DeviceFrame):
    """Some columns of these pieces, of which those in `as_text` are categories.

    cuDF reads plain numbers and text. Arrow reads what cuDF refuses or might read otherwise: times,
    decimals, half floats, folders' keys, and columns whose type differs from file to file.
    """

    pieces: list[Piece]
    names: list[str]
    as_text: frozenset[str]

    @property
    def shape(self) -> tuple[int, int]:
        return sum(piece.n_rows for piece in self.pieces), len(self.names)

    @property
    def needs_float64(self) -> bool:
        kinds = [self.pieces[0].schema.field(name).type for name in set(self.names) - self.as_text]
        return any(kind == pa.float64() or pa.types.is_temporal(kind) for kind in kinds)

    def narrowed(self, count: int) -> "ParquetInCudf":
        return ParquetInCudf(self.pieces, self.names[:count], self.as_text)

    def columns(self) -> Iterator[Column]:
        step = -(-len(self.names) // _READS)
        for first in range(0, len(self.names), step):
            names = self.names[first : first + step]
            plain = list(filter(self._suits_cudf, names))
            frame = self._read_with_cudf(plain) if plain else None
            for name in names:
                if frame is not None and name in plain:
                    yield encode_cudf_column(name, frame[name])
                else:
                    column = self.to_arrow([name])[0]
                    yield encode_column(
                        name, column.cast(pa.large_string()) if name in self.as_text else column
                    )

    def to_arrow(self, names: list[str] | None = None) -> pa.Table:
        return pa.concat_tables(piece.read(names or self.names, True) for piece in self.pieces)

    def _suits_cudf(self, name: str) -> bool:
        # cuDF takes a dot for a step into a struct, and a path with a bracket for a pattern.
        if any(glob.has_magic(str(piece.path)) for piece in self.pieces):
            return False
        if name in self.as_text or "." in name or name in self.pieces[0].keys:
            return False
        kind, *others = {
            _stored_type(piece.stored_schema.field(name).type) for piece in self.pieces
        }
        is_number = pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64(), pa.bool_())
        return not others and (is_number or kind == pa.string())

    def _read_with_cudf(self, names: list[str]) -> Any:
        pieces = [piece for piece in self.pieces if piece.n_rows]
        try:
            return import_rapids("cudf").read_parquet(
                [str(piece.path) for piece in pieces],
                columns=names,
                row_groups=[list(piece.groups) for piece in pieces],
                use_pandas_metadata=False,
                allow_mismatched_pq_schemas=True,
                dataset_kwargs={"partitioning": None},
            )
        except (RuntimeError, ValueError) as error:
            # Arrow will either read the columns, or name the file that is damaged.
            logging.getLogger("gpusub").warning("cuDF could not read %s: %s", listed(names), error)
            return None


def _stored_type(kind: pa.DataType) -> pa.DataType:
    """Parquet stores all of Arrow's kinds of text alike, and cuDF reads them as strings."""
    values = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.string() if values in (pa.string(), pa.large_string(), pa.string_view()) else kind
