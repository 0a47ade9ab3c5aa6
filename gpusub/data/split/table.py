"""A table whose rows stay with Dask. Only what a pass returns reaches this process."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from gpusub.data.containers import is_a, is_partitioned, rows_by_partition
from gpusub.data.features import Features
from gpusub.data.split.encoding import Encoder, classes_in, levels_in, united_levels, united_target
from gpusub.data.split.partitions import Partitions
from gpusub.data.table import Result, Table
from gpusub.data.targets import TargetKind
from gpusub.errors import InputError
from gpusub.kernels import Kernels, kernels_for
from gpusub.kernels.blas import serial_blas
from gpusub.kernels.cpu.threads import one_thread
from gpusub.stages import Progress

Choose = Callable[[Table, int], np.ndarray]


@dataclass
class _Passes:
    """Counts the passes over all columns, and holds each to what the first one saw."""

    X: Partitions
    y: list[Any]
    n_rows: int
    progress: Progress | None
    count: int = 0
    seen: list[tuple[int, int]] = field(default_factory=list)

    def run(self, encoder: Encoder, function: Callable[..., Any], extras: Any) -> Iterator[Any]:
        """Yield each non-empty partition's first position, and `function(table, its extra)`."""
        self.count += 1
        report = partial(self.progress or (lambda stage, share: None), f"pass {self.count}")
        task, start = partial(_on_worker, encoder, function), 0
        results = self.X.run(task, self.X.parts, self.y, extras, report=report)
        for number, (length, signature, result) in enumerate(results):
            if number == len(self.seen):
                self.seen.append((length, signature))
            if self.seen[number] != (length, signature):
                raise InputError(
                    f"Partition {number} gave other rows when it was read again. After a "
                    "random step, persist the data or write it to Parquet first."
                )
            if length:
                yield start, result
            start += length
        if start != self.n_rows:
            raise InputError(f"X has {start:,} rows but y has {self.n_rows:,}. They must match.")
        report(1.0)


@dataclass(frozen=True, kw_only=True)
class SplitTable(Table):
    """Its `features` and `target` describe the whole, but hold no rows."""

    encoder: Encoder
    passes: _Passes

    is_split: ClassVar[bool] = True

    @classmethod
    def survey(
        cls, X: Any, y: Any, device: str, kind: TargetKind, progress: Progress | None
    ) -> "SplitTable":
        """Find the levels, the classes and the number of rows, reading only their columns."""
        if getattr(X, "ndim", 2) != 2:
            raise InputError("X must be a table of rows and columns, but it is one column.")
        parts = Partitions.of(X)
        report = partial(progress or (lambda stage, share: None), "survey")
        labels, target, found = [None] * len(parts.parts), None, []
        if y is not None:
            column = _cut_like(X, y, len(parts.parts))
            labels = column.parts
            found = list(column.run(partial(classes_in, kind, device), column.light, report=report))
        n_rows = parts.count_rows() if y is None else sum(entry[0] for entry in found)
        if not (n_rows and parts.names):
            raise InputError(f"X is empty: it has {n_rows} rows and {len(parts.names)} columns.")
        if y is not None:
            target = united_target(kind, found)
        seen = parts.run(levels_in, parts.light if parts.text else [], report=report)
        united = united_levels([parts.names[column] for column in parts.text], seen)
        levels = {parts.text[index]: own for index, own in united.items()}
        return cls(
            kernels_for(device),
            Features(np.zeros((0, len(parts.names)), np.float32), parts.names, levels),
            target,
            encoder=Encoder(device, levels, target, {}),
            passes=_Passes(parts, labels, n_rows, progress),
        )

    def __len__(self) -> int:
        return self.passes.n_rows

    @property
    def lengths(self) -> np.ndarray | None:
        return np.array([length for length, _ in self.passes.seen]) if self.passes.seen else None

    @property
    def notes(self) -> list[str]:
        return [
            f"Dask's partitions: {len(self.passes.y):,}. Passes over them: {self.passes.count}."
        ]

    def map(self, function: Callable[[Table], Result]) -> Iterator[Result]:
        results = self.passes.run(self.encoder, lambda part, _: function(part), self._numbers)
        return (result for _, result in results)

    def pieces(self, choose: Choose) -> Iterator[Table]:
        return self._pieces(choose, self._numbers)

    def recoded(self, codes: dict[int, np.ndarray]) -> Table:
        return replace(self, encoder=replace(self.encoder, codes=codes))

    def subset(self, rows: np.ndarray, kernels: Kernels | None = None) -> Table:
        """Fetch ascending rows."""
        lengths = self.passes.X.lengths() if self.lengths is None else self.lengths
        return Table.join(self._pieces(lambda _, own: own, rows_by_partition(rows, lengths)))

    @property
    def _numbers(self) -> range:
        return range(len(self.passes.y))

    def _pieces(self, choose: Callable[[Table, Any], np.ndarray], extras: Any) -> Iterator[Table]:
        results, xp = self.passes.run(self.encoder, partial(_rows, choose), extras), self.kernels.xp
        for start, (rows, values, y) in results:
            y = None if y is None else xp.asarray(y)
            yield self.holding(self.kernels, xp.asarray(values), y, start + rows)


def _on_worker(encoder: Encoder, function: Callable[..., Any], X: Any, y: Any, extra: Any) -> Any:
    if not len(X) and (y is None or not len(y)):
        return 0, 0, None
    with one_thread(), serial_blas():
        table, signature = encoder.read(X, y)
        return len(table), signature, function(table, extra)


def _rows(choose: Callable[[Table, Any], np.ndarray], part: Table, extra: Any) -> tuple[Any, ...]:
    rows = choose(part, extra)
    return (
        rows,
        part.on_host(part.values, rows),
        part.target and part.on_host(part.target.values, rows),
    )


def _cut_like(X: Any, y: Any, count: int) -> Partitions:
    if is_a(X, "dask.array", "Array") and not is_a(y, "dask.dataframe", "Series", "DataFrame"):
        import dask.array

        y = dask.array.asarray(y)
        if y.shape[:1] == X.shape[:1] and not np.isnan(X.shape[0]):
            y = y.rechunk({0: X.chunks[0]})
    if not is_partitioned(y) or len((column := Partitions.of(y)).parts) != count:
        raise InputError(
            "y must be a Dask column with the same rows and partitions as X. Take both from one "
            "DataFrame."
        )
    if len(column.names) != 1:
        raise InputError(f"y must be one column, but it has {len(column.names)}.")
    return column
