"""Encode X, from any container, as one matrix on the device."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from gpusub.data.columns import Column, encode_column
from gpusub.data.containers import is_a, is_partitioned
from gpusub.data.cudf_frames import encode_cudf_column
from gpusub.errors import InputError
from gpusub.kernels import Array, Kernels
from gpusub.kernels.layout import has_plain_steps

_LARGEST_EXACT_FLOAT32 = 1 << 24


@dataclass(frozen=True)
class Features:
    """A float32 or float64 matrix in any memory order, with NaN for missing numbers.

    A column that is a key of `levels` holds codes. Only a matrix with such a column is our own
    copy; any other may be the caller's memory, and is never written.
    """

    values: Array
    names: list[str]
    levels: dict[int, pa.Array]


def read_features(X: Any, kernels: Kernels) -> Features:
    if is_a(X, "scipy.sparse", "sparray", "spmatrix"):
        raise InputError("X is a sparse matrix, which is not supported. Pass X.toarray().")
    if not is_frame(X):
        X = as_array(X)
    if len(X.shape) != 2:
        raise InputError(
            f"X must be a table of rows and columns, but its shape is {X.shape}. "
            "For one feature, pass X.reshape(-1, 1)."
        )
    if 0 in X.shape:
        raise InputError(f"X is empty: it has {X.shape[0]} rows and {X.shape[1]} feature columns.")
    if not is_frame(X) and X.dtype.kind in "biuf":
        names = [f"x{column}" for column in range(X.shape[1])]
        return Features(_numeric_matrix(on_device(X, kernels), kernels), names, {})
    if is_a(X, "pandas", "DataFrame") and {*X.dtypes} in ({np.dtype("f4")}, {np.dtype("f8")}):
        # pandas usually holds such a frame as one matrix already.
        matrix = _numeric_matrix(on_device(X.to_numpy(), kernels), kernels)
        return Features(matrix, [str(name) for name in X.columns], {})
    return _stack(columns_of(X), kernels)


def first_numbers(X: Any, count: int) -> Any:
    """Narrow a pandas, Polars or Arrow frame to its first numeric columns, if it has enough."""
    if is_a(X, "pandas", "DataFrame"):
        columns = [i for i, kind in enumerate(X.dtypes) if kind.kind in "iuf"][:count]
        return X.iloc[:, columns] if len(columns) == count else X
    if is_a(X, "polars", "DataFrame") or isinstance(X, pa.Table):
        table = pa.table(X)
        columns = [
            i
            for i, kind in enumerate(table.schema.types)
            if pa.types.is_floating(kind) or pa.types.is_integer(kind)
        ][:count]
        return table.select(columns) if len(columns) == count else X
    return X


def is_frame(data: Any) -> bool:
    return not isinstance(data, np.ndarray) and (
        is_a(data, "pandas", "DataFrame")  # asking Narwhals is slow beside a small selection
        or is_a(data, "cudf", "DataFrame")
        or isinstance(data, pa.RecordBatch)
        or nw.dependencies.is_into_dataframe(data)
    )


def as_array(data: Any) -> Array:
    if is_partitioned(data):
        raise InputError(
            "This method does not scale out to Dask data or a streamed file. Guided, "
            "GroupExchange, Uniform and PED with its default sampling do, when both X and y are "
            "Dask's. If the data fits in memory, pass data.compute()."
        )
    if is_a(data, "cupy", "ndarray"):
        return data
    if is_a(data, "polars", "LazyFrame"):
        raise InputError("A Polars LazyFrame has no rows yet. Pass frame.collect().")
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(float if data.dtype.kind in "biuf" else object), np.nan)
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError("The rows differ in length. Give every row the same columns.") from None
    # NumPy would turn the numbers in a mixed list into strings.
    is_mixed_list = array.dtype.kind == "U" and not isinstance(data, np.ndarray)
    return np.asarray(data, object) if is_mixed_list else array


def columns_of(table: Any) -> list[Column]:
    if is_a(table, "cudf", "DataFrame"):
        return [encode_cudf_column(str(name), table[name]) for name in table.columns]
    if is_a(table, "pandas", "DataFrame"):
        return [encode_column(str(name), series) for name, series in table.items()]
    if is_frame(table):
        arrow = pa.table(table)
        return [encode_column(*pair) for pair in zip(arrow.schema.names, arrow, strict=True)]
    return [encode_column(f"x{index}", column) for index, column in enumerate(table.T)]


def on_device(array: Array, kernels: Kernels) -> Array:
    if isinstance(array, np.ndarray):
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        return kernels.xp.asarray(array.astype(np.float64) if array.itemsize > 8 else array)
    return array.get() if kernels.xp is np else array


def map_columns(
    kernels: Kernels, function: Callable[[int], Any], columns: list[int], n_rows: int
) -> list[Any]:
    """Work on several columns at once, if they are long enough to repay the threads."""
    is_long = n_rows > kernels.block_cells // 8
    return kernels.map_blocks(function, columns) if is_long else list(map(function, columns))


def _numeric_matrix(matrix: Array, kernels: Kernels) -> Array:
    if matrix.dtype not in (np.float32, np.float64):
        return matrix.astype(np.float32 if _fits_float32(matrix) else np.float64)
    return matrix if has_plain_steps(matrix) else kernels.xp.ascontiguousarray(matrix)


def _stack(columns: list[Column], kernels: Kernels) -> Features:
    narrow = all(_fits_float32(column.values) for column in columns)
    shape = len(columns[0].values), len(columns)
    values = kernels.xp.empty(shape, np.float32 if narrow else np.float64, order="F")

    def copy(index: int) -> None:
        values[:, index] = on_device(columns[index].values, kernels)

    map_columns(kernels, copy, list(range(len(columns))), len(values))
    levels = {i: column.levels for i, column in enumerate(columns) if column.levels is not None}
    return Features(values, [column.name for column in columns], levels)


def _fits_float32(array: Array) -> bool:
    if np.can_cast(array.dtype, np.float32):
        return True
    if array.dtype.kind == "f":
        return False
    return max(-int(array.min()), int(array.max())) <= _LARGEST_EXACT_FLOAT32
