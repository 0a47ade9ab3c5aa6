"""Decide whether to stream the input, and which Dask scheduler does it."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gpusub.errors import InputError
from gpusub.io.parquet_pieces import cells_in, pieces_of
from gpusub.io.reading import is_parquet, naming_errors
from gpusub.kernels import kernels_for

# In memory there are the file's columns, the encoded table and working arrays.
_BYTES_PER_CELL = 8 * 3
_SURELY_FITS = 1 << 29


def pieces_to_stream(source: Path, stream: bool | None, device: str) -> list[Any]:
    """Return the input's pieces if it should be streamed, and otherwise none."""
    if stream and not is_parquet(source):
        raise InputError(f"{source}: only Parquet can be streamed. Convert it first.")
    if stream is False or not is_parquet(source):
        return []
    with naming_errors(source):
        if stream is None and (needed := cells_in(source) * _BYTES_PER_CELL) > _SURELY_FITS:
            stream = needed > min(kernels_for(name).free_bytes() for name in ("cpu", device))
        return pieces_of(source.absolute()) if stream else []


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
