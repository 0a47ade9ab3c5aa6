"""Find the header among the first rows of text cells, and drop what holds no data."""

from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from gpusub.data.files.names import folded, is_position
from gpusub.data.files.options import TextOptions
from gpusub.data.files.parsing import looks_missing, looks_numeric
from gpusub.errors import InputError

_ROWS_SEEN = 50
_LAST_HEADER_ROW = 10

Row = list[str]


def name_columns(
    cells: pa.Table, target: str | None, options: TextOptions
) -> tuple[pa.Table, int | None]:
    """Return the data under their names, and the title rows dropped (None without a header)."""
    cells = _without_blank_rows(cells)
    if not len(cells):
        raise InputError("It is empty.")
    columns = [column.to_pylist() for column in cells[:_ROWS_SEEN].columns]
    rows = [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]
    at = None if options.header is False else _header_row(rows, target, options)
    if at is None:
        return cells.rename_columns([f"column{i}" for i in range(cells.num_columns)]), None
    data = cells[at + 1 + options.units_row :].rename_columns(rows[at])
    named = [i for i, name in enumerate(rows[at]) if name or data[i].null_count < len(data)]
    return data.select(named), at


def _without_blank_rows(cells: pa.Table) -> pa.Table:
    blank = []
    for column in cells.columns:
        blank.append(pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True))
        if not pc.any(blank[-1]).as_py():
            return cells
    return cells.filter(pc.invert(reduce(pc.and_, blank)))


def _header_row(rows: list[Row], target: str | None, options: TextOptions) -> int | None:
    top = rows[:_LAST_HEADER_ROW]
    full = [index for index, row in enumerate(top) if sum(map(bool, row)) > 1] or [0]
    if target is not None and not is_position(target):
        for index in full:
            if folded(target) in map(folded, rows[index]):
                return index
    return full[0] if options.header or _reads_as_header(rows[full[0] :], options) else None


def _reads_as_header(rows: list[Row], options: TextOptions) -> bool:
    first, *rest = rows
    counted = [cell for cell in first if looks_numeric(cell)]
    if len(counted) > 2 and counted == [str(position) for position in range(len(counted))]:
        return True  # pandas' names for the columns of an array
    columns = [(cell, [row[i] for row in rest]) for i, cell in enumerate(first)]
    words_over_numbers = [
        cell
        for cell, below in columns
        if not (looks_numeric(cell) or looks_missing(cell, options))
        and 2 * sum(map(looks_numeric, below)) > len(below)
    ]
    if counted and words_over_numbers:
        raise InputError(
            f"The first row holds both {counted[0]!r} and {words_over_numbers[0]!r}, so it may be "
            "names or data. Pass --header or --no-header."
        )
    repeats_below = any(cell and cell in below for cell, below in columns)
    return bool(words_over_numbers) or not (counted or repeats_below)
