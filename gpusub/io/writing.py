"""Write a table so that the file appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from gpusub.errors import InputError
from gpusub.io.cells import connect
from gpusub.io.reading import ARROW_SUFFIXES, PARQUET_SUFFIXES

_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t"}
_COMPRESSED = (".gz", ".zst")


def is_text_output(path: Path) -> bool:
    return _format_of(path) in _SEPARATORS


def check_output(path: Path, source: Path) -> None:
    """Refuse, before any work, an output that cannot be written or that would harm the input."""
    if path.suffix.lower() not in PARQUET_SUFFIXES + ARROW_SUFFIXES and not is_text_output(path):
        raise InputError(f"{path}: the output must end in .parquet, .arrow, .csv or .tsv.")
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: the output must be a file in a folder that you can write to.")
    is_source = path.exists() and source.exists() and path.samefile(source)
    if is_source or source.resolve() in path.resolve().parents:
        raise InputError(f"{path}: the output would overwrite or join the input. Choose another.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft, which becomes `path` only if the block succeeds."""
    with TemporaryDirectory(dir=path.parent, prefix=".gpusub-") as folder:
        draft = Path(folder, path.name).absolute()
        yield draft
        draft.replace(path)


def write_table(table: pa.Table, path: Path, *, header: bool = True) -> None:
    """Write in the format that the suffix names. `header` matters for delimited text only."""
    with replacing(path) as draft:
        if is_text_output(path):
            _write_text(table, draft, header)
        elif path.suffix.lower() in ARROW_SUFFIXES:
            from pyarrow import feather

            feather.write_feather(table, draft)
        else:
            from pyarrow import parquet

            parquet.write_table(table, draft)


def _format_of(path: Path) -> str:
    return (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix.lower()


def _write_text(table: pa.Table, path: Path, header: bool) -> None:
    import duckdb

    # The names go in as a row of text, since DuckDB would rename repeated or empty ones.
    plain = [f"c{index}" for index in range(table.num_columns)]
    try:
        with connect() as connection:
            relation = connection.from_arrow(table.rename_columns(plain))
            rows = pa.table(relation.project("COLUMNS(*)::VARCHAR"))
            names = pa.table([[name or None] for name in table.column_names], schema=rows.schema)
            lines = connection.from_arrow(pa.concat_tables([names, rows]) if header else rows)
            lines.write_csv(str(path), sep=_SEPARATORS[_format_of(path)], header=False)
    except duckdb.Error as error:
        raise InputError(f"{path.name} could not be written: {error}") from None
