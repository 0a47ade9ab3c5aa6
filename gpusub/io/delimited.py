"""Read and write delimited text."""

from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpusub.errors import InputError
from gpusub.io import parsing
from gpusub.io.cells import connect, read_cells
from gpusub.io.columns import ColumnKeys, TableFile
from gpusub.io.header import name_columns
from gpusub.io.options import TextOptions


def read_text(path: Path, keys: ColumnKeys, options: TextOptions) -> TableFile:
    cells, has_header, titles = name_columns(*read_cells(path, options), keys.target, options)
    roles = keys.roles(cells.schema, len(cells))
    notes = [f"Title lines left out: {titles}."] if titles else []
    if cells.column_names[0] == "" and 0 in roles.features:
        roles.features.remove(0)
        notes.append("The unnamed first column was taken for row names, and is not a feature.")

    options = parsing.with_decimal_mark(cells, options)
    columns = []
    for index, (name, column) in enumerate(zip(cells.column_names, cells.columns, strict=True)):
        if index in roles.categorical:
            columns.append(parsing.as_levels(column, options))
        elif index == roles.target:
            columns.append(parsing.parse_target(name, column, options))
        elif index in roles.features:
            columns.append(parsing.parse_column(name, column, options))
        else:
            columns.append(parsing.parse_exactly(column))
    parsed = pa.table(columns, names=cells.column_names)
    target = None if roles.target is None else parsed[roles.target]
    return TableFile(parsed.select(roles.features), target, cells, parsed, has_header, notes)


def write_text(table: pa.Table, path: Path, header: bool, separator: str = ",") -> None:
    import duckdb

    try:
        plain = pa.table({f"c{index}": _exact(column) for index, column in enumerate(table)})
        with connect() as connection:
            rows = pa.table(connection.from_arrow(plain).project("COLUMNS(*)::VARCHAR"))
            # The names go in as a row of text, since DuckDB would rename repeated or empty ones.
            names = pa.table([[name or None] for name in table.column_names], schema=rows.schema)
            lines = connection.from_arrow(pa.concat_tables([names, rows]) if header else rows)
            lines.write_csv(str(path), sep=separator, header=False)
    except (duckdb.Error, pa.ArrowInvalid) as error:
        raise InputError(f"{path.name} cannot be written, though Parquet may be: {error}") from None


def _exact(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """DuckDB would move times to this machine's zone, and cut off nanoseconds."""
    if (zone := getattr(column.type, "tz", None)) and zone[0] in "+-":  # older Arrow needs a name
        offset = datetime.strptime(zone, "%z").utcoffset()
        local = pc.add(column.cast(pa.timestamp(column.type.unit)), offset).cast(pa.string())
        return pc.binary_join_element_wise(local, zone, "")
    if zone or column.type == pa.time64("ns"):
        return column.cast(pa.string())
    return column.cast(pa.duration("us")) if column.type == pa.duration("ns") else column
