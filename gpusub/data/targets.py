"""Encode y as class labels or as a numeric response."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from gpusub.data.columns import Column, encode_column
from gpusub.data.containers import has_index, is_a
from gpusub.data.cudf_frames import encode_cudf_column
from gpusub.data.features import as_array, columns_of, is_frame, on_device
from gpusub.errors import InputError
from gpusub.kernels import Array, Kernels

MAX_CLASSES = 1_000
# Integer labels within this range are counted, which is far quicker than sorting them.
_COUNTABLE_RANGE = 1 << 20
_SAMPLED_LABELS = 50_000

TargetKind = Literal["classes", "numbers", "either"]


@dataclass(frozen=True)
class Labels:
    """int32 codes on the device into the sorted `classes`, and the size of each class."""

    values: Array
    classes: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class Response:
    """Finite float64 numbers on the device."""

    values: Array


def read_target(y: Any, n_rows: int, kind: TargetKind, kernels: Kernels) -> Labels | Response:
    """Encode y. For "either", it is a response if it holds fractions or too many values."""
    column = _single_column(y, n_rows, kind)
    values = on_device(column.values, kernels)
    _refuse_missing(column, values, kernels)
    if column.levels is not None:
        if kind == "numbers":
            raise InputError("y holds text or categories, but this model needs a numeric response.")
        refuse_many_classes(len(column.levels))
        classes, ranks = np.unique(column.levels.to_numpy(False), return_inverse=True)
        return _labels(kernels.xp.asarray(ranks.astype(np.int32))[values], classes, kernels)
    try:
        if kind != "numbers":
            return _labels_from_numbers(values, kernels)
    except InputError:
        if kind == "classes":
            raise
    return Response(values.astype(np.float64))


def check_same_index(X: Any, y: Any) -> None:
    """Rows are paired by position, which is wrong if the indexes say otherwise."""
    same_library = is_a(X, "pandas", "DataFrame") == is_a(y, "pandas", "DataFrame", "Series")
    if has_index(X) and has_index(y) and same_library and not X.index.equals(y.index):
        raise InputError(
            "X and y have different indexes, so their rows may not belong together. "
            "Pass y.loc[X.index] to pair them by index, or y.to_numpy() to pair them by position."
        )


def _single_column(y: Any, n_rows: int, kind: TargetKind) -> Column:
    if is_a(y, "polars", "Series"):
        y = y.to_arrow()
    is_arrow = isinstance(y, pa.Array | pa.ChunkedArray)
    is_column = is_arrow or is_a(y, "pandas", "Series")
    if not (is_column or is_frame(y) or has_index(y)):
        y = as_array(y)
    shape = (len(y),) if is_column else tuple(y.shape)
    if not shape or shape[1:] not in ((), (1,)):
        raise InputError(f"y must be one column, but its shape is {shape}.")
    if shape[0] != n_rows:
        raise InputError(f"X has {n_rows:,} rows but y has {shape[0]:,}. They must match.")
    if is_frame(y):
        return columns_of(y)[0]
    if is_a(y, "cudf", "Series"):
        return encode_cudf_column("y", y)
    if is_a(y, "cupy", "ndarray"):
        return Column("y", y.ravel())
    y = y if is_column else y.ravel()
    is_dates = pa.types.is_temporal(y.type) if is_arrow else y.dtype.kind in "mM"
    if is_dates and kind == "classes":
        y = (y if is_arrow else pa.array(y, from_pandas=True)).dictionary_encode()
    return encode_column("y", y)


def _refuse_missing(column: Column, values: Array, kernels: Kernels) -> None:
    if column.levels is not None and column.levels.null_count:
        missing = values == len(column.levels) - 1
    elif values.dtype.kind == "f":
        missing = ~kernels.xp.isfinite(values)
    else:
        return
    if count := int(missing.sum()):
        raise InputError(
            f"The target is missing or infinite in {count:,} of the rows, first at position "
            f"{int(missing.argmax()):,} (from 0). Drop those rows or label them."
        )


def refuse_many_classes(count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"The target has {count:,} or more distinct values, and the limit is {MAX_CLASSES:,} "
            "classes. If it is a measurement, cut it into classes first."
        )


def _labels_from_numbers(values: Array, kernels: Kernels) -> Labels:
    xp = kernels.xp
    if values.dtype.kind == "f" and bool((fractional := values != xp.rint(values)).any()):
        raise InputError(
            f"The target is continuous (it holds {float(values[fractional.argmax()]):g}), "
            "but this method needs class labels. Cut it into classes first."
        )
    low, high = int(values.min()), int(values.max())
    if max(-low, high) > _COUNTABLE_RANGE:
        refuse_many_classes(len(xp.unique(values[:: len(values) // _SAMPLED_LABELS + 1])))
        classes = xp.unique(values)
        refuse_many_classes(len(classes))
        codes = xp.searchsorted(classes, values).astype(np.int32)
        return _labels(codes, kernels.to_host(classes), kernels)
    codes = values.astype(np.int32) - np.int32(low)
    counts = kernels.to_host(xp.bincount(codes))
    (present,) = np.nonzero(counts)
    refuse_many_classes(len(present))
    if len(present) < len(counts):
        codes = xp.asarray(np.cumsum(counts > 0, dtype=np.int32) - np.int32(1))[codes]
    return Labels(codes, (present + low).astype(values.dtype), counts[present])


def _labels(codes: Array, classes: np.ndarray, kernels: Kernels) -> Labels:
    return Labels(codes, classes, kernels.to_host(kernels.xp.bincount(codes)))
