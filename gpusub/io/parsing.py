"""Give columns of text their types. A column of numbers never becomes a category unasked."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gpusub.errors import OptionError, Setting
from gpusub.io.dates import LIKE_A_DATE, parse_dates
from gpusub.io.options import TextOptions

_MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "\\n")
# Among words these may be real levels, so they are missing only among numbers and dates.
_MISSING_AMONG_NUMBERS = ("none", "nat", "-", "--", ".")
_UNITS = r"^[$€£]\s?|\s?[$€£%]$"
_MINUS = "\u2212"
_SPACING = "[ '\u2019\u00a0\u202f]"
LIKE_A_NUMBER = rf"^[-+{_MINUS}(]?[$€£]?[.,]?\d([\d.,]|{_SPACING})*([eE][-+]?\d+)?[$€£%)]?-?$"
_GROUPED = r"(?i)^[-+]?((\d*|[1-9]\d?\d?(([%s]|%s)\d{3})+)([%s]\d*)?(e[-+]?\d+)?|inf|infinity)$"
_NUMBER = {mark: _GROUPED % (grouping, _SPACING, mark) for mark, grouping in (".,", ",.")}
_WITH_A_UNIT = r"^[<>≤≥~]?\s?\p{Sc}?\s?[-+]?\d[\d.,]*\s?[\pL\p{Sc}°/²³]*$"
# Leading zeros or plus signs, very long integers and units do not survive as numbers.
_LOST_IN_NUMBERS = r"^[-+]?(0[\dxX]|\d{16,}$)|^\+|[$€£%]"
# A timestamp would invent the century or the day, and would lose an offset from UTC.
_LOST_IN_DATES = r"^(\d{0,3}[^\d:])*\d{0,3}(:|$)|:.*[-+][0:]*[1-9]"
_MANY_SPELLINGS, _MOST_UNITS, _ROWS_FOR_DECIMAL_MARK = 20, 4, 1000


def missing_words(options: TextOptions, usual: Sequence[str] = _MISSING) -> list[str]:
    return [*usual, *(word.strip().lower() for word in options.missing)]


def with_decimal_mark(cells: pa.Table, options: TextOptions) -> TextOptions:
    """Take the decimal mark from the columns that allow only one, if they agree."""
    missing = missing_words(options, _MISSING + _MISSING_AMONG_NUMBERS)
    top = (_bare_numbers(_without(text, missing)) for text in cells[:_ROWS_FOR_DECIMAL_MARK])
    marks = {fitting[0] for fitting in map(_fitting_marks, top) if len(fitting) == 1}
    return replace(options, decimal=options.decimal or (marks.pop() if len(marks) == 1 else None))


def parse_column(name: str, column: pa.ChunkedArray, options: TextOptions) -> pa.ChunkedArray:
    """Return integers, floats, booleans, timestamps or text, or say what is in the way."""
    if options.decimal != "," and not options.missing and (plain := _cast(column)) is not None:
        return plain
    # Spellings repeat, so the slower rules see each only once.
    coded = pc.dictionary_encode(column).combine_chunks()
    words = _without(coded.dictionary, missing_words(options))
    present = _without(words, _MISSING_AMONG_NUMBERS)
    if present.null_count < len(present):
        for parser in (_numbers, parse_dates):
            if (parsed := parser(name, present, options)) is not None:
                return pa.chunked_array([parsed.take(coded.indices)])
        with suppress(pa.ArrowInvalid):
            return pa.chunked_array([present.cast(pa.bool_()).take(coded.indices)])
        _refuse_nearly_typed(name, present, coded.indices)
    return pa.chunked_array([words.take(coded.indices)])


def as_levels(column: pa.ChunkedArray, options: TextOptions) -> pa.ChunkedArray:
    """Keep every word as a level, even NA, unless the user calls it missing."""
    return _without(column, missing_words(options, [""]))


def parse_target(name: str, column: pa.ChunkedArray, options: TextOptions) -> pa.ChunkedArray:
    parsed = parse_column(name, column, options)
    if parsed.null_count and (word := column.filter(parsed.is_null())[0].as_py() or "").strip():
        problem = f"The target {name!r} holds {word!r}, which reads as missing. Drop those rows, or"
        raise OptionError(problem, " pass ", Setting("categorical", [name]), " if it is a class.")
    is_coded = pc.any(pc.match_substring_regex(pc.unique(column), r"^\s*0\d+\s*$")).as_py()
    return as_levels(column, options) if is_coded else parsed


def parse_exactly(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return numbers if they spell the same text again, and otherwise the text."""
    if (numbers := _cast(column)) is None:
        return column
    is_same = numbers.cast(column.type) == pc.replace_substring_regex(column, r"\.0$", "")
    return numbers if is_same and column.null_count < len(column) else column


def faithful(text: pa.ChunkedArray, parsed: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the typed column, unless it would lose or invent part of what the text says."""
    if parsed.type == text.type:
        return text
    present, values = pc.utf8_trim_whitespace(text.filter(parsed.is_valid())), parsed.drop_null()
    lost = _LOST_IN_DATES if pa.types.is_temporal(parsed.type) else _LOST_IN_NUMBERS
    loses = pc.any(pc.match_substring_regex(present, lost)).as_py()
    if pa.types.is_floating(parsed.type) and not loses:
        is_long = pc.match_substring_regex(present, r"(\d\D?){16}|[eE][-+]?\d{3}")
        doubtful = pc.and_(is_long, pc.not_equal(values.cast(text.type), present))
        loses = any(map(_is_rounded, *(c.filter(doubtful).to_pylist() for c in (present, values))))
    return text if loses else parsed


def _is_rounded(text: str, value: float) -> bool:
    """Say whether the float, printed to as many digits, spells other digits than the text."""
    digits = re.sub(r"[eE].*|\D", "", text).strip("0") or "0"
    return not f"{abs(value):.{len(digits) - 1}e}".replace(".", "").startswith(digits)


def _without(text: pa.Array, words: Sequence[str]) -> pa.Array:
    text = pc.utf8_trim_whitespace(text)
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
    text = pc.replace_substring(pc.replace_substring_regex(text, _UNITS, ""), _MINUS, "-")
    # Ledgers write -12 as 12- or as (12). Brackets around every value mean something else.
    if not pc.all(pc.starts_with(text, "(")).as_py():
        text = pc.replace_substring_regex(text, r"^\((.*\d)\)$", r"-\1")
    return pc.replace_substring_regex(text, r"^(.*\d)-$", r"-\1")


def _fitting_marks(text: pa.Array) -> list[str]:
    """List the decimal marks under which every value is a number."""
    return [m for m in _NUMBER if pc.all(pc.match_substring_regex(text, _NUMBER[m])).as_py()]


def _numbers(name: str, text: pa.Array, options: TextOptions) -> pa.Array | None:
    if options.decimal != "," and (plain := _cast(text)) is not None:
        return plain
    # 0.5 beside 50% may be a half, or half of one percent.
    is_mixed = len(pc.unique(pc.match_substring(text, "%")).drop_null()) > 1
    if is_mixed or not (marks := _fitting_marks(text := _bare_numbers(text))):
        return None
    with_comma = text.filter(pc.match_substring(text, ","))
    if len(marks) == 2 and options.decimal is None and len(with_comma):
        problem = f"Column {name!r} holds {with_comma[0].as_py()!r}, where the comma may mark "
        advice = Setting("decimal", ","), " or ", Setting("decimal", ".")
        raise OptionError(problem, "decimals or thousands. Pass ", *advice)
    mark = options.decimal if options.decimal in marks else marks[0]
    digits = pc.replace_substring_regex(text, f"[{',' if mark == '.' else '.'}]|{_SPACING}", "")
    return _cast(pc.replace_substring(digits, ",", "."))


def _refuse_nearly_typed(name: str, words: pa.Array, rows: pa.Array) -> None:
    for kind, pattern in (("dates", LIKE_A_DATE), ("numbers", LIKE_A_NUMBER)):
        spellings = pc.match_substring_regex(words, pattern)
        fits = spellings.take(rows)
        of_spellings = pc.mean(spellings).as_py() if len(words) > _MANY_SPELLINGS else 0
        if (pc.mean(fits).as_py() or 0) < 0.5 and (of_spellings or 0) < 0.8:
            continue
        if (row := pc.index(fits, False).as_py()) < 0:
            problem = f"looks like {kind} ({words.drop_null()[0].as_py()!r}), but no one spelling"
            mend = Setting("date_format" if kind == "dates" else "decimal")
            _refuse(name, problem, " fits them all. Mend them, or pass ", mend, ", ")
        value = words[rows[row].as_py()].as_py()[:60]
        problem = f"is mostly {kind}, but data row {row + 1:,} holds {value!r}. Pass "
        units = (Setting("units_row", True), " if that row holds units, ") * (row == 0)
        _refuse(name, problem, *units, Setting("missing", [value]), " if it means no value, ")
    share = pc.mean(pc.match_substring_regex(words, _WITH_A_UNIT)).as_py() or 0
    if len(words) > _MANY_SPELLINGS and share > 0.8:
        suffixes = pc.unique(pc.replace_substring_regex(words.drop_null(), r"[-+\d.,\s]", ""))
        if len(suffixes) <= _MOST_UNITS:
            example = words.drop_null()[0].as_py()[:60]
            _refuse(name, f"holds numbers with a unit, such as {example!r}. Remove it, or pass ")


def _refuse(name: str, *problem: str | Setting) -> None:
    set_aside = Setting("categorical", [name]), " or ", Setting("drop", [name]), "."
    raise OptionError(f"Column {name!r} ", *problem, *set_aside)
