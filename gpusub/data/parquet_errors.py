"""Say which Parquet file failed, since Arrow and Dask do not."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from gpusub.errors import InputError


@contextmanager
def naming_parquet_file(file: object) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # Arrow's is an ArrowException too, but no fault of the file
        raise
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{file} cannot be read as Parquet: {str(error).strip()}") from None
