"""Tell from a delimited file's first lines what divides its fields, and how many there are."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from gpusub.errors import OptionError, Setting
from gpusub.io.options import TextOptions

Rows = dict[int, list[str]]
"""Rows by the number of their first line."""


class QuoteError(OptionError):
    """The quote marks may be ordinary characters."""


@dataclass(frozen=True)
class Dialect:
    """If `padded`, the spaces after a separator are no part of the cell."""

    separator: str
    padded: bool
    quotes: bool
    width: int = 1

    @classmethod
    def of(cls, head: list[str], options: TextOptions) -> "Dialect":
        """Take the separator that gives the most lines an equal number of fields."""
        marks = [options.separator.replace(r"\t", "\t")] if options.separator else [*"\t;|, "]
        text, quotes = "".join(head), options.quotes is not False
        best, most = cls(marks[0] if options.separator else ",", False, quotes), (0.0, 0.0)
        for mark in marks:
            spaced = 2 * text.count(mark + " ") > text.count(mark)
            for padded in (True, False) if mark == " " else (spaced,):
                dialect = cls(mark, padded, quotes)
                rows = [row for _, row in dialect.rows(head)] or [[]]
                widths = Counter(map(len, reversed(rows)))  # of equals, the last is no title
                width = widths.most_common(1)[0][0]
                if widths[width - 1] and all(fits(r, width - 1) for r in rows if len(r) == width):
                    width -= 1  # most rows end in a separator
                share = sum(fits(row, width) for row in rows) / len(rows)
                # Spaces divide words too, and commas mark decimals.
                is_prose = mark == " " and len(marks) > 1 and (most[0] > 0.5 or share < 0.9)
                score = share, width - 1.5 * (mark == ",")
                if width > 1 and score > most and not is_prose:
                    best, most = replace(dialect, width=width), score
        return best

    def rows(self, lines: Iterable[str], strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that is not blank, after the number of its first line."""
        mark = self.separator
        if len(mark) > 1:  # the csv module splits at one character only
            mark = "\x1f"
            lines = (line.replace(self.separator, mark) for line in lines)
        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(
            lines,
            delimiter=mark,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            strict=strict,
        )
        line = 1
        try:
            for row in reader:
                if any(map(str.strip, row)):
                    is_restored = mark != self.separator
                    yield (
                        line,
                        [c.replace(mark, self.separator) for c in row] if is_restored else row,
                    )
                line = reader.line_num + 1
        except csv.Error:
            problem = (
                f"Line {line:,} opens a quote that does not end with its cell. Mend it, or pass "
            )
            raise QuoteError(problem, Setting("quotes", False), ".") from None


def fits(row: list[str], width: int) -> bool:
    """A row may end in spare separators."""
    return len(row) == width or (len(row) > width and not "".join(row[width:]).strip())
