"""Hold tables in cuDF, and encode their columns without leaving the GPU."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa

from gpusub.data.columns import TICKS_PER_SECOND, Column, with_null_level
from gpusub.errors import InputError


def cudf_is_installed() -> bool:
    return find_spec("cudf") is not None


def load_into_cudf(table: pa.Table) -> Any:
    import cudf

    # cuDF has no dates without a time, and no times without a date.
    schema = pa.schema(field.with_type(_type_in_cudf(field.type)) for field in table.schema)
    names = table.column_names
    distinct = [f"{name} ({i})" if names.count(name) > 1 else name for i, name in enumerate(names)]
    plain = table.cast(schema).rename_columns(distinct).replace_schema_metadata()
    return cudf.DataFrame.from_arrow(plain)


def encode_cudf_column(name: str, series: Any) -> Column:
    kind = getattr(series.dtype, "kind", "O")
    if kind in "mM":
        unit = getattr(series.dtype, "unit", None) or np.datetime_data(series.dtype)[0]
        ticks = series.astype("int64").to_cupy(dtype="float64", na_value=np.nan)
        return Column(name, ticks / TICKS_PER_SECOND[unit])
    if kind in "biuf" and series.null_count == 0:
        return Column(name, series.to_cupy())
    if kind in "biuf" or "decimal" in series.dtype.name:
        return Column(name, series.astype("float64").to_cupy(na_value=np.nan))
    if series.dtype.name in ("list", "struct", "interval"):
        raise InputError(
            f"Column {name!r} has type {series.dtype}. Drop it, or make it numbers or strings."
        )
    codes, levels = series.factorize(sort=False, use_na_sentinel=True)
    return with_null_level(name, codes.astype(np.int32), pa.array(levels.to_arrow().to_pylist()))


def _type_in_cudf(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_date(kind):
        return pa.timestamp("ms")
    if pa.types.is_time(kind):
        return pa.int32() if kind.bit_width == 32 else pa.int64()
    return pa.float32() if pa.types.is_null(kind) else kind
