"""Run a function over the partitions of any Dask collection, and fetch rows from them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import numpy as np
import pyarrow as pa

from gpusub.data.containers import is_a, joined, rows_by_partition, take_in_memory
from gpusub.errors import InputError

# A pass is sent in waves, which gives progress something to count and bounds what it returns.
_MOST_WAVES = 16
_TASKS_PER_THREAD = 4


@dataclass(frozen=True)
class Partitions:
    """Delayed tables or columns, in row order.

    The first look at the data needs only its text columns, or all of it if it is one column.
    `light` reads just that, cut in any way. `text` lists those columns' positions.
    """

    parts: list[Any]
    light: list[Any]
    names: list[str]
    text: list[int]
    count_rows: Callable[[], int]
    parquet_paths: Sequence[Any] = ()
    known_lengths: np.ndarray | None = None

    @classmethod
    def of(cls, data: Any) -> "Partitions":
        if isinstance(data, Partitions):
            return data
        return cls._of_array(data) if is_a(data, "dask.array", "Array") else cls._of_frame(data)

    @classmethod
    def _of_array(cls, array: Any) -> "Partitions":
        if array.ndim not in (1, 2):
            raise InputError(f"A Dask array needs one or two axes, but its shape is {array.shape}.")
        width = array.shape[1] if array.ndim == 2 else 1
        parts = list((array.rechunk({1: -1}) if array.ndim == 2 else array).to_delayed().ravel())
        text = [] if array.dtype.kind in "biuf" else list(range(width))

        names = [f"x{column}" for column in range(width)]
        sized = array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array
        return cls(parts, parts, names, text, sized.__len__, (), np.array(sized.chunks[0]))

    @classmethod
    def _of_frame(cls, frame: Any) -> "Partitions":
        if not hasattr(frame, "expr") or not hasattr(frame, "ndim"):
            raise InputError(f"Pass a Dask DataFrame or array, not a {type(frame).__name__}.")
        if any("Shuffle" in type(node).__name__ for node in frame.expr.lower_completely().walk()):
            raise InputError(
                "This Dask data comes from a shuffle (a sort, a join or a new index), whose row "
                "order changes from one reading to the next. Pass data.persist(), or write it to "
                "Parquet first."
            )
        names = [frame.name] if frame.ndim == 1 else list(frame.columns)
        kinds = [frame.dtype] if frame.ndim == 1 else list(frame.dtypes)
        text = [i for i, kind in enumerate(kinds) if getattr(kind, "kind", "O") not in "biufmM"]
        light = frame if len(names) == 1 else frame[[names[i] for i in text]]
        return cls(
            # Optimising would merge X's partitions and y's differently.
            frame.to_delayed(optimize_graph=False),
            light.to_delayed() if text or len(names) == 1 else [],
            [str(name) for name in names],
            text,
            frame.__len__,
            [node.path for node in frame.expr.walk() if "ReadParquet" in type(node).__name__],
        )

    def run(
        self,
        function: Callable[..., Any],
        *arguments: Sequence[Any],
        report: Callable[[float], None] = lambda share: None,
    ) -> Iterator[Any]:
        """Yield `function(*entries)` for each position of the lists, on the active scheduler."""
        calls = list(zip(*arguments, strict=True))
        if arguments[0] is self.parts:
            function = partial(_on_named_columns, self.names, function)
        step = max(_TASKS_PER_THREAD * _threads(), -(-len(calls) // _MOST_WAVES))
        for first in range(0, len(calls), step):
            report(first / len(calls))
            task = dask.delayed(function, name=f"gpusub-{os.urandom(8).hex()}", pure=False)
            try:
                results = list(dask.compute(*(task(*call) for call in calls[first : first + step])))
            except (OSError, pa.ArrowException):
                self._name_corrupt_file()
                raise
            except (KeyError, ValueError) as error:
                # Dask's own tasks fail first where they pick out columns, as does pandas's reader.
                is_lookup = isinstance(error, KeyError) or "not found" in str(error)
                for name in self.names if is_lookup and not isinstance(error, InputError) else []:
                    if repr(name) in str(error):
                        raise _no_column(name, _file_without(name, self.parquet_paths)) from error
                raise
            while results:
                yield results.pop(0)

    def lengths(self) -> np.ndarray:
        if self.known_lengths is not None:
            return self.known_lengths
        return np.fromiter(self.run(len, self.parts), np.int64)

    def take(self, rows: np.ndarray, n_rows: int, likely: np.ndarray | None = None) -> Any:
        """Fetch ascending rows. If the `likely` lengths are right, that takes only one pass."""
        if self.known_lengths is not None or likely is None or len(likely) != len(self.parts):
            likely = self.lengths()
        if likely.sum() != n_rows:
            raise InputError(
                f"The rows were chosen from {n_rows:,}, but this has {likely.sum():,}."
            )
        taken = list(self.run(_take, self.parts, rows_by_partition(rows, likely)))
        lengths = np.array([length for length, _ in taken])
        if (lengths != likely).any():
            if self.known_lengths is not None:
                raise InputError("The partitions' lengths change from one reading to the next.")
            return replace(self, known_lengths=lengths).take(rows, n_rows)
        return joined([own for _, own in taken if len(own)])

    def _name_corrupt_file(self) -> None:
        """Dask's reader does not say which file it failed on."""
        from pyarrow import dataset, parquet

        from gpusub.data.parquet_errors import naming_parquet_file

        for path in self.parquet_paths:
            with suppress(OSError, pa.ArrowException, TypeError):
                for file in dataset.dataset(path, schema=pa.schema([])).files:
                    with naming_parquet_file(file):
                        parquet.ParquetFile(file).scan_contents()


def _on_named_columns(names: list[str], function: Callable[..., Any], part: Any, *rest: Any) -> Any:
    """Give a frame the columns that Dask promised, since all that follows reads by position."""
    if hasattr(part, "iloc") and part.ndim == 2 and len(part):
        own = [str(name) for name in part.columns]
        if own != names:
            if missing := [name for name in names if name not in own]:
                raise _no_column(missing[0])
            part = part.iloc[:, [own.index(name) for name in names]]
    return function(part, *rest)


def _no_column(name: str, file: str | None = None) -> InputError:
    return InputError(f"{file or 'A partition'} has no column {name!r}. Add it, or drop it in all.")


def _file_without(name: str, parquet_paths: Sequence[Any]) -> str | None:
    from pyarrow import dataset

    for path in parquet_paths:
        with suppress(OSError, pa.ArrowException, TypeError):
            for file in dataset.dataset(path, schema=pa.schema([])).get_fragments():
                if name not in file.physical_schema.names:
                    return str(file.path)
    return None


def _take(part: Any, rows: np.ndarray) -> tuple[int, Any]:
    return len(part), take_in_memory(part, rows[rows < len(part)], len(part))


def _threads() -> int:
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    return sum(client.nthreads().values()) if hasattr(client, "nthreads") else os.cpu_count() or 1  # type: ignore[union-attr]
