"""Read a file or folder as features, a target, and the rows to give back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusub.data.files.cells import read_cells
from gpusub.data.files.header import name_columns
from gpusub.data.files.options import TextOptions
from gpusub.data.files.parsing import clean_text, parse_column, with_decimal_mark
from gpusub.data.files.roles import Roles
from gpusub.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".pq")
ARROW_SUFFIXES = (".arrow", ".feather", ".ipc")
_UNREAD_SUFFIXES = (".zip", ".xz", ".7z", ".tar", ".xls", ".xlsx", ".ods", ".npy", ".npz", ".json")
# Leading zeros and very long integers do not survive as numbers.
_ONLY_TEXT_KEEPS = r"^[-+]?(0\d|\d{16,}$)"


@dataclass(frozen=True)
class TableFile:
    """A file's columns. `stored` is what the file holds: text cells, if it is delimited."""

    features: pa.Table
    target: pa.ChunkedArray | None
    stored: pa.Table
    parsed: pa.Table
    has_header: bool
    notes: list[str]

    @property
    def column_names(self) -> list[str]:
        return self.stored.column_names

    def rows(self, indices: np.ndarray, *, as_text: bool) -> pa.Table:
        """Return rows with all their columns, for a delimited file or for a typed one."""
        stored = self.stored.take(indices)
        if as_text or self.parsed is self.stored:
            return stored
        columns = []
        for text, parsed in zip(stored.columns, self.parsed.take(indices).columns, strict=True):
            trimmed = pc.utf8_trim_whitespace(text)
            is_number = pa.types.is_integer(parsed.type) or pa.types.is_floating(parsed.type)
            loses = (
                is_number and pc.any(pc.match_substring_regex(trimmed, _ONLY_TEXT_KEEPS)).as_py()
            )
            columns.append(trimmed if loses or parsed.type == text.type else parsed)
        return pa.table(columns, names=stored.column_names)


def read_file(
    path: str | Path,
    target: str | int | None = None,
    *,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    text: TextOptions | None = None,
) -> TableFile:
    """Read Parquet (a file or a folder), Arrow, or delimited text.

    Columns are given by name, or by position from 0. Those in `drop`, and a stored pandas index,
    are kept out of the features.
    """
    path, options = Path(path), text or TextOptions()
    key = None if target is None else str(target)
    with naming_errors(path):
        if path.suffix.lower() in _UNREAD_SUFFIXES:
            raise InputError(f"{path.suffix} files are not read. Save it as CSV or Parquet.")
        if is_parquet(path) or path.suffix.lower() in ARROW_SUFFIXES:
            return _read_typed(path, key, drop, categorical)
        return _read_text(path, key, drop, categorical, options)


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in PARQUET_SUFFIXES


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    try:
        yield
    except (InputError, pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: {error}") from None


def _read_typed(
    path: Path, target: str | None, drop: Sequence[str], categorical: Sequence[str]
) -> TableFile:
    if path.suffix.lower() in ARROW_SUFFIXES:
        from pyarrow import feather

        table = feather.read_table(path)
    elif path.is_dir():
        from gpusub.data.files.parquet_pieces import read_folder

        table = read_folder(path)
    else:
        from pyarrow import parquet

        table = parquet.ParquetFile(path).read()
    roles = Roles.of_schema(table.schema, len(table), target, drop, categorical)
    columns = [
        column.cast(pa.large_string()) if i in roles.categorical else column
        for i, column in enumerate(table.columns)
    ]
    return _applied(roles, pa.table(columns, names=table.column_names), table, table)


def _read_text(
    path: Path,
    target: str | None,
    drop: Sequence[str],
    categorical: Sequence[str],
    options: TextOptions,
) -> TableFile:
    cells, skipped = read_cells(path, options)
    cells, titles = name_columns(cells, target, options)
    if titles is None and skipped:
        raise InputError(
            f"Its first lines have other numbers of fields than the rest. "
            f"Mend them, or pass --skip-rows {skipped} to leave them out."
        )
    roles = Roles.of_schema(cells.schema, len(cells), target, drop, categorical)
    notes = (
        [f"Title lines left out: {skipped + titles}."]
        if titles is not None and skipped + titles
        else []
    )
    if cells.column_names[0] == "" and 0 in roles.features:
        roles.features.remove(0)
        notes.append("The unnamed first column was taken for row names, and is not a feature.")

    options = with_decimal_mark(cells, options)
    columns = []
    for index, (name, column) in enumerate(zip(cells.column_names, cells.columns, strict=True)):
        if index in roles.categorical:
            column = clean_text(column, options)
        elif index in roles.features or index == roles.target:
            column = parse_column(name, column, options)
        else:
            with suppress(InputError):  # a dropped column may stay text
                column = parse_column(name, column, options)
        columns.append(column)
    parsed = pa.table(columns, names=cells.column_names)
    return replace(
        _applied(roles, parsed, cells, parsed), has_header=titles is not None, notes=notes
    )


def _applied(roles: Roles, table: pa.Table, stored: pa.Table, parsed: pa.Table) -> TableFile:
    target = None if roles.target is None else table[roles.target]
    return TableFile(table.select(roles.features), target, stored, parsed, True, [])
