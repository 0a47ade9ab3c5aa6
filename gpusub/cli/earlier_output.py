"""An earlier output of `gpusub select`, which a later run grows or would replace."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpusub.data.draws import spread_rows
from gpusub.data.target_reading import known_labels
from gpusub.errors import InputError
from gpusub.io.columns import NO_ROWS, ColumnKeys, TableFile
from gpusub.io.formats import read_file
from gpusub.io.options import TextOptions
from gpusub.printing import printable

_COMPARED_ROWS = 200


def read_earlier(path: Path, index_column: str | None) -> TableFile:
    """Read the file of --include, with its row positions as the target."""
    if index_column is None:
        raise InputError(
            "--include needs --index-column, the column of row positions in that file."
        )
    return read_file(path, index_column)


def positions_in(earlier: Any, file: Any) -> np.ndarray:
    """Return an earlier output's positions, unless the input now has other records there.

    One column may have changed, since a label or a value may have been corrected.
    """
    positions = earlier.target.to_numpy()
    some = spread_rows(len(positions), _COMPARED_ROWS)
    if positions.dtype.kind not in "iu" or positions.min() < 0 or positions.max() >= file.n_rows:
        return positions  # the selector says what is wrong with them
    some = some[np.unique(positions[some], return_index=True)[1]]
    then, now = earlier.features.take(some), file.rows(positions[some], as_text=False)
    shared = [name for name in then.column_names if now.column_names.count(name) == 1]
    changes = [own for name in shared if (own := _changed(then[name], now[name])) is not None]
    if changes and (moved := np.sum(changes, axis=0) >= min(2, len(changes))).any():
        raise InputError(
            f"--include: row {positions[some][moved][0]:,} of the input is not the record that was "
            "chosen. The input must keep its order, and may gain rows only at its end. If you "
            "changed the values on purpose, include a file without those columns."
        )
    return positions


def _changed(then: pa.ChunkedArray, now: pa.ChunkedArray) -> np.ndarray | None:
    """Compare two columns of numbers or of text. Other kinds may be spelt anew in an output."""
    if all(pa.types.is_integer(own.type) or pa.types.is_floating(own.type) for own in (then, now)):
        return ~np.isclose(then.to_numpy(), now.to_numpy(), rtol=1e-6, atol=0) & _known(then, now)
    if all(own.type in (pa.string(), pa.large_string()) for own in (then, now)):
        first, second = ([str(cell).strip() for cell in own.to_pylist()] for own in (then, now))
        return np.not_equal(first, second) & _known(then, now)
    return None


def _known(then: pa.ChunkedArray, now: pa.ChunkedArray) -> np.ndarray:
    return ~np.logical_or(*(own.is_null(nan_is_null=True).to_numpy() for own in (then, now)))


def refuse_to_lose_labels(
    output: Path, keys: ColumnKeys, text: TextOptions, index_column: str | None, file: Any
) -> None:
    """Labels that were typed into the last list of rows must reach the input before it goes."""
    if not output.exists():
        return
    spelling = {name: getattr(text, name) for name in ("decimal", "date_format", "missing")}
    try:
        last = read_file(
            output,
            keys.target,
            drop=keys.drop,
            categorical=keys.categorical,
            text=TextOptions(header=file.has_header, **spelling),
        )
    except InputError as error:
        if NO_ROWS in str(error):
            return
        raise InputError(
            f"The output may hold labels, but cannot be read. Delete it, or choose another. {error}"
        ) from None
    typed = list(known_labels(last.target)[0])
    if typed and index_column in last.features.column_names:
        positions, entered = last.features[index_column].to_pylist(), known_labels(file.target)[0]
        typed = [row for row in typed if positions[row] not in entered]
    if typed:
        raise InputError(
            f"{printable(output)} holds {len(typed):,} labels, which this run would replace. "
            "Enter them in the input's target column, and then delete this file."
        )
