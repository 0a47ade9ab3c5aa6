"""Read a Parquet file or folder, whole or a few row groups at a time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from gpusub.data.parquet_errors import naming_parquet_file
from gpusub.io.folders import files_in, keys_of, widened
from gpusub.io.roles import with_text_at

_PIECE_CELLS = 1 << 24


@dataclass(frozen=True)
class Piece:
    """Some row groups of one file. `keys` are the columns in its path, such as year=2020."""

    path: Path
    footer: Any
    groups: Sequence[int]
    n_rows: int
    schema: pa.Schema
    keys: dict[str, pa.Scalar]
    int96_unit: str

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"footer": None}  # it is too large to send with every task

    def read(
        self, names: list[str] | None = None, as_text: Sequence[str] = (), threads: bool = False
    ) -> pa.Table:
        schema = self.schema if names is None else pa.schema(map(self.schema.field, names))
        with naming_parquet_file(self.path), _open(self.path, self.footer, self.int96_unit) as file:
            table = file.read_row_groups(self.groups, names, use_threads=threads)
            if self.keys or table.schema != schema:
                keys = {name: pa.repeat(key, self.n_rows) for name, key in self.keys.items()}
                columns = [keys[name] if name in keys else table[name] for name in schema.names]
                table = pa.table(columns, schema=schema)
        return with_text_at(table, [i for i, name in enumerate(schema.names) if name in as_text])


@dataclass(frozen=True)
class ParquetSource:
    """What the footers say: a piece for each whole file, in row order, and a schema for all."""

    files: list[Piece]
    schema: pa.Schema
    n_rows: int

    @classmethod
    def open(cls, path: Path) -> "ParquetSource":
        paths = files_in(path.absolute()) if path.is_dir() else [path.absolute()]
        with ThreadPoolExecutor() as pool:
            files = list(pool.map(_whole_file, paths))
        keys = keys_of([file.relative_to(path.absolute()).parent for file in paths])
        schema = files[0].schema
        keys = {name: values for name, values in keys.items() if name not in schema.names}
        for file in files:
            schema = schema if file.schema == schema else widened(schema, file.schema, file.path)
        for name, values in keys.items():
            schema = schema.append(pa.field(name, values.type))
        files = [
            replace(file, schema=schema, keys={name: values[at] for name, values in keys.items()})
            for at, file in enumerate(files)
        ]
        return cls(files, schema, sum(file.n_rows for file in files))

    def read(self) -> pa.Table:
        threads = len(self.files) < pa.cpu_count()
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return pa.concat_tables(pool.map(lambda file: file.read(threads=threads), self.files))

    def pieces(self) -> Iterator[Piece]:
        """Cut the files into runs of row groups that each fit in memory."""
        for file in self.files:
            first = n_rows = 0
            for group in file.groups:
                size = file.footer.row_group(group).num_rows
                if n_rows and (n_rows + size) * len(self.schema) > _PIECE_CELLS:
                    yield replace(file, groups=range(first, group), n_rows=n_rows)
                    first, n_rows = group, 0
                n_rows += size
            if n_rows:
                yield replace(file, groups=file.groups[first:], n_rows=n_rows)


def _open(path: Path, footer: Any, int96_unit: str) -> parquet.ParquetFile:
    return parquet.ParquetFile(path, metadata=footer, coerce_int96_timestamp_unit=int96_unit)


def _whole_file(path: Path) -> Piece:
    """Old INT96 times are read as microseconds, since nanoseconds end in 2262, if that is exact."""
    with naming_parquet_file(path):
        footer, unit = parquet.read_metadata(path), "us"
        old = [column.path for column in footer.schema if column.physical_type == "INT96"]
        if old and b"org.apache.spark.version" not in (footer.metadata or {}):
            with _open(path, footer, "us") as coarse, _open(path, footer, "ns") as fine:
                pairs = zip(coarse.read(old), fine.read(old), strict=True)
                unit = "ns" if any(_is_finer(*pair) for pair in pairs) else "us"
        with _open(path, footer, unit) as file:
            groups = range(footer.num_row_groups)
            return Piece(path, footer, groups, footer.num_rows, file.schema_arrow, {}, unit)


def _is_finer(coarse: pa.ChunkedArray, fine: pa.ChunkedArray) -> bool:
    """Both overflow alike for far dates, so they differ only by nanoseconds."""
    return pa.types.is_timestamp(fine.type) and coarse.cast(fine.type, safe=False) != fine
