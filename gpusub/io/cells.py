"""Split a delimited file into text cells, with DuckDB."""

import csv
import glob
import re
from collections import Counter
from contextlib import suppress
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from gpusub.errors import InputError
from gpusub.io.options import TextOptions

_OTHER_ENCODING = "It is not {} text. Name its encoding, as in --encoding cp1252 or utf-16."
_MOST_TITLE_LINES = 10


def connect() -> Any:
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    return connection


def read_cells(path: Path, options: TextOptions) -> tuple[pa.Table, list[list[str]]]:
    """Return every cell as text, and the fields of the lines above that DuckDB passed over."""
    if options.encoding == "utf-8" and path.suffix != ".bz2":
        # Most files need no copy, which would double the time.
        with suppress(InputError):
            width, skipped, _ = _sniff(path, options)
            if width > 1 and not skipped:
                return _query("FROM read_csv", path, options), []
    with TemporaryDirectory() as folder:
        plain = Path(folder, "plain.csv")
        _copy_plainly(path, plain, options.encoding)
        _, skipped, separator = _sniff(plain, options)
        cells = _query("FROM read_csv", plain, options)
        with plain.open(encoding="utf-8-sig") as lines:
            above = list(islice(islice(lines, options.skip_rows, None), skipped))
    if cells.num_columns == 1:
        _refuse_uneven_lines(cells[0][:50_000].drop_null().to_pylist())
    if skipped > _MOST_TITLE_LINES:
        raise InputError(
            f"Its first {skipped} lines have other numbers of fields than the rest. "
            f"If they are a title, pass --skip-rows {skipped}."
        )
    return cells, [_fields(line, separator) for line in above]


def _copy_plainly(path: Path, copy: Path, encoding: str) -> None:
    """Write UTF-8 with one line ending and no lines of spaces, leaving quoted cells as they are."""
    try:
        with (
            TextIOWrapper(pa.input_stream(path), encoding, newline="") as lines,
            copy.open("w", encoding="utf-8", newline="") as plain,
        ):
            in_quotes, ending = 0, ""
            for line in lines:
                in_quotes ^= line.count('"') % 2
                if not in_quotes:
                    # The file's own ending, since a lone inch mark leaves later lines as they are.
                    text = line.rstrip("\r\n")
                    ending = ending or line[len(text) :]
                    line = ending if text.isspace() else text + ending
                plain.write(line)
    except LookupError:
        raise InputError(f"--encoding {encoding} is not a known encoding.") from None
    except UnicodeError:
        raise InputError(_OTHER_ENCODING.format(encoding)) from None


def _sniff(path: Path, options: TextOptions) -> tuple[int, int, str]:
    """Return the number of columns, the lines passed over unasked, and the separator."""
    found = _query("SELECT len(Columns), SkipRows, Delimiter FROM sniff_csv", path, options)
    width, skipped, separator = (column[0].as_py() for column in found.columns)
    return width, skipped - (options.skip_rows or 0), separator


def _query(head: str, path: Path, options: TextOptions) -> pa.Table:
    """Finish a query that ends in one of DuckDB's CSV functions, and run it."""
    import duckdb

    settings = {"delim": options.separator, "skip": options.skip_rows}
    given = {name: value for name, value in settings.items() if value is not None}
    arguments = (
        "$path, header = false, all_varchar = true, quote = '\"', escape = '\"', comment = '', "
        "hive_partitioning = false" + "".join(f", {name} = ${name}" for name in given)
    )
    values = {"path": glob.escape(str(path.absolute())), **given}
    try:
        with connect() as connection:
            return pa.table(connection.sql(f"{head}({arguments})", params=values))
    except (duckdb.Error, OSError) as error:  # a fault deep in the file comes through Arrow
        raise InputError(_explain(str(error))) from None


def _fields(line: str, separator: str) -> list[str]:
    return next(csv.reader([" ".join(line.splitlines())], delimiter=separator[0]))


def _explain(message: str) -> str:
    if re.search(
        "invalid unicode|not utf-?8|utf-?16", message.partition("Possible")[0], re.IGNORECASE
    ):
        return _OTHER_ENCODING.format("UTF-8")
    if "sniffing" in message:
        return (
            "Its lines do not split into equal numbers of fields. Look for a stray quote or "
            "separator, or pass --separator, --skip-rows or --encoding."
        )
    return " ".join(message.partition("Possible")[0].split())[:300]


def _refuse_uneven_lines(lines: list[str]) -> None:
    """DuckDB reads a file as one column when its lines have unequal numbers of fields."""
    separator = max(",;\t|", key="".join(lines).count)
    widths = [len(_fields(line, separator)) for line in lines]
    usual = Counter(widths).most_common(1)[0][0] if widths else 1
    for line, width in zip(lines, widths, strict=True):
        if usual > 1 and width != usual:
            raise InputError(
                f"The line {line[:60]!r} has {width} fields where the others have {usual}. "
                "Mend or remove it."
            )
