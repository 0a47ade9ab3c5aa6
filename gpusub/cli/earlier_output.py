"""An earlier output of `gpusub select`, which a later run grows or would replace."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusub.data.draws import spread_rows
from gpusub.data.target_reading import known_labels
from gpusub.errors import InputError
from gpusub.io.cells import read_cells
from gpusub.io.columns import NO_ROWS, ColumnKeys
from gpusub.io.formats import input_format, naming_errors
from gpusub.io.header import name_columns
from gpusub.io.options import TextOptions
from gpusub.io.parsing import parse_target
from gpusub.printing import printable

_COMPARED_ROWS = 200


def positions_in(path: Path, index_column: str, file: Any) -> np.ndarray:
    """Return an earlier output's positions, unless the input `file` now has other records there.

    One column may have changed, since a label or a value may have been corrected.
    """
    with naming_errors(path):
        earlier, is_text = _read(path, index_column, file)
        positions = _positions(earlier, index_column)
    if not len(positions) or positions.min() < 0 or positions.max() >= file.n_rows:
        return positions  # the selector says what is wrong with them
    some = spread_rows(len(positions), _COMPARED_ROWS)
    some = some[np.unique(positions[some], return_index=True)[1]]
    then, now = earlier.take(some), file.rows(positions[some], as_text=is_text)
    changes = [
        own
        for name in set(then.column_names)
        if then.column_names.count(name) == now.column_names.count(name) == 1
        and (own := _changed(then[name], now[name])) is not None
    ]
    if changes and (moved := np.sum(changes, axis=0) >= min(2, len(changes))).any():
        raise InputError(
            f"--include: row {positions[some][moved][0]:,} of the input is not the record that was "
            "chosen. The input must keep its order, and may gain rows only at its end. If you "
            "changed the values on purpose, include a file without those columns."
        )
    return positions


def refuse_to_lose_labels(
    output: Path, keys: ColumnKeys, text: TextOptions, index_column: str | None, file: Any
) -> None:
    """Labels that were typed into the last list of rows must reach the input before it goes."""
    if not output.exists():
        return
    at = keys.roles(pa.schema((name, pa.null()) for name in file.column_names), 1).target
    target = file.column_names[at]
    try:
        with naming_errors(output):
            last, is_text = _read(output, index_column, file)
            if target not in last.column_names:
                return
            labels = last[last.column_names.index(target)]
            typed = list(known_labels(parse_target(target, labels, text) if is_text else labels)[0])
            if typed and index_column is not None and index_column in last.column_names:
                positions, entered = _positions(last, index_column), known_labels(file.target)[0]
                typed = [row for row in typed if positions[row] not in entered]
    except InputError as error:
        if NO_ROWS in str(error):
            return
        raise InputError(
            f"The output may hold labels, but cannot be read. Delete it, or choose another. {error}"
        ) from None
    if typed:
        raise InputError(
            f"{printable(output)} holds {len(typed):,} labels, which this run would replace. "
            "Enter them in the input's target column, and then delete this file."
        )


def _read(path: Path, index_column: str | None, file: Any) -> tuple[pa.Table, bool]:
    """Return the columns, and whether they are cells of text, which need not have any type."""
    if not (own := input_format(path)).is_text:
        return own.read(path, ColumnKeys(None), TextOptions()).stored, False
    cells, above = read_cells(path, TextOptions())
    has_header = file.has_header or index_column in cells[:1].to_pylist()[0].values()
    cells = name_columns(cells, above, index_column, TextOptions(header=has_header))[0]
    if not len(cells):
        raise InputError(NO_ROWS)
    if has_header:
        return cells, True
    names = [*file.column_names, *filter(None, [index_column])][: cells.num_columns]
    return cells.select(range(len(names))).rename_columns(names), True


def _positions(earlier: pa.Table, index_column: str) -> np.ndarray:
    if index_column not in earlier.column_names:
        raise InputError(f"It has no column {index_column!r} of row positions.")
    column = earlier[earlier.column_names.index(index_column)]
    if column.null_count:
        raise InputError(f"Its column {index_column!r} lacks some row positions.")
    return column.cast(pa.float64()).cast(pa.int64()).to_numpy()


def _changed(then: pa.ChunkedArray, now: pa.ChunkedArray) -> np.ndarray | None:
    """Compare as numbers, or else in the input's type. None means that neither can be done."""
    then, now = (
        own.cast(own.type.value_type) if pa.types.is_dictionary(own.type) else own
        for own in (then, now)
    )
    # Single precision hides how a number was rounded when it was written.
    for kind in (pa.float32(), now.type):
        with suppress(pa.ArrowException):
            first, second = (own.cast(kind, safe=False) for own in (then, now))
            differs = pc.and_(pc.not_equal(first, second), pc.equal(first, first))  # not for NaN
            return differs.fill_null(False).to_numpy()
    return None
