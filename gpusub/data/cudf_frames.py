"""Encode cuDF's columns without leaving the GPU."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gpusub.data.columns import TICKS_PER_SECOND, Column, DeviceFrame, with_null_level
from gpusub.errors import InputError


@dataclass(frozen=True)
class CudfFrame(DeviceFrame):
    """The caller's own cuDF DataFrame."""

    frame: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.frame.shape

    @property
    def needs_float64(self) -> bool:
        kinds = [self.frame[name].dtype for name in self.frame.columns]
        return any(getattr(kind, "kind", "O") in "mM" or kind == np.float64 for kind in kinds)

    def to_arrow(self) -> pa.Table:
        return self.frame.to_arrow()

    def columns(self) -> Iterator[Column]:
        return (encode_cudf_column(str(name), self.frame[name]) for name in self.frame.columns)


def encode_cudf_column(name: str, series: Any) -> Column:
    kind = getattr(series.dtype, "kind", "O")
    if kind in "mM":
        unit = getattr(series.dtype, "unit", None) or np.datetime_data(series.dtype)[0]
        return Column(name, _floats(series.astype("int64")) / TICKS_PER_SECOND[unit], is_time=True)
    if kind in "biuf" and series.null_count == 0:
        return Column(name, series.to_cupy())
    if kind in "biuf" or "decimal" in series.dtype.name:
        return Column(name, _floats(series, "float32" if series.dtype == np.float32 else "float64"))
    if series.dtype.name in ("list", "struct", "interval"):
        raise InputError(
            f"Column {name!r} has type {series.dtype}. Drop it, or make it numbers or strings."
        )
    codes, levels = series.factorize(sort=False, use_na_sentinel=True)
    return with_null_level(name, codes.astype(np.int32), pa.array(levels.to_arrow().to_pylist()))


def _floats(series: Any, dtype: str = "float64") -> Any:
    """Cast first, since cuDF fills the gaps before it converts, and no integer is NaN."""
    return series.astype(dtype).to_cupy(na_value=np.nan)
