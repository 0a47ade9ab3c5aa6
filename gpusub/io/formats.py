"""Read a file or folder, through the table from its suffix to its reader and writer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow import feather, parquet

from gpusub.errors import InputError, OptionError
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
    if pa.types.is_dictionary(kind) and kind.value_type == pa.string_view():
        kind = pa.dictionary(kind.index_type, pa.large_string(), kind.ordered)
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


def read_file(
    path: str | Path,
    target: str | int | None = None,
    *,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    text: TextOptions | None = None,
) -> TableFile:
    r"""Read Parquet, Arrow or delimited text, as the command does.

    Parameters
    ----------
    path : str or pathlib.Path
        A file, or a folder of Parquet files.
    target : str or int, optional
        The label's column: a name in any letter case, or a position from 0. -1 is the last.
    drop : sequence of str, default=()
        Columns to keep out of the features, as a stored pandas index is.
    categorical : sequence of str, default=()
        Columns to treat as categories, whatever they look like.
    text : TextOptions, optional
        What a delimited file does not make plain by itself.

    Returns
    -------
    TableFile
        Its `features` are an Arrow table, and its `target` is an Arrow column or None.

    Raises
    ------
    InputError
        If the file cannot be read, or is ambiguous. The message names the option to pass.

    Examples
    --------
    >>> import gpusub
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "trees.csv").write_text("height;kind\n1,5;oak\n2,25;elm\n")
    ...     file = gpusub.read_file(Path(folder, "trees.csv"), "kind")
    >>> file.features.to_pydict(), file.target.to_pylist()
    ({'height': [1.5, 2.25]}, ['oak', 'elm'])
    """
    path, keys = Path(path), ColumnKeys(None if target is None else str(target), drop, categorical)
    with naming_errors(path):
        return input_format(path).read(path, keys, text or TextOptions())


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    try:
        yield
    except MemoryError:  # Arrow's is an ArrowException too, but no fault of the file
        raise
    except OptionError as error:
        raise OptionError(f"{path}: ", *error.args) from None
    except (InputError, pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: {error}") from None
