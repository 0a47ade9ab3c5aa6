"""The table from a file's suffix to its reader and writer."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow import feather, parquet

from gpusub.errors import InputError
from gpusub.io.columns import ColumnKeys, TableFile
from gpusub.io.delimited import read_text, write_text
from gpusub.io.options import TextOptions
from gpusub.io.parquet import ParquetSource

_UNREAD = ".zip .xz .7z .tar .xls .xlsx .ods .npy .npz .json .jsonl .orc .avro"


class Format(NamedTuple):
    read: Callable[[Path, ColumnKeys, TextOptions], TableFile]
    write: Callable[[pa.Table, Path, bool], None]
    is_text: bool = False


def _read_arrow(path: Path, keys: ColumnKeys, options: TextOptions) -> TableFile:
    with pa.OSFile(str(path)) as file:
        is_stream = file.read(4) == b"\xff" * 4
        file.seek(0)
        table = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file).read_all()
    schema = pa.schema(map(_without_views, table.schema), table.schema.metadata)
    return TableFile.of_typed(pa.table(table.columns, schema=schema), keys)


def _without_views(field: pa.Field) -> pa.Field:
    """Arrow can neither take rows from the view types that Polars saves, nor always write them."""
    kind = field.type
    if pa.types.is_dictionary(kind):
        values = _without_views(field.with_type(kind.value_type)).type
        kind = pa.dictionary(kind.index_type, values, kind.ordered)
    elif pa.types.is_large_list(kind):
        kind = pa.large_list(_without_views(kind.value_field))
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(_without_views, kind))
    plain = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
    return field.with_type(plain.get(str(kind), kind))


ARROW = Format(_read_arrow, lambda table, path, _: feather.write_feather(table, path))
PARQUET = Format(
    lambda path, keys, _: TableFile.of_typed(ParquetSource(path).read(), keys),
    lambda table, path, _: parquet.write_table(table, path),
)
CSV = Format(read_text, write_text, is_text=True)
FORMATS = {
    **dict.fromkeys([".parquet", ".parq", ".pq"], PARQUET),
    **dict.fromkeys([".arrow", ".feather", ".ipc"], ARROW),
    **dict.fromkeys([".csv", ".txt"], CSV),
    ".tsv": CSV._replace(write=partial(write_text, separator="\t")),
}


def input_format(path: Path) -> Format:
    """A file with another suffix is text, unless it begins as Parquet does."""
    if path.is_dir():
        return PARQUET
    if path.suffix.lower() in _UNREAD.split():
        raise InputError(f"{path.suffix} files are not read. Save it as CSV or Parquet.")
    with pa.OSFile(str(path)) as file:
        return FORMATS.get(path.suffix.lower(), PARQUET if file.read(4) == b"PAR1" else CSV)


def output_format(path: Path) -> Format:
    is_compressed = path.suffix in (".gz", ".zst")
    found = FORMATS.get((path.with_suffix("") if is_compressed else path).suffix.lower())
    if found is None or (is_compressed and not found.is_text):
        raise InputError(f"{path}: the output must end in .parquet, .arrow, .csv or .tsv.")
    return found
