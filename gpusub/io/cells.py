"""Split delimited text into cells. DuckDB reads tidy files, and the csv module all others."""

import csv
import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import TextIOWrapper
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gpusub.errors import InputError, OptionError, Setting
from gpusub.io.options import TextOptions

Row = list[str]
_LINES_SEEN, _BATCH_ROWS = 200, 500
# The first cell nearly always shows that a row is not blank, which spares joining them all.
_NOT_BLANK_ROWS = r"""
    FROM read_csv($path, delim = $separator, quote = '"', escape = $escape, columns = $columns,
        skip = $skip, header = false, auto_detect = false, hive_partitioning = false)
    WHERE CASE WHEN column0 >= '!' THEN true ELSE regexp_matches(concat(*COLUMNS(*)), '\S') END
"""


class Dialect(NamedTuple):
    separator: str
    padded: bool  # the spaces after a separator are no part of the cell
    quotes: bool
    width: int = 1


def connect() -> Any:
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    return connection.execute("SET enable_progress_bar = false")


def read_cells(path: Path, options: TextOptions) -> tuple[pa.Table, dict[int, Row]]:
    """Return the cells as text, and by line the rows above that have other numbers of fields."""
    csv.field_size_limit(2**31 - 1)
    skip = options.skip_rows or 0
    head = list(islice(_lines(path, options.encoding, skip), skip + _LINES_SEEN))
    dialect = _dialect_of(head, options)
    if not (rows := dict(_rows(head, dialect))):
        raise InputError("It is empty.")
    above = dict(takewhile(lambda row: not _fits(row[1], dialect.width), rows.items()))
    first = min(rows.keys() - above)
    skip = first - 1 if above else skip
    is_tidy = options.encoding == "utf-8" and dialect.quotes and not dialect.padded
    try:
        cells = _tidy_cells(path, dialect, skip) if is_tidy else None
        # DuckDB may count the lines to skip in another way.
        if not cells or (skip and [c[0].as_py() or "" for c in cells] != rows[first]):
            cells = _any_cells(_lines(path, options.encoding, skip), dialect)
        if options.quotes is None:
            _refuse_swallowed_rows(cells, dialect)
    except csv.Error as error:
        if dialect.separator != "\t" or options.quotes:
            advice = " Pass ", Setting("quotes", False), " if quote marks are ordinary characters."
            raise OptionError(*error.args, *advice) from None
        # Many programs that write tabs leave quote marks as they are.
        cells = _any_cells(_lines(path, options.encoding, skip), dialect._replace(quotes=False))
    return cells, above


def _lines(path: Path, encoding: str, skip: int) -> Iterator[str]:
    """Those to skip are blank, so that the others keep their numbers."""
    try:
        with TextIOWrapper(pa.input_stream(path), encoding, newline="") as lines:
            yield from ("" for _ in islice(lines, skip))
            yield next(lines, "").removeprefix("\ufeff")
            yield from lines
    except (LookupError, UnicodeError):
        problem = f"It cannot be read as {encoding} text. Name its encoding, as in "
        raise OptionError(problem, Setting("encoding", "cp1252"), " or utf-16.") from None


def _dialect_of(head: list[str], options: TextOptions) -> Dialect:
    """Take the separator that gives the most lines an equal number of fields."""
    marks = [options.separator.replace(r"\t", "\t")] if options.separator else [*",\t;| "]
    text, quotes = "".join(head), options.quotes is not False
    best, most = Dialect(marks[0], False, quotes), (0.0, 0.0)
    may_be_decimal = len(re.findall(r"\d,(?=\d)", text)) > 0.9 * text.count(",")
    for mark in marks:
        is_spaced = 2 * text.count(mark + " ") > text.count(mark)
        for padded in (True, False) if mark == " " else (is_spaced,):
            rows = [row for _, row in _rows(head, Dialect(mark, padded, quotes))] or [[]]
            widths = Counter(map(len, reversed(rows)))  # in a tie, the last line is no title
            width = widths.most_common(1)[0][0]
            if widths[width - 1] and all(_fits(r, width - 1) for r in rows if len(r) == width):
                width -= 1  # most rows end in a separator
            share = sum(_fits(row, width) for row in rows) / len(rows)
            score = share, width - 1.5 * (mark == "," and may_be_decimal)
            is_prose = mark == " " != best.separator and (most[0] > 0.5 or share < 0.9)
            if width > 1 and score > most and not is_prose:
                best, most = Dialect(mark, padded, quotes, width), score
    return best


def _rows(lines: Iterable[str], form: Dialect, strict: bool = False) -> Iterator[tuple[int, Row]]:
    """Yield each row that is not blank, after the number of its first line."""
    is_long = len(form.separator) > 1  # the csv module splits at one character only
    mark = "\x1f" if is_long else form.separator
    lines = (line.replace(form.separator, mark) for line in lines) if is_long else lines
    if form.padded and form.quotes:  # nor does it allow spaces after a closing quote
        spare = re.compile(rf'"(?<=[^\s"{re.escape(mark)}]") +(?={re.escape(mark)}|\r?$)')
        lines = (spare.sub('"', line) for line in lines)
    quoting: Any = csv.QUOTE_MINIMAL if form.quotes else csv.QUOTE_NONE
    rows = csv.reader(
        lines, delimiter=mark, skipinitialspace=form.padded, quoting=quoting, strict=strict
    )
    line = 1
    try:
        for row in rows:
            if any(map(str.strip, row)):
                yield line, [cell.replace(mark, form.separator) for cell in row] if is_long else row
            line = rows.line_num + 1
    except csv.Error:
        raise csv.Error(f"Line {line:,} opens a quote that does not end with its cell.") from None


def _fits(row: Row, width: int) -> bool:
    return len(row) >= width and not "".join(row[width:]).strip()  # spare separators may follow


def _tidy_cells(path: Path, dialect: Dialect, skip: int) -> pa.Table | None:
    import duckdb

    if path.suffix in (".gz", ".zst") and duckdb.__version__ < "2":
        pa.output_stream(os.devnull).upload(pa.input_stream(path))  # it fails if cut short
    columns = {f"column{index}": "VARCHAR" for index in range(dialect.width)}
    values = {"path": glob.escape(str(path.absolute())), "columns": columns, "skip": skip}
    for escape in ('"', "\\") if path.suffix != ".bz2" else ():  # the backslash is Spark's
        with suppress(duckdb.Error, OSError), connect() as connection:
            values |= {"separator": dialect.separator, "escape": escape}
            return pa.table(connection.sql(_NOT_BLANK_ROWS, params=values))
    return None


def _any_cells(lines: Iterable[str], dialect: Dialect) -> pa.Table:
    rows, width, batches = _rows(lines, dialect, strict=True), dialect.width, []
    while batch := dict(islice(rows, _BATCH_ROWS)):
        if odd := [line for line, row in batch.items() if not _fits(row, width)]:
            found = f"Line {odd[0]:,} has {len(batch[odd[0]])} fields"
            raise InputError(f"{found} where the others have {width}. Mend or remove it.")
        batches.append(pa.array(batch.values(), pa.list_(pa.string())))
    columns = (pc.list_element(pa.chunked_array(batches), index) for index in range(width))
    nulled = [pc.if_else(pc.equal(text, ""), None, text) for text in columns]
    return pa.table(nulled, [f"column{index}" for index in range(width)])


def _refuse_swallowed_rows(cells: pa.Table, dialect: Dialect) -> None:
    """Two stray quotes make one cell of the rows between, with a row's separators on each line."""
    for column in cells.columns:
        if any(dialect.separator.encode() in bytes(c.buffers()[2] or b"") for c in column.chunks):
            long = column.filter(pc.match_substring_regex(column, r"[\r\n]"))
            per_line = pc.multiply(pc.count_substring_regex(long, r"\r\n?|\n"), dialect.width - 1)
            like_rows = long.filter(pc.equal(pc.count_substring(long, dialect.separator), per_line))
            if 2 * len(like_rows) >= len(long) > 0:
                problem = f"The quoted cell {like_rows[0].as_py()[:60]!r} may hold rows. Pass "
                raise csv.Error(problem, Setting("quotes", True), " if it is one cell.")
