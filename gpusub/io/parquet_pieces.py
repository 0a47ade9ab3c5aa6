"""Read Parquet a few row groups at a time, for tables that do not fit in memory."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from gpusub.errors import InputError
from gpusub.io.roles import with_text_at

_PIECE_CELLS = 1 << 24


@dataclass(frozen=True)
class Piece:
    """Some row groups of one file. A folder's name may add columns, such as year=2020."""

    fragment: Any
    schema: pa.Schema
    n_rows: int

    def read(self, columns: list[str] | None = None, as_text: Sequence[str] = ()) -> pa.Table:
        with _naming(self.fragment.path):
            table = self.fragment.to_table(self.schema, columns, use_threads=False)
        return with_text_at(table, [i for i, n in enumerate(table.column_names) if n in as_text])


def pieces_of(path: Path) -> list[Piece]:
    """Cut a file or folder, reading only the footers."""
    from dask.utils import natural_sort_key
    from pyarrow import dataset

    by_folder = "hive" if path.is_dir() else None
    files = dataset.dataset(
        path, format="parquet", partitioning=by_folder, partition_base_dir=str(path)
    )
    # Dask's order, in which part.10 follows part.9.
    fragments = sorted(files.get_fragments(), key=lambda file: natural_sort_key(file.path))
    schema, last = files.schema, None
    for fragment in fragments:
        with _naming(fragment.path):
            own = fragment.physical_schema
        in_path = dataset.get_partition_keys(fragment.partition_expression)
        if odd := {*own.names, *in_path} ^ set(schema.names):
            raise InputError(
                f"{fragment.path} and the first file differ in the column {odd.pop()!r}."
            )
        if last is None or own != last:
            schema, last = _widened(schema, own, fragment.path), own

    most_rows, pieces = _PIECE_CELLS // max(1, len(schema)), []
    for fragment in fragments:
        groups = fragment.row_groups
        runs: list[list[Any]] = []
        size = 0
        for group in groups:
            if not runs or size + group.num_rows > most_rows:
                runs.append([])
                size = 0
            runs[-1].append(group)
            size += group.num_rows
        for run in runs:
            some = fragment.subset(row_group_ids=[group.id for group in run])
            pieces.append(Piece(some, schema, sum(group.num_rows for group in run)))
    return pieces


def cells_in(path: Path) -> int:
    if path.is_dir():
        return sum(piece.n_rows * len(piece.schema) for piece in pieces_of(path))
    footer = parquet.read_metadata(path)
    return footer.num_rows * footer.num_columns


def read_folder(path: Path) -> pa.Table:
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        tables = list(pool.map(Piece.read, pieces_of(path)))
    return pa.concat_tables(tables) if tables else pa.table({})


def check_readable(file: str) -> None:
    with _naming(file):
        parquet.ParquetFile(file).scan_contents()


def _widened(schema: pa.Schema, other: pa.Schema, file: str) -> pa.Schema:
    """Give each column a type that holds the values of both."""
    for theirs in other:
        index = schema.get_field_index(theirs.name)
        pair = [schema.field(index), theirs]
        kinds = [field.type for field in pair]
        if all(map(pa.types.is_dictionary, kinds)):
            kinds = [pa.dictionary(pa.int32(), kind.value_type, kind.ordered) for kind in kinds]
        else:
            kinds = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
        alone = [
            pa.schema([field.with_type(kind)]) for field, kind in zip(pair, kinds, strict=True)
        ]
        try:
            schema = schema.set(index, pa.unify_schemas(alone, promote_options="permissive")[0])
        except pa.ArrowException:
            raise InputError(
                f"Column {theirs.name!r} is {theirs.type} in {file}, but {pair[0].type} in an "
                "earlier file. Save it with one type."
            ) from None
    return schema


@contextmanager
def _naming(file: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{file} cannot be read as Parquet: {str(error).strip()}") from None
