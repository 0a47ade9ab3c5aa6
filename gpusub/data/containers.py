"""Recognise the caller's container without importing its library, and take rows from it."""

import sys
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from gpusub.errors import InputError


def is_a(data: object, library: str, *class_names: str) -> bool:
    """Test for an instance of a library's classes. Nobody holds one before importing it."""
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, n) for n in class_names))


def has_index(data: object) -> bool:
    return any(is_a(data, library, "DataFrame", "Series") for library in ("pandas", "cudf"))


def is_partitioned(data: object) -> bool:
    """Recognise a Dask DataFrame, Series or array, and our own partitions of a file."""
    return hasattr(type(data), "to_delayed") or is_a(
        data, "gpusub.data.split.partitions", "Partitions"
    )


def is_on_gpu(data: object) -> bool:
    return (
        is_a(data, "cupy", "ndarray")
        or is_a(data, "cudf", "DataFrame")
        or is_a(data, "gpusub.data.columns", "DeviceFrame")
    )


def on_host(data: Any) -> Any:
    """Return a CuPy array as NumPy's, a cuDF table or column as pandas', and others as they are."""
    if is_a(data, "cudf", "DataFrame", "Series"):
        return data.to_pandas()
    return data.get() if is_a(data, "cupy", "ndarray") else data


def take_in_memory(data: Any, rows: np.ndarray, n_rows: int) -> Any:
    """Return the rows at these positions, in the same container with its index and types."""
    if len(data) != n_rows:
        raise InputError(
            f"The rows were chosen from {n_rows:,}, but this has {len(data):,}. Pass all."
        )
    if is_a(data, "gpusub.data.columns", "DeviceFrame"):
        data = data.to_arrow()
    if has_index(data):
        return data.take(rows)
    if isinstance(data, pa.Table | pa.RecordBatch | pa.Array | pa.ChunkedArray):
        return take_arrow(data, rows)
    if isinstance(data, list | tuple):
        return type(data)(data[row] for row in rows)
    if nw.dependencies.is_into_dataframe(data) or nw.dependencies.is_into_series(data):
        return nw.from_native(data, allow_series=True)[rows].to_native()
    if is_a(data, "cupy", "ndarray"):
        with data.device:
            return data[sys.modules["cupy"].asarray(rows)]
    return data[rows]


def take_arrow(data: Any, rows: Any) -> Any:
    """Arrow cannot take from the view types that Polars gives it, so those are cast around it."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        columns = [take_arrow(column, rows) for column in data.columns]
        return type(data).from_arrays(columns, schema=data.schema)
    if isinstance(data, pa.ChunkedArray) and data.num_chunks > 1 and (np.diff(rows) > 0).all():
        # Arrow would join the chunks first.
        own = rows_by_partition(rows, np.array([len(chunk) for chunk in data.chunks]))
        return pa.chunked_array(list(map(take_arrow, data.chunks, own)), data.type)
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    if data.type in list(plain):
        return data.cast(plain[data.type]).take(rows).cast(data.type)
    return data.take(rows)


def rows_by_partition(rows: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    """Turn ascending positions into positions within consecutive parts of these lengths."""
    starts = np.cumsum(lengths) - lengths
    parts = np.split(rows, np.searchsorted(rows, starts[1:]))
    return [own - start for own, start in zip(parts, starts, strict=True)]


def joined(parts: list[Any]) -> Any:
    """Stack tables or columns of one kind."""
    first = parts[0]
    if isinstance(first, pa.Table):
        return pa.concat_tables(parts)
    if has_index(first):
        from dask.dataframe.dispatch import concat  # unlike pandas' own, it unites categories

        return concat(parts)
    return sys.modules["cupy" if is_a(first, "cupy", "ndarray") else "numpy"].concatenate(parts)
