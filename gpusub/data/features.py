"""Encode X, from any container, as one matrix on the device."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from gpusub.data.columns import Column, DeviceFrame, encode_column
from gpusub.data.containers import is_a, is_partitioned
from gpusub.data.cudf_frames import CudfFrame
from gpusub.errors import InputError
from gpusub.kernels import Array, Kernels
from gpusub.kernels.layout import has_plain_steps

_LARGEST_EXACT_FLOAT32 = 1 << 24


@dataclass(frozen=True)
class Features:
    """What the columns of an encoded table are.

    A column that is in `levels` holds codes, and one in `times` holds seconds. The `keys` only
    identify rows, so no method looks at them. `terms` made the columns from a formula, if any.
    """

    names: list[str]
    levels: dict[int, pa.Array] = field(default_factory=dict)
    times: frozenset[int] = frozenset()
    keys: frozenset[int] = frozenset()
    terms: Any = None

    @property
    def are_named(self) -> bool:
        """Whether the names are the caller's, and not those that an array's columns get."""
        return self.names != [f"x{column}" for column in range(len(self.names))]


def read_features(X: Any, kernels: Kernels) -> tuple[Features, Array]:
    if is_a(X, "scipy.sparse", "sparray", "spmatrix"):
        raise InputError("X is a sparse matrix, which is not supported. Pass X.toarray().")
    if not is_frame(X):
        X = as_array(X)
    if len(X.shape) != 2:
        raise InputError(
            f"X must be a table of rows and columns, but its shape is {X.shape}. "
            "Reshape your data: for one feature, pass X.reshape(-1, 1)."
        )
    if 0 in X.shape:
        raise InputError(f"X is empty: it has {X.shape[0]} rows and {X.shape[1]} feature(s) (shape={tuple(X.shape)}) "
            "while a minimum of 1 is required.")
    if not is_frame(X) and X.dtype.kind in "biuf":
        names = [f"x{column}" for column in range(X.shape[1])]
        return Features(names), _numeric_matrix(on_device(X, kernels), kernels)
    if is_a(X, "pandas", "DataFrame") and {*X.dtypes} in ({np.dtype("f4")}, {np.dtype("f8")}):
        # pandas usually holds such a frame as one matrix already.
        matrix = _numeric_matrix(on_device(X.to_numpy(), kernels), kernels)
        return Features([str(name) for name in X.columns]), matrix
    if is_a(X, "cudf", "DataFrame"):
        X = CudfFrame(X)
    if isinstance(X, DeviceFrame):
        return _stack(([column] for column in X.columns()), X.shape, X.needs_float64, kernels)
    return _stack([list(columns_of(X))], X.shape, False, kernels)


def first_numbers(X: Any, count: int) -> Any:
    """Narrow a pandas, Polars or Arrow frame to its first numeric columns, if it has enough."""
    if isinstance(X, DeviceFrame):
        return X.narrowed(count)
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
        or isinstance(data, pa.RecordBatch | DeviceFrame)
        or nw.dependencies.is_into_dataframe(data)
    )


def refuse_partitioned(data: Any) -> None:
    if is_partitioned(data):
        raise InputError(
            "This method does not scale out to Dask data or a streamed file. Guided, OSMAC, "
            "GroupExchange, Uniform and PED with its default sampling do, when both X and y are "
            "Dask's. If the data fits in memory, pass data.compute()."
        )


def as_array(data: Any) -> Array:
    refuse_partitioned(data)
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


def columns_of(table: Any) -> Iterator[Column]:
    if is_a(table, "cudf", "DataFrame"):
        table = CudfFrame(table)
    if isinstance(table, DeviceFrame):
        return table.columns()
    if is_a(table, "pandas", "DataFrame"):
        return (encode_column(str(name), series) for name, series in table.items())
    if is_frame(table):
        arrow = pa.table(table)
        return (encode_column(*pair) for pair in zip(arrow.schema.names, arrow, strict=True))
    return (encode_column(f"x{index}", column) for index, column in enumerate(table.T))


def on_device(array: Array, kernels: Kernels) -> Array:
    if isinstance(array, np.ndarray):
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        array = array.astype(np.float64) if array.itemsize > 8 else array
    return kernels.to_device(array)


def map_columns(
    kernels: Kernels, function: Callable[[Any], Any], columns: list[Any], n_rows: int
) -> list[Any]:
    """Work on several columns at once, if they are long enough to repay the threads."""
    is_long = n_rows > kernels.block_cells // 8
    return kernels.map_blocks(function, columns) if is_long else list(map(function, columns))


def _numeric_matrix(matrix: Array, kernels: Kernels) -> Array:
    if matrix.dtype not in (np.float32, np.float64):
        return matrix.astype(np.float32 if _fits_float32(matrix) else np.float64)
    return matrix if has_plain_steps(matrix) else kernels.xp.ascontiguousarray(matrix)


def _stack(
    batches: Iterable[list[Column]], shape: tuple[int, int], is_wide: bool, kernels: Kernels
) -> tuple[Features, Array]:
    """Copy the columns into one matrix, a batch at a time. It is float32 if that holds them."""
    values, names, levels, times = None, list[str](), dict[int, pa.Array](), set[int]()

    def copy(entry: tuple[int, Column]) -> None:
        assert values is not None
        values[:, entry[0]] = on_device(entry[1].values, kernels)

    for batch in batches:
        is_wide = is_wide or not all(_fits_float32(column.values) for column in batch)
        dtype = np.float64 if is_wide else np.float32
        if values is None:
            values = kernels.xp.empty(shape, dtype, order="F")
        with np.errstate(invalid="ignore"):  # columns yet to be written hold anything
            values = values.astype(dtype, order="F", copy=False)
        entries = list(enumerate(batch, len(names)))
        map_columns(kernels, copy, entries, shape[0])
        names += [column.name for column in batch]
        levels |= {index: column.levels for index, column in entries if column.levels is not None}
        times |= {index for index, column in entries if column.is_time}
    return Features(names, levels, frozenset(times)), values


def _fits_float32(array: Array) -> bool:
    if np.can_cast(array.dtype, np.float32):
        return True
    if array.dtype.kind == "f":
        return False
    return max(-int(array.min()), int(array.max())) <= _LARGEST_EXACT_FLOAT32
