"""Encode y, from any container, as class labels or as a numeric response."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusub.data.columns import Column, encode_column
from gpusub.data.containers import has_index, is_a, on_host
from gpusub.data.cudf_frames import encode_cudf_column
from gpusub.data.features import as_array, columns_of, is_frame, on_device
from gpusub.data.targets import Labels, Response, Target, Task
from gpusub.errors import InputError
from gpusub.kernels import Array, Kernels

MAX_CLASSES = 1_000
# Labels up to this size are counted, which is far quicker than sorting them. Their range must
# stay within the 2,097,151 bins that CuPy can count.
_COUNTABLE = 1_000_000
_SAMPLED_LABELS = 50_000
_USE_REGRESSION = (
    "If it is a measurement, treat it as numbers (task='regression', or a model for numbers)."
)


def read_target(y: Any, n_rows: int, task: Task, kernels: Kernels) -> tuple[Target, Array]:
    """Describe y and encode it. For "auto", fractions or too many values make it a response."""
    column = _single_column(y, n_rows, task)
    values = on_device(column.values, kernels).ravel()
    _refuse_missing(column, values, kernels)
    if column.levels is not None:
        if task == "regression":
            raise InputError("y holds text or categories, but regression needs a numeric response.")
        refuse_many_classes(len(column.levels))
        classes, ranks = np.unique(column.levels.to_numpy(False), return_inverse=True)
        codes = kernels.xp.asarray(ranks.astype(np.int32))[values]
        return Labels(classes, kernels.to_host(kernels.xp.bincount(codes))), codes
    try:
        if task != "regression":
            return _labels_from_numbers(values, kernels)
    except InputError:
        if task == "classification":
            raise
    values = values.astype(np.float64)
    return Response(float(values.mean()), float(values.std()), n_rows), values


def known_labels(y: Any) -> tuple[dict[int, Any], int]:
    """Return the labels that are not missing, by position, and the length of y."""
    try:
        column = pa.chunked_array(
            [pa.array(on_host(y), from_pandas=True)]
            if not isinstance(y, pa.ChunkedArray)
            else y.chunks
        )
    except (pa.ArrowException, TypeError) as error:
        raise InputError(
            f"y must be one column of labels, with None or NaN where they are missing ({error})."
        ) from None
    is_known = pc.invert(column.is_null(nan_is_null=True))
    positions = np.flatnonzero(is_known.to_numpy()).tolist()
    return dict(zip(positions, column.filter(is_known).to_pylist(), strict=True)), len(column)


def read_weights(weights: Any, n_rows: int, kernels: Kernels, name: str) -> Array | None:
    if weights is None:
        return None
    array = weights.to_cupy() if is_a(weights, "cudf", "Series") else as_array(weights)
    if array.shape != (n_rows,) or array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be one number for each of the {n_rows:,} rows.")
    array = on_device(array, kernels).astype(np.float64)
    if not (float(array.min()) >= 0 and 0 < float(array.sum()) < np.inf):
        raise InputError(
            f"{name} must be finite and not negative, and not all weights may be zero."
        )
    return array


def check_same_index(X: Any, y: Any, name: str = "y") -> None:
    """Rows are paired by position, which is wrong if the indexes say otherwise."""
    same_library = is_a(X, "pandas", "DataFrame") == is_a(y, "pandas", "DataFrame", "Series")
    if has_index(X) and has_index(y) and same_library and not X.index.equals(y.index):
        raise InputError(
            f"X and {name} have different indexes, so their rows may not belong together. "
            f"Pass {name}.loc[X.index] to pair them by index, or {name}.to_numpy() to pair them by "
            "position."
        )


def refuse_many_classes(count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"The target has {count:,} or more distinct values, and the limit is {MAX_CLASSES:,} "
            f"classes. {_USE_REGRESSION}"
        )


def _single_column(y: Any, n_rows: int, task: Task) -> Column:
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
        return next(columns_of(y))
    if is_a(y, "cudf", "Series"):
        return encode_cudf_column("y", y)
    if is_a(y, "cupy", "ndarray"):
        return Column("y", y)
    y = y if is_column else y.ravel()
    is_dates = pa.types.is_temporal(y.type) if is_arrow else y.dtype.kind in "mM"
    if is_dates and task == "classification":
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
            f"The target is missing or infinite in {count:,} of the rows, first at "
            f"position {int(missing.argmax()):,} (from 0). y must hold no NaN or inf: "
            "drop those rows or label them."
        )


def _labels_from_numbers(values: Array, kernels: Kernels) -> tuple[Labels, Array]:
    xp, to_host = kernels.xp, kernels.to_host
    if values.dtype.kind == "f" and bool((fractional := values != xp.rint(values)).any()):
        raise InputError(
            f"The target is continuous (it holds {float(values[fractional.argmax()]):g}), "
            f"but class labels are needed. {_USE_REGRESSION}"
        )
    low, high = map(int, to_host(xp.stack([values.min(), values.max()])))
    if max(-low, high) > _COUNTABLE:
        refuse_many_classes(len(xp.unique(values[:: len(values) // _SAMPLED_LABELS + 1])))
        classes = xp.unique(values)
        refuse_many_classes(len(classes))
        codes = xp.searchsorted(classes, values).astype(np.int32)
        return Labels(to_host(classes), to_host(xp.bincount(codes)), True), codes
    codes = values.astype(np.int32) - np.int32(low)
    counts = to_host(xp.bincount(codes))
    (present,) = np.nonzero(counts)
    refuse_many_classes(len(present))
    if len(present) < len(counts):
        codes = xp.asarray(np.cumsum(counts > 0, dtype=np.int32) - np.int32(1))[codes]
    return Labels((present + low).astype(values.dtype), counts[present], True), codes
