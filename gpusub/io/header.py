"""Find the header among the first rows of text cells, and drop what holds no data."""

from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from gpusub.errors import InputError
from gpusub.io.names import folded, is_position
from gpusub.io.options import TextOptions
from gpusub.io.parsing import looks_missing, looks_numeric

_ROWS_SEEN = 50
_LAST_HEADER_ROW = 10

Row = list[str]


def name_columns(
    cells: pa.Table, above: list[Row], target: str | None, options: TextOptions
) -> tuple[pa.Table, int | None]:
    """Return the data under their names, and the title lines dropped (None without a header).

    `above` holds the lines before the cells, which have other numbers of fields.
    """
    cells = _without_blank_rows(cells)
    if not len(cells):
        raise InputError("It is empty.")
    columns = [column.to_pylist() for column in cells[:_ROWS_SEEN].columns]
    rows = [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]
    titles = [[cell.strip() for cell in row] for row in above if "".join(row).strip()]
    has_header = options.header is not False
    if has_header and titles and (names := _completed(titles[-1], cells, target)):
        first = 0
    elif has_header and (at := _header_row(rows, target, options)) is not None:
        names, first = rows[at], at + 1
    elif titles:
        raise InputError(
            "Its first lines have other numbers of fields than the rest. Mend them, or pass "
            f"--skip-rows {len(above) + (options.skip_rows or 0)} to leave them out."
        )
    else:
        return cells.rename_columns([f"column{i}" for i in range(cells.num_columns)]), None
    data = cells[first + options.units_row :].rename_columns(names)
    named = [i for i, name in enumerate(names) if name or data[i].null_count < len(data)]
    return data.select(named), len(titles) + first - 1


def _completed(short: Row, cells: pa.Table, target: str | None) -> Row | None:
    """Return the names, if this line is a header that lacks one. Only the target's name tells."""
    if len(short) != cells.num_columns - 1 or not _holds_name(short, target):
        return None
    if cells.columns[-1].null_count == len(cells):
        return [*short, ""]  # the rows end in a separator
    has_fractions = pc.any(pc.match_substring_regex(cells[0], r"^\s*-?\d*[.,]\d")).as_py()
    if has_fractions or len(pc.unique(cells[0])) < len(cells):
        raise InputError(
            f"Its header has {len(short)} names for {cells.num_columns} columns, and the first "
            "column does not hold row names. Add the name that is missing."
        )
    return ["", *short]  # row names, as R's write.table saves them


def _holds_name(row: Row, target: str | None) -> bool:
    return target is not None and not is_position(target) and folded(target) in map(folded, row)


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
    for index in full:
        if _holds_name(rows[index], target):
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
