"""Read dates and times in their usual spellings, and refuse to guess between day and month."""

from contextlib import suppress
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc

from gpusub.errors import InputError
from gpusub.io.options import TextOptions

LIKE_A_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d\d(\d\d)?"
    r"|[A-Za-z]{3,9} \d\d?, \d{4}|\d\d?:\d\d(:\d\d)?)($|[ T])"
)
_DAYS = [
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(
        mark.join((*day_and_month, year))
        for mark in "-/. "
        for day_and_month in (("%d", "%m"), ("%m", "%d"), ("%d", "%b"))
        for year in ("%Y", "%y")
    ),
    "%b %d, %Y",
]
_TIMES = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]
_FORMATS = [*_DAYS, *map(" ".join, product(_DAYS, _TIMES)), *_TIMES]


def parse_dates(name: str, text: pa.Array, options: TextOptions) -> pa.Array | None:
    """Return timestamps, or None unless one format fits all the values."""
    if options.date_format and (given := _parse(text, options.date_format)) is not None:
        return given
    example = text.drop_null()[:1]
    if not pc.all(pc.match_substring_regex(example, LIKE_A_DATE)).as_py():
        return None
    for iso_type in (
        pa.date32(),
        pa.timestamp("us"),
        pa.timestamp("ns"),
        pa.timestamp("us", "UTC"),
    ):
        with suppress(pa.ArrowInvalid):
            return text.cast(iso_type)
    possible = [form for form in _FORMATS if _parse(example, form) is not None]
    readings = {form: dates for form in possible if (dates := _parse(text, form)) is not None}
    if not readings:
        return None
    (form, dates), *others = readings.items()
    for other_form, other_dates in others:
        if (at := pc.index(pc.equal(dates, other_dates), False).as_py()) >= 0:
            raise InputError(
                f"Column {name!r} holds {text[at].as_py()!r}, which reads as two different dates. "
                f"Pass --date-format {form!r} or --date-format {other_form!r}."
            )
    return dates


def _parse(text: pa.Array, form: str) -> pa.Array | None:
    dates = pc.strptime(text, form, "s", error_is_null=True)
    # %Y accepts two digits too, as a year of the first century.
    if dates.null_count > text.null_count or pc.min(pc.year(dates)).as_py() < 1000:
        return None
    return dates
