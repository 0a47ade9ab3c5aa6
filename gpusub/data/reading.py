"""Turn the caller's X and y into `Rows`, in memory or with Dask, and take rows back out."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpusub.data.columns import DeviceFrame
from gpusub.data.containers import is_a, is_partitioned, take_in_memory
from gpusub.data.formulas import Terms
from gpusub.data.table import Rows, Table
from gpusub.data.target_reading import check_same_index
from gpusub.data.targets import Task
from gpusub.kernels import Kernels, kernels_for
from gpusub.stages import Progress


def read_rows(
    X: Any,
    y: Any,
    device: str,
    task: Task,
    progress: Progress | None = None,
    terms: Terms | None = None,
) -> Rows:
    """With `terms`, the columns are those that a formula makes of X."""
    if terms is not None:
        check_same_index(X, y)
        rows = read_rows(terms.applied_to(X), y, device, task, progress)
        return rows.described_by(replace(rows.features, terms=terms))
    if not is_partitioned(X):
        return Table.read(X, y, kernels_for(device), task)
    from gpusub.data.split.table import SplitTable  # Dask is slow to import

    return SplitTable.survey(X, y, device, task, progress)


def holder_name(X: Any, kernels: Kernels) -> str:
    """Name the library that holds the table while it is encoded."""
    if is_partitioned(X):
        return "Dask"
    in_cudf = isinstance(X, DeviceFrame) or is_a(X, "cudf", "DataFrame")
    return "cuDF" if in_cudf else kernels.array_library


def take_rows(data: Any, rows: np.ndarray, n_rows: int, lengths: Any = None) -> Any:
    """Return the caller's own rows at these positions, in the container that they came in.

    Partitioned data gives its partitions' container. Their `lengths`, if known, spare a pass.
    """
    if not is_partitioned(data):
        return take_in_memory(data, rows, n_rows)
    from gpusub.data.split.partitions import Partitions

    return Partitions.of(data).take(rows, n_rows, lengths)
