"""Find the header among the first rows of text cells, and drop what holds no data."""

import re
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from gpusub.errors import InputError, OptionError, Setting
from gpusub.io.cells import Row
from gpusub.io.columns import folded, is_position
from gpusub.io.options import TextOptions
from gpusub.io.parsing import LIKE_A_NUMBER, missing_words

_ROWS_SEEN, _MOST_TITLE_LINES = 50, 10
_is_number, _is_year = re.compile(LIKE_A_NUMBER).match, re.compile(r"(19|20)\d\d").fullmatch


def name_columns(
    cells: pa.Table, above: dict[int, Row], target: str | None, options: TextOptions
) -> tuple[pa.Table, bool, int]:
    """Return the data under their names, whether a header gave those, and the titles dropped."""
    rows = [[(c or "").strip() for c in row.values()] for row in cells[:_ROWS_SEEN].to_pylist()]
    titles, width = [[cell.strip() for cell in row] for row in above.values()], cells.num_columns
    wanted = set() if target is None or is_position(target, width) else {folded(target)}
    full = [i for i, row in enumerate(rows[:_MOST_TITLE_LINES]) if sum(map(bool, row)) > 1] or [0]
    named = [i for i in full if wanted & {*map(folded, rows[i])}]
    is_short = titles and len(titles[-1]) == width - 1 and wanted & {*map(folded, titles[-1])}
    first, may_name = (named or full)[0], options.header is not False
    if may_name and is_short:
        # R's write.table gives no name to a first column of row names.
        has_fractions = pc.any(pc.match_substring_regex(cells[0], r"^\s*-?\d*[.,]\d")).as_py()
        if has_fractions or len(pc.unique(cells[0])) < len(cells):
            raise InputError(f"Its header has {width - 1} names for {width} columns. Add one.")
        names, first = ["", *titles[-1]], 0
    elif may_name and (named or options.header or _reads_as_header(rows[first:], options)):
        names, first = rows[first], first + 1
    else:
        # A lone word with numbers below it is a title. Other lone cells may be rows of data.
        lone, below = rows[: full[0]], rows[full[0] :]
        names, first = [], len(lone) * all(_words_over_numbers([r, *below], options) for r in lone)
        if len(lone) > first and options.skip_rows is None:
            problem = f"The row {''.join(lone[0])[:60]!r} may be a title or data. Pass "
            raise OptionError(problem, Setting("skip_rows"), " with the lines to leave out, or 0.")
    is_doubtful = not names and any(width < 3 or any(r[1:]) or _is_number(r[0]) for r in titles)
    if is_doubtful or len(titles) > _MOST_TITLE_LINES:
        problem = "Its first lines have other numbers of fields than the rest. Mend them, or pass "
        raise OptionError(problem, Setting("skip_rows", max(above)), " to leave them out.")
    data, dropped = cells[first + options.units_row :], len(titles) + first - bool(names)
    if not names:
        is_spare = cells[width - 1].null_count == len(cells)  # the rows end in a separator
        return cells[first:].select(range(width - is_spare)), False, dropped
    kept = [i for i, name in enumerate(names) if name or data[i].null_count < len(data)]
    return data.rename_columns(names).select(kept), True, dropped


def _words_over_numbers(rows: list[Row], options: TextOptions) -> Row:
    return [
        cell
        for cell, *below in zip(*rows, strict=True)
        if not (_is_number(cell) or cell.lower() in missing_words(options))
        and 2 * len([*filter(_is_number, below)]) > len(below)
    ]


def _reads_as_header(rows: list[Row], options: TextOptions) -> bool:
    columns, numbers = list(zip(*rows, strict=True)), [*filter(_is_number, rows[0])]
    if len(numbers) > 2 and numbers == [str(position) for position in range(len(numbers))]:
        return True  # pandas' names for the columns of an array
    years = [c[0] for c in columns if _is_year(c[0]) and 2 * len([*filter(_is_year, c)]) < len(c)]
    steps = [int(b) - int(a) for a, b in pairwise(years)] if years == numbers else []
    if steps in ([1], [-1]) or (len(steps) > 1 and len({*steps}) == 1 and steps[0]):
        return True
    words = _words_over_numbers(rows, options)
    if numbers and (words or steps):
        problem = f"The first row, with {numbers[0]!r} and {(words or numbers)[-1]!r}, may be names"
        advice = Setting("header", True), " or ", Setting("header", False), "."
        raise OptionError(problem, " or data. Pass ", *advice)
    return bool(words) or not (numbers or any(cell and cell in below for cell, *below in columns))
