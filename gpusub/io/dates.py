"""Read dates and times in their usual spellings, and refuse to guess between day and month."""

from contextlib import suppress
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc

from gpusub.errors import OptionError, Setting
from gpusub.io.options import TextOptions

LIKE_A_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d\d(\d\d)?"
    r"|[A-Za-z]{3,9} \d\d?, \d{4}|\d\d?:\d\d(:\d\d)?)($|[ T])"
)
_ORDERS = ["%Y %m %d", *map(" ".join, product(["%d %m", "%m %d", "%d %b"], ["%Y", "%y"]))]
_DAYS = [*(order.replace(" ", mark) for order in _ORDERS for mark in "-/. "), "%b %d, %Y"]
_TIMES = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]
_FORMATS = [*_DAYS, *map(" ".join, product(_DAYS, _TIMES)), *_TIMES]
_FRACTION = r"^(?:(.*:\d\d:\d\d)[.,](\d{1,9}))?(.*)$"


def parse_dates(name: str, text: pa.Array, options: TextOptions) -> pa.Array | None:
    """Return timestamps, or None unless one format fits all the values."""
    if options.date_format and (given := _parse(text, options.date_format)) is not None:
        return given
    example = text.drop_null()[:1]
    if not pc.all(pc.match_substring_regex(example, LIKE_A_DATE)).as_py():
        return None
    stamps = [pa.timestamp(unit, zone) for zone in (None, "UTC") for unit in ("us", "ns")]
    for iso_type in (pa.date32(), *stamps):
        with suppress(pa.ArrowInvalid):
            return text.cast(iso_type)
    possible = [form for form in _FORMATS if _parse(example, form) is not None]
    readings = {form: dates for form in possible if (dates := _parse(text, form)) is not None}
    form, dates = next(iter(readings.items()), (None, None))
    for other_form, other_dates in readings.items():
        if (at := pc.index(pc.equal(dates, other_dates), False).as_py()) >= 0:
            problem = f"Column {name!r} holds {text[at].as_py()!r}, which reads as two dates. Pass "
            forms = Setting("date_format", form), " or ", Setting("date_format", other_form)
            raise OptionError(problem, *forms, ".")
    return dates


def _parse(text: pa.Array, form: str) -> pa.Array | None:
    """Arrow's strptime knows no fractions of a second, so those are added afterwards."""
    whole, form = pc.replace_substring_regex(text, _FRACTION, r"\1\3"), form.replace(".%f", "")
    dates = pc.strptime(whole, form, "s", error_is_null=True)
    # %Y accepts two digits too, and older Arrow rolls the 31st of February over into March.
    early = pc.less_equal(pc.day(dates), 3 * ("%z" not in form))
    spellings = whole.filter(early), pc.strftime(dates.filter(early), form)
    is_rolled = len({pc.sum(pc.count_substring_regex(s, "29|3[01]")) for s in spellings}) > 1
    is_ancient = pc.any(pc.less(pc.year(dates), 1000)).as_py()
    if dates.null_count > text.null_count or is_ancient or is_rolled:
        return None
    if whole == text:
        return dates
    digits = pc.replace_substring_regex(text, _FRACTION, r"\2")
    unit, places = ("us", 6) if pc.max(pc.utf8_length(digits)).as_py() <= 6 else ("ns", 9)
    ticks = pc.utf8_rpad(digits, places, "0").cast(pa.int64())
    return pc.add_checked(dates, ticks.cast(pa.duration(unit)))
