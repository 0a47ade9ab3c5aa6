"""Encode one column of any type as numbers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusub.data.containers import is_a, take_arrow
from gpusub.errors import InputError, MixedTypesError
from gpusub.kernels import Array

MAX_LEVELS = 1_000_000
_FIRST_ROWS = 2000
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass(frozen=True)
class Column:
    """Numbers with NaN for missing, or codes into `levels`.

    Levels are in order of first appearance, which does not depend on what they are called.
    If any value is missing, the last level is null.
    """

    name: str
    values: Array
    levels: pa.Array | None = None
    is_time: bool = False


class DeviceFrame(ABC):
    """A table whose columns are encoded one at a time, so that the GPU never holds it twice."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @property
    @abstractmethod
    def needs_float64(self) -> bool:
        """Whether the columns' types already show that float32 cannot hold them."""

    @abstractmethod
    def columns(self) -> Iterator[Column]: ...

    @abstractmethod
    def to_arrow(self) -> pa.Table:
        """Copy the columns to the host, as they are."""

    def narrowed(self, count: int) -> "DeviceFrame":
        """Keep only the first columns, if that saves reading the others."""
        return self

    def __len__(self) -> int:
        return self.shape[0]


def encode_column(name: str, data: Any) -> Column:
    """Encode anything that Arrow can hold. Dates and durations become seconds."""
    if (
        is_a(data, "pandas", "Series")
        and isinstance(data.dtype, np.dtype)
        and data.dtype.kind in "biuf"
    ):
        data = data.to_numpy()
    if is_a(getattr(data, "dtype", None), "pandas", "SparseDtype"):
        raise InputError(
            f"Column {name!r} is sparse, which is not supported. Use .sparse.to_dense()."
        )
    if isinstance(data, np.ndarray) and data.dtype.kind in "biuf":
        return Column(name, np.ma.filled(data * 1.0, np.nan) if np.ma.is_masked(data) else data)
    if getattr(getattr(data, "dtype", None), "kind", "") == "c":
        raise InputError(f"Complex data not supported. Split column {name!r} into its two parts.")
    try:
        if not isinstance(data, pa.Array | pa.ChunkedArray):
            data = pa.array(data, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise MixedTypesError(
            f"Column {name!r} mixes types or has one that cannot be used ({error}). "
            "A column of this argument must be all strings or all numbers."
        ) from None
    column = pa.chunked_array([data]) if isinstance(data, pa.Array) else data
    kind = column.type
    if is_categorical(kind):
        return _encode_levels(name, column)
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return Column(name, _seconds(column), is_time=True)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return Column(name, column.to_numpy())
    if pa.types.is_boolean(kind) and column.null_count == 0:
        return Column(name, column.to_numpy())
    if pa.types.is_boolean(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return Column(name, column.cast(pa.float64()).to_numpy())
    raise InputError(f"Column {name!r} has type {kind}. Drop it, or make it numbers or strings.")


def with_null_level(name: str, codes: Array, levels: pa.Array) -> Column:
    """Give the code -1, where it occurs, a level of its own."""
    refuse_many_levels(name, len(levels))
    if int(codes.min()) >= 0:
        return Column(name, codes, levels)
    levels = pa.concat_arrays([levels, pa.nulls(1, levels.type)])
    return Column(name, codes % len(levels), levels)


def is_categorical(kind: pa.DataType) -> bool:
    return any(word in str(kind).partition("<")[0] for word in ("string", "binary", "dictionary"))


def refuse_many_levels(name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has more than {MAX_LEVELS:,} distinct values, which is the limit for "
            "a category. If it identifies rows, drop it."
        )


def _encode_levels(name: str, column: pa.ChunkedArray) -> Column:
    if pa.types.is_dictionary(column.type):
        if any(chunk.dictionary.null_count for chunk in column.chunks):
            column = pc.dictionary_encode(column.cast(column.type.value_type))
        if column.num_chunks > 1:
            column = column.cast(pa.dictionary(pa.int32(), column.type.value_type))
        declared = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        # The first rows usually show every level, and then the rest need no hashing.
        seen = pc.unique(declared.indices[:_FIRST_ROWS]).drop_null()
        if len(seen) < len(declared.dictionary):
            seen = pc.unique(declared.indices).drop_null()
        refuse_many_levels(name, len(seen))
        levels = pa.array(take_arrow(declared.dictionary, seen).to_pylist())
        if pa.types.is_nested(levels.type):  # such as pandas' intervals
            levels = pa.array(map(str, levels.to_pylist()))
        ranks = np.full(len(declared.dictionary) + 1, -1, np.min_scalar_type(-2 - len(seen)))
        ranks[seen.to_numpy()] = np.arange(len(seen))
        indices = declared.indices
        if indices.null_count:
            indices = indices.cast(pa.int32()).fill_null(-1)
        return with_null_level(name, ranks.take(indices.to_numpy()), levels)
    text = column.cast(pa.large_binary())
    if len(text) > 2 * MAX_LEVELS and len(pc.unique(text[:_FIRST_ROWS])) > 0.9 * _FIRST_ROWS:
        # Probably identifiers, which the first rows are enough to refuse.
        refuse_many_levels(name, len(pc.unique(text[: MAX_LEVELS * 5 // 4])))
    encoded = pc.dictionary_encode(text).combine_chunks()
    levels = encoded.dictionary
    if "string" in str(column.type):
        levels = levels.cast(pa.large_string())
    return with_null_level(name, encoded.indices.fill_null(-1).to_numpy(), levels)


def _seconds(column: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    ticks = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return ticks.to_numpy() / TICKS_PER_SECOND[column.type.unit]
