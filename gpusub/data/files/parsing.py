"""Give columns of text their types. A column of numbers never becomes a category unasked."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gpusub.data.files.dates import LIKE_A_DATE, parse_dates
from gpusub.data.files.options import TextOptions
from gpusub.errors import InputError

_MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "\\n")
# Among words these may be real levels, so they are missing only among numbers and dates.
_MISSING_AMONG_NUMBERS = ("none", "nat", "-", "--", ".")
_UNITS = r"^[$€£]\s?|\s?[$€£%]$"
_MINUS = "\u2212"
_SPACING = "[ '\u2019\u00a0\u202f]"
_LIKE_A_NUMBER = rf"^[-+{_MINUS}(]?[$€£]?[.,]?\d([\d.,]|{_SPACING})*([eE][-+]?\d+)?[$€£%)]?$"
_ROWS_FOR_DECIMAL_MARK = 1000


def looks_numeric(cell: str) -> bool:
    return re.match(_LIKE_A_NUMBER, cell) is not None


def looks_missing(cell: str, options: TextOptions) -> bool:
    return cell.lower() in _missing_words(options)


def with_decimal_mark(cells: pa.Table, options: TextOptions) -> TextOptions:
    """Take the decimal mark from the columns that allow only one, if they agree."""
    marks = set()
    for column in cells[:_ROWS_FOR_DECIMAL_MARK].columns:
        present = _without(clean_text(column, options), _MISSING_AMONG_NUMBERS)
        fitting = _fitting_marks(_bare_numbers(present))
        marks |= set(fitting) if len(fitting) == 1 else set()
    return replace(options, decimal=options.decimal or (marks.pop() if len(marks) == 1 else None))


def clean_text(column: pa.ChunkedArray, options: TextOptions) -> pa.ChunkedArray:
    return _without(pc.utf8_trim_whitespace(column), _missing_words(options))


def parse_column(name: str, column: pa.ChunkedArray, options: TextOptions) -> pa.ChunkedArray:
    """Return integers, floats, booleans, timestamps or text, or say what is in the way."""
    if options.decimal != "," and not options.missing and (plain := _cast(column)) is not None:
        return plain
    # Spellings repeat, so the slower rules see each only once.
    coded = pc.dictionary_encode(column).combine_chunks()
    words = clean_text(coded.dictionary, options)
    present = _without(words, _MISSING_AMONG_NUMBERS)
    parsers: tuple[Callable[..., pa.Array | None], ...] = (_numbers, _booleans, parse_dates)
    for parser in parsers if present.null_count < len(present) else ():
        if (parsed := parser(name, present, options)) is not None:
            return pa.chunked_array([parsed.take(coded.indices)])
    _refuse_nearly_typed(name, present, coded.indices)
    return pa.chunked_array([words.take(coded.indices)])


def _missing_words(options: TextOptions) -> tuple[str, ...]:
    return (*_MISSING, *(word.strip().lower() for word in options.missing))


def _without(text: pa.Array, words: tuple[str, ...]) -> pa.Array:
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(words)), None, text)


def _cast(text: pa.Array) -> pa.Array | None:
    with suppress(pa.ArrowInvalid):
        text[:100].cast(pa.float64())  # fails sooner than a cast of the whole column
        with suppress(pa.ArrowInvalid):
            text[:100].cast(pa.int64())
            return text.cast(pa.int64())
        return text.cast(pa.float64())
    return None


def _bare_numbers(text: pa.Array) -> pa.Array:
    text = pc.replace_substring_regex(text, _UNITS, "")
    return pc.replace_substring(text, _MINUS, "-")


def _fitting_marks(text: pa.Array) -> list[str]:
    """List the decimal marks under which every value is a number."""

    def fits(mark: str, grouping: str) -> bool:
        whole = rf"(\d*|[1-9]\d{{0,2}}(([{grouping}]|{_SPACING})\d{{3}})+)"
        pattern = rf"(?i)^[-+]?({whole}([{mark}]\d*)?(e[-+]?\d+)?|inf|infinity)$"
        return bool(pc.all(pc.match_substring_regex(text, pattern)).as_py())

    return [mark for mark, grouping in (".,", ",.") if fits(mark, grouping)]


def _numbers(name: str, text: pa.Array, options: TextOptions) -> pa.Array | None:
    if options.decimal != "," and (plain := _cast(text)) is not None:
        return plain
    text = _bare_numbers(text)
    marks = _fitting_marks(text)
    if not marks:
        return None
    with_comma = text.filter(pc.match_substring(text, ","))
    if len(marks) == 2 and options.decimal is None and len(with_comma):
        raise InputError(
            f"Column {name!r} holds {with_comma[0].as_py()!r}, where the comma may mark decimals "
            "or thousands. Pass --decimal , or --decimal ."
        )
    mark = options.decimal if options.decimal in marks else marks[0]
    digits = pc.replace_substring_regex(text, f"[{',' if mark == '.' else '.'}]|{_SPACING}", "")
    return _cast(pc.replace_substring(digits, ",", "."))


def _booleans(name: str, text: pa.Array, options: TextOptions) -> pa.Array | None:
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.bool_())
    return None


def _refuse_nearly_typed(name: str, words: pa.Array, rows: pa.Array) -> None:
    for kind, pattern in (("dates", LIKE_A_DATE), ("numbers", _LIKE_A_NUMBER)):
        fits = pc.match_substring_regex(words, pattern).take(rows)
        if (pc.mean(fits).as_py() or 0) < 0.5:
            continue
        row = pc.index(fits, False).as_py()
        if row < 0:
            mend = "--date-format" if kind == "dates" else "--decimal"
            raise InputError(
                f"Column {name!r} looks like {kind} ({words.drop_null()[0].as_py()!r}), but no one "
                f"spelling fits them all. Mend them or pass {mend}, or --categorical or --drop it."
            )
        value = words[rows[row].as_py()].as_py()[:60]
        units = " --units-row if that row holds units," * (row == 0)
        raise InputError(
            f"Column {name!r} is mostly {kind}, but data row {row + 1:,} holds {value!r}. Pass"
            f"{units} --missing {value!r} if it means no value, or --categorical {name!r}."
        )
