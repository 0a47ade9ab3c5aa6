"""Read a file or folder as features, a target, and the rows to give back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusub.data.containers import take_arrow
from gpusub.errors import InputError
from gpusub.io.cells import read_cells
from gpusub.io.header import name_columns
from gpusub.io.options import TextOptions
from gpusub.io.parsing import (
    as_levels,
    parse_column,
    parse_exactly,
    parse_target,
    with_decimal_mark,
)
from gpusub.io.roles import Roles, with_text_at

PARQUET_SUFFIXES = (".parquet", ".pq")
ARROW_SUFFIXES = (".arrow", ".feather", ".ipc")
_UNREAD_SUFFIXES = (".zip", ".xz", ".7z", ".tar", ".xls", ".xlsx", ".ods", ".npy", ".npz", ".json")
# Leading zeros or plus signs, very long integers and units do not survive as numbers.
_ONLY_TEXT_KEEPS = r"^[-+]?(0\d|\d{16,}$)|^\+|[$€£%]"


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
        stored = take_arrow(self.stored, indices)
        if as_text or self.parsed is self.stored:
            return stored
        pairs = zip(stored.columns, take_arrow(self.parsed, indices).columns, strict=True)
        columns = [_faithful(pc.utf8_trim_whitespace(text), parsed) for text, parsed in pairs]
        return pa.table(columns, names=stored.column_names)


def _faithful(text: pa.ChunkedArray, parsed: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the typed column, unless it would lose or invent part of what the text says."""
    present = text.filter(parsed.is_valid())
    if pa.types.is_temporal(parsed.type):
        loses = pc.invert(pc.match_substring_regex(present, r"\d{4}"))  # no century
    else:
        loses = pc.match_substring_regex(present, _ONLY_TEXT_KEEPS)
    return text if parsed.type == text.type or pc.any(loses).as_py() else parsed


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
        with pa.OSFile(str(path)) as file:
            is_stream = file.read(4) == b"\xff" * 4
            file.seek(0)
            table = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file).read_all()
    elif path.is_dir():
        from gpusub.io.parquet_pieces import read_folder

        table = read_folder(path)
    else:
        from pyarrow import parquet

        table = parquet.ParquetFile(path).read()
    roles = Roles.of_schema(table.schema, len(table), target, drop, categorical)
    return _applied(roles, with_text_at(table, roles.categorical), table, table)


def _read_text(
    path: Path,
    target: str | None,
    drop: Sequence[str],
    categorical: Sequence[str],
    options: TextOptions,
) -> TableFile:
    cells, titles = name_columns(*read_cells(path, options), target, options)
    roles = Roles.of_schema(cells.schema, len(cells), target, drop, categorical)
    notes = [f"Title lines left out: {titles}."] if titles else []
    if cells.column_names[0] == "" and 0 in roles.features:
        roles.features.remove(0)
        notes.append("The unnamed first column was taken for row names, and is not a feature.")

    options = with_decimal_mark(cells, options)
    columns = []
    for index, (name, column) in enumerate(zip(cells.column_names, cells.columns, strict=True)):
        if index in roles.categorical:
            column = as_levels(column, options)
        elif index == roles.target:
            column = parse_target(name, column, options)
        elif index in roles.features:
            column = parse_column(name, column, options)
        else:
            column = parse_exactly(column)
        columns.append(column)
    parsed = pa.table(columns, names=cells.column_names)
    return replace(
        _applied(roles, parsed, cells, parsed), has_header=titles is not None, notes=notes
    )


def _applied(roles: Roles, table: pa.Table, stored: pa.Table, parsed: pa.Table) -> TableFile:
    target = None if roles.target is None else table[roles.target]
    return TableFile(table.select(roles.features), target, stored, parsed, True, [])
