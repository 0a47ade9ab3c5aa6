"""Read a Parquet file or folder, whole or a few row groups at a time."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs, parquet

from gpusub.data.parquet_errors import naming_parquet_file
from gpusub.errors import InputError
from gpusub.io.parsing import parse_exactly

_PIECE_CELLS = 1 << 24
# These keep deleted and replaced rows in their files, and only their logs tell which.
_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}


@dataclass(frozen=True)
class Piece:
    """Some row groups of one file. `keys` are the columns in its path, such as year=2020."""

    path: Path
    footer: Any
    int96_unit: str
    schema: pa.Schema
    groups: range
    n_rows: int
    keys: dict[str, Any]
    stored_schema: pa.Schema

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"footer": None}  # it is too large to send with every task

    def read(self, names: list[str] | None = None, threads: bool = False) -> pa.Table:
        schema = self.schema if names is None else pa.schema(map(self.schema.field, names))
        with naming_parquet_file(self.path), _open(self.path, self.footer, self.int96_unit) as file:
            table = file.read_row_groups(self.groups, names, use_threads=threads)
            for name, key in self.keys.items():
                table = table.append_column(name, pa.repeat(key, self.n_rows))
            return table if table.schema == schema else table.select(schema.names).cast(schema)


class ParquetSource:
    """What the footers say: `files` has a piece for each, in row order, and `schema` fits all."""

    def __init__(self, path: Path) -> None:
        path = path.absolute()
        with ThreadPoolExecutor() as pool:
            files = list(pool.map(_whole_file, _files_in(path) if path.is_dir() else [path]))
        schema, keys = files[0].schema, [_keys_of(file, path) for file in files]
        names, last = {*schema.names, *keys[0]}, pa.schema([])
        for file, own in zip(files, keys, strict=True):
            if odd := ({*file.schema.names, *own} ^ names) or (own.keys() ^ keys[0]):
                raise InputError(f"{file.path} and the first file differ in column {odd.pop()!r}.")
            if len(files) > 1 and file.schema != last:  # even equal files need room for more levels
                schema, last = _widened(schema, file), file.schema
        for name in keys[0]:
            values = parse_exactly(pa.array([own[name] for own in keys], pa.string()))
            schema = schema.append(pa.field(name, values.type))
            for file, value in zip(files, values, strict=True):
                file.keys[name] = value
        self.files = [replace(file, schema=schema) for file in files]
        self.schema, self.n_rows = schema, sum(file.n_rows for file in files)

    def read(self) -> pa.Table:
        threads = len(self.files) < pa.cpu_count()
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return pa.concat_tables(pool.map(lambda file: file.read(None, threads), self.files))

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


def _files_in(folder: Path) -> list[Path]:
    """List the data files in Dask's order, in which part.10 follows part.9. Ties go by name."""
    from dask.utils import natural_sort_key

    found = fs.LocalFileSystem().get_file_info(fs.FileSelector(str(folder), recursive=True))
    inner = [Path(entry.path) for entry in found if not entry.is_file]
    for place in [*folder.resolve().parents, folder, *inner]:
        if kinds := [kind for kind, log in _LOGS.items() if any(place.glob(log))]:
            problem = f"{place} is in the {kinds[0]} format, whose files may hold deleted rows."
            raise InputError(f"{problem} Export it as plain Parquet first.")
    paths = map(Path, sorted(sorted(f.path for f in found if f.is_file), key=natural_sort_key))
    is_hidden = re.compile(r"\.|_[^=]*$").match  # _SUCCESS is, but not _year=2020
    if files := [path for path in paths if not any(map(is_hidden, path.relative_to(folder).parts))]:
        return files
    raise InputError("It has no rows of data.")


def _keys_of(file: Piece, root: Path) -> dict[str, str | None]:
    folders = file.path.relative_to(root).parent.parts
    pairs = (map(unquote, name.split("=", 1)) for name in folders if "=" in name)
    own = {name: None if text == "__HIVE_DEFAULT_PARTITION__" else text for name, text in pairs}
    return {name: text for name, text in own.items() if name not in file.schema.names}


def _open(path: Path, footer: Any, int96_unit: str) -> parquet.ParquetFile:
    return parquet.ParquetFile(path, metadata=footer, coerce_int96_timestamp_unit=int96_unit)


def _whole_file(path: Path) -> Piece:
    """Nanoseconds end in 2262, so old INT96 times are read with them only if they hold some."""
    with naming_parquet_file(path):
        footer, unit = parquet.read_metadata(path), "us"
        old = [c.path for c in footer.schema if c.physical_type == "INT96" and c.path == c.name]
        if old and b"org.apache.spark.version" not in (footer.metadata or {}):  # Spark has none
            coarse, fine = (_open(path, footer, each).read(old) for each in ("us", "ns"))
            unit = "us" if coarse.cast(fine.schema, safe=False) == fine else "ns"
        schema, groups = _open(path, footer, unit).schema_arrow, range(footer.num_row_groups)
    return Piece(path, footer, unit, schema, groups, footer.num_rows, {}, schema)


def _widened(schema: pa.Schema, file: Piece) -> pa.Schema:
    """Give each column a type that holds the values of the earlier files and of this one."""
    for theirs in file.schema:
        pair = schema.field(theirs.name), theirs
        kinds = [f.type.value_type if pa.types.is_dictionary(f.type) else f.type for f in pair]
        if all(pa.types.is_dictionary(field.type) for field in pair):
            kinds = [pa.dictionary(pa.int32(), kind, theirs.type.ordered) for kind in kinds]
        alone = [pa.schema([f.with_type(kind)]) for f, kind in zip(pair, kinds, strict=True)]
        try:
            both = pa.unify_schemas(alone, promote_options="permissive")[0]
        except pa.ArrowException:
            problem = f"Column {theirs.name!r} is {theirs.type} in {file.path}, but {pair[0].type}"
            raise InputError(f"{problem} in an earlier file. Save it with one type.") from None
        schema = schema.set(schema.get_field_index(theirs.name), both)
    return schema
