"""Split a delimited file into text cells, with DuckDB."""

import csv
import glob
import re
import shutil
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from gpusub.data.files.options import TextOptions
from gpusub.errors import InputError

_OTHER_ENCODING = "It is not {} text. Name its encoding, as in --encoding cp1252 or utf-16."
_MOST_TITLE_LINES = 10


def connect() -> Any:
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    return connection


def read_cells(path: Path, options: TextOptions) -> tuple[pa.Table, int]:
    """Return every cell as text, and the number of title lines that DuckDB passed over."""
    if options.encoding == "utf-8" and path.suffix != ".bz2":
        return _split(path, options)
    with TemporaryDirectory() as folder:
        plain = Path(folder, "plain.csv")
        try:
            stream = pa.transcoding_input_stream(pa.input_stream(path), options.encoding, "utf-8")
            with plain.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        except LookupError:
            raise InputError(f"--encoding {options.encoding} is not a known encoding.") from None
        except UnicodeError:
            raise InputError(_OTHER_ENCODING.format(options.encoding)) from None
        return _split(plain, options)


def _split(path: Path, options: TextOptions) -> tuple[pa.Table, int]:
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
            sniffed = connection.execute(f"SELECT SkipRows FROM sniff_csv({arguments})", values)
            skipped = sniffed.fetchall()[0][0] - (options.skip_rows or 0)
            cells = pa.table(connection.sql(f"FROM read_csv({arguments})", params=values))
    except duckdb.Error as error:
        raise InputError(_explain(str(error))) from None
    if cells.num_columns == 1:
        _refuse_uneven_lines(cells[0][:50_000].drop_null().to_pylist())
    if skipped > _MOST_TITLE_LINES:
        raise InputError(
            f"Its first {skipped} lines have other numbers of fields than the rest. "
            f"If they are a title, pass --skip-rows {skipped}."
        )
    return cells, skipped


def _explain(message: str) -> str:
    if re.search(
        "invalid unicode|not utf-?8|utf-?16", message.partition("Possible")[0], re.IGNORECASE
    ):
        return _OTHER_ENCODING.format("UTF-8")
    if "sniffing" in message:
        return (
            "Its lines do not split into equal numbers of fields. Look for a stray quote or "
            "separator, a line of spaces or mixed line endings, or pass --separator, "
            "--skip-rows or --encoding."
        )
    return " ".join(message.partition("Possible")[0].split())[:300]


def _refuse_uneven_lines(lines: list[str]) -> None:
    """DuckDB reads a file as one column when its lines have unequal numbers of fields."""
    separator = max(",;\t|", key="".join(lines).count)
    widths = [
        len(next(csv.reader([line.replace("\n", " ")], delimiter=separator))) for line in lines
    ]
    usual = Counter(widths).most_common(1)[0][0] if widths else 1
    for line, width in zip(lines, widths, strict=True):
        if usual > 1 and width != usual:
            raise InputError(
                f"The line {line[:60]!r} has {width} fields where the others have {usual}. "
                "Mend or remove it."
            )
