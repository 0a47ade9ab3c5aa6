"""Split delimited text into cells. DuckDB reads tidy files, and the csv module all others."""

import glob
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from io import TextIOWrapper
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gpusub.errors import InputError, OptionError, Setting
from gpusub.io.dialects import Dialect, QuoteError, Rows, fits
from gpusub.io.options import TextOptions

_LINES_SEEN = 200
_BATCH_ROWS = 500


def connect() -> Any:
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    return connection


def read_cells(path: Path, options: TextOptions) -> tuple[pa.Table, Rows]:
    """Return the cells as text, and the rows above them that have other numbers of fields."""
    head = list(islice(_lines(path, options), (options.skip_rows or 0) + _LINES_SEEN))
    dialect = Dialect.of(head, options)
    if not (rows := dict(dialect.rows(head))):
        raise InputError("It is empty.")
    above = dict(takewhile(lambda row: not fits(row[1], dialect.width), rows.items()))
    if above:
        options = replace(options, skip_rows=min(rows.keys() - above) - 1)
    try:
        cells = _tidy_cells(path, options, dialect) or _any_cells(path, options, dialect)
        if options.quotes is None:
            _refuse_swallowed_rows(cells, dialect)
    except QuoteError:
        if dialect.separator != "\t" or options.quotes:
            raise
        # Most programs that write tabs leave quote marks as they are.
        cells = _any_cells(path, options, replace(dialect, quotes=False))
    return cells, above


def _lines(path: Path, options: TextOptions) -> Iterator[str]:
    """Yield the lines. Those to skip are blank, so that the others keep their numbers."""
    try:
        with TextIOWrapper(pa.input_stream(path), options.encoding, newline="") as lines:
            yield from ("" for _ in islice(lines, options.skip_rows or 0))
            yield next(lines, "").removeprefix("\ufeff")
            yield from lines
    except LookupError:
        raise InputError(f"{options.encoding!r} is not a known encoding.") from None
    except UnicodeError:
        problem = f"It is not {options.encoding} text. Name its encoding, as in "
        raise OptionError(problem, Setting("encoding", "cp1252"), " or utf-16.") from None


def _tidy_cells(path: Path, options: TextOptions, dialect: Dialect) -> pa.Table | None:
    """Return None for a file that DuckDB does not read as it is."""
    import duckdb

    if options.skip_rows or options.encoding != "utf-8" or dialect.padded or not dialect.quotes:
        return None
    query = """FROM read_csv($path, delim = $separator, quote = '"', escape = $escape,
        columns = $columns, header = false, auto_detect = false, hive_partitioning = false)"""
    values = {
        "path": glob.escape(str(path.absolute())),
        "separator": dialect.separator,
        "columns": {f"column{index}": "VARCHAR" for index in range(dialect.width)},
    }
    for escape in '"\\' * (path.suffix != ".bz2"):  # Spark escapes quotes with a backslash
        with suppress(duckdb.Error, OSError), connect() as connection:
            return pa.table(connection.sql(query, params=values | {"escape": escape}))
    return None


def _any_cells(path: Path, options: TextOptions, dialect: Dialect) -> pa.Table:
    rows, width = dialect.rows(_lines(path, options), strict=True), dialect.width
    batches = []
    while batch := list(islice(rows, _BATCH_ROWS)):
        for line, row in batch:
            if not fits(row, width):
                raise InputError(
                    f"Line {line:,} has {len(row)} fields where the others have {width}: "
                    f"{dialect.separator.join(row)[:60]!r}. Mend or remove it."
                )
        batches.append(pa.array([row[:width] for _, row in batch], pa.list_(pa.string(), width)))
    lists = pa.chunked_array(batches, pa.list_(pa.string(), width))
    columns = (pc.list_element(lists, index) for index in range(width))
    return pa.table(
        {f"column{i}": pc.if_else(pc.equal(text, ""), None, text) for i, text in enumerate(columns)}
    )


def _refuse_swallowed_rows(cells: pa.Table, dialect: Dialect) -> None:
    """Two stray quotes make one cell of the rows between, with a row's separators on each line."""
    mark = dialect.separator.encode()
    for column in cells.columns:
        if any(mark in bytes(chunk.buffers()[2] or b"") for chunk in column.chunks):
            breaks = pc.count_substring_regex(column, r"\r\n?|\n")
            long, breaks = (values.filter(pc.greater(breaks, 0)) for values in (column, breaks))
            like_rows = pc.multiply(breaks, dialect.width - 1)
            like_rows = pc.equal(pc.count_substring(long, dialect.separator), like_rows)
            if (pc.mean(like_rows).as_py() or 0) >= 0.5:
                cell = long.filter(like_rows)[0].as_py()[:60]
                problem = f"The quoted cell {cell!r} seems to hold whole rows. Pass "
                advice = " if it is one cell, or ", Setting("quotes", False), "."
                raise QuoteError(problem, Setting("quotes", True), *advice)
