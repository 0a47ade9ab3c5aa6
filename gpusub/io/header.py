"""Find the header among the first rows of text cells, and drop what holds no data."""

import re
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from gpusub.errors import InputError, OptionError, Setting
from gpusub.io.dialects import Rows
from gpusub.io.options import TextOptions
from gpusub.io.parsing import looks_missing, looks_numeric
from gpusub.io.roles import folded, is_position

_ROWS_SEEN = 50
_MOST_TITLE_LINES = 10
_is_year = re.compile(r"(19|20)\d\d").fullmatch

Row = list[str]


def name_columns(
    cells: pa.Table, above: Rows, target: str | None, options: TextOptions
) -> tuple[pa.Table, bool, int]:
    """Return the data under their names, whether a header gave those, and the title lines dropped.

    `above` holds the rows before the cells, which have other numbers of fields.
    """
    cells = _without_blank_rows(cells)
    columns = [column.to_pylist() for column in cells[:_ROWS_SEEN].columns]
    rows = [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]
    titles = [[cell.strip() for cell in row] for row in above.values()]
    name = None if target is None or is_position(target, len(columns)) else folded(target)
    full = [i for i, row in enumerate(rows[:_MOST_TITLE_LINES]) if sum(map(bool, row)) > 1] or [0]
    named = [i for i in full if name in map(folded, rows[i])]
    is_short = bool(titles) and len(titles[-1]) == len(columns) - 1
    if options.header is not False and is_short and name in map(folded, titles[-1]):
        names, first = _with_row_names(titles[-1], cells), 0
    elif options.header is not False and (
        named or options.header or _reads_as_header(rows[full[0] :], options)
    ):
        names, first = rows[(named or full)[0]], (named or full)[0] + 1
    else:
        # A lone word is a title if numbers stand below it. Otherwise it may be a row of data.
        names, first = [], 0
        while first < full[0] and _words_over_numbers([rows[first], *rows[full[0] :]], options):
            first += 1
    is_doubtful = not names and any(any(row[1:]) or looks_numeric(row[0]) for row in titles)
    if is_doubtful or len(titles) > _MOST_TITLE_LINES:
        problem = "Its first lines have other numbers of fields than the rest. Mend them, or pass "
        raise OptionError(problem, Setting("skip_rows", max(above)), " to leave them out.")
    data = cells[first + (options.units_row and bool(names)) :]
    if not names:
        is_spare = data.columns[-1].null_count == len(data)  # the rows end in a separator
        return data.select(range(len(columns) - is_spare)), False, len(titles) + first
    kept = [i for i, name in enumerate(names) if name or data[i].null_count < len(data)]
    return data.rename_columns(names).select(kept), True, len(titles) + first - 1


def _with_row_names(short: Row, cells: pa.Table) -> Row:
    """Complete a header that lacks the name of a first column, as R's write.table saves it."""
    has_fractions = pc.any(pc.match_substring_regex(cells[0], r"^\s*-?\d*[.,]\d")).as_py()
    if has_fractions or len(pc.unique(cells[0])) < len(cells):
        raise InputError(
            f"Its header has {len(short)} names for {cells.num_columns} columns, and the first "
            "column does not hold row names. Add the name that is missing."
        )
    return ["", *short]


def _without_blank_rows(cells: pa.Table) -> pa.Table:
    blank = []
    for column in cells.columns:
        blank.append(pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True))
        if not pc.any(blank[-1]).as_py():
            return cells
    return cells.filter(pc.invert(reduce(pc.and_, blank)))


def _words_over_numbers(rows: list[Row], options: TextOptions) -> Row:
    return [
        cell
        for cell, *below in zip(*rows, strict=True)
        if not (looks_numeric(cell) or looks_missing(cell, options))
        and 2 * sum(map(looks_numeric, below)) > len(below)
    ]


def _reads_as_header(rows: list[Row], options: TextOptions) -> bool:
    columns = list(zip(*rows, strict=True))
    numbers = [cell for cell in rows[0] if looks_numeric(cell)]
    if len(numbers) > 2 and numbers == [str(position) for position in range(len(numbers))]:
        return True  # pandas' names for the columns of an array
    are_years = len(numbers) > 1 and all(
        _is_year(cell) and 2 * sum(bool(_is_year(other)) for other in below) < len(below)
        for cell, *below in columns
        if cell in numbers
    )
    if (
        are_years
        and len({*numbers}) == len(numbers)
        and sorted(numbers) in (numbers, numbers[::-1])
    ):
        return True
    words = _words_over_numbers(rows, options)
    if numbers and (words or are_years):
        problem = f"The first row, with {numbers[0]!r} and {(words or numbers)[-1]!r}, may be "
        advice = Setting("header", True), " or ", Setting("header", False), "."
        raise OptionError(problem, "names or data. Pass ", *advice)
    repeats_below = any(cell and cell in below for cell, *below in columns)
    return bool(words) or not (numbers or repeats_below)
