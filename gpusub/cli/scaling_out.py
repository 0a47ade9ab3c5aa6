"""Decide whether to stream the input, and which Dask scheduler does it."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gpusub.errors import InputError
from gpusub.io.formats import PARQUET, input_format, naming_errors
from gpusub.io.parquet import ParquetSource
from gpusub.kernels import kernels_for

# Streaming changes the chosen rows, so it must not depend on the machine or on its free memory.
MOST_CELLS_HELD = 500_000_000


def open_if_parquet(path: Path, stream: bool | None) -> ParquetSource | None:
    with naming_errors(path):
        if input_format(path) is PARQUET:
            return ParquetSource(path)
        if stream:
            raise InputError("only Parquet can be streamed. Convert it first.")
    return None


def is_large(source: ParquetSource | None) -> bool:
    return source is not None and source.n_rows * len(source.schema) > MOST_CELLS_HELD


@contextmanager
def scheduling(address: str | None, device: str) -> Iterator[None]:
    """Use the given cluster, or one worker per GPU if there are several, or else threads."""
    if address is None and not (kernels_for(device).device_count() > 1 and find_spec("dask_cuda")):
        yield
        return
    from distributed import Client

    if address is not None:
        try:
            client = Client(address, timeout="10s")
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {address}: {error}") from None
        with client:
            yield
        return
    from dask_cuda import LocalCUDACluster

    with LocalCUDACluster(**LOOPBACK_ONLY) as cluster, Client(cluster):
        yield


# With no dashboard address, the scheduler would still serve HTTP on every interface.
LOOPBACK_ONLY: dict[str, Any] = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}
